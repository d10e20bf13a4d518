"""Classifies the columns whose cells hold several items by those items."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect import Verdict
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.lists import ANY, COMMAS, notations_of
from catalog_pipeline.detect.samples import Sample
from catalog_pipeline.formats.encodings.items import Shape
from catalog_pipeline.formats.encodings.languages import ENOUGH, LITERALS
from catalog_pipeline.formats.itemised import Items
from catalog_pipeline.model.buffers import bytes_of, lengths_of, to_arrow
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import CATEGORIES, UNCERTAIN, FieldType
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.items import find_shapes
from catalog_pipeline.schemas.inference.estimates import estimate_type

Verdicts = Mapping[FieldPath, Verdict]
Classify = Callable[[Sequence[Column]], Verdicts]

_MOST_CELLS, _MOST_BYTES = 1000, 50_000
_LONGEST_CODE = 3
_NEVER_CODES = ("STREET_ADDRESS", "PHONE", "EMAIL")
_PART = Verdict("FREE_TEXT", 0.7, ("it is a part of a personal value",))
_SEARCH_INDEX = Verdict("FREE_TEXT", 0.7, ("it is a search index of records with personal fields",))


def item_verdicts(columns: Sequence[Column], verdicts: Verdicts, classify: Classify) -> Verdicts:
    """Return verdicts for the columns that have none as a whole, and whose items are personal."""
    unjudged = (each for each in columns if each.type == FieldType.STRING)
    cells = {each.path: _some(each.values) for each in unjudged if not verdicts[each.path].classification}
    shapes = {path: find_shapes(values, ANY) for path, values in cells.items()}
    shapes = {path: found for path, found in shapes.items() if _are_lists(found, len(cells[path]))}
    if not shapes:
        return {}
    items = {path: Items(cells[path], found).values for path, found in shapes.items()}
    second = classify(
        [_with_values(each, items[each.path]) if each.path in items else each for each in columns]
    )
    has_people = any(verdict.classification for verdict in verdicts.values())
    found = {}
    for path, verdict in ((path, second[path]) for path in shapes):
        # Its words are stems of the record's own, which a search for known values would miss.
        if has_people and all(shape.text.startswith("'") for shape in shapes[path].values()):
            found[path] = _SEARCH_INDEX
        elif verdict.classification and _holds(verdict, cells[path]):
            found[path] = replace(verdict, evidence=("its cells hold lists", *verdict.evidence))
    return found


def member_verdicts(
    dataset: Dataset, column_of: Callable[[FieldPath], pa.Array], verdicts: Verdicts, classify: Classify
) -> Iterator[tuple[FieldPath, Verdict]]:
    """Yield verdicts for the members of literals. In one that is personal whole, only codes are harmless.

    In notes, not even those are. The members of a composite have no names, so their values say more than
    the name of their column.
    """
    for path, language in dataset.embedded.items():
        if language not in LITERALS:
            continue
        members = [node for node in dataset.leaves_in(path) if node.path in verdicts]
        columns = [Column(node.path[len(path) :], node.type, column_of(node.path)) for node in members]
        by_values = classify(columns) if language == "composite" else {}
        # Members with keys account for what the cells hold, so only the column's name can say more.
        whole = Column(path, FieldType.STRING, column_of(path) if by_values else pa.array([], pa.string()))
        is_personal = classify([whole])[path].classification
        is_notes = "FREE_TEXT" in read_name(path[-1]).claims
        for node, column in zip(members, columns, strict=True):
            own, named = by_values.get(column.path), verdicts[node.path].classification
            if own and (own.classification or (named in _NEVER_CODES and _are_codes(column))):
                yield node.path, own
            elif not named and (is_notes or (is_personal and not _are_codes(column))):
                yield node.path, _PART


def is_comma_list(column: Column, verdict: Verdict) -> bool:
    """Return whether a category's cells combine a few items in more ways than there are items."""
    if verdict.classification not in CATEGORIES or column.type != FieldType.STRING:
        return False
    cells = _some(pc.unique(column.values))
    shapes = find_shapes(cells, COMMAS)
    return bool(shapes) and len(pc.unique(Items(cells, shapes).values)) < len(cells)


def _some(values: pa.Array) -> pa.Array:
    """Return filled cells from all over a column, fewer of them if they are long."""
    lengths = lengths_of(values)
    filled = values.filter(to_arrow((lengths > 0) & (lengths <= _MOST_BYTES)))
    count = min(_MOST_CELLS, _MOST_BYTES * len(filled) // max(len(bytes_of(filled)), 1))
    return filled if len(filled) <= count else filled.take(to_arrow(np.arange(count) * len(filled) // count))


def _are_lists(shapes: Mapping[int, Shape], cells: int) -> bool:
    """Return whether enough cells hold items. Documents that have keys or tags are opened instead."""
    lists = [each for each in shapes.values() if type(each.tree) is not dict and each.text[0] != "<"]
    return len(lists) >= max(ENOUGH * cells, 1)


def _with_values(column: Column, values: pa.Array) -> Column:
    return replace(column, values=values, type=estimate_type(values, {}).type or FieldType.STRING)


def _holds(verdict: Verdict, cells: pa.Array) -> bool:
    """Return whether a verdict on items holds for their cells. Mere separators need a sure one."""
    if find_shapes(cells):
        return True
    return verdict.score >= UNCERTAIN[1] and bool(find_shapes(cells, notations_of(verdict.classification)))


def _are_codes(column: Column) -> bool:
    sample = Sample(column)
    is_short = all(text.islower() or len(text) <= _LONGEST_CODE for text in sample.counts)
    return column.type == FieldType.BOOLEAN or (sample.is_handful and is_short)
