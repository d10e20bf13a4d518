"""Scans and masks CBC files. Records stay as codes, so unmasked values are copied bit for bit."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from catalog_pipeline.formats.cbc.codes import code_of, value_of
from catalog_pipeline.formats.cbc.wire import Unpacked, pack, unpack_file
from catalog_pipeline.formats.described import DescribedReader, marked
from catalog_pipeline.formats.tree.scalars import (
    Scalar,
    parse_boolean,
    parse_decimal,
    python_scalar,
)
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.fields import FieldType, placeholder
from catalog_pipeline.schemas.cbc import field_type
from catalog_pipeline.schemas.cbc.layout import Dialect, Layout, Part, read_layout
from catalog_pipeline.schemas.json_values import shortest_float32


class CbcReader(DescribedReader):
    lacks_schema = "a CBC file needs its layout: put a .cbc.json schema of the same name beside it"

    def records(self) -> Iterator[tuple[Any, int]]:
        chosen = self._messages.chosen
        for number, found in enumerate(self._unpacked(), 1):
            if found.fault:
                raise InputError(f"record {number}: {found.fault}")
            if chosen and found.message is not chosen:
                raise InputError(
                    f"record {number}: it is the message {found.message.name}, not {chosen.name}"
                )
            yield found.value, len(found.payload)

    def encoded(self, record: Any) -> bytes:
        return pack(self._messages, record, lambda part, code: code)

    def count(self) -> int:
        return sum(1 for _ in self._unpacked())

    def _unpacked(self) -> Iterator[Unpacked]:
        kinds: dict[int, type] = {}

        def mark(part: Part, code: int | bytes) -> Any:
            if id(part) not in kinds:
                kinds[id(part)] = marked(type(code), _scalar(self._messages.dialect, part))
            return kinds[id(part)](code)

        return unpack_file(self._messages, self.opener, mark, nulls=True)

    @cached_property
    def _messages(self) -> Layout:
        return read_layout(self.schema)


def _scalar(dialect: Dialect, part: Part) -> Scalar:
    return Scalar(field_type(part), partial(_show, dialect, part), partial(_fit, dialect, part))


def _show(dialect: Dialect, part: Part, code: Any) -> str:
    if isinstance(code, bytes) and part.type != "float":
        padding = dialect.padding + b"\0" if part.fixed and part.type == "string" else b"\0" * part.fixed
        code = code.rstrip(padding)
        return code.decode(errors="replace") if part.type == "string" else show_bytes(code)
    try:
        value = value_of(dialect, part, code)
    except InvalidEventError:
        return str(code)  # such as a number that `enum` lacks
    if isinstance(value, list):
        return " ".join(value)
    if part.type == "float" and part.size == 32:
        value = shortest_float32(value)
    return (python_scalar(type(value)).show or str)(value)


def _fit(dialect: Dialect, part: Part, text: str) -> Any:
    """Return the code of a masked value, or else of the placeholder, or else the field's lowest code."""
    for each in (
        text,
        placeholder(field_type(part))[: part.size if part.type in ("string", "data") else None],
    ):
        with suppress(InvalidEventError, ValueError, ArithmeticError):
            code = code_of(dialect, part, _parse(part, each), nearest=True)
            if part.type not in ("string", "data"):
                return code
            if len(code) <= part.size:
                return code.ljust(part.size * part.fixed, b"\0")
    return min(part.symbols) if part.type == "enum" else part.codes.start


def _parse(part: Part, text: str) -> Any:
    if part.symbols:
        names = text.split() if part.type == "bitmask" else [text]
        if not set(names) <= set(part.symbols.values()):
            raise ValueError("not among the symbols")
        return names if part.type == "bitmask" else text
    match field_type(part):
        case FieldType.STRING:
            return text.rstrip(" \0") if part.fixed else text
        case FieldType.BYTES:
            return parse_bytes(text)
        case FieldType.BOOLEAN:
            return parse_boolean(text)
        case FieldType.TIMESTAMP:
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC)
    return float(text) if part.type == "float" else parse_decimal(text)
