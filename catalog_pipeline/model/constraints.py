"""What a schema demands of each value of a field, whatever the schema's language."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, reduce
from operator import or_
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.bounds import (
    Bound,
    common_multiple,
    count_digits,
    highest,
    is_within,
    lowest,
    parse_number,
)
from catalog_pipeline.model.buffers import Flags, to_flags
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.patterns import is_pattern, per_distinct, search

__all__ = [
    "CONSTRAINTS",
    "JOINTLY",
    "KEY_LABEL",
    "KEY_OF_SCHEMA",
    "NONE",
    "REFERS_TO",
    "UNIQUE",
    "UNIQUE_WITH",
    "Bound",
    "Constraints",
    "any_of",
]

CONSTRAINTS = "constraints"
# A schema's other demands on a field: that its values differ, and the shown paths of the keys it refers to.
UNIQUE = "unique"
JOINTLY = "jointly"  # the value of that property in a key of several fields
UNIQUE_WITH = "unique_with"  # the columns of each key that a column is in, unless that is plain
KEY_OF_SCHEMA = "key_of_schema"
# A key that other tables refer to has a label, and the fields that refer to keys list their labels.
KEY_LABEL = "key_label"
REFERS_TO = "refers_to"

_EXACT_IN_FLOATS = r"^-?[0-9]{1,15}$"
# The formats that a mask could break, as JSON Schema names them.
_FORMATS = {
    "date": r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$",
    "date-time": r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt][0-9]{2}:[0-9]{2}:[0-9]{2}",
    "email": r"^[^@\s]+@[^@\s]+$",
    "ipv4": r"^(?:(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])(?:\.|$)){4}$",
    "ipv6": r"^[0-9A-Fa-f.]*:[0-9A-Fa-f.:]+$",
    "uri": r"^[A-Za-z][A-Za-z0-9+.-]*:\S*$",
    "uuid": r"^[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$",
}


@dataclass(frozen=True)
class Constraints:
    """The constraints on values that are spelled as text. An instance without any is false."""

    min_length: int | None = None  # in characters
    max_length: int | None = None
    min_bytes: int | None = None  # of UTF-8
    max_bytes: int | None = None
    patterns: tuple[str, ...] = ()  # in Python's syntax; `re.search` must find each
    minimum: Bound | None = None
    maximum: Bound | None = None
    multiple_of: str | None = None  # a decimal number; "1" for integers
    total_digits: int | None = None
    fraction_digits: int | None = None
    enum: tuple[str, ...] | None = None
    format: str | None = None  # as JSON Schema names it, such as "uuid"

    @classmethod
    def of(cls, node: Field) -> "Constraints":
        return cls.from_json(node.get(CONSTRAINTS))

    @classmethod
    def of_integers(cls, allowed: range) -> "Constraints":
        return cls(minimum=Bound(str(allowed[0])), maximum=Bound(str(allowed[-1])))

    @classmethod
    def of_decimals(cls, precision: int, scale: int) -> "Constraints":
        largest = f"{Decimal((0, (9,) * precision, -scale)):f}"
        return cls(minimum=Bound("-" + largest), maximum=Bound(largest), fraction_digits=max(scale, 0))

    @classmethod
    def from_json(cls, given: Any) -> "Constraints":
        """Read what `to_json` wrote. A plugin's property of the same name may hold anything else."""
        if not isinstance(given, Mapping):
            return cls()
        known = {each.name: given[each.name] for each in fields(cls) if given.get(each.name) is not None}
        known |= {name: tuple(known[name]) for name in ("patterns", "enum") if name in known}
        known |= {name: Bound(*known[name]) for name in ("minimum", "maximum") if name in known}
        return cls(**known)

    def to_json(self) -> dict[str, Any]:
        stated = {
            each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default
        }
        return {name: list(value) if isinstance(value, tuple) else value for name, value in stated.items()}

    def put_on(self, node: Field) -> Field:
        """Make these the constraints that a schema states for the field, and return the field."""
        node.properties.pop(CONSTRAINTS, None)
        if self._stated:
            node.set(CONSTRAINTS, self._stated)
        return node

    @cached_property
    def _stated(self) -> Property | None:
        return Property(self.to_json(), SCHEMA) if self else None

    def __bool__(self) -> bool:
        return self is not NONE and self != NONE

    def __and__(self, other: "Constraints") -> "Constraints":
        """Return the constraints of a value that must meet both."""
        if self is NONE or other is NONE:
            return other if self is NONE else self
        return Constraints(
            _strictest(max, self.min_length, other.min_length),
            _strictest(min, self.max_length, other.max_length),
            _strictest(max, self.min_bytes, other.min_bytes),
            _strictest(min, self.max_bytes, other.max_bytes),
            tuple(sorted({*self.patterns, *other.patterns})),
            _strictest(highest, self.minimum, other.minimum),
            _strictest(lowest, self.maximum, other.maximum),
            _strictest(common_multiple, self.multiple_of, other.multiple_of),
            _strictest(min, self.total_digits, other.total_digits),
            _strictest(min, self.fraction_digits, other.fraction_digits),
            _strictest(_common_symbols, self.enum, other.enum),
            _strictest(min, self.format, other.format),
        )

    def __or__(self, other: "Constraints") -> "Constraints":
        """Return the tightest constraints that a value meets if it meets either."""
        shared = {*self.patterns} & {*other.patterns}
        own = [[each for each in side.patterns if each not in shared] for side in (self, other)]
        either = {f"(?:{own[0][0]})|(?:{own[1][0]})"} if all(own) else set()
        return Constraints(
            _loosest(min, self.min_length, other.min_length),
            _loosest(max, self.max_length, other.max_length),
            _loosest(min, self.min_bytes, other.min_bytes),
            _loosest(max, self.max_bytes, other.max_bytes),
            tuple(sorted(shared | set(filter(is_pattern, either)))),
            _loosest(lambda a, b: b if highest(a, b) == a else a, self.minimum, other.minimum),
            _loosest(lambda a, b: b if lowest(a, b) == a else a, self.maximum, other.maximum),
            self.multiple_of if self.multiple_of == other.multiple_of else None,
            _loosest(max, self.total_digits, other.total_digits),
            _loosest(max, self.fraction_digits, other.fraction_digits),
            _loosest(lambda a, b: tuple(dict.fromkeys(a + b)), self.enum, other.enum),
            self.format if self.format == other.format else None,
        )

    def holds(self, values: pa.Array) -> Flags:
        """Flag the texts that meet every constraint. A null does."""
        broken = np.zeros(len(values), np.bool_)
        for _, flags in self.breaches(values):
            broken |= flags
        return ~broken

    def breaches(self, values: pa.Array) -> Iterable[tuple[str, Flags]]:
        """Yield the name of each constraint that is stated, with flags for the texts that break it."""
        present = to_flags(values.is_valid())
        values = values.fill_null("")
        for name, met in (*self._text_checks(values), *self._number_checks(values)):
            yield name, present & ~met

    def _text_checks(self, values: pa.Array) -> Iterable[tuple[str, Flags]]:
        for name, measure, compare in (
            ("min_length", pc.utf8_length, pc.greater_equal),
            ("max_length", pc.utf8_length, pc.less_equal),
            ("min_bytes", pc.binary_length, pc.greater_equal),
            ("max_bytes", pc.binary_length, pc.less_equal),
        ):
            if (limit := getattr(self, name)) is not None:
                yield name, to_flags(compare(measure(values), limit))
        for pattern in self.patterns:
            yield "pattern", search(values, pattern)
        if self.format in _FORMATS:
            yield "format", search(values, _FORMATS[self.format])
        if self.enum is not None:
            yield "enum", to_flags(pc.is_in(values, pa.array(self.enum, values.type)))

    def _number_checks(self, values: pa.Array) -> Iterable[tuple[str, Flags]]:
        names = ("minimum", "maximum", "multiple_of", "total_digits", "fraction_digits")
        if not (stated := [name for name in names if getattr(self, name) is not None]):
            return
        is_small = to_flags(pc.match_substring_regex(values, _EXACT_IN_FLOATS))
        integers = values.filter(is_small).cast(pa.int64()).to_numpy()
        others = values.filter(~is_small)
        for name in stated:
            met = np.empty(len(values), np.bool_)
            met[is_small] = self._integers_meet(name, integers)
            met[~is_small] = per_distinct(others, self._test(name))
            yield name, met

    def _integers_meet(self, name: str, integers: Any) -> Any:
        limit = getattr(self, name)
        if name == "multiple_of":
            step = Fraction(limit).numerator
            return integers % step == 0 if step < 2**63 else integers == 0
        if name == "total_digits":
            return abs(integers) < 10 ** min(limit, 18)
        if name == "fraction_digits":
            return True
        if not isinstance(end := limit.value, Decimal):
            return False
        inside = integers > float(end) if name == "minimum" else integers < float(end)
        return inside if limit.exclusive else inside | (integers == float(end))

    def _test(self, name: str) -> Callable[[str], bool]:
        limit = getattr(self, name)
        if isinstance(limit, Bound):
            return lambda text: is_within(text, limit, is_minimum=name == "minimum")
        measure: Callable[[Decimal], bool] = {
            "multiple_of": lambda number: not Fraction(number) % Fraction(limit),
            "total_digits": lambda number: sum(count_digits(number)) <= limit,
            "fraction_digits": lambda number: count_digits(number)[1] <= limit,
        }[name]
        return lambda text: (number := parse_number(text)) is not None and measure(number)


NONE = Constraints()


def any_of(options: Iterable[Constraints]) -> Constraints:
    """Return constraints for a value of any option. Where these have nothing in common, the first counts.

    That is safe, since a mask is held only to the constraints that its original meets.
    """
    stated = [each for each in options if each and each.enum != ("",) and each.max_length != 0]
    return (reduce(or_, stated) or stated[0]) if stated else NONE


def _strictest(choose: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    return second if first is None else first if second is None else choose(first, second)


def _loosest(choose: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    return None if first is None or second is None else choose(first, second)


def _common_symbols(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({*first} & {*second}))
