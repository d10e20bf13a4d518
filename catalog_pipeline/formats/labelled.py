"""A field whose values are labelled by another, shown as one further leaf for each label."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.formats.row_numbers import CONTINUED, NO_ITEM, Numbers, RowNumbers
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.row_labels import OTHER, PLAIN, RowLabels

_ABSENT = -1

IsPlain = Callable[[str, str], bool]


class LabelledChunk(Chunk):
    """A chunk in which each value of the field at `path` is also in the leaf that its label names."""

    def __init__(self, inner: Chunk, path: FieldPath, labels: RowLabels, is_plain: IsPlain | None) -> None:
        self.records = inner.records
        self._inner, self._path, self._values = inner, path, inner.column(path)
        groups = group_by_label(
            _label_of_each(inner, path, labels.field), self._values, labels.names, is_plain
        )
        self._positions = {(*path, name): positions for name, positions in groups.items()}
        if not self._positions.keys().isdisjoint(inner.leaves()):
            raise InputError(f"{show_path(path)} holds both records and values that are labelled like them")
        leaf = replace(inner.leaves()[path], label="")
        self._leaves = {**inner.leaves(), **dict.fromkeys(self._positions, leaf)}

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return self._leaves

    def column(self, path: FieldPath) -> pa.Array:
        if path in self._positions:
            return self._values.take(self._positions[path])
        return self._inner.column(path)

    def rows(self, path: FieldPath) -> RowNumbers:
        if path in self._positions:
            return self._inner.rows(self._path).take(self._positions[path])
        return self._inner.rows(path)

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        outer = {path: values for path, values in columns.items() if path not in self._positions}
        if own := [path for path in columns if path in self._positions]:
            positions = np.concatenate([self._positions[path] for path in own])
            sources = np.full(len(self._values), _ABSENT)
            sources[positions] = np.arange(len(positions))
            texts = pa.concat_arrays([columns[path] for path in own])
            outer[self._path] = texts.take(pa.array(sources, mask=sources == _ABSENT))
        self._inner.replace(outer)


def _number_labels(labels: pa.Array, names: Sequence[str]) -> Numbers:
    """Return the index of each label among the names. Any other label, or a null, gets the next number."""
    found = pc.index_in(pc.utf8_trim_whitespace(labels), pa.array(names, pa.string()))
    return np.array(found.fill_null(len(names)), np.int64)


def group_by_label(
    labels: pa.Array, values: pa.Array, names: Sequence[str], is_plain: IsPlain | None = None
) -> dict[str, Numbers]:
    """Return the positions of the values under each of the names. The rest are `PLAIN` or `OTHER`."""
    numbers = _number_labels(labels, names)
    if is_plain:
        rest = np.flatnonzero(numbers == len(names))
        pairs = zip(labels.take(rest).to_pylist(), values.take(rest).to_pylist(), strict=True)
        numbers[rest] += np.array([all(pair) and is_plain(*pair) for pair in pairs], bool)
    order = np.argsort(numbers, kind="stable")
    groups = np.split(order, np.searchsorted(numbers[order], np.arange(1, len(names) + 2)))
    return {name: group for name, group in zip((*names, OTHER, PLAIN), groups, strict=True) if len(group)}


def _label_of_each(chunk: Chunk, path: FieldPath, field: FieldPath) -> pa.Array:
    """Return each value's label from this field, or null for a value with none or with several.

    The label lies in the value's own record or list item, in one around that, or in a list inside it.
    """
    values = chunk.rows(path)
    if field not in chunk.leaves():
        return pa.nulls(len(values.records), pa.string())
    texts = chunk.column(field)
    distinct = pc.unique(texts)
    other = len(distinct)
    present = np.flatnonzero(np.asarray(texts.is_valid()))
    numbers, places = (
        np.asarray(pc.index_in(texts, distinct), np.int64)[present],
        chunk.rows(field).take(present),
    )
    size = len(values.parents) + max(values.records.max(initial=0), places.records.max(initial=0)) + 3
    label_scopes, value_scopes = _scopes(places), _scopes(values)
    direct = _label_by_scope(label_scopes[0], numbers, size, other)
    inside = _label_by_scope(np.concatenate(label_scopes), np.tile(numbers, len(label_scopes)), size, other)
    found = inside[value_scopes[0]]
    for scopes in value_scopes[1:]:
        found = np.where(found == _ABSENT, direct[scopes], found)
    return distinct.take(pa.array(found, mask=(found == _ABSENT) | (found == other)))


def _scopes(rows: RowNumbers) -> list[Numbers]:
    """Return a number for the item or record around each value, then for the one around that, and so on."""
    # All that lies outside the records shares one number, below that of a continued record.
    records = len(rows.parents) + np.maximum(rows.records - CONTINUED + 1, 0)
    found, items = [], rows.items
    while (is_item := items != NO_ITEM).any():
        found.append(np.where(is_item, items, records))
        items = np.where(is_item, rows.parents[items], NO_ITEM)
    return [*found, records]


def _label_by_scope(scopes: Numbers, numbers: Numbers, size: int, other: int) -> Numbers:
    found = np.full(size, _ABSENT)
    found[scopes] = numbers
    found[scopes[found[scopes] != numbers]] = other
    return found
