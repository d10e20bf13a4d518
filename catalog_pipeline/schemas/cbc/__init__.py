"""Schemas of the Compact Binary Codec."""

from dataclasses import replace
from typing import Any

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.cbc.layout import EVERY_MESSAGE, Layout, Part, read_layout
from catalog_pipeline.schemas.conversions import INTEGERS
from catalog_pipeline.schemas.event_types import type_of
from catalog_pipeline.schemas.languages import Parsed, Read
from catalog_pipeline.schemas.shapes import Shape, parsed
from catalog_pipeline.schemas.texts import found, read_json_text

# Any other key of a field is an annotation.
_DEFINED = {"name", "type", "size", "optional", "fixed", "enum", "fields", "description", "precision"}
_DEFINED |= {"encalc", "decalc", "min", "max", "timestamp", "messageKey", "message_key", "direction"}
_KINDS = {"bool": Kind.BOOLEAN, "string": Kind.STRING, "data": Kind.BYTES}
_FIELD_TYPES = {
    **dict.fromkeys((Kind.INT32, Kind.INT64, Kind.DECIMAL), FieldType.INTEGER),
    **dict.fromkeys((Kind.FLOAT32, Kind.FLOAT64), FieldType.FLOAT),
}


def load(path: str, read: Read) -> Schema:
    return Schema(Language.CBC, found(read_json_text(path, read)))


def parse(schema: Schema) -> Parsed:
    """Parse a CBC schema. Mappings see its document with the keys of the chosen message laid over it."""
    layout = read_layout(schema)
    return parsed(_root(layout), layout.document | (layout.chosen.node if layout.chosen else {}))


def event_type(schema: Schema) -> EventType:
    layout = read_layout(schema)
    if layout.chosen is None and schema.message != EVERY_MESSAGE:
        names = ", ".join(message.name for message in layout.messages)
        raise ConfigError(
            f"the CBC schema has several messages: choose with --message from {names}, "
            f"or '{EVERY_MESSAGE}' for each under its name"
        )
    return type_of(_root(layout))


def derive(type: EventType, name: str) -> Schema:
    raise ConfigError("a CBC schema is never derived, since only you know each field's bits: give one")


def scalar_type(part: Part) -> EventType:
    """Return the event type of a part that holds no others, or of each flag in a bitmask."""
    if part.symbols:
        return EventType(Kind.ENUM, symbols=tuple(part.symbols.values()))
    if part.type == "float":
        return EventType(Kind.FLOAT32 if part.size == 32 else Kind.FLOAT64)
    if part.type in _KINDS or part.is_timestamp:
        return EventType(_KINDS.get(part.type, Kind.TIMESTAMP))
    if part.decalc:
        return EventType(Kind.INT64 if part.decalc.whole else Kind.FLOAT64)
    fitting = (kind for kind, held in INTEGERS.items() if part.codes[0] in held and part.codes[-1] in held)
    return next(map(EventType, fitting), EventType(Kind.DECIMAL, precision=20, scale=0))


def field_type(part: Part) -> FieldType:
    kind = scalar_type(part).kind
    return _FIELD_TYPES.get(kind) or FieldType(kind.value)


def _root(layout: Layout) -> Shape:
    if layout.chosen:
        return _record(layout.chosen.parts)
    return _record(tuple(replace(message, optional=True) for message in layout.messages))


def _record(parts: tuple[Part, ...]) -> Shape:
    required = {part.name for part in parts if not part.optional}
    return Shape([FieldType.RECORD], members={part.name: _member(part) for part in parts}, required=required)


def _member(part: Part) -> Shape:
    description: Any = part.node.get("description")
    return Shape(
        parts=[_shape(part)],
        description=description if isinstance(description, str) else None,
        annotations={key: value for key, value in part.node.items() if key not in _DEFINED},
        node=part.node,
    )


def _shape(part: Part) -> Shape:
    if part.type == "struct":
        return _record(part.parts)
    if not part.parts:
        scalar = Shape([field_type(part)], symbols=list(part.symbols.values()), scalar=scalar_type(part))
        return Shape(items=[scalar]) if part.type == "bitmask" else scalar
    if part.type == "list" or len(part.parts) == 1:  # a row of one column is that column's value
        row = _member(part.parts[0])
        row.null = any(column.optional for column in part.parts)
    else:
        row = _record(part.parts)
    if part.type == "bitmaskarray":
        return Shape([FieldType.RECORD], members={name: Shape(items=[row]) for name in part.symbols.values()})
    return Shape(items=[row])
