"""Searches one file's kept columns for the known values that turn up in it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.model.buffers import Ints, to_arrow, to_flags
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.candidates import Candidates, candidates_in, distinct
from catalog_pipeline.people.distinct_sample import DistinctSample
from catalog_pipeline.people.evidence import Evidence
from catalog_pipeline.people.field_search import FieldSearch
from catalog_pipeline.people.hits import Found, Hit, look_up, weighed
from catalog_pipeline.people.kept_column import KeptColumn
from catalog_pipeline.people.known_values import HashSet, KnownValues, Origin
from catalog_pipeline.people.records import PersonalFields

Own = dict[int, Origin]  # the values of a text's own record, by hash


class People(NamedTuple):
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


@dataclass
class KnownSearch:
    """The search takes two passes: `evidence` for each chunk, and then `people` once `fields` is set."""

    known: KnownValues
    personal: PersonalFields
    fields: dict[FieldPath, FieldSearch] = field(default_factory=dict)

    def evidence(self, chunk: Chunk, path: FieldPath, column: KeptColumn) -> Evidence:
        """Return what a chunk's column shows of its field."""
        if column.searchable is None:
            return Evidence()
        texts, evidence = _Distinct(column, column.searchable), Evidence(DistinctSample.of(column.searchable))
        found = look_up(self._counted(candidates_in(texts.texts), evidence), self.known)
        rows = list(self._rows_with_hits(chunk, path, texts, found))
        with_hits = column.texts.take(to_arrow(np.array([row for row, _, _ in rows], np.int64)))
        evidence.with_hits, evidence.own_rows = (
            DistinctSample.of(with_hits),
            sum(bool(own) for *_, own in rows),
        )
        return evidence

    def people(self, chunk: Chunk, path: FieldPath, column: KeptColumn) -> dict[int, People]:
        """Return the personal values in a chunk's column, by the row of its texts."""
        search = self.fields.get(path)
        if search is None or column.searchable is None:
            return {}
        texts = _Distinct(column, column.searchable)
        found, plain = look_up(candidates_in(texts.texts), self.known), texts.texts.to_pylist()
        hits = {number: weighed(plain[number], each, search.lexicon) for number, each in found.items()}
        rows = {row: (number, own) for row, number, own in self._rows_with_hits(chunk, path, texts, found)}
        if search.finds_strangers:
            everyone = zip(texts.rows.tolist(), texts.numbers.tolist(), strict=True)
            rows = {row: rows.get(row) or (number, {}) for row, number in everyone}
        judged: dict[tuple[object, ...], People] = {}
        people = {}
        for row, (number, own) in rows.items():
            if (key := (number, *own.items())) not in judged:
                text, own_hits = plain[number], hits.get(number, [])
                known = search.known(text, own_hits, own)
                judged[key] = People(known, list(search.strangers(text, own_hits, known)))
            if any(judged[key]):
                people[row] = judged[key]
        return people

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

    def _rows_with_hits(
        self, chunk: Chunk, path: FieldPath, texts: _Distinct, found: dict[int, Found]
    ) -> Iterator[tuple[int, int, Own]]:
        """Yield each row that has hits, the number of its text, and the hits that its own record holds."""
        if not found:
            return
        hashes = {number: {hit.hash for hits in each for hit in hits} for number, each in found.items()}
        has_hits = np.isin(texts.numbers, list(found))
        rows = texts.rows[has_hits]
        records = chunk.rows(path).records[texts.column.cells[rows]]
        wanted = HashSet(distinct([np.array(list(set().union(*hashes.values())), np.uint64)]))
        held = self.personal.in_records(chunk, records, wanted)
        for row, number, record in zip(
            rows.tolist(), texts.numbers[has_hits].tolist(), records.tolist(), strict=True
        ):
            yield row, number, {each: held[record, each] for each in hashes[number] if (record, each) in held}
