"""Decodes a table of record elements into Arrow columns, where that gives what `Decoder` would."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, compress, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.xml.decoder import Decoder
from catalog_pipeline.formats.xml.elements import Elements, outermost
from catalog_pipeline.formats.xml.escapes import are_blank
from catalog_pipeline.formats.xml.table import ElementTable
from catalog_pipeline.model.arrow_types import arrow_type
from catalog_pipeline.model.arrow_values import to_values
from catalog_pipeline.model.batches import TableEvents
from catalog_pipeline.model.buffers import Flags, Ints, to_arrow, to_flags
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import TEXT
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.casts import all_match, cast_exactly, without_empty
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.xsd.nodes import NO_DATA, Form, Node

# Arrow also reads an hour without minutes, and `nan(1)`.
_SHAPES = {Kind.TIMESTAMP: "^.{13}:", Kind.FLOAT32: r"\d$", Kind.FLOAT64: r"\d$"}
_MOST_CELLS = 1 << 22  # absent members take room in columns
_LAST = 1 << 40  # a place after all others


class _NeedsTreeError(Exception):
    """Only `Decoder` can tell what the records hold."""


class Column(NamedTuple):
    array: pa.Array
    # Makes the Python values, if they say more: which members are absent, their order, a decimal's places.
    exact: Callable[[], list[Any]] | None = None

    def values(self, type: EventType) -> list[Any]:
        return self.exact() if self.exact else to_values(self.array, type)


class _Member(NamedTuple):
    """The values of one member, for the records that have it."""

    owners: Ints
    places: Ints  # which put the members of one record in order
    column: Column


class _DecodedEvents(TableEvents):
    def __init__(self, events: TableEvents, exact: Callable[[], list[Any]]) -> None:
        super().__init__(events.type, events.table(), events.positions)
        self._exact = exact

    def values(self) -> list[Any]:
        return self._values

    def where(self, keep: pa.Array) -> "_DecodedEvents":
        return _DecodedEvents(super().where(keep), lambda: list(compress(self._values, to_flags(keep))))

    @cached_property
    def _values(self) -> list[Any]:
        return self._exact()


def events_of(records: Column, type: EventType, positions: Sequence[int]) -> TableEvents:
    events = TableEvents(type, pa.table(records.array.flatten(), list(type.members)), positions)
    return _DecodedEvents(events, records.exact) if records.exact else events


def decode_table(table: ElementTable, node: Node, decoder: Decoder) -> Column | None:
    """Return the records, or None if one may be invalid or is irregular. `node` is conventional."""
    with suppress(_NeedsTreeError, InvalidEventError):
        records = outermost(table)
        _require(node.form is Form.RECORD and not len(table.mixed) and not records.are_null.any())
        return _decoded(records, node, decoder)
    return None


def _decoded(elements: Elements, node: Node, decoder: Decoder) -> Column:
    type, nulls = node.scalar, elements.are_null
    _require(type.nullable or not nulls.any())
    if node.form is Form.SCALAR:
        _require(NO_DATA.issuperset(elements.attributes) and not elements.has_children.any())
        return _scalars(pc.if_else(nulls, None, elements.texts) if nulls.any() else elements.texts, type)
    _require(node.form is Form.RECORD and type.members and not type.defaults)
    _require(len(elements) * len(type.members) <= _MOST_CELLS)
    members = _with_lists(_members(elements, node, decoder), node, ~nulls)
    has_text = ~are_blank(elements.texts)
    _require(not (has_text & (elements.has_children | (node.text is None))).any())
    if node.text:
        owners = np.flatnonzero(has_text if node.text.optional else ~nulls)
        texts = _scalars(elements.texts.take(to_arrow(owners)), node.text.scalar)
        members[TEXT] = _Member(owners, np.full(len(owners), _LAST), texts)
    return _records(members, type, nulls)


def _members(elements: Elements, node: Node, decoder: Decoder) -> dict[str, _Member]:
    """Return the attributes and children by their names in events. The items of a list are still apart."""
    found: dict[str, _Member] = {}
    for name, attributes in elements.attributes.items():
        if name not in NO_DATA:
            member = _declared(node, f"@{name}", decoder)
            _require(member.is_plain and member.name not in found)
            column = _scalars(attributes.values(), member.scalar)
            found[member.name] = _Member(attributes.owners, attributes.numbers - _LAST, column)
    for children in elements.children():
        member = _declared(node, children.tag, decoder)
        _require(member.name not in found)
        _require(member.many or np.diff(children.parents).all())
        found[member.name] = _Member(children.parents, children.rows, _decoded(children, member, decoder))
    return found


def _declared(node: Node, key: str, decoder: Decoder) -> Node:
    """Return a key's member. Runs are decoded in any order, so it must not depend on an earlier one."""
    member = decoder.member_by_key(node, key)
    if member is None or member is node.text:
        raise _NeedsTreeError
    return member


