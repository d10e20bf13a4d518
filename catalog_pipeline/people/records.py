"""Reads the known values out of a chunk's personal fields, each with its record."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.formats.row_numbers import neighbours
from catalog_pipeline.model.buffers import Ints, to_arrow
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.fillers import without_fillers
from catalog_pipeline.people.known_values import Block, Origin
from catalog_pipeline.people.personal_values import NAMES, Spelling, full_names, names_in_emails, spellings
from catalog_pipeline.stats.hashes import Hashes

_SCATTER = np.uint64(0xBF58476D1CE4E5B9)
_WITH_FILLERS = (*NAMES, "STREET_ADDRESS", "USERNAME")


class RecordValues:
    """The known values that each record of a chunk holds itself."""

    def __init__(self, blocks: list[tuple[Origin, Ints, Hashes]]) -> None:
        """Index blocks of records and hashes. A value in several blocks keeps the origin of the first."""
        self._origins = [origin for origin, _, _ in blocks]
        keys = [_keys(records, hashes) for _, records, hashes in blocks]
        self._keys, firsts = np.unique(np.concatenate([np.zeros(0, np.uint64), *keys]), return_index=True)
        self._numbers = np.repeat(np.arange(len(blocks)), list(map(len, keys)))[firsts]

    def find(self, records: Ints, hashes: Hashes) -> tuple[Ints, list[Origin]]:
        """Return the positions of the hashes that their records hold, and the origin of each."""
        if not len(self._keys):
            return np.zeros(0, np.int64), []
        keys = _keys(records, hashes)
        nearest = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        held = np.flatnonzero(self._keys[nearest] == keys)
        return held, [self._origins[number] for number in self._numbers[nearest[held]].tolist()]


def _keys(records: Ints, hashes: Hashes) -> Hashes:
    """Combine each record's number and hash into one hash."""
    return hashes + records.astype(np.uint64) * _SCATTER


def _positions_of(wanted: Ints | None, records: Ints) -> Ints:
    return np.arange(len(records)) if wanted is None else np.flatnonzero(np.isin(records, wanted))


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
        for found in self._spellings(path, pc.unique(self._without_fillers(path, values)), digests):
            yield Origin(found.kind, self.dataset, path), found.hashes

    def by_record(self, chunk: Chunk, only: Ints | None = None) -> RecordValues:
        """Return the hashes of their values, each with its record. `only` chooses some of the records."""
        found = list(self._full_names(chunk, only))
        for path in self._paths(chunk):
            records = chunk.rows(path).records
            chosen = _positions_of(only, records)
            values = self._without_fillers(path, chunk.column(path)).take(to_arrow(chosen))
            found += [(path, records[chosen], each) for each in self._spellings(path, values)]
        blocks = [
            (Origin(each.kind, self.dataset, path), records[each.cells], each.hashes)
            for path, records, each in found
        ]
        return RecordValues(sorted(blocks, key=lambda block: block[0].rank))

    def _spellings(
        self, path: FieldPath, values: pa.Array, digests: Collection[int] = ()
    ) -> Iterator[Spelling]:
        yield from spellings(values, self.classifications[path], digests)
        if self.classifications[path] == "EMAIL" and {*self.classifications.values()}.isdisjoint(NAMES):
            yield from names_in_emails(values)

    def _without_fillers(self, path: FieldPath, values: pa.Array) -> pa.Array:
        return without_fillers(values) if self.classifications[path] in _WITH_FILLERS else values

    def _paths(self, chunk: Chunk) -> list[FieldPath]:
        return [path for path in chunk.leaves() if path in self.classifications]

    def _full_names(
        self, chunk: Chunk, only: Ints | None = None
    ) -> Iterator[tuple[FieldPath, Ints, Spelling]]:
        """Pair each field of first names with the field of last names beside it."""
        beside: dict[FieldPath, dict[str, list[FieldPath]]] = defaultdict(lambda: defaultdict(list))
        for path in self._paths(chunk):
            beside[path[:-1]][self.classifications[path]].append(path)
        for paths in beside.values():
            for first, last in zip(paths["FIRST_NAME"], paths["LAST_NAME"], strict=False):
                own, others = neighbours(chunk.rows(first), chunk.rows(last))
                chosen = _positions_of(only, chunk.rows(first).records[own])
                own, others = own[chosen], others[chosen]
                names = chunk.column(first).take(to_arrow(own)), chunk.column(last).take(to_arrow(others))
                yield from ((last, chunk.rows(first).records[own], each) for each in full_names(*names))
