"""Helpers that give a Protobuf field's name in events, and the kind of value that it holds."""

import re
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from catalog_pipeline.model.paths import VALUE
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.protobuf.descriptors import Descriptor, FieldDescriptor

TIMESTAMP = "google.protobuf.Timestamp"
# These hold any JSON value.
JSON_TYPES = ("google.protobuf.Value", "google.protobuf.Struct", "google.protobuf.ListValue")

SCALARS = {
    "string": EventType(Kind.STRING),
    "bytes": EventType(Kind.BYTES),
    "bool": EventType(Kind.BOOLEAN),
    "float": EventType(Kind.FLOAT32),
    "double": EventType(Kind.FLOAT64),
    **dict.fromkeys(("int32", "sint32", "sfixed32"), EventType(Kind.INT32)),
    **dict.fromkeys(("int64", "sint64", "sfixed64", "uint32", "fixed32"), EventType(Kind.INT64)),
    **dict.fromkeys(("uint64", "fixed64"), EventType(Kind.DECIMAL, precision=20, scale=0)),
}


def type_name(field: FieldDescriptor) -> str:
    """Return a field's type as a `.proto` spells it, with the full name of a message or enum."""
    named: Any = field.message_type or field.enum_type
    return named.full_name if named else FieldDescriptorProto.Type.Name(field.type)[len("TYPE_") :].lower()


def identifier(name: str) -> str:
    """Return the nearest name that Protobuf accepts."""
    plain = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
    return plain if plain[:1].isalpha() else f"field_{plain}".rstrip("_")


def own_name(field: FieldDescriptor) -> str:
    """Return a field's name in events: its `json_name` if its name only stands in for that."""
    if field.is_extension:
        return f"[{field.full_name}]"
    stand_in = identifier(field.json_name)
    name: str = field.json_name if field.name in (stand_in, f"{stand_in}_{field.number}") else field.name
    return name


def members(message: Descriptor) -> dict[str, FieldDescriptor]:
    """Return a message's fields and declared extensions, by the names that they have in events."""
    extensions = message.file.pool.FindAllExtensions(message) if message.extension_ranges else []
    fields = [*message.fields, *sorted(extensions, key=lambda field: field.number)]
    named = {own_name(field): field for field in fields}
    if len(named) == len(fields):
        return named
    return {own_name(field) if field.is_extension else field.name: field for field in fields}


def map_entry(field: FieldDescriptor) -> tuple[FieldDescriptor, FieldDescriptor] | None:
    """Return the key and value fields of a map, or None for any other field."""
    entry = field.message_type
    return (entry.fields[0], entry.fields[1]) if entry and entry.GetOptions().map_entry else None


def wrapped(message: Descriptor) -> FieldDescriptor | None:
    """Return the only field of a wrapper message, or None for any other message."""
    is_wrapper = len(message.fields) == 1 and (
        message.file.name == "google/protobuf/wrappers.proto" or own_name(message.fields[0]) == VALUE
    )
    return message.fields[0] if is_wrapper else None


def integers(field: FieldDescriptor) -> range | None:
    """Return the range of an integer field, or None for any other field."""
    name = type_name(field)
    if field.enum_type or field.message_type or not name.endswith(("32", "64")):
        return None
    bits = int(name[-2:])
    return range(1 << bits) if name.startswith(("uint", "fixed")) else range(-(1 << bits - 1), 1 << bits - 1)
