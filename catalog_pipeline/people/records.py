"""Reads the known values out of a chunk's personal fields, each with its record."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.model.buffers import Ints, to_arrow
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.fillers import without_fillers
from catalog_pipeline.people.known_values import Block, HashSet, Origin
from catalog_pipeline.people.personal_values import NAMES, Spelling, full_names, names_in_emails, spellings

_WITH_FILLERS = (*NAMES, "STREET_ADDRESS", "USERNAME")


@dataclass(frozen=True)
class PersonalFields:
    """The personal fields of one dataset."""

    dataset: str  # its key
    classifications: Mapping[FieldPath, str]

    @classmethod
    def of(cls, dataset: Dataset, fields: Iterable[Field]) -> "PersonalFields":
        return cls(dataset.key, {node.path: node.classification or "" for node in fields})

    def known_values(self, chunk: Chunk, digests: Collection[int] = ()) -> Iterator[Block]:
        """Yield the hashes of all their values in a chunk."""
        for path in self._paths(chunk):
            yield from self.known_in(path, chunk.column(path), digests)
        for path, _, found in self._full_names(chunk):
            yield Origin(found.kind, self.dataset, path), found.hashes

    def known_in(self, path: FieldPath, values: pa.Array, digests: Collection[int] = ()) -> Iterator[Block]:
        """Yield the hashes of one field's values."""
        for found in self._spellings(path, pc.unique(self._real(path, values)), digests):
            yield Origin(found.kind, self.dataset, path), found.hashes

    def in_records(self, chunk: Chunk, records: Ints, wanted: HashSet) -> dict[tuple[int, int], Origin]:
        """Return which of the wanted hashes these records hold themselves, by record and hash."""
        found = list(self._full_names(chunk))
        for path in self._paths(chunk):
            own: Ints = chunk.rows(path).records
            chosen = np.flatnonzero(np.isin(own, records))
            values = self._real(path, chunk.column(path)).take(to_arrow(chosen))
            found += [(path, own[chosen], each) for each in self._spellings(path, values)]
        origins: dict[tuple[int, int], Origin] = {}
        by_origin = [(Origin(each.kind, self.dataset, path), own, each) for path, own, each in found]
        for origin, own, each in sorted(by_origin, key=lambda entry: entry[0].rank, reverse=True):
            is_wanted = wanted.holds(each.hashes)
            keys = zip(own[each.cells[is_wanted]].tolist(), each.hashes[is_wanted].tolist(), strict=True)
            origins |= dict.fromkeys(keys, origin)
        return origins

    def _spellings(
        self, path: FieldPath, values: pa.Array, digests: Collection[int] = ()
    ) -> Iterator[Spelling]:
        yield from spellings(values, self.classifications[path], digests)
        if self.classifications[path] == "EMAIL" and {*self.classifications.values()}.isdisjoint(NAMES):
            yield from names_in_emails(values)

    def _real(self, path: FieldPath, values: pa.Array) -> pa.Array:
        return without_fillers(values) if self.classifications[path] in _WITH_FILLERS else values

    def _paths(self, chunk: Chunk) -> list[FieldPath]:
        return [path for path in chunk.leaves() if path in self.classifications]

    def _full_names(self, chunk: Chunk) -> Iterator[tuple[FieldPath, Ints, Spelling]]:
        """Pair each field of first names with the field of last names beside it."""
        beside: dict[FieldPath, dict[str, list[FieldPath]]] = defaultdict(lambda: defaultdict(list))
        for path in self._paths(chunk):
            beside[path[:-1]][self.classifications[path]].append(path)
        for paths in beside.values():
            for first, last in zip(paths["FIRST_NAME"], paths["LAST_NAME"], strict=False):
                own, others = _neighbours(chunk, first, last)
                names = chunk.column(first).take(to_arrow(own)), chunk.column(last).take(to_arrow(others))
                yield from ((last, chunk.rows(first).records[own], each) for each in full_names(*names))


def _neighbours(chunk: Chunk, first: FieldPath, second: FieldPath) -> tuple[Ints, Ints]:
    """Return the positions of the two fields' values that lie in the same record and list item."""
    ours, theirs = (
        rows.records * (len(rows.parents) + 1) + rows.items
        for rows in (chunk.rows(first), chunk.rows(second))
    )
    if np.array_equal(ours, theirs):
        return np.arange(len(ours)), np.arange(len(ours))
    _, own, others = np.intersect1d(ours, theirs, return_indices=True)
    return own, others
