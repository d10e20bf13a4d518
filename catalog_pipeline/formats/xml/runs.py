"""Shows a run of records as leaf columns over its bytes, and splices the replacements in.

It gives the same columns and copy as `XmlLeaves`, which takes every stretch that this declines.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.formats.edits import Edit, spliced
from catalog_pipeline.formats.row_numbers import NO_ITEM, ItemCounter, RowNumbers
from catalog_pipeline.formats.xml.elements import Elements, outermost
from catalog_pipeline.formats.xml.escapes import IN_ATTRIBUTE, IN_TEXT, are_blank, escaped, unescaped
from catalog_pipeline.formats.xml.parsers import local_name
from catalog_pipeline.formats.xml.paths import Paths
from catalog_pipeline.formats.xml.table import ElementTable
from catalog_pipeline.model.buffers import Bytes, Flags, Ints, spans, to_arrow, to_flags
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.paths import TEXT, FieldPath
from catalog_pipeline.schemas.xsd.nodes import NIL


class NotARunError(Exception):
    """There are other elements than records, text after a child, or two tags that share a path."""


@dataclass(frozen=True)
class _Column:
    rows: Ints  # of each value's element
    starts: Ints
    ends: Ints
    valid: Flags | None  # None for attributes, which have no nulls
    repeated: bool


class XmlRun(Chunk):
    def __init__(self, table: ElementTable, record: str, paths: Paths) -> None:
        self.table, self._paths = table, paths
        self._columns: dict[FieldPath, _Column] = {}
        self._edits: list[Edit] = []
        # From the outside in: the rows of each kind of element, its parents' rows, and whether it repeats.
        self._kinds: list[tuple[Ints, Ints, bool]] = []
        records = outermost(table)
        _require(local_name(records.tag) == record and not len(table.mixed))
        paths.check(record)
        self.records, self._record_rows = len(records), records.rows
        self._gather(records, (), False)
        ordered = sorted(
            self._columns.items(),
            key=lambda item: (item[1].rows[0], item[1].valid is None, item[1].starts[0]),
        )
        self._leaves = {path: Leaf(None, column.repeated) for path, column in ordered}

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return self._leaves

    def column(self, path: FieldPath) -> pa.Array:
        column = self._columns[path]
        return unescaped(spans(self.table.markup.data, column.starts, column.ends, column.valid))

    def rows(self, path: FieldPath) -> RowNumbers:
        return self._numbers.take(self._columns[path].rows.astype(np.int64))

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        for path, new in columns.items():
            column, given = self._columns[path], to_flags(new.is_valid())
            starts, ends = column.starts, column.ends
            if not (given := given if column.valid is None else given & column.valid).all():
                starts, ends, new = starts[given], ends[given], new.filter(to_arrow(given))
            if column.valid is None:
                new = escaped(new, IN_ATTRIBUTE)
            else:
                new = escaped(new, IN_TEXT, were_cdata=self._start_with_cdata(starts))
            self._edits.append(Edit(starts, ends, new))

    def spliced(self) -> Bytes:
        """Return the text with the replacements, in UTF-8."""
        return spliced(self.table.markup.data, self._edits)

    @cached_property
    def _numbers(self) -> RowNumbers:
        """Return the record and the item of each element."""
        records, items = np.full((2, len(self.table.tags)), NO_ITEM)
        records[self._record_rows] = np.arange(self.records)
        counter = ItemCounter()
        for rows, parents, repeats in self._kinds:
            records[rows] = records[parents]
            items[rows] = counter.add(items[parents]) if repeats else items[parents]
        return RowNumbers(records, items, counter.parents())

    def _gather(self, elements: Elements, path: FieldPath, repeated: bool) -> None:
        is_nil = is_marked = np.zeros(len(elements), bool)
        if nil := elements.attributes.get(NIL):
            is_nil, is_marked = nil.flags("true", "1"), nil.flags("true", "1", "false", "0")
        is_leaf = ~elements.has_children & bool(path and path not in self._paths.containers)
        is_bare = is_leaf.copy()
        for name, attributes in elements.attributes.items():
            at = np.flatnonzero(~is_marked[attributes.owners]) if name == NIL else slice(None)
            if len(owners := attributes.owners[at]):
                is_bare[owners] = False
                starts, ends = attributes.spans()
                column = _Column(elements.rows[owners], starts[at], ends[at], None, repeated)
                self._add(self._paths.below(path, f"@{name}", attributes.prefixes()), column)
        self._add_texts(elements, path or (TEXT,), is_bare, is_leaf & is_nil, repeated)
        for children in elements.children():
            repeats = not np.diff(children.parents).all()
            self._kinds.append((children.rows, elements.rows.take(children.parents), repeats))
            self._gather(
                children, self._paths.below(path, children.tag, children.prefixes()), repeated or repeats
            )

    def _add_texts(
        self, elements: Elements, path: FieldPath, is_bare: Flags, is_nil: Flags, repeated: bool
    ) -> None:
        """Add the texts. Beside attributes or children, white space is layout and no text is no null."""
        starts, ends = elements.spans()
        valid = starts < ends
        if self.table.markup.has_cdata:
            valid &= (ends - starts != len("<![CDATA[]]>")) | ~self._start_with_cdata(starts)
        if is_bare.all():
            self._add(path, _Column(elements.rows, starts, ends, valid, repeated))
            return
        valid &= is_bare | ~are_blank(elements.texts)
        if (at := valid | is_bare | is_nil).any():
            self._add(path, _Column(elements.rows[at], starts[at], ends[at], valid[at], repeated))

    def _start_with_cdata(self, starts: Ints) -> Flags:
        """Flag the texts, none of them empty, that start with a CDATA section."""
        found: Flags = self.table.markup.bytes.take(starts, mode="clip") == ord("<")
        return found

    def _add(self, path: FieldPath, column: _Column) -> None:
        _require(path not in self._columns)
        self._columns[path] = column


def _require(condition: bool) -> None:
    if not condition:
        raise NotARunError
