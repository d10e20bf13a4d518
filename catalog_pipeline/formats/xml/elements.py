"""Walks a table of elements a kind at a time, so that the values of each kind are one column."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.xml.escapes import are_blank, unescaped
from catalog_pipeline.formats.xml.parsers import local_name
from catalog_pipeline.formats.xml.table import ElementTable, Prefixes
from catalog_pipeline.model.buffers import Flags, Ints, spans, to_flags
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.schemas.xsd.nodes import NIL, NO_DATA


@dataclass(frozen=True)
class Attributes:
    """The attributes of one name on some elements."""

    elements: "Elements"
    owners: Ints  # positions among the elements
    numbers: Ints  # in the table

    def prefixes(self) -> Prefixes:
        return self.elements.prefixes(self.owners[0])

    def spans(self) -> tuple[Ints, Ints]:
        table = self.elements.table
        return table.value_starts.take(self.numbers), table.value_ends.take(self.numbers)

    def values(self) -> pa.Array:
        return unescaped(spans(self.elements.table.markup.data, *self.spans()))

    def flags(self, *values: str) -> Flags:
        """Flag the elements on which the attribute has one of these values."""
        found = np.zeros(len(self.elements), bool)
        found[self.owners] = to_flags(pc.is_in(self.values(), pa.array(values)))
        return found


@dataclass(frozen=True)
class Elements:
    """The elements that are reached by the same sequence of tags, in document order."""

    table: ElementTable
    tag: str
    rows: Ints
    parents: Ints  # positions among the elements that hold these
    scopes: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def prefixes(self, position: int = 0) -> Prefixes:
        return self.table.prefixes(self.rows[position], self.scopes[position])

    def spans(self) -> tuple[Ints, Ints]:
        return self.table.text_starts.take(self.rows), self.table.text_ends.take(self.rows)

    @cached_property
    def texts(self) -> pa.Array:
        """Return each element's text up to its first child, which is empty if there is none."""
        return unescaped(spans(self.table.markup.data, *self.spans()))

    @cached_property
    def has_children(self) -> Flags:
        return self.table.has_children.take(self.rows)

    @cached_property
    def attributes(self) -> Mapping[str, Attributes]:
        """Return the attributes by name, in the order in which the names first occur."""
        if not len(self.table.owners):
            return {}
        numbers, owners = self.table.attributes_of(self.rows)
        if not len(numbers):
            return {}
        codes, names = self.table.attribute_names(numbers, self.scopes.take(owners))
        twin = replace(self)  # a cycle would keep the table until the collector runs
        return {name: Attributes(twin, owners[at], numbers[at]) for name, at in _groups(codes, names)}

    @cached_property
    def are_null(self) -> Flags:
        """Flag the elements that are marked nil and hold nothing."""
        if NIL not in self.attributes:
            return np.zeros(len(self), bool)
        found = self.attributes[NIL].flags("true", "1") & ~self.has_children & are_blank(self.texts)
        for name in self.attributes.keys() - NO_DATA:
            found[self.attributes[name].owners] = False
        return found

    def children(self) -> Iterator["Elements"]:
        """Yield the children by tag, in the order in which the tags first occur."""
        if self.has_children.any():
            rows, parents = self.table.children_of(self.rows)
            codes, tags, scopes = self.table.resolved(rows, self.scopes.take(parents))
            for tag, at in _groups(codes, tags):
                yield Elements(self.table, tag, rows.take(at), parents.take(at), scopes.take(at))


def outermost(table: ElementTable) -> Elements:
    """Return the outermost elements. Their tag is empty if they do not share one."""
    rows = np.flatnonzero(table.depths == 0)
    zeros = np.zeros(len(rows), np.int64)
    _, tags, scopes = table.resolved(rows, zeros)
    return Elements(table, "" if tags[1:] else tags[0], rows, zeros, scopes)


def elements_at(table: ElementTable, path: FieldPath) -> Elements:
    """Return the elements at a path, whatever their namespaces. There must be some."""
    rows: Ints = np.flatnonzero(table.depths == 0)
    parents: Ints = np.zeros(len(rows), np.int64)
    scopes = parents
    for depth, name in enumerate(path):
        if depth:
            rows, parents = table.children_of(rows)
        codes, tags, scopes = table.resolved(rows, scopes.take(parents))
        is_named = np.array([local_name(tag) == name for tag in tags]).take(codes)
        rows, parents, scopes = rows[is_named], parents[is_named], scopes[is_named]
    return Elements(table, "", rows, parents, scopes)


def _groups(codes: Ints, names: list[str]) -> Iterator[tuple[str, Ints]]:
    """Yield each name with the positions of its code."""
    order, bounds = np.argsort(codes, kind="stable"), [0, *np.cumsum(np.bincount(codes)).tolist()]
    return ((name, order[bounds[code] : bounds[code + 1]]) for code, name in enumerate(names))
