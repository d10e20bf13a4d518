"""A chunk over a table of tokens. New values are spliced in, so every other byte stays as it was."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import NULL, Chunk
from catalog_pipeline.formats.edits import Edit
from catalog_pipeline.formats.row_numbers import CONTINUED, OUTSIDE, RowNumbers
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.places import Part, Place
from catalog_pipeline.formats.tree.token_leaves import TokenLeaves
from catalog_pipeline.formats.tree.tokens import NOTHING, STRING, TOP, TokenTable, coded
from catalog_pipeline.model.buffers import Flags, Ints, to_arrow, to_flags
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import common_type
from catalog_pipeline.model.limits import MAX_RECORD_VALUES
from catalog_pipeline.model.paths import FieldPath


class TokenChunk(Chunk):
    """The leaves of a table's documents. `replace` collects `edits`, for the format to splice into its bytes.

    A format leaves records out by cutting them from the bytes before it makes the table.
    """

    null = NULL

    def __init__(
        self, table: TokenTable, layout: Layout, records: int, root: FieldPath = (), part: Part | None = None
    ) -> None:
        """Find the leaves. Each document is a record, unless it lies outside at `root` or is a `part`."""
        self.records, self.table = records, table
        self.edits: list[Edit] = []
        self._root, self._part = root, part
        self._found = TokenLeaves(table, layout, part.place(layout, root) if part else Place(root))

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return self._leaves

    @cached_property
    def _leaves(self) -> dict[FieldPath, Leaf]:
        leaves = {}
        for path, strands in self._found.strands.items():
            types = {self.table.types[kind] for each in strands for kind in each.kinds if kind != NOTHING}
            leaves[path] = Leaf(reduce(common_type, types) if types else None, path in self._found.repeated)
        return leaves

    def column(self, path: FieldPath) -> pa.Array:
        table = self.table
        columns = [
            table.texts(table.keys[each.rows]) if each.are_keys else table.column(each.rows)
            for each in self._found.strands[path]
        ]
        return columns[0] if len(columns) == 1 else pa.concat_arrays(columns)

    def rows(self, path: FieldPath) -> RowNumbers:
        return self._numbers.take(np.concatenate([strand.rows for strand in self._found.strands[path]]))

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        for path, column in columns.items():
            strands, start = self._found.strands[path], 0
            if sum(len(strand.rows) for strand in strands) != len(column):
                raise ValueError("a replacement must be as long as its column")
            for strand in strands:
                texts = column.slice(start, len(strand.rows)).cast(pa.string())
                start += len(texts)
                if strand.are_keys:
                    self.edits += self._key_edits(strand.rows, texts)
                else:
                    self.edits += self.table.edits(self.table.values[strand.rows], texts)

    @cached_property
    def _numbers(self) -> RowNumbers:
        """Return the record and the item of every row."""
        table = self.table
        if self._root or (self._part and not self._part.of_records):
            rest = OUTSIDE if self._root else 0 if self.records else CONTINUED
            records = np.full(len(table.parents), rest)
        else:
            firsts = table.children(table.documents) if self._part else table.documents
            records = np.repeat(
                np.arange(-1, len(firsts)), np.diff(firsts, prepend=0, append=len(table.parents))
            )
        if not self._found.items:
            return RowNumbers.flat(records)
        items = np.concatenate(self._found.items)
        around = table.innermost(items).astype(np.int64, copy=False)
        return RowNumbers(records, around[:-1], around[table.parents[items]])

    def _key_edits(self, entries: Ints, texts: pa.Array) -> Iterator[Edit]:
        """Replace the keys of map entries, numbering any that its map already has, so that none is lost."""
        table = self.table
        entries, texts = entries[to_flags(texts.is_valid())], texts.drop_null()
        texts = pc.if_else(pc.equal(texts, NULL), "null", texts)
        rows = table.children(np.unique(table.parents[entries]))
        keys, is_new = table.keys[rows], np.isin(rows, entries)
        names = table.texts(keys)
        for kind, _ in keys[is_new].by_kind():
            news = table.fit(kind, texts.filter(to_arrow(table.keys.kinds[entries] == kind)))
            names = pc.replace_with_mask(names, to_arrow(is_new & (keys.kinds == kind)), news)
        owners = table.parents[rows]
        if self._part:
            owners = np.where(table.parents[owners] == TOP, TOP, owners)
        kinds, names = self._distinct(owners, keys.kinds, names, is_new)
        for kind in np.unique(kinds[is_new & (kinds != NOTHING)]).tolist():
            chosen = is_new & (kinds == kind)
            yield table.spell(kind, keys[chosen], names.filter(to_arrow(chosen)))

    def _distinct(self, owners: Ints, kinds: Ints, names: pa.Array, is_new: Flags) -> tuple[Ints, pa.Array]:
        """Return the kinds and names of keys, with a number on each new one that its owner has twice."""
        codes, _ = coded(names.fill_null(""))
        pairs = np.sort(owners.astype(np.int64) << 32 | codes)
        crowded = np.isin(owners, pairs[1:][pairs[1:] == pairs[:-1]] >> 32) | (owners == TOP)
        if not crowded.any():
            return kinds, names
        keys = list(zip(kinds[crowded].tolist(), names.filter(to_arrow(crowded)).to_pylist(), strict=True))
        flags, starts = is_new[crowded].tolist(), np.flatnonzero(np.diff(owners[crowded], prepend=TOP - 1))
        for start, end, owner in zip(starts, [*starts[1:], len(keys)], owners[crowded][starts], strict=True):
            taken = self._part.new_keys if self._part and owner == TOP else set()
            keys[start:end] = _numbered(keys[start:end], flags[start:end], taken)
        kinds = kinds.copy()
        kinds[crowded], texts = zip(*keys, strict=True)
        return kinds, pc.replace_with_mask(names, to_arrow(crowded), pa.array(texts, pa.string()))


def _numbered(keys: list[tuple[int, str]], are_new: list[bool], taken: set[Any]) -> Iterator[tuple[int, str]]:
    """Yield the keys of one map, each as a kind and a text, and add them to `taken`."""
    taken.update(key for key, is_new in zip(keys, are_new, strict=True) if not is_new)
    if len(taken) > MAX_RECORD_VALUES:
        raise InputError(f"a map has more than {MAX_RECORD_VALUES:,} keys to mask")
    uses: Counter[tuple[int, str]] = Counter()
    for wanted, is_new in zip(keys, are_new, strict=True):
        key = wanted
        while is_new and key in taken:
            uses[wanted] += 1
            key = STRING, f"{wanted[1]}_{uses[wanted] + 1}"
        taken.add(key)
        yield key
