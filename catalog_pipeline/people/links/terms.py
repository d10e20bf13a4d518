"""What the index holds for a search: people's names and numbers, and the words of texts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.row_numbers import CONTINUED, neighbours
from catalog_pipeline.masks.blanks import has_content, is_sentinel
from catalog_pipeline.model.buffers import Ints, lengths_of, to_arrow, to_flags
from catalog_pipeline.model.fields import CATEGORIES, Field, FieldType
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.references import KEY
from catalog_pipeline.people.candidates import candidates_in
from catalog_pipeline.people.kept_column import KeptColumn
from catalog_pipeline.people.links.columns import Cells, Column, KeyColumn, Postings
from catalog_pipeline.people.links.model import LinkModel
from catalog_pipeline.people.links.references import Paths
from catalog_pipeline.people.links.tables import NAMES, Table
from catalog_pipeline.people.personal_values import SHARED, Spelling, full_names, spellings
from catalog_pipeline.people.persons import closest
from catalog_pipeline.people.scope import Scope
from catalog_pipeline.people.words import text_hashes

# Added to a hash that so many cells of a chunk hold that their records are not listed.
FREQUENT = np.uint64(0x94D049BB133111EB)

_MOST_LISTED = 16
_SHORTEST_CODE, _SHORTEST_NUMBER = 5, 7  # shorter ones turn up in texts by chance
_PROSE = r'[\s@/=:,;"|\x{3000}-\x{9fff}]'
_MIDDLE_NAMES = r"^\s*(?:\pL+\.\s*)?([^\s,]+)\s[^,]*\s([^\s,]+)\s*$"
_COUNTRY = r"^(?:\+|00)?(?:[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3})(.*)$"
_NO_TEXTS = (
    *(*CATEGORIES, *SHARED, "AGE", "BINARY", "FIRST_NAME", "MIDDLE_NAME"),
    *("PASSWORD", "SECRET", "CARD_SECURITY_CODE"),
)


@dataclass(frozen=True)
class TermColumn(Column):
    """The spellings, of one `kind`, of a field that identifies people, or of a first and a last name."""

    paths: Paths
    classification: str
    kind: str

    def postings(self, cells: Cells) -> Postings:
        if not all(path in cells for path in self.paths):
            return Postings.joined([])
        values, records = cells.values(self.paths[0]), cells.rows(self.paths[0]).records
        if len(self.paths) > 1:
            own, others = neighbours(*map(cells.rows, self.paths))
            lasts, records = cells.values(self.paths[1]).take(to_arrow(others)), records[own]
            forms = full_names(values.take(to_arrow(own)), lasts)
        else:
            forms = terms_of(values, self.classification)
        found = Postings.joined([Postings(records[f.cells], f.hashes) for f in forms if f.kind == self.kind])
        return found.take(found.records >= CONTINUED)


@dataclass(frozen=True)
class TextColumn(Column):
    """Each stretch of a field's texts that could be somebody's value, in the order of their hashes."""

    path: FieldPath
    type: FieldType
    lists_all: bool = False  # or else a frequent hash is only marked as such

    def postings(self, cells: Cells) -> Postings:
        if self.path not in cells:
            return Postings.joined([])
        column = KeptColumn(cells.values(self.path), Field(self.path, self.type), Scope())
        if column.searchable is None:
            return Postings.joined([])
        texts, records = column.searchable, cells.rows(self.path).records[column.cells]
        is_wanted = (lengths_of(texts) > 2) & to_flags(texts.is_valid()) & (records >= CONTINUED)
        if not self.lists_all:
            is_wanted &= _earlier_equals(texts) <= _MOST_LISTED
        found = _stretches(texts.filter(to_arrow(is_wanted)), records[is_wanted])
        found = found.take(found.hashes.argsort())
        if self.lists_all:
            return found
        hashes, firsts, counts = np.unique(found.hashes, return_index=True, return_counts=True)
        if not (is_frequent := counts > _MOST_LISTED).any():
            return found
        marks = Postings(found.records[firsts[is_frequent]], hashes[is_frequent] + FREQUENT)
        found = Postings.joined([found.take(np.repeat(~is_frequent, counts)), marks])
        return found.take(found.hashes.argsort(kind="stable"))


def terms_of(values: pa.Array, classification: str) -> Iterator[Spelling]:
    """Yield the forms in which these values are searched for."""
    texts = values.fill_null("")
    is_telling = has_content(texts) & ~is_sentinel(texts, "FULL_NAME")
    if classification not in NAMES:
        shortest = np.where(to_flags(pc.ascii_is_decimal(texts)), _SHORTEST_NUMBER, _SHORTEST_CODE)
        is_telling &= lengths_of(texts) >= shortest
    texts = texts if is_telling.all() else pc.if_else(to_arrow(is_telling), texts, "")
    if classification not in NAMES:
        for form in phone_forms(texts) if classification == "PHONE" else [texts]:
            is_long = lengths_of(form) >= _SHORTEST_CODE
            yield Spelling(classification, np.flatnonzero(is_long), text_hashes(form)[is_long])
        return
    yield from spellings(texts, classification)
    if classification == "FULL_NAME" and (found := pc.match_substring_regex(texts, _MIDDLE_NAMES)).true_count:
        hashes = text_hashes(pc.replace_substring_regex(texts.filter(found), _MIDDLE_NAMES, r"\1 \2"))
        yield Spelling(classification, np.flatnonzero(to_flags(found)), hashes)


def phone_forms(phones: pa.Array) -> list[pa.Array]:
    """Return the digits of phone numbers as they stand, without a country's code, and as dialled at home."""
    digits = pc.replace_substring_regex(phones, r"\(0\)|(?i:e?x).*|[^\d+]", "")
    is_international = pc.match_substring_regex(digits, r"^(?:\+|00|[1-9]\d{10})")
    national = pc.if_else(is_international, pc.replace_substring_regex(digits, _COUNTRY, r"\1"), digits)
    national = pc.ascii_ltrim(national, "0")
    return [pc.ascii_ltrim(digits, "+"), national, pc.binary_join_element_wise("0", national, "")]


