"""The ends of ranges of numbers and dates, and exact arithmetic on numbers that are spelled as text."""

from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from math import lcm
from typing import Any, NamedTuple

_MOST_DIGITS = 400  # more than any float has


class Bound(NamedTuple):
    """One end of a range: a decimal number, or an ISO date or timestamp."""

    text: str
    exclusive: bool = False

    @property
    def value(self) -> Decimal | datetime | None:
        """Return the number, or the moment in UTC without a zone."""
        number = parse_number(self.text)
        return _moment(self.text) if number is None else number


def is_within(text: str, bound: Bound, is_minimum: bool) -> bool:
    end: Any = bound.value
    value: Any = parse_number(text) if isinstance(end, Decimal) else _moment(text)
    if value is None or end is None:
        return end is None
    return not bound.exclusive if value == end else bool(value > end) == is_minimum


def parse_number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < _MOST_DIGITS else None


def _moment(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def count_digits(number: Decimal) -> tuple[int, int]:
    """Count the digits before and after the point, without leading and trailing zeros."""
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    return len(whole.lstrip("0")), len(fraction.rstrip("0"))


def highest(*bounds: Bound) -> Bound:
    return max(bounds, key=lambda bound: (_order(bound), bound.exclusive, bound.text))


def lowest(*bounds: Bound) -> Bound:
    return min(bounds, key=lambda bound: (_order(bound), not bound.exclusive, bound.text))


def _order(bound: Bound) -> tuple[str, Any]:
    return type(bound.value).__name__, bound.value or 0


def common_multiple(first: str, second: str) -> str:
    scale = 10 ** max(count_digits(Decimal(step))[1] for step in (first, second))
    return f"{Decimal(lcm(*(int(Fraction(step) * scale) for step in (first, second)))) / scale:f}"
