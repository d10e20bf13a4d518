"""Converts between values and JSON data or text, without losing a digit."""

import json
import math
import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import orjson

from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.limits import TOO_DEEP as TOO_DEEP
from catalog_pipeline.model.nanoseconds import NanoDatetime, NanoTime
from catalog_pipeline.model.types import EventType, Kind

Convert = Callable[[Any], Any]

REPEATED_KEY = "an object has the same key twice"
KINDS: Mapping[type, Kind] = {
    str: Kind.STRING,
    bool: Kind.BOOLEAN,
    int: Kind.INT64,
    float: Kind.FLOAT64,
    Decimal: Kind.DECIMAL,
    bytes: Kind.BYTES,
    datetime: Kind.TIMESTAMP,
    date: Kind.DATE,
    time: Kind.TIME,
    NanoDatetime: Kind.TIMESTAMP,
    NanoTime: Kind.TIME,
    list: Kind.ARRAY,
    dict: Kind.MAP,
}
# Makes all digits alike, and all that can stand before those of a number.
_SHAPES = bytes.maketrans(b"123456789.E:,[ \t\r\n", b"0000000000e-------")
# Each matches from the last character before a fault that is no space.
_HABITS = (
    (r",[\]}]", "a comma before a closing bracket"),
    (r".(//|/\*|#)", "it has a comment, which JSON does not allow"),
    (r".```", "it stands in a Markdown fence"),
    (r".('|(None|True|False)\b)", "single quotes, None, True or False, as Python prints them"),
    (r"\},[ \r]*(\n|$)", "commas between records, but no [ ] around them"),
)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def unchanged(value: Any) -> Any:
    return value


def show_float(value: float) -> float | str:
    """Return a float for JSON, with text for NaN and the infinities, which JSON has no number for."""
    return value if math.isfinite(value) else str(Decimal(value))


def shortest_float32(value: float) -> float:
    """Return the float with the shortest spelling that rounds to the same float32, such as 0.1."""
    return float(str(np.float32(value)))


def show_moment(value: date | time) -> str:
    return value.isoformat().replace("+00:00", "Z")


SPELLINGS: Mapping[Kind, Convert] = {
    Kind.FLOAT32: lambda value: show_float(shortest_float32(value)),
    Kind.FLOAT64: show_float,
    Kind.BYTES: lambda value: b64encode(value).decode(),
    Kind.TIMESTAMP: show_moment,
    Kind.DATE: show_moment,
    Kind.TIME: show_moment,
    Kind.DECIMAL: "{:f}".format,
}


def json_view(type: EventType, spellings: Mapping[Kind, Convert] = SPELLINGS) -> Convert:
    """Return a function that turns a valid value into plain JSON data, which `conformer` turns back.

    It leaves its input as it is, and visits only the members that change. Where none does, the function is
    `unchanged`.
    """
    if type.kind is Kind.ANY:
        return _any_view({cls: spellings[kind] for cls, kind in KINDS.items() if kind in spellings})
    if type.kind is Kind.RECORD:
        views = [(name, json_view(member, spellings)) for name, member in type.members.items()]
        listed = _record_view([(name, view) for name, view in views if view is not unchanged])
        return _open_view(type, listed, json_view(EventType(Kind.ANY), spellings)) if type.is_open else listed
    if type.item is None:
        spell = spellings.get(type.kind)
        return (lambda value: None if value is None else spell(value)) if spell else unchanged
    if (item := json_view(type.item, spellings)) is unchanged:
        return unchanged
    if type.kind is Kind.ARRAY:
        return lambda value: value and list(map(item, value))
    return lambda value: value and {key: item(each) for key, each in value.items()}


def _record_view(views: list[tuple[str, Convert]]) -> Convert:
    def view(value: Any) -> Any:
        if value:
            value = value.copy()
            for name, member in views:
                if name in value:
                    value[name] = member(value[name])
        return value

    return view if views else unchanged


def _open_view(type: EventType, listed: Convert, further: Convert) -> Convert:
    names = type.members.keys()

    def view(value: Any) -> Any:
        if (value := listed(value)) and not value.keys() <= names:
            return {name: each if name in names else further(each) for name, each in value.items()}
        return value

    return view


def _any_view(spellings: Mapping[type, Convert]) -> Convert:
    def view(value: Any) -> Any:
        if type(value) is dict:
            return {key: view(member) for key, member in value.items()}
        if type(value) is list:
            return list(map(view, value))
        return spellings[type(value)](value) if type(value) in spellings else value

    return view


def json_dumper(type: EventType) -> Callable[[Any], bytes]:
    """Return a function that writes a valid value as JSON text, with decimals as exact numbers."""
    # orjson spells dates and times as `show_moment` does, and faster. It passes on those with nanoseconds.
    spellings = {kind: SPELLINGS[kind] for kind in (Kind.FLOAT32, Kind.FLOAT64, Kind.BYTES, Kind.TIME)}
    view = json_view(type, {**spellings, Kind.DECIMAL: lambda value: orjson.Fragment(f"{value:f}")})
    dump, option = orjson.dumps, orjson.OPT_UTC_Z
    return (
        partial(dump, default=show_moment, option=option)
        if view is unchanged
        else lambda value: dump(view(value), show_moment, option)
    )


def exact_number(text: str) -> float | Decimal:
    """Parse a number as a float, or as a decimal if a float would be written back as another number."""
    number = float(text)
    if repr(number) == text or Decimal(repr(number)) == Decimal(text):
        return number
    return Decimal(text)


def unique_members(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise InvalidEventError((), REPEATED_KEY)
    return members


_DECODER = json.JSONDecoder(parse_float=exact_number, object_pairs_hook=unique_members)


def parse_json(text: str | bytes) -> Any:
    """Parse one document with exact numbers. `NaN` and `Infinity` are read; a repeated key is refused."""
    if isinstance(text, bytes) and not _is_delicate(text):
        try:
            value = orjson.loads(text)
            # orjson keeps the last of a repeated key, and then a colon is missing.
            if (again := orjson.dumps(value)) == text or again.count(b":") == text.count(b":"):
                return value
        except (orjson.JSONDecodeError, orjson.JSONEncodeError):
            pass
    return _parse_carefully(text)


def json_fault(complaint: str, text: str, at: int) -> str:
    """Return the message for a parser's complaint, naming the mistake behind it if that is a common one."""
    cause = complaint.lower().removesuffix(" at").removesuffix(" starting")
    if cause.startswith(("expecting", "extra")):
        before, after = text[max(at - 200, 0) : at].rstrip()[-1:], text[at : at + 200]
        cause = next((name for habit, name in _HABITS if re.match(habit, f"{before or ' '}{after}")), cause)
    return f"not valid JSON: {cause}"


def _is_delicate(text: bytes) -> bool:
    """Return whether a text may hold a number that orjson would round, or an escaped colon."""
    shape = b"-" + text.translate(_SHAPES)
    return b"-0000000000000000" in shape or b"0e-000" in shape or b"\\u003" in text


def _parse_carefully(text: str | bytes) -> Any:
    try:
        text = text if isinstance(text, str) else text.decode("utf-8-sig")
        value = _DECODER.decode(text)
        if _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False, default=str).encode()
        return value
    except json.JSONDecodeError as error:
        reason = json_fault(error.msg, error.doc, error.pos)
    except UnicodeError:
        reason = "the text is not valid Unicode"
    except (ValueError, ArithmeticError):
        reason = "a number has too many digits"
    except RecursionError:
        reason = TOO_DEEP
    raise InvalidEventError((), reason) from None
