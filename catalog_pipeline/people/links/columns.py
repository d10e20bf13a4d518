"""What the index holds of each record. The hashes have no key, so they are only stored encrypted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.formats.row_numbers import CONTINUED, RowNumbers, nearest
from catalog_pipeline.masks.blanks import has_content, is_sentinel
from catalog_pipeline.model.buffers import Flags, Ints
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.references import CASE_SENSITIVE
from catalog_pipeline.people.key_spellings import listed_keys, plain_keys
from catalog_pipeline.people.links.model import LinkModel
from catalog_pipeline.people.links.references import Paths, Reference
from catalog_pipeline.people.links.tables import NAMES, UNIVERSAL, Table
from catalog_pipeline.people.persons import NOBODY, closest
from catalog_pipeline.people.words import text_hashes
from catalog_pipeline.stats.hashes import Hashes, hash_values

# How a key is compared: as it stands, as `plain_keys` spells it, or by its letters and digits alone.
Spelling = Literal["exact", "plain", "symbols"]

_PUNCTUATED = ("PHONE", "SSN", "NATIONAL_ID", "TAX_ID", "IBAN", "CREDIT_CARD", "FIRST_NAME", *NAMES)
_SCATTER = np.uint64(0xBF58476D1CE4E5B9)


class Postings(NamedTuple):
    """Hashes, each with the number of a record that holds it."""

    records: Ints
    hashes: Hashes

    @classmethod
    def joined(cls, blocks: "Iterator[Postings] | list[Postings]") -> "Postings":
        none = np.zeros(0, np.int32), np.zeros(0, np.uint64)
        return cls._make(map(np.concatenate, zip(none, *blocks, strict=True)))

    def take(self, chosen: Ints | Flags | slice) -> "Postings":
        return Postings(self.records[chosen], self.hashes[chosen])


@dataclass(frozen=True)
class Cells:
    """A chunk, with the values that its file's folders give to every record."""

    chunk: Chunk
    partitions: Mapping[FieldPath, pa.Array]

    def __contains__(self, path: FieldPath) -> bool:
        return path in self.partitions or path in self.chunk.leaves()

    def values(self, path: FieldPath) -> pa.Array:
        return self.partitions[path] if path in self.partitions else self.chunk.column(path)

    def rows(self, path: FieldPath) -> RowNumbers:
        return (
            RowNumbers.flat(np.arange(self.chunk.records))
            if path in self.partitions
            else self.chunk.rows(path)
        )


class Column:
    """Something that is hashed of each record. Equal columns give equal hashes."""

    def postings(self, cells: Cells) -> Postings:
        raise NotImplementedError


@dataclass(frozen=True)
class KeyColumn(Column):
    """A key or a reference, of one field or several. A record with a blank in it gives no hash."""

    paths: Paths
    spellings: tuple[Spelling, ...]
    is_list: bool = False  # its one field may have several keys in a cell

    @classmethod
    def of(cls, paths: Paths, keys: list[Field]) -> "KeyColumn":
        """Return the column of these fields, which are compared as these keys are."""
        return cls(paths, tuple(map(_spelling, keys)))

    def postings(self, cells: Cells) -> Postings:
        if not all(path in cells for path in self.paths):
            return Postings.joined([])
        if self.is_list:
            lists = listed_keys(cells.values(self.paths[0]))
            records = cells.rows(self.paths[0]).records[lists.value_parent_indices().to_numpy()]
            found = Postings(records, key_hashes(lists.flatten(), self.spellings[0]))
            return found.take((found.hashes != NOBODY) & (records >= CONTINUED))
        rows, hashes = cells.rows(self.paths[-1]), self.hashes(cells)
        is_wanted = (hashes != NOBODY) & (rows.records >= CONTINUED)
        found = Postings(rows.records, hashes)
        return found if is_wanted.all() else found.take(is_wanted)

    def hashes(self, cells: Cells) -> Hashes:
        """Return the key's hash at each value of its last field."""
        parts = [
            key_hashes(cells.values(path), how) for path, how in zip(self.paths, self.spellings, strict=True)
        ]
        rows, hashes = cells.rows(self.paths[-1]), parts.pop()
        for path, part in zip(self.paths, parts, strict=False):
            beside = np.append(part, np.uint64(NOBODY))[nearest(rows, cells.rows(path))]
            hashes = np.where((beside != NOBODY) & (hashes != NOBODY), hashes * _SCATTER + beside, NOBODY)
        return hashes