def _with_lists(members: dict[str, _Member], node: Node, present: Flags) -> dict[str, _Member]:
    """Return the members with their items in lists. A record with an empty list takes the node's order."""
    owners, has_empty = np.flatnonzero(present), np.zeros(len(present), bool)
    for name in node.lists:
        type = node.members[name].scalar
        items = members.get(name) or _Member(owners[:0], owners[:0], Column(pa.nulls(0, arrow_type(type))))
        offsets = np.append(items.owners.searchsorted(owners), len(items.owners))
        has_empty[owners] |= np.diff(offsets) == 0
        members[name] = _Member(
            owners, np.append(items.places, 0)[offsets[:-1]], _lists(items.column, offsets, type)
        )
    return {
        name: each._replace(places=np.where(has_empty[each.owners], place, each.places))
        for place, name in enumerate(node.members)
        if (each := members.get(name))
    }


def _lists(items: Column, offsets: Ints, type: EventType) -> Column:
    def exact() -> list[Any]:
        values = items.values(type)
        return [values[start:end] for start, end in pairwise(offsets.tolist())]

    array = pa.ListArray.from_arrays(to_arrow(offsets.astype(np.int32)), items.array)
    return Column(array, exact if items.exact else None)


def _records(members: dict[str, _Member], type: EventType, nulls: Flags) -> Column:
    present = len(nulls) - np.count_nonzero(nulls)
    whole = [
        members[name] for name in type.members if name in members and len(members[name].owners) == present
    ]
    arrays = []
    for name, each in type.members.items():
        _require(each.nullable or present == (len(members[name].owners) if name in members else 0))
        arrays.append(
            _spread(members[name], len(nulls)) if name in members else pa.nulls(len(nulls), arrow_type(each))
        )
    array = pa.StructArray.from_arrays(arrays, list(type.members), mask=to_arrow(nulls))
    is_regular = len(whole) == len(type.members) and not any(member.column.exact for member in whole)
    if is_regular and all((first.places < second.places).all() for first, second in pairwise(whole)):
        return Column(array)
    return Column(array, lambda: _dicts(members, type, nulls))


def _spread(member: _Member, count: int) -> pa.Array:
    """Return a member's values with a null for each record that lacks it."""
    if len(member.owners) == count:
        return member.column.array
    sources = np.full(count, -1)
    sources[member.owners] = np.arange(len(member.owners))
    return member.column.array.take(to_arrow(sources, sources >= 0))


def _dicts(members: dict[str, _Member], type: EventType, nulls: Flags) -> list[Any]:
    """Return each record with only the members that it has, in its own order."""
    none = np.zeros(0, np.int64)
    owners = np.concatenate([none, *(each.owners for each in members.values())])
    order = np.lexsort((np.concatenate([none, *(each.places for each in members.values())]), owners))
    names = np.repeat(np.array(list(members), object), [len(each.owners) for each in members.values()])
    values = chain.from_iterable(each.column.values(type.members[name]) for name, each in members.items())
    entries = zip(names[order].tolist(), np.fromiter(values, object, len(order))[order].tolist(), strict=True)
    sizes = np.bincount(owners, minlength=len(nulls)).tolist()
    return [
        None if null else dict(islice(entries, size))
        for size, null in zip(sizes, nulls.tolist(), strict=True)
    ]


def _scalars(texts: pa.Array, type: EventType) -> Column:
    if type.kind is Kind.STRING:
        return Column(texts)
    if type.kind is not Kind.ENUM:
        texts = without_empty(pc.ascii_trim(texts, " \t\r\n"))
    _require((type.nullable or not texts.null_count) and not type.nanoseconds)
    _require(type.kind not in _SHAPES or all_match(texts, _SHAPES[type.kind]))
    array: pa.Array = cast_exactly(texts, type)
    _require(array is not None)
    if type.kind is Kind.DECIMAL and not array.cast(pa.string()).equals(texts):
        return Column(array, lambda: list(map(conformer(type, text=True), texts.to_pylist())))
    return Column(array)


def _require(condition: object) -> None:
    if not condition:
        raise _NeedsTreeError
