"""Shows the codes of a CBC field as text, and fits masked text back into the field."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any

from catalog_pipeline.formats.cbc.codes import FLOATS, code_of, value_of
from catalog_pipeline.formats.tree.scalars import Scalar, parse_boolean, parse_decimal, python_scalar
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.fields import FieldType, placeholder
from catalog_pipeline.schemas.cbc import field_type
from catalog_pipeline.schemas.cbc.layout import Dialect, Part
from catalog_pipeline.schemas.json_values import shortest_float32

_REMEMBERED = 256  # texts of each field, since most fields have few bits


def scalar_of(dialect: Dialect, part: Part) -> Scalar:
    kind = field_type(part)
    fit = partial(_fit, dialect, part, kind)
    if part.type != "string" or part.fixed:
        return Scalar(kind, _shower(dialect, part), fit)

    def fit_text(text: str) -> Any:
        return text.encode() if len(text) <= part.size and text.isascii() else fit(text)

    return Scalar(kind, _shower(dialect, part), fit_text)


def _shower(dialect: Dialect, part: Part) -> Callable[[Any], str]:
    if part.type == "string":
        padding = (dialect.padding + b"\0") * part.fixed
        return lambda code: code.rstrip(padding).decode("utf-8", "replace")
    if part.type == "data":
        return lambda code: show_bytes(code.rstrip(b"\0" * part.fixed))
    if part.type == "float":
        unpack, shortest = FLOATS[part.size].unpack, shortest_float32 if part.size == 32 else float
        return lambda code: repr(shortest(*unpack(code)))
    if part.type in ("int", "uint") and not (part.decalc or part.is_timestamp):
        return int.__repr__
    return lru_cache(_REMEMBERED)(partial(_show, dialect, part))


def _show(dialect: Dialect, part: Part, code: int) -> str:
    try:
        value = value_of(dialect, part, code)
    except InvalidEventError:
        return str(code)  # such as a number that `enum` lacks
    if isinstance(value, float):
        return repr(value)
    return " ".join(value) if isinstance(value, list) else (python_scalar(type(value)).show or str)(value)


def _fit(dialect: Dialect, part: Part, kind: FieldType, text: str) -> Any:
    """Return the code of a masked value, or else of the placeholder, or else the field's lowest code."""
    is_sequence = part.type in ("string", "data")
    for each in (text, placeholder(kind)[: part.size if is_sequence else None]):
        try:
            code = code_of(dialect, part, _parse(part, kind, each), nearest=True)
        except (InvalidEventError, ValueError, ArithmeticError):
            continue
        if not is_sequence:
            return code
        if len(code) <= part.size:
            return code.ljust(part.size * part.fixed, b"\0")
    return min(part.symbols) if part.type == "enum" else part.codes.start


def _parse(part: Part, kind: FieldType, text: str) -> Any:
    if part.symbols:
        names = text.split() if part.type == "bitmask" else [text]
        if not set(names) <= set(part.symbols.values()):
            raise ValueError("not among the symbols")
        return names if part.type == "bitmask" else text
    match kind:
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
