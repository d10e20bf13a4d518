"""Typed events as Protobuf messages."""

import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any, NoReturn

from google.protobuf.message import EncodeError
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.codec import Rewrite
from catalog_pipeline.formats.protobuf import frames
from catalog_pipeline.formats.protobuf.trees import Trees
from catalog_pipeline.formats.tree.codec import ValueCodec
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.nanoseconds import from_nanoseconds, to_nanoseconds
from catalog_pipeline.model.schemas import Language
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.json_values import TOO_DEEP, Convert, unchanged
from catalog_pipeline.schemas.languages import event_type
from catalog_pipeline.schemas.protobuf.derivation import derive
from catalog_pipeline.schemas.protobuf.descriptors import FieldDescriptor, root_message
from catalog_pipeline.schemas.protobuf.fields import SCALARS, integers, own_name, type_name

_TO_TIMESTAMP = conformer(EventType(Kind.TIMESTAMP))
_TO_MILLISECONDS = conformer(EventType(Kind.INT64), convert=True)


class ProtobufCodec(ValueCodec):
    language = Language.PROTOBUF
    needs_schema = True
    _is_delimited = True  # of the file that is read

    def parse(self, payload: bytes) -> Any:
        message = frames.parse_message(self._kind, payload)
        value = self._values.read(message)
        if not self.passes_whole and frames.discard_unknown(message):
            refuse("has a field that the schema lacks")
        _check_required(message)
        return value

    def valid(self, payload: bytes) -> Any:
        """Parse a payload without a further check, since the schema has already typed each value."""
        return self.parse(payload)

    def encode(self, value: Any) -> bytes:
        message = self._kind()
        try:
            self._values.fill(message, value)
            _check_required(message)
            payload: bytes = message.SerializeToString(deterministic=True)
        except (RecursionError, EncodeError):
            refuse(TOO_DEEP)
        frames.parse_message(self._kind, payload)  # a message can be written that is too deep to read
        return payload

    def payloads(self, opener: Opener) -> Iterator[bytes]:
        self._is_delimited = frames.is_delimited(self._kind, opener)
        if not self._is_delimited:
            self.warn(frames.UNDELIMITED)
        return frames.payloads(opener, self._is_delimited)

    def frame(self, payloads: list[bytes]) -> bytes:
        source, *others = self.rewrite.readers if self.rewrite else [None]
        is_bare = isinstance(source, ProtobufCodec) and not (source._is_delimited or others)
        return b"".join(payloads if is_bare else map(frames.delimited, payloads))

    def begin_rewrite(self, rewrite: Rewrite) -> None:
        super().begin_rewrite(rewrite)
        source = rewrite.readers[0]
        if source.schema and rewrite.type != source.type:
            root = root_message(source.schema)
            self.schema = derive(rewrite.type, root.name, root)
            self.type = event_type(self.schema)

    @cached_property
    def _kind(self) -> Any:
        if self.schema is None:
            raise ConfigError("Protobuf needs a schema: give a .proto file or a descriptor set")
        return GetMessageClass(root_message(self.schema))

    @cached_property
    def _values(self) -> Trees:
        return _Values(allows_unknown=self.passes_whole)


class _Values(Trees):
    def __init__(self, allows_unknown: bool) -> None:
        """Set whether a field or an enum's number that the schema lacks is allowed."""
        super().__init__()
        self._allows_unknown = allows_unknown

    def read(self, message: Any) -> Any:
        unknowns: Any = () if self._allows_unknown else UnknownFieldSet(message)
        for unknown in unknowns:
            if known := message.DESCRIPTOR.fields_by_number.get(unknown.field_number):
                cause = "a number that its enum lacks" if known.enum_type else "a value of another type"
                raise InvalidEventError((own_name(known),), f"has {cause}")
            refuse(f"has the field number {unknown.field_number}, which the schema lacks")
        return super().read(message)

    def scalar(self, field: FieldDescriptor) -> tuple[Convert, Convert]:
        if field.enum_type:
            return _enum(field, self._allows_unknown)
        name = type_name(field)
        check = conformer(SCALARS[name])
        if not (held := integers(field)):
            return (_text, lambda value: _encodable(check(value))) if name == "string" else (unchanged, check)

        def write(value: Any) -> int:
            number = int(check(_TO_MILLISECONDS(value) if isinstance(value, datetime) else value))
            return number if number in held else refuse(f"is out of the range of {name}")

        return (Decimal if SCALARS[name].kind is Kind.DECIMAL else unchanged), write

    def key(self, field: FieldDescriptor) -> tuple[Convert, Convert]:
        if type_name(field) == "string":
            return self.scalar(field)
        if not (held := integers(field)):
            flags = {"false": False, "true": True}
            return (lambda key: str(key).lower()), (
                lambda key: flags[key] if key in flags else _bad_key(field)
            )

        def write(key: str) -> int:
            is_number = re.fullmatch(r"0|-?[1-9][0-9]{0,19}", key)
            return int(key) if is_number and int(key) in held else _bad_key(field)

        return str, write

    def read_timestamp(self, seconds: int, nanos: int) -> datetime:
        if not 0 <= nanos < 10**9:
            refuse("is no valid Timestamp")
        try:
            return from_nanoseconds(seconds * 10**9 + nanos)
        except OverflowError:
            refuse("lies outside the years 1 to 9999")

    def write_timestamp(self, value: Any) -> tuple[int, int]:
        return divmod(to_nanoseconds(_TO_TIMESTAMP(value)), 10**9)


def _enum(field: FieldDescriptor, allows_unknown: bool) -> tuple[Convert, Convert]:
    numbers = {value.name: value.number for value in field.enum_type.values}
    names = {number: name for name, number in reversed(numbers.items())}  # of aliases, the first
    check = conformer(EventType(Kind.ENUM, symbols=tuple(numbers)))
    return (
        lambda number: (
            names.get(number)
            or (str(number) if allows_unknown else refuse("has a number that its enum lacks"))
        ),
        lambda name: numbers[check(name)],
    )


def _text(value: str | bytes) -> str:
    """Return a string's value, or refuse the bytes that proto2 gives for invalid UTF-8."""
    return value if isinstance(value, str) else refuse("is not valid UTF-8")


def _encodable(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        refuse("holds half a character, which UTF-8 cannot")


def _bad_key(field: FieldDescriptor) -> NoReturn:
    refuse(f"is no {type_name(field)}")


def _check_required(message: Any) -> None:
    if not message.IsInitialized():
        # What stands in brackets is the key of a map, and so data.
        path = re.sub(r"\[.*\]", "", message.FindInitializationErrors()[0], flags=re.DOTALL)
        raise InvalidEventError(tuple(path.split(".")), "is required, but absent")
