"""Writes a copy's rows to Parquet files, each of one partition."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Partition = tuple[Any, ...]

_GROUP_BYTES, _FILE_BYTES = 32 << 20, 1 << 30  # of rows in memory
_MOST_OPEN = 64
_LONGEST_FOLDER = 200  # readers take the values from the metadata, so a name may be cut


@dataclass
class DataFile:
    path: str  # in the table's folder
    partition: Partition
    rows: int = 0
    unpacked: int = 0


class DataFiles:
    def __init__(
        self, folder: Path, schema: pa.Schema, path_for: Callable[[Partition, int], str], **options: Any
    ) -> None:
        """`schema` has the columns to store, and `path_for` is given a file's partition and number."""
        self._folder, self._schema, self._path_for, self._options = folder, schema, path_for, options
        self._open: dict[Partition, tuple[DataFile, pq.ParquetWriter]] = {}  # the least recently used first
        self._files: list[DataFile] = []

    def write(
        self, batches: Iterable[pa.RecordBatch], keys_of: Callable[[pa.RecordBatch], Sequence[pa.Array]]
    ) -> list[DataFile]:
        """Write the rows. `keys_of` gives their values of each partition field."""
        try:
            for group in gathered(batches, _GROUP_BYTES):
                for partition, rows in _partitions(group.select(self._schema.names), keys_of(group)):
                    self._add(partition, rows)
        finally:
            for _, writer in self._open.values():
                writer.close()
        return self._files

    def _add(self, partition: Partition, rows: pa.RecordBatch) -> None:
        file, writer = self._open.pop(partition) if partition in self._open else self._start(partition)
        self._open[partition] = file, writer
        writer.write_batch(rows)
        file.rows, file.unpacked = file.rows + len(rows), file.unpacked + rows.nbytes
        if file.unpacked > _FILE_BYTES:
            self._open.pop(partition)[1].close()
        if len(self._open) > _MOST_OPEN:
            self._open.pop(next(iter(self._open)))[1].close()

    def _start(self, partition: Partition) -> tuple[DataFile, pq.ParquetWriter]:
        self._files.append(file := DataFile(self._path_for(partition, len(self._files)), partition))
        (path := self._folder / file.path).parent.mkdir(parents=True, exist_ok=True)
        return file, pq.ParquetWriter(path, self._schema, store_schema=False, **self._options)


def partition_folder(name: str, value: str) -> str:
    return f"{quote(name, safe='')}={quote(value, safe='')}"[:_LONGEST_FOLDER].rstrip(".") + "/"


def gathered(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """Join small batches into ones of about this many bytes, and drop empty ones."""
    held, taken = [], 0
    for batch in filter(len, batches):
        held.append(batch)
        taken += batch.nbytes
        if taken >= size:
            batch, held, taken = pa.concat_batches(held), [], 0
            yield batch
    if held:
        yield pa.concat_batches(held)


def _partitions(rows: pa.RecordBatch, keys: Sequence[pa.Array]) -> Iterator[tuple[Partition, pa.RecordBatch]]:
    if not keys:
        yield (), rows
        return
    codes = np.stack([key.dictionary_encode(null_encoding="encode").indices.to_numpy() for key in keys])
    order = np.lexsort(codes)
    starts = np.flatnonzero(np.diff(codes[:, order]).any(axis=0)) + 1
    for start, end in pairwise([0, *starts, len(rows)]):
        yield tuple(key[order[start]].as_py() for key in keys), rows.take(order[start:end])
