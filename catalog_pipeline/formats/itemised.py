"""Cells that hold several items, shown as that many values of their own leaf."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.formats.encodings.items import Shape
from catalog_pipeline.formats.row_numbers import ItemCounter, Numbers, RowNumbers
from catalog_pipeline.model.buffers import to_arrow
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.paths import FieldPath

# Gives the shape of each cell of a column that has one, by its row. It is told whether the cells are items.
FindShapes = Callable[[pa.Array, bool], dict[int, Shape]]

_MOST_LEVELS = 4  # of items that hold items


def itemised(chunk: Chunk, finders: Mapping[FieldPath, FindShapes]) -> Chunk:
    """Return the chunk with the items of these leaves in place of their cells."""
    paths = [path for path in chunk.leaves() if path in finders]
    for level in range(_MOST_LEVELS):
        columns = ((path, chunk.column(path)) for path in paths)
        found = {
            path: Items(values, shapes)
            for path, values in columns
            if (shapes := finders[path](values, level > 0))
        }
        if not found:
            break
        chunk, paths = _ItemisedChunk(chunk, found), list(found)
    return chunk


class Items:
    """The items of a column. A cell without a shape is its own only item."""

    def __init__(self, cells: pa.Array, shapes: dict[int, Shape]) -> None:
        self._shapes = dict(sorted(shapes.items()))
        counts, self._is_whole = np.ones(len(cells), np.int64), np.ones(len(cells), bool)
        counts[list(shapes)] = [len(shape.items) for shape in shapes.values()]
        self._is_whole[list(shapes)] = False
        self._firsts = np.cumsum(counts) - counts
        self.cells = np.repeat(np.arange(len(cells)), counts)  # the row of each item
        self.is_part = ~self._is_whole[self.cells]
        parts = pa.array([item.text for shape in self._shapes.values() for item in shape.items], cells.type)
        sources = np.where(self.is_part, len(cells) + np.cumsum(self.is_part) - 1, self.cells)
        self.values = pa.concat_arrays([cells, parts]).take(to_arrow(sources))

    def joined(self, values: pa.Array) -> pa.Array:
        """Return the new cells, given the new items. In both, a null stands for no change."""
        news = iter(values.filter(to_arrow(self.is_part)).to_pylist())
        texts = []
        for shape in self._shapes.values():
            olds = [item.text for item in shape.items]
            own = [old if (new := next(news)) is None else new for old in olds]
            texts.append(None if own == olds else shape.filled(own))
        sources = np.where(self._is_whole, self._firsts, len(values) + np.cumsum(~self._is_whole) - 1)
        return pa.concat_arrays([values, pa.array(texts, values.type)]).take(to_arrow(sources))


class _ItemisedChunk(Chunk):
    def __init__(self, inner: Chunk, items: Mapping[FieldPath, Items]) -> None:
        self.records = inner.records
        self._inner, self._items = inner, items
        self._leaves = {
            path: replace(leaf, repeated=True) if path in items else leaf
            for path, leaf in inner.leaves().items()
        }

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return self._leaves

    def column(self, path: FieldPath) -> pa.Array:
        return self._items[path].values if path in self._items else self._inner.column(path)

    def rows(self, path: FieldPath) -> RowNumbers:
        found, parents = self._numbers
        return replace(found.get(path) or self._inner.rows(path), parents=parents)

    @cached_property
    def _numbers(self) -> tuple[dict[FieldPath, RowNumbers], Numbers]:
        """Return the numbers of the itemised leaves, and the parents of all the chunk's items."""
        counter, found = ItemCounter(), {}
        counter.add(self._inner.rows(next(iter(self._items))).parents)
        for path, items in self._items.items():
            found[path] = rows = self._inner.rows(path).take(items.cells)
            rows.items[items.is_part] = counter.add(rows.items[items.is_part])
        return found, counter.parents()

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        joined = {path: items.joined(columns[path]) for path, items in self._items.items() if path in columns}
        self._inner.replace({**columns, **joined})
