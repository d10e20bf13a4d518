"""The numbers or days that a range admits, each with its place on a scale of whole steps."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import ceil, floor

from catalog_pipeline.model.constraints import Bound, Constraints

_NUMBER = re.compile(r"\s*[-+]?(?=\.?[0-9])([0-9]{0,200})(?:\.[0-9]{0,200})?(?:[eE][-+]?[0-9]{1,2})?\s*")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_FAR = 10**320  # beyond any number that is read
# A number stays between two of these, and so keeps its sign, its digits and its size in bits.
_SIZES = sorted([*(10**digits for digits in range(1, 321)), 2**31, 2**63])
_CUTS = [*(1 - size for size in reversed(_SIZES)), 0, *_SIZES]
_YEAR = 365


@dataclass(frozen=True)
class Point:
    """A value on its scale."""

    place: int  # the nearest one
    low: int  # the first place that the range admits
    high: int  # the last
    alike: tuple[int, int]  # the first and last place of the values that resemble it
    spell: Callable[[int], str]

    def nearest(self, count: int) -> range:
        """Return so many admitted places, from the nearest one on."""
        if self.place >= self.high:
            return range(self.high, self.low - 1, -1)[:count]
        return range(max(self.place, self.low), self.high + 1)[:count]

    def around(self, reach: int) -> tuple[int, int]:
        """Return the places that are alike, or at reach 1 those that are no longer, or else yet more."""
        if not reach:
            return self.alike
        far = max(abs(self.place), 1) * 10 ** (reach - 1)
        low, high = (-far, far) if reach > 1 else sorted((0, self.place))
        return max(low, self.low), min(high, self.high)


def has_scale(constraints: Constraints) -> bool:
    stated = ("minimum", "maximum", "multiple_of", "total_digits", "fraction_digits")
    return any(getattr(constraints, name) is not None for name in stated)


def is_dated(constraints: Constraints) -> bool:
    return any(end and isinstance(end.value, datetime) for end in (constraints.minimum, constraints.maximum))


def point_of(text: str, constraints: Constraints, more_decimals: int = 0) -> Point | None:
    """Place a number or an ISO date on the scale of the values that are spelled like it."""
    if _DAY.match(text):
        return _day(text, constraints)
    if not (found := _NUMBER.fullmatch(text)):
        return None
    number = Decimal(text)
    spelled = max(-int(number.as_tuple().exponent), 0) + more_decimals
    step, low, high = _steps(constraints, spelled)
    units, width = int(step * 10**spelled), len(found[1]) if found[1].startswith("0") else 1

    def spell(place: int) -> str:
        whole, fraction = divmod(abs(place) * units, 10**spelled)
        return "-" * (place < 0) + f"{whole:0{width}}" + f".{fraction:0{spelled}}" * (spelled > 0)

    place = round(Fraction(number) / step)
    part = bisect_right(_CUTS, place * step)
    alike = max(ceil(_CUTS[part - 1] / step), low), min(ceil(_CUTS[part] / step) - 1, high)
    return Point(place, low, high, alike, spell)


def integers(constraints: Constraints, length: int) -> list[range]:
    """Return the admitted integers that are spelled with this many characters."""
    step, low, high = _steps(constraints, 0)
    ends = [(10 ** (length - 1) * (length > 1), 10**length - 1)]
    if length > 1:
        ends.append((1 - 10 ** (length - 1), -(10 ** (length - 2))))
    places = [(max(ceil(first / step), low), min(floor(last / step), high)) for first, last in ends]
    return [range(int(a * step), int(b * step) + 1, int(step)) for a, b in places if a <= b]


def size(numbers: range) -> int:
    """Count the numbers, which may be too many for `len`."""
    return (numbers[-1] - numbers[0]) // numbers.step + 1


@lru_cache(maxsize=1024)
def _steps(constraints: Constraints, decimals: int) -> tuple[Fraction, int, int]:
    """Return the step between admitted numbers with so many decimals, and the least and most steps."""
    used = min(n for n in (decimals, constraints.fraction_digits, constraints.total_digits) if n is not None)
    units = (Fraction(constraints.multiple_of) * 10**used).numerator if constraints.multiple_of else 1
    step = Fraction(units, 10**used)
    far = _FAR if constraints.total_digits is None else 10 ** (constraints.total_digits - used)
    low, high = floor(-far / step) + 1, ceil(far / step) - 1
    if (end := _in_steps(constraints.minimum, step)) is not None and constraints.minimum:
        low = max(low, floor(end) + 1 if constraints.minimum.exclusive else ceil(end))
    if (end := _in_steps(constraints.maximum, step)) is not None and constraints.maximum:
        high = min(high, ceil(end) - 1 if constraints.maximum.exclusive else floor(end))
    return step, low, high


def _in_steps(bound: Bound | None, step: Fraction) -> Fraction | None:
    return Fraction(end) / step if bound and isinstance(end := bound.value, Decimal) else None


def _day(text: str, constraints: Constraints) -> Point | None:
    """Place a date by its day. What follows it, such as a time, stays."""
    rest = text[10:]
    try:
        place = date.fromisoformat(text[:10]).toordinal()
    except ValueError:
        return None
    low, high = 1, date.max.toordinal()
    # With a time or zone, the day of a bound may lie beyond it.
    if (bound := constraints.minimum) and isinstance(end := bound.value, datetime):
        low = end.toordinal() + (bound.exclusive or bool(rest) or end.time() != datetime.min.time())
    if (bound := constraints.maximum) and isinstance(end := bound.value, datetime):
        high = end.toordinal() - (bound.exclusive or bool(rest))
    if low > high:
        return None
    # The range is cut into years, the last of which takes the odd days too.
    last = max((high - low + 1) // _YEAR - 1, 0)
    year = min(max(place - low, 0) // _YEAR, last)
    alike = low + year * _YEAR, high if year == last else low + (year + 1) * _YEAR - 1
    return Point(place, low, high, alike, lambda day: date.fromordinal(day).isoformat() + rest)
