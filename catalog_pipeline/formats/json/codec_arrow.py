"""Parses batches of JSON records with Arrow, where that gives just what parsing each by itself would."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from pyarrow import json as arrow_json

from catalog_pipeline.formats.json.codec_numbers import floats_are_exact
from catalog_pipeline.formats.json.codec_texts import Texts
from catalog_pipeline.model.arrow_types import arrow_schema, arrow_type
from catalog_pipeline.model.batches import TableEvents
from catalog_pipeline.model.buffers import to_arrow, to_flags
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.json_values import Convert

# Arrow reads a map only while it is empty, which is the type of an object that always is.
_LEAVES = (Kind.STRING, Kind.INT32, Kind.INT64, Kind.FLOAT64, Kind.BOOLEAN, Kind.MAP)
_MOST_CELLS = 8 << 20  # of a batch, in which an absent member takes room too


class ParsedEvents(TableEvents):
    """A table beside its records' texts. Only those tell absent from null, and the order of members."""

    def __init__(self, events: TableEvents, texts: Callable[[], list[bytes]], conform: Convert) -> None:
        super().__init__(events.type, events.table(), events.positions)
        self._texts, self._conform = texts, conform

    def values(self) -> list[Any]:
        return self._values

    def where(self, keep: pa.Array) -> "ParsedEvents":
        kept = to_flags(keep).tolist()
        return ParsedEvents(super().where(keep), lambda: list(compress(self._texts(), kept)), self._conform)

    @cached_property
    def _values(self) -> list[Any]:
        return list(map(self._conform, map(orjson.loads, map(bytes, self._texts()))))


def is_plain(type: EventType) -> bool:
    """Return whether Arrow can read events of this type: records of JSON's own kinds, one for each field."""
    return type.kind is Kind.RECORD and _is_plain(type)


def parse_table(texts: Texts, type: EventType) -> pa.Table | None:
    """Return records as a table of a plain type, or None unless all surely fit it with no value changed."""
    data, parsed = texts.data, _without_maps(type)
    if not texts.are_braced() or _cells(data, len(texts), type) > _MOST_CELLS:
        return None
    try:
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(arrow_schema(parsed), unexpected_field_behavior="error"),
        )
        table.validate(full=True)  # not every release of Arrow refuses text that is not UTF-8
    except pa.ArrowException:
        return None
    if len(table) != len(texts):
        return None
    records, floats = table.to_struct_array().chunk(0), []
    for column, each, nulls in _members(records, parsed):
        if nulls and not each.nullable:
            return None
        floats += [column] * (each.kind is Kind.FLOAT64)
    return pa.Table.from_struct_array(_with_maps(records, type)) if floats_are_exact(data, floats) else None


def _is_plain(type: EventType) -> bool:
    if type.kind is Kind.RECORD:
        return bool(type.members) and not type.defaults and all(map(_is_plain, type.members.values()))
    return _is_plain(type.item) if type.kind is Kind.ARRAY and type.item else type.kind in _LEAVES


def _without_maps(type: EventType) -> EventType:
    """Return a type with a record of no members in the place of each map."""
    if type.kind is Kind.MAP:
        return EventType(Kind.RECORD, type.nullable)
    members = {name: _without_maps(member) for name, member in type.members.items()}
    return replace(type, members=members, item=type.item and _without_maps(type.item))


def _with_maps(column: pa.Array, type: EventType) -> pa.Array:
    """Turn a column of `_without_maps(type)` into one of `type`."""
    if column.type == (wanted := arrow_type(type)):
        return column
    if type.kind is Kind.MAP:
        zeros = to_arrow(np.zeros(len(column), np.int8), to_flags(column.is_valid()))
        return pa.array([[]], wanted).take(zeros)
    nulls = column.is_null()
    if type.item:
        return pa.ListArray.from_arrays(column.offsets, _with_maps(column.values, type.item), mask=nulls)
    members = map(_with_maps, column.flatten(), type.members.values())
    return pa.StructArray.from_arrays(list(members), list(type.members), mask=nulls)


def _cells(data: bytes, records: int, type: EventType) -> int:
    """Return a bound on the cells in a table of these records."""
    widest = max(_item_widths(type), default=0)
    items = len(data) // 3
    if items * widest > _MOST_CELLS // 2:
        items = data.count(b"{") - records + data.count(b"null")
    return records * _width(type) + items * widest


def _width(type: EventType) -> int:
    return 1 + sum(map(_width, type.members.values()))


def _item_widths(type: EventType) -> Iterator[int]:
    if type.item:
        yield _width(type.item)
    for inner in [type.item] if type.item else type.members.values():
        yield from _item_widths(inner)


def _members(column: pa.Array, type: EventType) -> Iterator[tuple[pa.Array, EventType, int]]:
    """Yield each column below this one, with its type and the number of nulls that are its own."""
    if type.item:
        items = column.flatten()
        yield items, type.item, items.null_count
        yield from _members(items, type.item)
    elif type.members:
        for member, each in zip(column.flatten(), type.members.values(), strict=True):
            yield member, each, member.null_count - column.null_count
            yield from _members(member, each)
