"""Searches one file's kept columns for the known values that turn up in it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.model.buffers import Ints, bytes_of, offsets_of, pieces, to_arrow, to_flags
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.candidates import Candidates, candidates_in
from catalog_pipeline.people.distinct_sample import DistinctSample
from catalog_pipeline.people.evidence import Evidence
from catalog_pipeline.people.field_search import FieldSearch
from catalog_pipeline.people.hits import Hit, by_cell, look_up, weighed
from catalog_pipeline.people.kept_column import KeptColumn
from catalog_pipeline.people.known_values import KnownValues, Origin
from catalog_pipeline.people.records import PersonalFields, RecordValues
from catalog_pipeline.stats.hashes import Hashes, hash_values

_FEW_HITS = 0.25  # for each record
_SAME_DIGITS = bytes.maketrans(b"23456789", b"11111111")
_SCATTER, _HALF = np.uint64(0xBF58476D1CE4E5B9), np.uint64(32)


class PersonalSpans(NamedTuple):
    """The personal values in one text."""

    known: list[Hit]
    strangers: list[Hit]


class _Distinct:
    """A column's distinct searchable texts, and the rows of each."""

    def __init__(self, column: KeptColumn, searchable: pa.Array) -> None:
        self.column = column
        self.rows = np.flatnonzero(to_flags(searchable.is_valid()))
        encoded = pc.dictionary_encode(searchable.drop_null())
        self.texts: pa.Array = encoded.dictionary
        self.numbers: Ints = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(self.rows))

    def rows_with(self, hits: Candidates) -> Ints:
        return self.rows[np.isin(self.numbers, hits.cells)]

    def alike(self, hits: Candidates, apart: Collection[str]) -> Ints:
        """Return for each text the first that has the same hits, and differs from it only in other digits.

        No rule tells such texts from each other, so the first is judged for all. Those `apart` have no like.
        """
        offsets = offsets_of(self.texts)
        shapes = pieces(bytes_of(self.texts).tobytes().translate(_SAME_DIGITS), offsets - offsets[0])
        keys, marks = hash_values(shapes).copy(), hits.hashes
        for numbers in (hits.starts, hits.ends, hits.is_part):
            marks = (marks ^ marks >> _HALF) * _SCATTER + numbers.astype(np.uint64)
        np.add.at(keys, hits.cells, (marks ^ marks >> _HALF) * _SCATTER)
        if apart:
            lone = np.flatnonzero(to_flags(pc.is_in(self.texts, pa.array(list(apart), self.texts.type))))
            keys[lone] = lone
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        return firsts[groups]

    def spread(self, hits: Candidates) -> tuple[Ints, Hashes]:
        """Repeat the hits of each text for each row that has it, and return their rows and hashes."""
        order = np.argsort(hits.cells, kind="stable")
        bounds = hits.cells[order].searchsorted(np.arange(len(self.texts) + 1))
        counts = np.diff(bounds)[self.numbers]
        shifts = np.repeat(bounds[self.numbers] - (np.cumsum(counts) - counts), counts)
        return np.repeat(self.rows, counts), hits.hashes[order[np.arange(len(shifts)) + shifts]]


@dataclass
class KnownSearch:
    """The search takes two passes: `evidence` for each chunk, and then `people` once `fields` is set."""

    known: KnownValues
    personal: PersonalFields
    fields: dict[FieldPath, FieldSearch] = field(default_factory=dict)
    _records: tuple[Chunk, RecordValues] | None = None  # of the latest chunk, which all its columns share

    def evidence(self, chunk: Chunk, path: FieldPath, column: KeptColumn) -> Evidence:
        """Return what a chunk's column shows of its field."""
        if column.searchable is None:
            return Evidence()
        texts, evidence = _Distinct(column, column.searchable), Evidence(DistinctSample.of(column.searchable))
        hits = look_up(self._counted(candidates_in(texts.texts), evidence), self.known)
        evidence.with_hits = DistinctSample.of(column.texts.take(to_arrow(texts.rows_with(hits))))
        evidence.own_rows = len(self._own_values(chunk, path, texts, hits))
        return evidence

    def people(self, chunk: Chunk, path: FieldPath, column: KeptColumn) -> dict[int, PersonalSpans]:
        """Return the personal values in a chunk's column, by the row of its texts."""
        search = self.fields.get(path)
        if search is None or column.searchable is None:
            return {}
        texts = _Distinct(column, column.searchable)
        found, plain = look_up(candidates_in(texts.texts), self.known), texts.texts.to_pylist()
        alike = texts.alike(found, search.names.fillers)
        judged = found.take(alike[found.cells] == found.cells)
        hits = {
            number: weighed(plain[number], each, search.lexicon)
            for number, each in by_cell(judged, self.known).items()
        }
        own_values = self._own_values(chunk, path, texts, found)

        @cache
        def people_in(number: int, *own: tuple[int, Origin]) -> PersonalSpans:
            text, its_hits = plain[number], hits.get(number, [])
            known = search.known(text, its_hits, dict(own))
            return PersonalSpans(known, search.strangers(text, its_hits, known))

        rows = zip(texts.rows.tolist(), alike[texts.numbers].tolist(), strict=True)
        wanted = rows if search.finds_strangers else ((row, number) for row, number in rows if number in hits)
        people = ((row, people_in(number, *own_values.get(row, ()))) for row, number in wanted)
        return {row: each for row, each in people if any(each)}

    def _counted(self, candidates: Iterator[Candidates], evidence: Evidence) -> Iterator[Candidates]:
        """Pass the candidates on, and count the numbers among them."""
        for block in candidates:
            numbers = block.take(block.digits > 0)
            numbers = numbers.take(np.unique(numbers.hashes, return_index=True)[1])
            evidence.numbers += Counter(numbers.digits.tolist())
            known = numbers.take(self.known.holds(numbers.hashes))
            kinds = (origin.kind for origin in self.known.origins_of(known.hashes))
            evidence.known_numbers.update(zip(known.digits.tolist(), kinds, strict=True))
            yield block

    def _own_values(
        self, chunk: Chunk, path: FieldPath, texts: _Distinct, hits: Candidates
    ) -> dict[int, list[tuple[int, Origin]]]:
        """Return for each row the hashes and origins of those of its hits that its own record holds."""
        if not len(hits.cells):
            return {}
        rows, hashes = texts.spread(hits)
        records = chunk.rows(path).records[texts.column.cells[rows]]
        held, origins = self._values_of(chunk, records).find(records, hashes)
        by_row = defaultdict(list)
        for row, value, origin in zip(rows[held].tolist(), hashes[held].tolist(), origins, strict=True):
            by_row[row].append((value, origin))
        return by_row

    def _values_of(self, chunk: Chunk, records: Ints) -> RecordValues:
        """Hash these records' values or, if they are many, those of the chunk once for all its columns."""
        if self._records is None or self._records[0] is not chunk:
            if len(records) < chunk.records * _FEW_HITS:
                return self.personal.by_record(chunk, records)
            self._records = chunk, self.personal.by_record(chunk)
        return self._records[1]
