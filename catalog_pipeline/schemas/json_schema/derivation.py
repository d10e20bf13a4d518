"""Derives a JSON Schema from an event type."""

import json
from typing import Any

from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind

# Marks an array of records that is one event, and not a file of them.
ONE_EVENT = "x-one-event"

_SCALARS = {
    Kind.STRING: {"type": "string"},
    Kind.INT32: {"type": "integer", "format": "int32"},
    Kind.INT64: {"type": "integer", "format": "int64"},
    Kind.FLOAT32: {"type": "number", "format": "float"},
    Kind.FLOAT64: {"type": "number", "format": "double"},
    Kind.BOOLEAN: {"type": "boolean"},
    Kind.BYTES: {"type": "string", "contentEncoding": "base64"},
    Kind.DATE: {"type": "string", "format": "date"},
    Kind.TIME: {"type": "string", "format": "time-local"},
}


def derive(type: EventType, name: str) -> Schema:
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": name, **_subschema(type)}
    if type.kind is Kind.ARRAY:
        document[ONE_EVENT] = True
    return Schema(Language.JSON, json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def _subschema(type: EventType) -> dict[str, Any]:
    if type.kind is Kind.ANY:
        return {} if type.nullable else {"type": ["string", "number", "boolean", "array", "object"]}
    found: dict[str, Any] = dict(_SCALARS.get(type.kind) or _defined(type))
    if type.nullable:
        found["type"] = [found["type"], "null"]
        if "enum" in found:
            found["enum"].append(None)
    return found


def _defined(type: EventType) -> dict[str, Any]:
    match type.kind:
        case Kind.TIMESTAMP:
            return {"type": "string", "format": "date-time" if type.zoned else "date-time-local"}
        case Kind.DECIMAL:
            bounds = {"precision": type.precision, "scale": type.scale}
            number = {"type": "integer" if type.scale == 0 else "number", "format": "decimal"}
            return number | {key: bound for key, bound in bounds.items() if bound is not None}
        case Kind.ENUM:
            return {"type": "string", "enum": list(type.symbols)}
        case Kind.RECORD:
            return {
                "type": "object",
                "properties": {name: _subschema(member) for name, member in type.members.items()},
                "required": [name for name, member in type.members.items() if not member.nullable],
                "additionalProperties": type.is_open,
            }
    assert type.item
    if type.kind is Kind.ARRAY:
        return {"type": "array", "items": _subschema(type.item)}
    return {"type": "object", "additionalProperties": _subschema(type.item)}
