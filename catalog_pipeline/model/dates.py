"""Reads dates and times as people spell them, a column at a time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catalog_pipeline.model.buffers import to_flags

Integers = NDArray[np.int64]

_MONTHS_IN_FULL = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
_MONTHS_IN_SHORT = (
    "jan feb mar apr may jun jul aug sep oct nov dec",
    "jan feb mar apr may jun jul aug sept oct nov dec",
    "jan feb mär apr mai jun jul aug sep okt nov dez",
    "janv févr mars avr mai juin juil août sept oct nov déc",
    "ene feb mar abr may jun jul ago sep oct nov dic",
    "gen feb mar apr mag giu lug ago set ott nov dic",
    "jan fev mar abr mai jun jul ago set out nov dez",
    "jan feb mrt apr mei jun jul aug sep okt nov dec",
)
# Twelve names for each way of spelling them, one way after another.
MONTH_NAMES = " ".join(_MONTHS_IN_FULL + _MONTHS_IN_SHORT).split()

_TIME = (
    r"(?:T|,? +|:| at )(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?)"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_DATE = (
    r"(?i)^(?P<head>\s*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?)"
    r"(?P<a>\d{1,4}|[a-zà-ü]+)(?P<after_a>(?:st|nd|rd|th|er)?(?: de | of |[-/ ]|[.年년] ?)?)"
    r"(?P<b>\d\d?|[a-zà-ü]+)(?P<after_b>(?:st|nd|rd|th)?(?: de |[-/ ]|\.?, ?|[.月월] ?)?)"
    rf"(?P<c>\d{{1,4}})(?P<tail>[.日일]?(?:{_TIME})?\s*)$"
)
_NUMERIC_SEPARATORS = ["--", "//", "..", ". . ", "年月", "年 月 ", "년월", "년 월 "]
_ISO_DAY = len("2000-01-01")
_FIRST_MICROSECOND = -62_135_596_800_000_000  # of the year 1


@dataclass(frozen=True)
class SpelledDates:
    """The values of a column that are shaped like dates, taken apart. `a`, `b` and `c` are places 0 to 2."""

    rows: Integers
    parts: pa.StructArray  # head, a, after_a, b, after_b, c and tail make up the whole text
    year_place: Integers
    month_place: Integers
    month_name: Integers  # an index into MONTH_NAMES, or -1 for a number
    days: Integers  # since 1970
    valid: NDArray[np.bool_]
    like_version: NDArray[np.bool_]  # such as 1.2.10, which is a date only where one is expected


def parse_timestamps(values: pa.Array, day_first: bool = False) -> pa.Array:
    """Parse texts as timestamps in microseconds, with null where a text is no date.

    A time with a zone is given in UTC. Dotted dates are always day-first. Two-digit years lie in 1969 to
    2068.
    """
    if (iso := _parse_iso(values)) is not None:
        return iso
    dates = split_dates(values, day_first)
    time, time_valid = _time_of_day(dates.parts)
    microseconds, missing = np.zeros(len(values), np.int64), np.ones(len(values), np.bool_)
    microseconds[dates.rows] = dates.days * 86_400_000_000 + time
    missing[dates.rows] = ~(dates.valid & time_valid) | dates.like_version
    return pa.array(microseconds, pa.timestamp("us"), mask=missing)


def has_time(values: pa.Array) -> bool:
    """Return whether any value gives a time of day."""
    return bool(pc.any(pc.match_substring_regex(values, r"\d:\d\d")).as_py())


def split_dates(values: pa.Array, day_first: bool) -> SpelledDates:
    matches = pc.extract_regex(values, _DATE)
    rows = np.flatnonzero(to_flags(matches.is_valid()))
    parts = matches.drop_null()
    places = [parts.field(name) for name in "abc"]
    numbers = np.array([_number(place) for place in places])
    widths = np.array([pc.binary_length(place).to_numpy() for place in places])
    name_a, name_b = (_month_name(place) for place in places[:2])
    month_name = np.maximum(name_a, name_b)
    named = month_name >= 0
    dotted = to_flags(pc.starts_with(parts.field("after_a"), ".")) & ~named

    year_place = np.where((widths[0] == 4) & (name_a < 0), 0, 2)
    month_leads = np.where(named, name_a >= 0, (year_place == 2) & ~dotted & (not day_first))
    month_place = np.where(month_leads, 0, 1)
    day_place = 3 - year_place - month_place
    each = np.arange(len(rows))
    year, year_width = numbers[year_place, each], widths[year_place, each]
    year = np.where(year_width == 2, year + np.where(year < 69, 2000, 1900), year)
    month = np.where(named, month_name % 12 + 1, numbers[month_place, each])
    days, valid = to_days(year, month, numbers[day_place, each])

    valid &= ((year_width == 2) | (year_width == 4)) & (widths[day_place, each] <= 2)
    separators = pc.binary_join_element_wise(parts.field("after_a"), parts.field("after_b"), "")
    parted = to_flags(pc.is_in(separators, pa.array(_NUMERIC_SEPARATORS))) & (widths[month_place, each] <= 2)
    # Digits that touch are one number: "May 2020" is not the 20th of May.
    valid &= parted | (name_b >= 0) | (named & to_flags(pc.not_equal(parts.field("after_b"), "")))
    like_version = dotted & (year_width == 2) & (widths.min(axis=0) < 2)
    return SpelledDates(rows, parts, year_place, month_place, month_name, days, valid, like_version)


def to_days(year: Integers, month: Integers, day: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """Return each date as days since 1970, and whether the calendar has such a day."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").astype(np.int64) for start in (months, months + 1))
    days = first + day - 1
    return days, (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (days < following)


def from_days(days: Integers) -> tuple[Integers, Integers, Integers]:
    """Split days since 1970 into years, months and days."""
    dates = days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    return years + 1970, month + 1, (dates - months).astype(np.int64) + 1


def _parse_iso(values: pa.Array) -> pa.Array | None:
    """Parse with Arrow's ISO parser, or return None if it might read a value otherwise than ours."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            values[:16].cast(kind)  # failing is slow on a whole column
            parsed = values.cast(kind).view(pa.timestamp("us"))
        except pa.ArrowInvalid:
            continue
        timed = values.filter(pc.greater(pc.binary_length(values), _ISO_DAY))
        has_minutes = pc.all(pc.equal(pc.binary_slice(timed.cast(pa.binary()), 13, 14), b":"), min_count=0)
        earliest = pc.min(parsed.view(pa.int64())).as_py() or 0
        return parsed if has_minutes.as_py() and earliest >= _FIRST_MICROSECOND else None
    return None


def _time_of_day(parts: pa.StructArray) -> tuple[Integers, NDArray[np.bool_]]:
    names = ("hour", "minute", "second", "zone_hour", "zone_minute")
    hour, minute, second, zone_hour, zone_minute = (_number(parts.field(name)) for name in names)
    half = pc.ascii_lower(parts.field("half"))
    twelve_hours = to_flags(pc.not_equal(half, ""))
    valid = (hour <= np.where(twelve_hours, 12, 23)) & (minute < 60) & (second < 60)
    valid &= (zone_hour < 24) & (zone_minute < 60)
    hour = np.where(twelve_hours, hour % 12 + 12 * to_flags(pc.equal(half, "pm")), hour)
    zone = (zone_hour * 60 + zone_minute) * np.where(to_flags(pc.equal(parts.field("sign"), "-")), -1, 1)
    fraction = _number(pc.ascii_rpad(parts.field("fraction"), 9, "0")) // 1000
    return ((hour * 60 + minute - zone) * 60 + second) * 1_000_000 + fraction, valid


def _month_name(words: pa.Array) -> Integers:
    found = pc.index_in(pc.utf8_lower(words), pa.array(MONTH_NAMES))
    return np.asarray(found.fill_null(-1), np.int64)


def _number(texts: pa.Array) -> Integers:
    """Parse texts as integers, with zero for any that is not all digits."""
    return np.asarray(pc.if_else(pc.ascii_is_decimal(texts), texts, "0").cast(pa.int64()))
