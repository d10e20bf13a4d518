"""Shows single values as text, and parses new text back into their types."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from catalog_pipeline.model.byte_text import parse_bytes, show_bytes
from catalog_pipeline.model.fields import FieldType, placeholder


@dataclass(frozen=True)
class Scalar:
    """The rules for showing one kind of value as text, and for parsing it back."""

    type: FieldType
    show: Callable[[Any], str] | None  # None where the value is its own text
    parse: Callable[[str], Any]  # raises ValueError or ArithmeticError where the text does not fit
    fallback: str | None = None  # for a kind that its type's placeholder does not fit
    adapt: Callable[[Any, Any], Any] | None = None  # gives a new value what it must share with the old

    def fit(self, text: str, old: Any) -> Any:
        try:
            new = self.parse(text)
        except (ValueError, ArithmeticError):
            new = self.parse(placeholder(self.type) if self.fallback is None else self.fallback)
        return self.adapt(new, old) if self.adapt else new

    def fit_all(self, texts: list[str], olds: list[Any]) -> list[Any]:
        if self.parse is str:
            return texts
        if self.adapt is None:
            try:
                return list(map(self.parse, texts))
            except (ValueError, ArithmeticError):
                pass
        return list(map(self.fit, texts, olds))


# Gives the kind of the values of a Python type.
Scalars = Callable[[type], Scalar]


def show_boolean(value: object) -> str:
    return "true" if value else "false"


def parse_boolean(text: str) -> bool:
    return bool(("false", "true").index(text.lower()))


def parse_decimal(text: str) -> Decimal:
    number = Decimal(text)
    if not number.is_finite():
        raise ValueError("not a finite number")
    return number


def parse_integer(text: str) -> int:
    """Parse an integer, also from `12.0`, which is how a mask for any kind of number may spell one."""
    whole, _, fraction = text.partition(".")
    return int(text if fraction.strip("0") else whole)


def parse_integer_in(allowed: range, text: str) -> int:
    if (number := parse_integer(text)) not in allowed:
        raise OverflowError("too many bits")
    return number


def parse_float32(text: str) -> float:
    number = float(text)
    struct.pack("<f", number)  # raises where it is too large
    return number


def parse_date(text: str) -> date:
    return datetime.fromisoformat(text).date()


def without_surrogates(text: str) -> str:
    """Replace lone surrogates, which JSON and Python strings can hold but UTF-8 cannot."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _zoned_like(new: Any, old: Any) -> Any:
    return new if new.tzinfo and old.tzinfo else new.replace(tzinfo=old.tzinfo)


STRING = Scalar(FieldType.STRING, None, str)
BOOLEAN = Scalar(FieldType.BOOLEAN, show_boolean, parse_boolean)
BYTES = Scalar(FieldType.BYTES, show_bytes, parse_bytes)

# A subclass comes before its base.
_PYTHON: Mapping[type, Scalar] = {
    str: STRING,
    bool: BOOLEAN,
    int: Scalar(FieldType.INTEGER, int.__repr__, parse_integer),
    float: Scalar(FieldType.FLOAT, float.__repr__, float),
    Decimal: Scalar(FieldType.DECIMAL, "{:f}".format, parse_decimal),
    datetime: Scalar(FieldType.TIMESTAMP, datetime.isoformat, datetime.fromisoformat, adapt=_zoned_like),
    date: Scalar(FieldType.DATE, date.isoformat, parse_date),
    time: Scalar(FieldType.TIME, time.isoformat, time.fromisoformat, adapt=_zoned_like),
    bytes: BYTES,
    bytearray: BYTES,
    UUID: Scalar(FieldType.STRING, str, UUID, fallback=str(UUID(int=0))),
}
_OTHER = Scalar(FieldType.STRING, str, str)


def python_scalar(kind: type) -> Scalar:
    """Return the rules for a Python type. An unknown class is shown as its `str`, and replaced by text."""
    return next((scalar for base, scalar in _PYTHON.items() if issubclass(kind, base)), _OTHER)
