"""Converts between event types and Arrow types."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
from pyarrow import types

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import VALUE, FieldPath, show_path
from catalog_pipeline.model.types import ANYTHING, EventType, Kind

_ARROW = {
    Kind.STRING: pa.string(),
    Kind.ENUM: pa.string(),
    Kind.ANY: pa.string(),
    Kind.INT32: pa.int32(),
    Kind.INT64: pa.int64(),
    Kind.FLOAT32: pa.float32(),
    Kind.FLOAT64: pa.float64(),
    Kind.BOOLEAN: pa.bool_(),
    Kind.BYTES: pa.binary(),
    Kind.DATE: pa.date32(),
}
# By the name of an Arrow type, up to its parameters.
_KINDS = {
    Kind.STRING: "string large_string string_view null",
    Kind.INT32: "int8 int16 int32 uint8 uint16",
    Kind.INT64: "int64 uint32 duration",
    Kind.FLOAT32: "halffloat float",
    Kind.FLOAT64: "double",
    Kind.BOOLEAN: "bool",
    Kind.BYTES: "binary large_binary binary_view fixed_size_binary",
    Kind.DATE: "date32 date64",
}
DIGITS, _MOST_DIGITS = 38, 76  # of decimal128 and decimal256
_OPEN_SCALE = 18  # of a decimal that states none


def columns_of(type: EventType) -> Mapping[str, EventType]:
    return type.members if type.kind == Kind.RECORD else {VALUE: type}


def arrow_schema(type: EventType) -> pa.Schema:
    return pa.schema({name: arrow_type(each) for name, each in columns_of(type).items()})


def arrow_type(type: EventType) -> pa.DataType:
    """Return the Arrow type for an event type, with every field nullable.

    A decimal without bounds gets 38 digits, 18 of them after the point.
    """
    match type.kind:
        case Kind.RECORD:
            return pa.struct(arrow_schema(type))
        case Kind.ARRAY:
            return pa.list_(arrow_type(item_of(type)))
        case Kind.MAP:
            return pa.map_(pa.string(), arrow_type(item_of(type)))
        case Kind.TIMESTAMP:
            return pa.timestamp("ns" if type.nanoseconds else "us", "UTC" if type.zoned else None)
        case Kind.TIME:
            return pa.time64("ns" if type.nanoseconds else "us")
        case Kind.DECIMAL if type.scale is None:  # the point may stand anywhere among its digits
            return pa.decimal128(DIGITS, _OPEN_SCALE)
        case Kind.DECIMAL:
            scale = min(type.scale or 0, _MOST_DIGITS)
            digits = min(max(type.precision or DIGITS, scale), _MOST_DIGITS)
            return (pa.decimal128 if digits <= DIGITS else pa.decimal256)(digits, scale)
    return _ARROW[type.kind]


def event_type_of(arrow: pa.DataType, nullable: bool = False, path: FieldPath = ()) -> EventType:
    """Return the event type for an Arrow type. A map whose keys are not text becomes a list of entries."""
    return replace(_event_type(arrow, path), nullable=nullable or types.is_null(arrow))


def item_of(type: EventType) -> EventType:
    return type.item or ANYTHING


def _event_type(arrow: pa.DataType, path: FieldPath) -> EventType:
    def of(field: pa.Field, *name: str) -> EventType:
        return event_type_of(field.type, field.nullable, (*path, *name))

    if isinstance(arrow, pa.BaseExtensionType):
        return EventType(Kind.STRING) if arrow == pa.uuid() else _event_type(arrow.storage_type, path)
    if types.is_struct(arrow):
        return EventType(Kind.RECORD, members={field.name: of(field, field.name) for field in arrow})
    if types.is_map(arrow):
        key, item = of(arrow.key_field), of(arrow.item_field)
        if key.kind == Kind.STRING:
            return EventType(Kind.MAP, item=item)
        return EventType(Kind.ARRAY, item=EventType(Kind.RECORD, members={"key": key, "value": item}))
    if hasattr(arrow, "value_field"):  # any of the five kinds of list
        return EventType(Kind.ARRAY, item=of(arrow.value_field))
    if hasattr(arrow, "value_type"):  # a dictionary or run-end encoding
        return _event_type(arrow.value_type, path)
    return _scalar_type(arrow, path)


def _scalar_type(arrow: pa.DataType, path: FieldPath) -> EventType:
    if types.is_timestamp(arrow):
        return EventType(Kind.TIMESTAMP, zoned=arrow.tz is not None, nanoseconds=arrow.unit == "ns")
    if types.is_time(arrow):
        return EventType(Kind.TIME, nanoseconds=arrow.unit == "ns")
    if types.is_decimal(arrow):
        return EventType(Kind.DECIMAL, precision=arrow.precision, scale=arrow.scale)
    if types.is_uint64(arrow):
        return EventType(Kind.DECIMAL, precision=20, scale=0)
    for kind, names in _KINDS.items():
        if str(arrow).partition("[")[0] in names.split():
            return EventType(kind)
    raise InputError(f"{show_path(path)}: no type of event holds Arrow's {arrow}")
