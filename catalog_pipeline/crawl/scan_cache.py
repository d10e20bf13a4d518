"""What a crawl remembers of a scan, so that the next need not open the dataset.

An entry is sealed by the `StateCipher`, and named by a keyed hash of its dataset's key. The scan's
fingerprint is its associated data: it opens only while nothing has changed, and no path's hash is stored.
Even sealed, it holds none of the dataset's paths and no metric that shows a value. Those metrics stand in
the catalog alone, from where a review can purge them.
"""

import io
import pickle
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import xxhash

from catalog_pipeline.crawl.dataset_scan import DatasetScan
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.plugins.metrics import withhold_values
from catalog_pipeline.stats.profile import VALUE_BEARING
from catalog_pipeline.store.documents import serialized


def to_entry(scan: DatasetScan, files: Sequence[str]) -> bytes:
    """Pickle a scan without its paths or any metric that shows a value. `files` are those it began with."""
    dataset, digests = replace(scan.dataset, fields=dict(scan.dataset.fields)), {}
    for path, node in scan.dataset.fields.items():
        if values := _values(node):
            digests[path] = _digest(values)
            dataset.fields[path] = blank = copy(node)
            blank.metrics = node.metrics | dict.fromkeys(values)
    crawl = replace(scan.crawl, listing=None, datasets=dict.fromkeys(scan.crawl.datasets, dataset))
    out = io.BytesIO()
    _Pickler(out, files).dump((replace(scan, dataset=dataset, crawl=crawl, decisions=()), digests))
    return out.getvalue()


def from_entry(
    entry: bytes, files: Sequence[str], stored: Dataset | None
) -> tuple[DatasetScan, list[FieldPath]]:
    """Return the scan with its metrics from the catalog, and the fields whose metrics the catalog lacks."""
    # Unpickling is safe: the cipher has proved who wrote it, and the fingerprint with which code.
    scan, digests = _Unpickler(entry, files).load()
    lost = []
    for path, digest in digests.items():
        before = stored.fields.get(path) if stored else None
        if before and _digest(values := _values(before)) == digest:
            scan.dataset.fields[path].metrics |= values
        else:
            withhold_values(scan.dataset.fields[path])
            lost.append(path)
    return scan, lost


class _Pickler(pickle.Pickler):
    """Writes a file's number in place of its path."""

    def __init__(self, out: io.BytesIO, files: Sequence[str]) -> None:
        super().__init__(out)
        self._numbers = {file: number for number, file in enumerate(files)}

    def persistent_id(self, value: Any) -> int | None:
        return self._numbers.get(value) if type(value) is str else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, entry: bytes, files: Sequence[str]) -> None:
        super().__init__(io.BytesIO(entry))
        self._files = files

    def persistent_load(self, number: int) -> str:
        return self._files[number]


def _values(node: Field) -> dict[str, Any]:
    return {name: value for name, value in node.metrics.items() if name in VALUE_BEARING}


def _digest(values: dict[str, Any]) -> bytes:
    return xxhash.xxh3_128_digest(serialized(values).encode())
