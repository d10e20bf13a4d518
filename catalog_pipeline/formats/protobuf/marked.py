"""Protobuf values as a copy holds them: as they are on the wire, less whatever cannot be examined."""

import re
from datetime import datetime
from functools import lru_cache, partial
from itertools import count
from typing import Any

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from catalog_pipeline.formats.described import marked
from catalog_pipeline.formats.encodings.compression import Inflater, UnreadableError
from catalog_pipeline.formats.protobuf.trees import Trees
from catalog_pipeline.formats.tree.scalars import Scalar, parse_float32, parse_integer_in
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.nanoseconds import to_nanoseconds
from catalog_pipeline.schemas.json_values import Convert, shortest_float32, unchanged
from catalog_pipeline.schemas.protobuf.descriptors import FieldDescriptor
from catalog_pipeline.schemas.protobuf.fields import integers, type_name

_OPAQUE = "{} holds packed data that cannot be examined, so the copy omits it"
_ZIP = b"PK\x03\x04"
_CONTROL = re.compile(rb"[\x00-\x1f]")
_WORD = re.compile(rb"[\w@. +-]{3}")


class MarkedTrees(Trees):
    """A converter that keeps values as they are on the wire, so that any can be written back."""

    keeps_nulls = True

    def __init__(self, warn: Convert) -> None:
        super().__init__()
        self._warn = warn

    def scalar(self, field: FieldDescriptor) -> tuple[Convert, Convert]:
        if rules := number_scalar(field):
            base = float if rules.type is FieldType.FLOAT else int
            return marked(base, rules), base
        examine = {"bytes": self._bytes, "string": self._text}.get(type_name(field))
        return partial(examine, field) if examine else unchanged, unchanged

    key = scalar

    def read_timestamp(self, seconds: int, nanos: int) -> Any:
        return _TIMESTAMP((seconds, nanos))

    def write_timestamp(self, value: Any) -> tuple[int, int]:
        return value[0], value[1]

    def entries(self, field: FieldDescriptor, entries: dict[Any, Any]) -> list[tuple[Any, Any]]:
        """Return a map's entries, with unused keys for masked ones that collided and so became text."""
        key_field = field.message_type.fields[0]
        if key_field.type == key_field.TYPE_STRING:
            return list(entries.items())
        free = (key for key in (count() if integers(key_field) else (False, True)) if key not in entries)
        return [(next(free) if isinstance(key, str) else key, value) for key, value in entries.items()]

    def _text(self, field: FieldDescriptor, value: str | bytes) -> str:
        if isinstance(value, str):
            return value
        self._warn(f"{field.full_name} is not always UTF-8; the copy has replacement characters there")
        return value.decode(errors="replace")

    def _bytes(self, field: FieldDescriptor, value: bytes) -> bytes:
        is_any = field.full_name == "google.protobuf.Any.value"
        if value and (is_any or value.startswith(_ZIP) or _holds_message(value)):
            self._warn(_OPAQUE.format(field.full_name))
            return b""
        return value


@lru_cache(1 << 12)
def number_scalar(field: FieldDescriptor) -> Scalar | None:
    """Return the rules of a field whose numbers are narrower than Python's, or None for any other field."""
    if field.enum_type:
        return _enum(field.enum_type)
    if held := integers(field):
        return Scalar(FieldType.INTEGER, int.__repr__, partial(parse_integer_in, held))
    return _FLOAT32 if type_name(field) == "float" else None


def _holds_message(value: bytes) -> bool:
    try:
        inflated = Inflater(len(value)).inflate(value)
    except UnreadableError:
        return True
    return _is_message(inflated[1] if inflated else value)


def _is_message(value: bytes) -> bool:
    """Return whether bytes are a serialized message with text in it. Random bytes seldom are."""
    try:
        fields: Any = UnknownFieldSet(Empty.FromString(value)) if _CONTROL.search(value) else ()
    except DecodeError:
        return False
    return any(isinstance(each.data, bytes) and _WORD.search(each.data) for each in fields)


def _enum(enum: Any) -> Scalar:
    numbers = {value.name: value.number for value in enum.values}
    names = {number: name for name, number in reversed(numbers.items())}
    first = enum.values[0].number
    return Scalar(
        FieldType.ENUM, lambda code: names.get(code, str(code)), lambda text: numbers.get(text, first)
    )


def _show_timestamp(value: tuple[int, int]) -> str:
    seconds, nanos = value
    fraction = f".{nanos:09}".rstrip("0") if nanos else ""
    return f"{np.datetime64(seconds, 's')}{fraction}Z"  # Python's own times end at the year 9999


def _timestamp(text: str) -> tuple[int, int]:
    return divmod(to_nanoseconds(datetime.fromisoformat(text)), 10**9)


MOMENT = Scalar(FieldType.TIMESTAMP, _show_timestamp, _timestamp)  # of seconds and nanoseconds
_FLOAT32 = Scalar(FieldType.FLOAT, lambda value: repr(shortest_float32(value)), parse_float32)
_TIMESTAMP = marked(tuple, MOMENT)