class Mark(NamedTuple):
    """A column that tells a person. With its salt added, a hash means the same in every dataset."""

    column: KeyColumn
    salt: np.uint64


@dataclass(frozen=True)
class PersonColumn(Column):
    """The mark of each row of a table of people: the first of these that the row has."""

    marks: tuple[Mark, ...]

    def postings(self, cells: Cells) -> Postings:
        persons = np.full(cells.chunk.records, NOBODY, np.uint64)
        for column, salt in self.marks:
            if not persons.all():
                records, hashes = column.postings(cells)
                is_new = np.append(persons, np.uint64(1))[records] == NOBODY
                persons[records[is_new][::-1]] = hashes[is_new][::-1] + salt
        return Postings(np.flatnonzero(persons), persons[persons != NOBODY])


def key_hashes(values: pa.Array, spelling: Spelling) -> Hashes:
    """Return the hash of each key, or `NOBODY` for a blank."""
    texts = values.fill_null("") if values.null_count else values
    if spelling == "symbols":
        hashes = text_hashes(texts)
    else:
        hashes = hash_values(texts if spelling == "exact" else plain_keys(texts))
    return np.where(has_content(texts) & ~is_sentinel(texts, "FULL_NAME"), hashes, np.uint64(NOBODY))


def ends_of(model: LinkModel, reference: Reference) -> tuple[KeyColumn, KeyColumn]:
    """Return the column of a reference in its child, and that of its key in its parent."""
    keys = [model.tables[reference.parent].dataset.fields[path] for path in reference.keys]
    own = replace(KeyColumn.of(reference.fields, keys), is_list=reference.is_list)
    return own, KeyColumn.of(reference.keys, keys)


def mark_of(table: Table, paths: Paths) -> Mark:
    nodes = [table.dataset.fields[path] for path in paths]
    kinds = " ".join(node.classification or "" for node in nodes)
    if kinds in UNIVERSAL or (paths != table.key and nodes[0].pii):
        meaning = kinds
    else:
        meaning = (
            f"{table.dataset.schema}/{table.noun if paths == table.key else (table.dataset.name, paths)}"
        )
    return Mark(KeyColumn.of(paths, nodes), salt_of(meaning))


def salt_of(meaning: str) -> np.uint64:
    return np.uint64(xxhash.xxh3_64_intdigest(meaning.casefold().encode(errors="replace")))


def universal_marks(table: Table) -> list[Mark]:
    """Return the marks, such as an email address, by which a person is the same in two tables."""
    kinds = ((kind, node) for kind in UNIVERSAL for node in table.identifiers if node.classification == kind)
    return [mark_of(table, (node.path,)) for _, node in kinds]


def person_column(table: Table) -> PersonColumn:
    marks = [mark_of(table, table.key)] if table.key else []
    marks += universal_marks(table)
    for node in sorted(table.identifiers, key=lambda node: node.classification not in ("PERSON_ID", *NAMES)):
        paths: Paths = (node.path,)
        if node.classification == "LAST_NAME" and (first := closest(table.dataset, node, ["FIRST_NAME"])):
            paths = (first, *paths)
        if node.classification in NAMES and (
            more := closest(table.dataset, node, ["DATE_OF_BIRTH", "PHONE"])
        ):
            marks.append(mark_of(table, (more, *paths)))
        marks.append(mark_of(table, paths))
    return PersonColumn(tuple(dict.fromkeys(marks)))


def mark_columns(table: Table) -> list[tuple[Column, np.uint64]]:
    """Return all columns that tell the people of a table, each with its salt."""
    return [(person_column(table), np.uint64(0)), *universal_marks(table)]


def link_columns(model: LinkModel) -> dict[str, set[Column]]:
    """Return for each dataset the columns by which its records are linked."""
    columns: dict[str, set[Column]] = {key: set() for key in model.tables}
    for reference in model.references:
        for key, column in zip((reference.child, reference.parent), ends_of(model, reference), strict=True):
            if reference.parent in model.kinds:
                columns[key].add(column)
    for key in model.people:
        columns[key] |= {column for column, _ in mark_columns(model.tables[key])}
    return columns


def _spelling(key: Field) -> Spelling:
    if key.classification == "EMAIL":
        return "plain"
    return "exact" if key.get(CASE_SENSITIVE) else "symbols" if key.classification in _PUNCTUATED else "plain"
