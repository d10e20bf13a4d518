"""Derives an Avro schema from an event type."""

import json
import re
import unicodedata
from collections.abc import Collection
from itertools import count
from typing import Any

from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.avro.types import ORIGINAL_NAME, ORIGINAL_SYMBOLS, PLAIN

_SCALARS: dict[Kind, Any] = {
    Kind.STRING: "string",
    Kind.INT32: "int",
    Kind.INT64: "long",
    Kind.FLOAT32: "float",
    Kind.FLOAT64: "double",
    Kind.BOOLEAN: "boolean",
    Kind.BYTES: "bytes",
    Kind.DATE: {"type": "int", "logicalType": "date"},
    Kind.TIME: {"type": "long", "logicalType": "time-micros"},
}
_RESERVED = (*PLAIN, "record", "enum", "array", "map", "union", "fixed", "error", "request", "error_union")
# For a decimal that sets no bounds. Most engines stop at 38 digits.
_PRECISION, _SCALE = 38, 18
# A union cannot hold itself without a record in between, which would change the data's shape.
_ANY_DEPTH = 2


def derive(type: EventType, name: str) -> Schema:
    document = definition_of(type, name)
    return Schema(Language.AVRO, json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def definition_of(type: EventType, name: str) -> Any:
    """Return the JSON of a type that stands alone."""
    return _type(type, name, set(_RESERVED))


def _type(type: EventType, name: str, taken: set[str]) -> Any:
    """Return the Avro type for an event type. `name` goes to the outermost record or enum in it."""
    if type.kind is Kind.ANY:
        return _anything(_ANY_DEPTH)[not type.nullable :]
    found = _SCALARS.get(type.kind) or _defined(type, name, taken)
    return ["null", found] if type.nullable else found


def _defined(type: EventType, name: str, taken: set[str]) -> dict[str, Any]:
    match type.kind:
        case Kind.TIMESTAMP:
            zone, unit = "" if type.zoned else "local-", "nanos" if type.nanoseconds else "micros"
            return {"type": "long", "logicalType": f"{zone}timestamp-{unit}"}
        case Kind.DECIMAL:
            scale = _SCALE if type.scale is None else type.scale
            precision = type.precision or (_PRECISION if scale <= _SCALE else _PRECISION + scale)
            return {
                "type": "bytes",
                "logicalType": "decimal",
                "precision": max(precision, scale),
                "scale": scale,
            }
        case Kind.ENUM:
            symbols = valid_names(type.symbols)
            original = {} if symbols == list(type.symbols) else {ORIGINAL_SYMBOLS: type.symbols}
            return {"type": "enum", "name": _new_name(name, taken), "symbols": symbols, **original}
        case Kind.RECORD:
            record = {"type": "record", "name": _new_name(name, taken)}
            members = zip(valid_names(type.members), type.members.items(), strict=True)
            return record | {
                "fields": [_field(valid, own, member, taken) for valid, (own, member) in members]
            }
    assert type.item
    inner = _type(type.item, name, taken)
    return {"type": "array", "items": inner} if type.kind is Kind.ARRAY else {"type": "map", "values": inner}


def _field(valid: str, own: str, type: EventType, taken: set[str]) -> dict[str, Any]:
    default = {"default": None} if type.nullable else {}
    original = {} if valid == own else {ORIGINAL_NAME: own}
    return {"name": valid, "type": _type(type, own, taken), **default, **original}


def _anything(depth: int) -> list[Any]:
    scalars: list[Any] = ["null", "boolean", "long", "double", "string", "bytes"]
    if not depth:
        return scalars
    inner = _anything(depth - 1)
    return [*scalars, {"type": "array", "items": inner}, {"type": "map", "values": inner}]


def valid_names(names: Collection[str]) -> list[str]:
    """Return a distinct, valid Avro name for each name. Those that are valid stay as they are."""
    kept = {name for name in names if name.isascii() and name.isidentifier()}
    taken = set(kept)
    return [name if name in kept else _new_name(name, taken) for name in names]


def _new_name(name: str, taken: set[str]) -> str:
    unaccented = "".join(
        each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each)
    )
    stem = re.sub(r"\W|^(?=\d|\Z)", "_", unaccented, flags=re.ASCII)
    numbered = (f"{stem}_{number}" for number in count(2))
    valid = stem if stem not in taken else next(each for each in numbered if each not in taken)
    taken.add(valid)
    return valid
