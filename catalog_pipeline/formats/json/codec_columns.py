"""Spells Arrow columns as JSON, exactly as `json_dumper` spells each of their values."""

from collections.abc import Iterator, Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.arrow.times import time_texts
from catalog_pipeline.model.arrow_values import to_values
from catalog_pipeline.model.buffers import any_of, bytes_of
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.json_values import json_dumper

_ROWS = 1 << 14


def spelled_rows(table: pa.Table, type: EventType, end: str) -> Iterator[bytes]:
    """Yield the rows of a table of records as runs of objects, each of which is followed by `end`."""
    for batch in table.to_batches(_ROWS):
        yield bytes_of(_objects(batch.columns, type, end)).tobytes()


def _objects(columns: Sequence[pa.Array], type: EventType, end: str = "") -> pa.Array:
    parts: list[str | pa.Array] = []
    before = "{"
    for (name, member), column in zip(type.members.items(), columns, strict=True):
        key = f"{before}{orjson.dumps(name).decode()}:"
        if not column.null_count and (contents := _unquoted(column, member)) is not None:
            parts, before = [*parts, key + '"', contents], '",'
        else:
            parts, before = [*parts, key, _texts(column, member)], ","
    return pc.binary_join_element_wise(*parts, before[:-1] + "}" + end, "")


def _texts(column: pa.Array, type: EventType) -> pa.Array:
    texts = _present(column, type)
    return pc.if_else(column.is_valid(), texts, "null") if column.null_count else texts


def _present(column: pa.Array, type: EventType) -> pa.Array:
    """Return the text of each value, and anything for a null."""
    if (contents := _unquoted(column, type)) is not None:
        return _enclosed('"', contents, '"')
    match type.kind:
        case Kind.STRING | Kind.ENUM:
            needs_escapes = pc.match_substring_regex(column, r'["\\\x00-\x1f]')
            return _mended(_enclosed('"', column, '"'), needs_escapes, column, type)
        case Kind.INT32 | Kind.INT64 | Kind.BOOLEAN:
            return column.cast(pa.string())
        case Kind.FLOAT64 if len(column):
            listed = orjson.dumps(column.to_numpy(zero_copy_only=False).tolist())[1:-1]
            texts = pc.split_pattern(pa.array([listed], pa.string()), ",").flatten()
            return _mended(texts, pc.invert(pc.is_finite(column)), column, type)
        case Kind.DECIMAL if type.scale is not None:
            texts = column.cast(pa.string())
            return _mended(texts, pc.match_substring(texts, "E"), column, type)
        case Kind.RECORD if type.members:
            return _objects(column.flatten(), type)
        case Kind.ARRAY if type.item:
            offsets = np.append(0, np.cumsum(column.value_lengths().fill_null(0).to_numpy()))
            items = pa.ListArray.from_arrays(offsets, _texts(column.flatten(), type.item))
            return _enclosed("[", pc.binary_join(items, ","), "]")
    return _dumped(column, type)


def _unquoted(column: pa.Array, type: EventType) -> pa.Array | None:
    """Return the texts of a column of JSON strings, if they need nothing but their quotes."""
    if type.kind in (Kind.DATE, Kind.TIMESTAMP) and not type.nanoseconds:
        return time_texts(column)
    if type.kind not in (Kind.STRING, Kind.ENUM):
        return None
    codes = bytes_of(column)
    return None if codes.min(initial=ord(" ")) < ord(" ") or any_of(codes, '"\\').any() else column


def _enclosed(opening: str, texts: pa.Array, closing: str) -> pa.Array:
    return pc.binary_join_element_wise(opening, texts, closing, "")


def _mended(texts: pa.Array, wrong: pa.Array, column: pa.Array, type: EventType) -> pa.Array:
    if not wrong.true_count:
        return texts
    return pc.replace_with_mask(texts, wrong.fill_null(False), _dumped(column.filter(wrong), type))


def _dumped(column: pa.Array, type: EventType) -> pa.Array:
    dump = json_dumper(type)
    return pa.array([dump(value).decode() for value in to_values(column, type)], pa.string())
