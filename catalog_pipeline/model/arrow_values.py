"""Converts between the values of events and Arrow columns."""

from collections.abc import Mapping
from datetime import UTC
from decimal import Context, Decimal
from itertools import pairwise
from typing import Any

import pyarrow as pa

from catalog_pipeline.model.any_json import dump_any, load_any
from catalog_pipeline.model.arrow_types import DIGITS, arrow_type, item_of
from catalog_pipeline.model.buffers import to_flags
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.nanoseconds import EPOCH, from_nanoseconds, time_from_nanoseconds, to_nanoseconds
from catalog_pipeline.model.paths import VALUE, FieldPath
from catalog_pipeline.model.types import EventType, Kind

_UNFIT = (pa.ArrowException, ValueError, OverflowError, TypeError)


def to_array(values: list[Any], type: EventType, path: FieldPath) -> pa.Array:
    try:
        return pa.array(
            [_plain(value, type) for value in values] if _needs_plain(type) else values, arrow_type(type)
        )
    except _UNFIT:
        pass
    # Look for the field that is to blame.
    present = [value for value in values if value is not None]
    for name, member in type.members.items():
        to_array([value.get(name) for value in present], member, (*path, name))
    if type.kind == Kind.ARRAY:
        to_array([item for value in present for item in value], item_of(type), path)
    if type.kind == Kind.MAP:
        to_array([item for value in present for item in value.values()], item_of(type), (*path, VALUE))
    raise InvalidEventError(path, f"the value does not fit a column of {arrow_type(type)}")


def to_values(array: pa.Array | pa.ChunkedArray, type: EventType) -> list[Any]:
    """Return the Python values of a column whose type is `arrow_type(type)`."""
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in to_values(chunk, type)]
    if not array.null_count:
        return _present_values(array, type)
    values = iter(_present_values(array.drop_null(), type))
    return [next(values) if valid else None for valid in to_flags(array.is_valid()).tolist()]


def to_records(columns: Mapping[str, list[Any]], count: int) -> list[dict[str, Any]]:
    blank: dict[str, Any] = dict.fromkeys(columns)
    records = [blank.copy() for _ in range(count)]
    for name, values in columns.items():
        for record, value in zip(records, values, strict=True):
            record[name] = value
    return records


def _needs_plain(type: EventType) -> bool:
    inner = [item_of(type)] if type.kind in (Kind.ARRAY, Kind.MAP) else type.members.values()
    return type.kind == Kind.ANY or type.nanoseconds or any(map(_needs_plain, inner))


def _plain(value: Any, type: EventType) -> Any:
    """Return a value with JSON text for each `any`, and a count for each moment in nanoseconds."""
    match None if value is None else type.kind:
        case Kind.ANY:
            return dump_any(value)
        case Kind.TIMESTAMP | Kind.TIME if type.nanoseconds:
            return to_nanoseconds(value)
        case Kind.RECORD:
            return {name: _plain(value.get(name), member) for name, member in type.members.items()}
        case Kind.ARRAY:
            return [_plain(item, item_of(type)) for item in value]
        case Kind.MAP:
            return {key: _plain(item, item_of(type)) for key, item in value.items()}
    return value


def _present_values(array: pa.Array, type: EventType) -> list[Any]:
    """Convert a column without nulls one child at a time, which is several times as fast as `to_pylist`."""
    match type.kind:
        case Kind.RECORD:
            members = {name: to_values(array.field(name), each) for name, each in type.members.items()}
            return to_records(members, len(array))
        case Kind.ARRAY | Kind.MAP:
            return _collections(array, type) if len(array) else []
        case Kind.ANY:
            return list(map(load_any, array.to_pylist()))
        case Kind.TIMESTAMP if type.nanoseconds:
            epoch = EPOCH if type.zoned else EPOCH.replace(tzinfo=None)
            return [from_nanoseconds(count, epoch) for count in array.view(pa.int64()).to_pylist()]
        case Kind.TIME if type.nanoseconds:
            return list(map(time_from_nanoseconds, array.view(pa.int64()).to_pylist()))
        case Kind.DECIMAL if type.scale is None:
            return [Decimal(f"{number.normalize(Context(DIGITS)):f}") for number in array.to_pylist()]
        case Kind.DECIMAL | Kind.TIME:
            return list(array.to_pylist())
    values: list[Any] = array.to_numpy(zero_copy_only=False).tolist()
    zoned = type.kind == Kind.TIMESTAMP and type.zoned
    # numpy gives a count for a timestamp outside the years 1 to 9999.
    return (
        [each if each.__class__ is int else each.replace(tzinfo=UTC) for each in values] if zoned else values
    )


def _collections(array: pa.Array, type: EventType) -> list[Any]:
    offsets = array.offsets.to_numpy()
    inner = array.values[offsets[0] : offsets[-1]]
    spans = pairwise((offsets - offsets[0]).tolist())
    if type.kind == Kind.ARRAY:
        items = to_values(inner, item_of(type))
        return [items[start:end] for start, end in spans]
    entries = list(zip(inner.field(0).to_pylist(), to_values(inner.field(1), item_of(type)), strict=True))
    return [dict(entries[start:end]) for start, end in spans]