def term_columns(model: LinkModel, key: str) -> list[TermColumn]:
    """Return the columns of the names and numbers that identify a dataset's records."""
    table = model.tables[key]
    columns = (
        [TermColumn(table.key[-1:], "PERSON_ID", "PERSON_ID")] if key in model.people and table.key else []
    )
    for node in table.identifiers:
        kind = node.classification or ""
        columns.append(TermColumn((node.path,), kind, kind))
        if kind == "FULL_NAME":
            columns.append(TermColumn((node.path,), kind, "LAST_NAME"))
        elif kind == "LAST_NAME" and (first := closest(table.dataset, node, ["FIRST_NAME"])):
            columns.append(TermColumn((first, node.path), "FULL_NAME", "FULL_NAME"))
    return list(dict.fromkeys(columns))


def id_columns(model: LinkModel, key: str) -> list[KeyColumn]:
    """Return the columns in which an id or an email address is looked up as it is."""
    table = model.tables[key]
    fields = table.dataset.fields
    nodes = [node for node in table.identifiers if node.classification not in (*NAMES, "PHONE")]
    nodes += [fields[table.key[-1]]] if key in model.people and table.key else []
    return list(dict.fromkeys(KeyColumn.of((node.path,), [node]) for node in nodes))


def text_columns(table: Table) -> list[TextColumn]:
    """Return the columns that may mention anyone, which are all but keys, figures and identifiers."""
    others = {node.path for node in table.identifiers} | {each.fields[-1] for each in table.references}
    return [
        TextColumn(node.path, node.type)
        for node in table.dataset.leaves
        if node.type in (FieldType.STRING, FieldType.MIXED, FieldType.INTEGER)
        and not (node.path in others or node.is_opened or node.get(KEY) or node.get("counter"))
        and node.classification not in _NO_TEXTS
    ]


def unmasked_keys(model: LinkModel) -> dict[str, TermColumn]:
    """Return the columns of people's keys that are codes and no personal fields, as a UUID may be."""
    keys = {key: model.tables[key].key for key in model.people}
    nodes = {key: model.datasets[key].fields[paths[0]] for key, paths in keys.items() if len(paths) == 1}
    return {
        key: TermColumn((node.path,), "PERSON_ID", "PERSON_ID")
        for key, node in nodes.items()
        if node.type == FieldType.STRING and not node.pii
    }


def mention_columns(model: LinkModel) -> dict[str, list[Column]]:
    """Return for each dataset the columns by which such keys are found in texts."""
    keys = unmasked_keys(model)
    return {
        key: [*text_columns(table), *([keys[key]] if key in keys else ())]
        for key, table in model.tables.items()
    }


def search_columns(model: LinkModel, with_texts: bool = False) -> dict[str, list[Column]]:
    """Return for each dataset the columns by which people are searched for."""
    return {
        key: [
            *term_columns(model, key),
            *id_columns(model, key),
            *(text_columns(table) if with_texts else ()),
        ]
        for key, table in model.tables.items()
    }


def _earlier_equals(texts: pa.Array) -> Ints:
    """Count for each text the equal ones before it."""
    numbers = pc.dictionary_encode(texts.fill_null("")).indices.to_numpy()
    order, counts = numbers.argsort(kind="stable"), np.bincount(numbers)
    earlier = np.empty(len(numbers), np.int64)
    earlier[order] = np.arange(len(numbers)) - np.repeat(counts.cumsum() - counts, counts)
    return earlier


def _stretches(texts: pa.Array, records: Ints) -> Postings:
    """Hash the words and runs of words in prose. A lone code is hashed only whole."""
    is_prose = to_flags(pc.match_substring_regex(texts, _PROSE))
    if not is_prose.any():
        return Postings(records, text_hashes(texts))
    found = [Postings(records[~is_prose], text_hashes(texts.filter(to_arrow(~is_prose))))]
    records = records[is_prose]
    for each in candidates_in(texts.filter(to_arrow(is_prose))):
        found.append(Postings(records[each.cells], each.hashes).take(~each.is_part))
    return Postings.joined(found)
