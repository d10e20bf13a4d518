"""Reads dates as numbers such as 19880704, from which ages and the parts of a date follow by division."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.amounts import Floats
from catalog_pipeline.model.dates import from_days, split_dates, to_days

YEAR = 10_000
PARTS = {"year": (YEAR, YEAR), "month": (100, 100), "day": (1, 100)}  # the unit of each, and its limit
UNITS = ("years", "days", "months")

_DAY = 1 / 32  # of a month, by which the months from one date to another come out whole on the same day
_LAST_SHORT_YEAR = 2040  # a later year that is written with two digits lies in the century before
_AS_DATES = (
    (r"^\s*((?:18|19|20)\d\d)(?:\.0)?\s*$", r"\1-01-01"),
    (r"^((?:18|19|20)\d\d)([01]\d)([0-3]\d)$", r"\1-\2-\3"),
)


def read_dates(texts: pa.Array, day_first: bool) -> Floats:
    """Return each date as it is written, whatever its zone, or NaN. A year stands for its first day."""
    days = np.full(len(texts), np.nan)
    with suppress(pa.ArrowInvalid):
        texts[:16].cast(pa.date32())  # failing is slow on a whole column
        return _numbers(np.asarray(texts.cast(pa.date32()).view(pa.int32()).cast("double").fill_null(np.nan)))
    for pattern, date in _AS_DATES:
        texts = pc.replace_substring_regex(texts, pattern, date)
    found = split_dates(texts, day_first)
    days[found.rows[found.valid]] = found.days[found.valid]
    dates = _numbers(days)
    is_short = ~np.asarray(pc.match_substring_regex(texts, r"\d{4}").fill_null(True))
    return np.where(is_short & (dates > _LAST_SHORT_YEAR * YEAR), dates - 100 * YEAR, dates)


def part_of(dates: Floats, part: str) -> Floats:
    unit, limit = PARTS[part]
    return dates // unit % limit


def ages_on(days: Floats | float, births: Floats, by_year: bool = False) -> Floats:
    """Return the completed years, or else the difference between the calendar years."""
    return np.asarray(days // YEAR - births // YEAR if by_year else (days - births) // YEAR)


def counted_in(unit: str, dates: Floats) -> Floats:
    """Return each date as a count of calendar years, of days since 1970, or of months with a fraction."""
    year, month, day = (part_of(np.nan_to_num(dates), part).astype(np.int64) for part in PARTS)
    if unit == "days":
        counts = to_days(year, month, day)[0].astype(np.float64)
    else:
        counts = np.asarray(year if unit == "years" else 12 * year + month - 1 + day * _DAY, np.float64)
    return np.where(np.isnan(dates), np.nan, counts)


def days_of_months(months: Floats) -> Floats:
    """Return counts of months as days since 1970. A day that its month lacks becomes the last."""
    counts = np.nan_to_num(months)
    whole = counts.astype(np.int64)
    first, following = (
        to_days(each // 12, each % 12 + 1, np.ones_like(each))[0] for each in (whole, whole + 1)
    )
    return np.where(np.isnan(months), np.nan, np.minimum(first + counts % 1 / _DAY, following) - 1)


def _numbers(days: Floats) -> Floats:
    year, month, day = from_days(np.nan_to_num(days).astype(np.int64))
    return np.where(np.isnan(days), np.nan, year * YEAR + month * 100 + day)
