"""Converts CBC codes to values and back, and raises `InvalidEventError` rather than change a value."""

import math
import struct
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

from catalog_pipeline.model.nanoseconds import from_nanoseconds, to_nanoseconds
from catalog_pipeline.schemas.cbc.layout import Dialect, Part
from catalog_pipeline.schemas.conversions import BEYOND_NANOSECONDS, refuse
from catalog_pipeline.schemas.json_values import shortest_float32

FLOATS = {32: struct.Struct("<f"), 64: struct.Struct("<d")}
_NOISE = Fraction(1, 10**9)  # of a step: what float arithmetic leaves behind, as in 0.1 + 0.2
_EXACT_IN_FLOAT = 1 << 50
_NO_RESULT = "has no result under the schema's '{}'"


def value_of(dialect: Dialect, part: Part, code: Any) -> Any:
    match part.type:
        case "int" | "uint":
            return _number(part, _within(part, code))
        case "string":
            try:
                return (code.rstrip(dialect.padding) if part.fixed else code).decode(dialect.encoding)
            except UnicodeDecodeError:
                refuse(f"is not text in {dialect.encoding}")
        case "enum":
            return part.symbols[code] if code in part.symbols else refuse("has a number that 'enum' lacks")
        case "bitmask":
            flags = [name for bit, name in part.symbols.items() if code >> bit & 1]
            return flags if len(flags) == code.bit_count() else refuse("has a flag that 'enum' does not name")
        case "float":
            return FLOATS[part.size].unpack(code)[0]
    return bool(code) if part.type == "bool" else code


def code_of(dialect: Dialect, part: Part, value: Any, nearest: bool = False) -> Any:
    """Return the code of a value. With `nearest`, round a number that lies between two steps."""
    match part.type:
        case "int" | "uint":
            return _within(part, _integer(part, value, nearest))
        case "string":
            return _text(dialect, part, value)
        case "enum":
            return next(code for code, name in part.symbols.items() if name == value)
        case "bitmask":
            bits = [1 << bit for bit, name in part.symbols.items() if name in value]
            return sum(bits) if len(bits) == len(value) else refuse("has the same flag twice")
        case "float":
            return FLOATS[part.size].pack(value)
    return value


def _text(dialect: Dialect, part: Part, value: str) -> bytes:
    try:
        code = value.encode(dialect.encoding)
    except UnicodeEncodeError:
        refuse(f"has a character that {dialect.encoding} lacks")
    if part.fixed and code.endswith(dialect.padding):
        refuse("ends in the character that pads a fixed string, which would be lost")
    return code.ljust(part.size if part.fixed else 0, dialect.padding)


def _within(part: Part, code: int) -> int:
    if not part.codes.start <= code < part.codes.stop:  # `in` would scan the range for a subclass of int
        scaled = " once scaled by 'encalc'" if part.encalc else ""
        refuse(
            f"does not fit {part.type} {part.size}: it must be {part.codes[0]} to {part.codes[-1]}{scaled}"
        )
    return code


def _number(part: Part, code: int) -> Any:
    try:
        top, bottom = part.decalc.of_ratio(code, 1) if part.decalc else (int(code), 1)
        if part.is_timestamp:
            count, rest = divmod(top * 10**6, bottom)
            return refuse(BEYOND_NANOSECONDS) if rest else from_nanoseconds(count)
        if not part.decalc or part.decalc.whole:
            return top if bottom == 1 else int(Fraction(top, bottom))
        value = top / bottom
    except ArithmeticError:
        refuse(_NO_RESULT.format("decalc"))
    if abs(code) > _EXACT_IN_FLOAT and round(_scaled(part, value)) != code:
        refuse("has more digits than float64 holds")
    return value


def _integer(part: Part, value: Any, nearest: bool) -> int:
    if type(value) is int and not part.encalc:
        return value
    scaled = _scaled(part, value)
    code = round(scaled)
    if not (nearest or scaled == code or code not in part.codes or _is_noise(part, value, scaled)):
        refuse("lies between two steps of the field, and 'encalc' does not say to round()")
    return code


def _scaled(part: Part, value: float | Decimal | datetime) -> Fraction:
    if isinstance(value, datetime):
        ratio = to_nanoseconds(value), 10**6
    elif math.isfinite(value):
        ratio = Decimal(str(value)).as_integer_ratio()
    else:
        refuse("is not a finite number")
    try:
        return Fraction(*(part.encalc.of_ratio(*ratio) if part.encalc else ratio))
    except ArithmeticError:
        refuse(_NO_RESULT.format("encalc"))


def _is_noise(part: Part, value: Any, scaled: Fraction) -> bool:
    """Return whether the nearest step reads back as this value, apart from floating-point error."""
    back = _number(part, round(scaled))
    if not isinstance(value, float):
        return bool(back == value)
    if abs(scaled - round(scaled)) < _NOISE or abs(back - value) <= 2 * math.ulp(value):
        return True
    is_float32 = abs(value) < 1e38 and FLOATS[32].unpack(FLOATS[32].pack(value))[0] == value
    return is_float32 and bool(shortest_float32(value) == back)
