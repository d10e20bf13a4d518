"""Documents inside cells, shown as further leaves of the chunk that holds them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Cells, Chunk, ReadOptions
from catalog_pipeline.formats.encodings.languages import PLAIN
from catalog_pipeline.formats.encodings.wrappers import ValueCells, WrappedCells
from catalog_pipeline.formats.labelled import LabelledChunk
from catalog_pipeline.formats.row_numbers import NO_ITEM, ItemCounter, Numbers, RowNumbers
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import TEXT, FieldPath, show_path
from catalog_pipeline.model.row_labels import RowLabels


def open_cells(values: pa.Array, language: str, options: ReadOptions) -> Cells:
    """Open cells in a language that `encodings/languages.py` names."""
    *encodings, content = language.split("+")
    if encodings:
        return WrappedCells(values, encodings, lambda inner: open_cells(inner, content, options))
    if language == PLAIN:
        return ValueCells(values)
    if language == "xml":
        from catalog_pipeline.formats.xml.reader import XmlCells

        return XmlCells(values, options)
    if language == "json":
        from catalog_pipeline.formats.json.cells import JsonCells

        return JsonCells(values, options)
    from catalog_pipeline.formats.encodings.documents import DocumentCells

    return DocumentCells(values, language, options)


class CellLeaves:
    """The leaves inside one text column. Cells that hold no document are the leaf `#text`."""

    def __init__(self, values: pa.Array, language: str, options: ReadOptions) -> None:
        self._values = values
        self._cells = open_cells(values, language, ReadOptions(options.is_personal))
        self.leaves = dict(self._cells.leaves())
        if self._cells.unparsed.true_count:
            self.leaves[(TEXT,)] = Leaf(None)

    def column(self, path: FieldPath) -> pa.Array:
        if path == (TEXT,):
            return pc.if_else(self._cells.unparsed, self._values, None)
        return self._cells.column(path)

    def rows(self, cells: RowNumbers, counter: ItemCounter) -> dict[FieldPath, tuple[Numbers, Numbers]]:
        """Return the records and items of each leaf, given those of the cells. Add the items to `counter`."""
        inside = {path: self._cells.rows(path) for path in self._cells.leaves()}
        first, parents = (
            counter.count,
            next((each.parents for each in inside.values()), np.zeros(0, np.int64)),
        )
        # An outermost item of a document lies in the item that holds its cell.
        around = np.full(len(parents), NO_ITEM)
        found = {}
        for path, own in inside.items():
            outer = cells.take(own.records)
            found[path] = outer.records, np.where(own.items == NO_ITEM, outer.items, first + own.items)
            items, holders = own.items, outer.items
            while (is_item := items != NO_ITEM).any():
                around[items[is_item]] = holders = holders[is_item]
                items = parents[items[is_item]]
        counter.add(np.where(parents == NO_ITEM, around, first + parents))
        return found | {(TEXT,): (cells.records, cells.items)}

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> pa.Array:
        """Return the new text of each cell, or null where nothing in it was replaced."""
        self._cells.replace({path: values for path, values in columns.items() if path != (TEXT,)})
        texts = self._cells.texts()
        return pc.coalesce(texts, columns[(TEXT,)]) if (TEXT,) in columns else texts


def expanded(chunk: Chunk, opened: Mapping[FieldPath, str | RowLabels], options: ReadOptions) -> Chunk:
    """Return the chunk with these columns opened, each in a language of documents or by its rows' labels."""
    closed = dict(opened)
    # Opening a column may show another that is to be opened, or the labels of one.
    while found := {path: closed[path] for path in sorted(closed.keys() & chunk.leaves().keys())}:
        if languages := {path: how for path, how in found.items() if isinstance(how, str)}:
            chunk = _ExpandedChunk(chunk, languages, options)
        for path, how in found.items():
            if isinstance(how, RowLabels) and not languages:
                chunk = LabelledChunk(chunk, path, how, options.is_plain)
        closed = {path: how for path, how in closed.items() if path not in (languages or found)}
    return chunk


class _ExpandedChunk(Chunk):
    def __init__(self, inner: Chunk, languages: Mapping[FieldPath, str], options: ReadOptions) -> None:
        self.records = inner.records
        self._inner = inner
        self._leaves = dict(inner.leaves())
        self._cells = {
            path: CellLeaves(inner.column(path), kind, options) for path, kind in languages.items()
        }
        self._parents: dict[FieldPath, FieldPath] = {}
        for parent, cells in self._cells.items():
            for path, leaf in cells.leaves.items():
                if parent + path in self._leaves:
                    raise InputError(
                        f"{show_path(parent)} holds both records and text with such records in it"
                    )
                self._parents[parent + path] = parent
                self._leaves[parent + path] = replace(
                    leaf, repeated=leaf.repeated or self._leaves[parent].repeated
                )

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return self._leaves

    def column(self, path: FieldPath) -> pa.Array:
        parent = self._parents.get(path)
        return self._inner.column(path) if parent is None else self._cells[parent].column(path[len(parent) :])

    def rows(self, path: FieldPath) -> RowNumbers:
        found, parents = self._numbers_in_cells
        if path in self._parents:
            return RowNumbers(*found[path], parents)
        return replace(self._inner.rows(path), parents=parents)

    @cached_property
    def _numbers_in_cells(self) -> tuple[dict[FieldPath, tuple[Numbers, Numbers]], Numbers]:
        """Return the records and items of the leaves in cells, and the parents of all the chunk's items."""
        counter, found = ItemCounter(), {}
        counter.add(self._inner.rows(next(iter(self._cells))).parents)
        for parent, cells in self._cells.items():
            for path, numbers in cells.rows(self._inner.rows(parent), counter).items():
                found[parent + path] = numbers
        return found, counter.parents()

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        outer = {path: values for path, values in columns.items() if path not in self._parents}
        for parent, cells in self._cells.items():
            inside = {
                path[len(parent) :]: values
                for path, values in columns.items()
                if self._parents.get(path) == parent
            }
            if inside:
                outer[parent] = cells.replace(inside)
        self._inner.replace(outer)
