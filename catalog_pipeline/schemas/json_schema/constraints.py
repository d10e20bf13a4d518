"""The constraints that the keywords of one subschema put on a scalar."""

import re
from decimal import Decimal
from typing import Any

from catalog_pipeline.model.constraints import NONE, Bound, Constraints
from catalog_pipeline.model.patterns import is_pattern
from catalog_pipeline.schemas.patterns import from_ecma

_FORMATS = ("date", "date-time", "email", "ipv4", "ipv6", "uri", "uuid")
_WIDTHS = {
    "int32": Constraints.of_integers(range(-(1 << 31), 1 << 31)),
    "int64": Constraints.of_integers(range(-(1 << 63), 1 << 63)),
    "uint64": Constraints.of_integers(range(1 << 64)),
}
_KEYWORDS = re.compile(r"const|enum|format|pattern|multipleOf|m(in|ax)(Length|imum)|exclusiveM(in|ax)imum")


def constraints_of(schema: dict[str, Any], types: list[str], constants: list[Any]) -> Constraints:
    """Return a subschema's constraints. One that allows both text and numbers gives those on its text."""
    if not any(map(_KEYWORDS.fullmatch, schema)):
        return NONE
    symbols = [_spelled(each) for each in constants if isinstance(each, str | int | float)]
    found = Constraints(enum=tuple(dict.fromkeys(symbols))) if symbols else NONE
    text = _on_text(schema) if "string" in types or not types else NONE
    has_only_numbers = "string" not in types and (not types or {"integer", "number"} & {*types})
    return found & (text or (_on_numbers(schema) if has_only_numbers else NONE))


def key_constraints_of(schema: dict[str, Any]) -> Constraints:
    names = schema.get("propertyNames")
    found = _on_text(names) if isinstance(names, dict) else NONE
    if schema.get("additionalProperties") is False and (patterns := schema.get("patternProperties")):
        found &= _on_text({"pattern": "|".join(f"(?:{each})" for each in patterns)})
    return found


def _on_text(schema: dict[str, Any]) -> Constraints:
    pattern = from_ecma(schema["pattern"]) if isinstance(schema.get("pattern"), str) else None
    lengths = (_number(schema.get(key)) for key in ("minLength", "maxLength"))
    shortest, longest = (None if each is None else int(Decimal(each)) for each in lengths)
    return Constraints(
        min_length=shortest,
        max_length=longest,
        patterns=(pattern,) if pattern and is_pattern(pattern) else (),
        format=schema["format"] if schema.get("format") in _FORMATS else None,
    )


def _on_numbers(schema: dict[str, Any]) -> Constraints:
    step = _number(schema.get("multipleOf"))
    found = Constraints(multiple_of=step) if step and Decimal(step) > 0 else NONE
    for end in ("minimum", "maximum"):
        exclusive = schema.get(f"exclusive{end.title()}")  # a flag in draft 4, and a number since
        for text, is_exclusive in ((_number(schema.get(end)), exclusive is True), (_number(exclusive), True)):
            found &= Constraints.from_json({end: Bound(text, is_exclusive)}) if text else NONE
    return found & _WIDTHS.get(str(schema.get("format")), NONE)


def _number(value: Any) -> str | None:
    is_number = type(value) in (int, float) and Decimal(value).is_finite()
    return f"{Decimal(str(value)):f}" if is_number else None


def _spelled(constant: str | float) -> str:
    return str(constant).lower() if isinstance(constant, bool) else str(constant)
