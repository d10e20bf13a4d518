"""Converts a single value to a scalar type, where that loses nothing."""

import math
import re
import struct
from base64 import b64decode
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, auto
from typing import Any, NoReturn
from uuid import UUID

from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.nanoseconds import EPOCH as EPOCH
from catalog_pipeline.model.nanoseconds import (
    from_nanoseconds,
    nanosecond_in,
    nanosecond_of,
    to_nanoseconds,
    with_nanosecond,
)
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.json_values import KINDS, SPELLINGS, shortest_float32

INTEGERS = {Kind.INT32: range(-(1 << 31), 1 << 31), Kind.INT64: range(-(1 << 63), 1 << 63)}
BEYOND_NANOSECONDS = "has digits beyond nanoseconds, which would be lost"

_MOST_DIGITS = 1000  # on either side of the point: 1e999999999 is short, but not once it is written out
_FLOAT32 = struct.Struct("f")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,9})?", re.ASCII)
_PADDED = re.compile(r"\s*[-+]?0\d")
_NOT_FINITE = re.compile(r"nan|[-+]?inf(inity)?", re.IGNORECASE | re.ASCII)
# Python's own parser cuts long fractions short, and reads `2024-03-01+02:00` as two o'clock.
_CLOCK = r"\d\d:?\d\d(?::?\d\d(?:[.,]\d{1,9}(\d*))?)? ?(?:Z|[-+]\d\d(?::?\d\d)?)?"
_TIME = re.compile(_CLOCK)
_TIMESTAMP = re.compile(rf"\d{{4}}-\d\d-\d\d(?:[T ]{_CLOCK})?|\d{{8}}T{_CLOCK}")
_FINE = re.compile(r"[.,]\d{7}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_COMPACT_DATE = re.compile(r"(19|20)\d{6}(\d{6})?")
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_URL_SAFE = str.maketrans("-_", "+/", " \t\r\n")
_NAMES = {Kind.INT64: "an integer", Kind.FLOAT64: "a float", Kind.ARRAY: "an array", Kind.MAP: "an object"}


class Mode(Enum):
    """The forms in which a value is accepted."""

    DECODED = auto()  # as its type, or by JSON's conventions
    TEXT = auto()  # also spelled out
    CONVERTED = auto()  # also as a value of any other type


def refuse(reason: str) -> NoReturn:
    raise InvalidEventError((), reason) from None


def mismatch(value: Any, wanted: EventType) -> NoReturn:
    kind = KINDS.get(type(value))
    found = _NAMES.get(kind, kind.value) if kind else f"a value of the class {type(value).__name__}"
    refuse(f"expected {wanted.kind}, found {found}")


def _string(value: Any, wanted: EventType, mode: Mode) -> str:
    if isinstance(value, str | UUID):
        return str(value)
    if mode is not Mode.CONVERTED or (kind := KINDS.get(type(value))) in (None, Kind.ARRAY, Kind.MAP):
        mismatch(value, wanted)
    if kind is Kind.BOOLEAN:
        return "true" if value else "false"
    return str(SPELLINGS[kind](value) if kind in SPELLINGS else value)


def _enum(value: Any, wanted: EventType, mode: Mode) -> str:
    if (symbol := _string(value, wanted, mode)) not in wanted.symbols:
        refuse("is none of the enum's symbols")
    return symbol


def _boolean(value: Any, wanted: EventType, mode: Mode) -> bool:
    if type(value) is str and mode is not Mode.DECODED:
        value = _BOOLEANS.get(value.strip().lower(), value)
    return value if type(value) is bool else mismatch(value, wanted)


def _number(value: Any, wanted: EventType, mode: Mode) -> Decimal:
    """Convert a value to an exact, finite decimal. A float stands for its shortest spelling."""
    if type(value) is str and (mode is not Mode.DECODED or wanted.kind is Kind.DECIMAL):
        if not _NUMBER.fullmatch(value.strip()):
            refuse(f"expected {wanted.kind}, found text that is no number")
        if mode is Mode.CONVERTED and _PADDED.match(value):
            refuse(f"has leading zeros, which {wanted.kind} would lose")
    elif isinstance(value, datetime) and mode is Mode.CONVERTED:
        return Decimal(to_nanoseconds(value)) / 10**6
    elif type(value) is int and value.bit_length() > 4 * _MOST_DIGITS:
        refuse(f"has more than {_MOST_DIGITS} digits")
    elif type(value) not in (int, float, Decimal):
        mismatch(value, wanted)
    number = Decimal(repr(value) if type(value) is float else value)
    if not number.is_finite():
        refuse(f"is not a finite number, as {wanted.kind} must be")
    if abs(number.adjusted()) >= _MOST_DIGITS:
        refuse(f"has more than {_MOST_DIGITS} digits")
    return number


def _integer(value: Any, wanted: EventType, mode: Mode) -> int:
    number = _number(value, wanted, mode)
    if (whole := int(value if type(value) is float else number)) != number and whole != value:
        lost = "digits beyond milliseconds" if isinstance(value, datetime) else "a fraction"
        refuse(f"has {lost}, which {wanted.kind} would lose")
    if whole not in INTEGERS[wanted.kind]:
        refuse(f"is out of the range of {wanted.kind}")
    return whole


def _float(value: Any, wanted: EventType, mode: Mode) -> float:
    """Convert a value to a float if its digits survive, as 0.1 does but 16777217 in a float32 does not."""
    if type(value) is str and _NOT_FINITE.fullmatch(value.strip()):
        return float(value)
    number = value if type(value) is float else _number(value, wanted, mode)
    near = float(number)
    if wanted.kind is Kind.FLOAT32:
        (near,) = _FLOAT32.unpack(_FLOAT32.pack(near))
    if near == number or math.isnan(near):
        return near
    if math.isinf(near):
        refuse(f"is out of the range of {wanted.kind}")
    shortest = shortest_float32(near) if wanted.kind is Kind.FLOAT32 else near
    if type(value) is float and shortest == value:
        return near
    number = _number(value, wanted, mode)
    if type(value) is int or number not in (Decimal(repr(shortest)), _rounded_like(near, number)):
        refuse(f"has more digits than {wanted.kind} holds")
    return near


def _rounded_like(value: float, number: Decimal) -> Decimal:
    return Decimal(f"{value:.{len(_significant(number))}g}")


def _significant(number: Decimal) -> bytes:
    return bytes(number.as_tuple().digits).rstrip(b"\0")


def digits(number: Decimal) -> tuple[int, int]:
    """Return how many digits a finite number needs before its point, and after it."""
    if not number:
        return 0, 0
    whole = number.adjusted() + 1
    return max(whole, 0), max(len(_significant(number)) - whole, 0)


def _decimal(value: Any, wanted: EventType, mode: Mode) -> Decimal:
    number = _number(value, wanted, mode)
    whole, fraction = digits(number)
    scale = fraction if wanted.scale is None else wanted.scale
    if fraction > scale:
        refuse(f"has more than {scale} digits after the point")
    if wanted.precision is not None and whole + scale > wanted.precision:
        refuse(f"has more than {wanted.precision - scale} digits before the point")
    # Zeros beyond the scale go, as writers count them.
    return Decimal(f"{number:.{scale}f}") if wanted.scale is not None and _places(number) > scale else number


def _places(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)


def _bytes(value: Any, wanted: EventType, mode: Mode) -> bytes:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if type(value) is not str:
        mismatch(value, wanted)
    text = value.translate(_URL_SAFE)
    try:
        # Many words are base64 but for their padding, so text that was not meant as bytes must have it.
        return b64decode(text if mode is Mode.CONVERTED else text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        refuse("expected bytes, found text that is not base64")


def _iso(text: str, pattern: re.Pattern[str], parse: Callable[[str], Any], wanted: EventType) -> Any:
    if found := pattern.fullmatch(text := text.strip().upper()):
        if found.lastindex and found[found.lastindex].strip("0"):
            refuse(BEYOND_NANOSECONDS)
        try:
            value = parse(text.replace(" +", "+").replace(" -", "-").replace(" Z", "Z"))
            return with_nanosecond(value, nanosecond_in(text)) if _FINE.search(text) else value
        except ValueError:
            pass
    refuse(f"expected {wanted.kind}, found text that is none in ISO 8601")


def _timestamp(value: Any, wanted: EventType, mode: Mode) -> datetime:
    """Convert a value to a timestamp. No zone means UTC, and a number means milliseconds since 1970."""
    try:
        moment = _moment(value, wanted, mode)
        if type(moment) is not datetime:  # ours or pandas', with nanoseconds
            plain = _timestamp(with_nanosecond(moment, 0), wanted, mode)
            return with_nanosecond(plain, nanosecond_of(moment))
        if wanted.zoned:
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        refuse("lies outside the years 1 to 9999")
    if moment.utcoffset():
        refuse("has an offset from UTC, which a local timestamp would lose")
    return moment.replace(tzinfo=None)


def _moment(value: Any, wanted: EventType, mode: Mode) -> datetime:
    if type(value) is str and (mode is Mode.DECODED or ":" in value or not _is_epoch(value.strip())):
        value = _iso(value, _TIMESTAMP, datetime.fromisoformat, wanted)
    if isinstance(value, datetime):
        return value
    if type(value) is date:
        return datetime.combine(value, time())
    if type(value) is int:
        return EPOCH + timedelta(milliseconds=value)
    if digits(number := _number(value, wanted, mode))[1] > 6:
        refuse(BEYOND_NANOSECONDS)
    return from_nanoseconds(int(number * 10**6))


def _is_epoch(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and not _COMPACT_DATE.fullmatch(text)


def _date(value: Any, wanted: EventType, mode: Mode) -> date:
    if type(value) is str:
        value = _iso(value, _DATE, date.fromisoformat, wanted)
    if isinstance(value, datetime) and mode is Mode.CONVERTED:
        if value.time() != time() or nanosecond_of(value):
            refuse("has a time of day, which date would lose")
        return value.date()
    return value if type(value) is date else mismatch(value, wanted)


def _time(value: Any, wanted: EventType, mode: Mode) -> time:
    if type(value) is str:
        value = _iso(value, _TIME, time.fromisoformat, wanted)
    if not isinstance(value, time):
        mismatch(value, wanted)
    if value.utcoffset():
        refuse("has an offset from UTC, which time would lose")
    return with_nanosecond(value.replace(tzinfo=None), nanosecond_of(value)) if value.tzinfo else value


CONVERSIONS: Mapping[Kind, Callable[[Any, EventType, Mode], Any]] = {
    Kind.STRING: _string,
    Kind.ENUM: _enum,
    Kind.BOOLEAN: _boolean,
    Kind.INT32: _integer,
    Kind.INT64: _integer,
    Kind.FLOAT32: _float,
    Kind.FLOAT64: _float,
    Kind.DECIMAL: _decimal,
    Kind.BYTES: _bytes,
    Kind.TIMESTAMP: _timestamp,
    Kind.DATE: _date,
    Kind.TIME: _time,
}
