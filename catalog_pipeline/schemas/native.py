"""The schema of a payload that is one scalar: just the name of its type."""

from collections.abc import Mapping

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.model.paths import VALUE
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.languages import Parsed, Read

_TYPES: Mapping[str, tuple[Kind, FieldType]] = {
    "STRING": (Kind.STRING, FieldType.STRING),
    "NUMERIC_STRING": (Kind.DECIMAL, FieldType.DECIMAL),
    "INT64": (Kind.INT64, FieldType.INTEGER),
    "INT32": (Kind.INT32, FieldType.INTEGER),
    "INT16": (Kind.INT32, FieldType.INTEGER),
    "INT8": (Kind.INT32, FieldType.INTEGER),
    "FLOAT": (Kind.FLOAT32, FieldType.FLOAT),
    "DOUBLE": (Kind.FLOAT64, FieldType.FLOAT),
}


def type_name(schema: Schema) -> str:
    if (name := schema.text.strip().upper()) not in _TYPES:
        raise InputError(f"not a valid native schema: it must be one of {', '.join(_TYPES)}")
    return name


def load(path: str, read: Read) -> Schema:
    if (data := read(path)) is None:
        raise InputError("there is no such file")
    return Schema(Language.NATIVE, data.decode("utf-8-sig", "replace").strip())


def parse(schema: Schema) -> Parsed:
    name = type_name(schema)
    return Parsed([Field((VALUE,), _TYPES[name][1], nullable=False)], {"type": name}, {})


def event_type(schema: Schema) -> EventType:
    return EventType(_TYPES[type_name(schema)][0])


def derive(type: EventType, name: str) -> Schema:
    """Return the widest native type of the events' kind. An enum becomes a string."""
    wanted = Kind.STRING if type.kind is Kind.ENUM else type.kind
    for native, (kind, _) in _TYPES.items():
        if kind is wanted:
            return Schema(Language.NATIVE, native)
    raise InputError(f"a native payload is one text or number, and these events are of the type {type.kind}")
