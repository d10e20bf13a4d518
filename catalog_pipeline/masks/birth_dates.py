"""Moves dates and writes them back as they were spelled."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import arrays
from catalog_pipeline.masks.arrays import Numbers, digit_count, join, matches, to_digits
from catalog_pipeline.masks.blanks import is_zero_date
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.names import like_case
from catalog_pipeline.model import dates
from catalog_pipeline.model.buffers import Flags, lengths_of, to_flags

Move = Callable[[Numbers], Numbers]  # from days since 1970 to other days

_FIRST_DAY = -719_162  # of the year 1
_MAX_MOVES = 100
_YEARS = range(1850, 2100)
_DAY_OR_MONTH = r"^(?:0?[1-9]|[12]\d|3[01])$"
_ORDINAL = r"(?i)^(st|nd|rd|th|er)"
_ENDINGS = ["th" if 11 <= day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th") for day in range(32)]
_WEEKDAYS = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"]  # from 1970-01-01
_MIDNIGHTS = (
    (r"([T ])\d\d?:\d\d:\d\d(?:[.,]\d+)?", r"\100:00:00"),
    (r"([T ])\d\d?:\d\d", r"\100:00"),
    (r"(?i) 00(:[0:]+ ?)[ap]m", r" 12\1AM"),
)
# How much a day is worth in a count since some epoch, by the most digits that such a count has.
_DAY_IN_UNITS = {5: 1, 10: 86_400, 13: 86_400 * 10**3, 16: 86_400 * 10**6, 19: 86_400 * 10**9}


def mask_date(values: pa.Array, context: Context) -> pa.Array:
    def earlier(days: Numbers) -> Numbers:
        # Keyed without the century, which a two-digit year does not give.
        year, month, day = dates.from_days(days)
        shift = 1 + below(
            context.cipher("date").of_numbers(year % 100 * 10_000 + month * 100 + day)[:, 0], 365
        )
        return np.asarray(np.where(days - shift < _FIRST_DAY, days + shift, days - shift))

    def earlier_year(years: Numbers) -> Numbers:
        return np.asarray(years - 1 - below(context.cipher("year").of_numbers(years)[:, 0], 3))

    def other_part(parts: Numbers) -> Numbers:
        # Up to 12 it may be a month. Above, it is a day, and becomes one that every month has.
        low, count = np.where(parts <= 12, 1, 13), np.where(parts <= 12, 12, 16)
        step = 1 + below(context.cipher("date part").of_numbers(parts)[:, 0], count - 1)
        return np.asarray(low + (parts - low + step) % count)

    move = partial(
        _move, day_first=context.day_first, move=earlier, move_year=earlier_year, move_part=other_part
    )
    return arrays.amend(~is_zero_date(values), values, move)


def generalise_date(values: pa.Array, context: Context) -> pa.Array:
    """Move each date to the first of January of its year, at midnight."""

    def new_year(days: Numbers) -> Numbers:
        return days.astype("datetime64[D]").astype("datetime64[Y]").astype("datetime64[D]").astype(np.int64)

    moved = _move(values, context.day_first, new_year, lambda years: years, np.ones_like)
    for time, midnight in _MIDNIGHTS:
        moved = pc.replace_substring_regex(moved, time, midnight)
    return moved


def _move(values: pa.Array, day_first: bool, move: Move, move_year: Move, move_part: Move) -> pa.Array:
    def day_or_month(parts: pa.Array) -> pa.Array:
        return to_digits(move_part(arrays.to_numbers(parts)), np.where(matches(parts, "^0"), 2, 1))

    def any_date(distinct: pa.Array) -> pa.Array:
        return arrays.either(matches(distinct, _DAY_OR_MONTH), distinct, day_or_month, whole_date)

    def whole_date(distinct: pa.Array) -> pa.Array:
        is_number = matches(distinct, r"^-?\d{1,19}$")
        numeric = partial(_numeric, day_first=day_first, move=move, move_year=move_year)
        return arrays.either(is_number, distinct, numeric, partial(_spelled, day_first=day_first, move=move))

    if (days := _iso_days(values)) is not None:
        return pa.array(move(days).astype(np.int32), pa.date32()).cast(pa.string())
    return arrays.per_distinct(values, any_date)


def _iso_days(values: pa.Array) -> Numbers | None:
    """Return the days since 1970 if every value is yyyy-mm-dd, which is the fast path, or else None."""
    try:
        values[:16].cast(pa.date32())  # failing is slow on a whole column
        days = arrays.to_numbers(values.cast(pa.date32()).view(pa.int32()))
    except pa.ArrowInvalid:
        return None
    return days if days.min() >= _FIRST_DAY else None


def _spelled(values: pa.Array, day_first: bool, move: Move) -> pa.Array:
    """Move written dates. One that is valid only with day and month swapped is read that way."""
    results = _respell(values, day_first, move)
    if not results.null_count:
        return results
    swapped = partial(_respell, day_first=not day_first, move=move)
    return pc.coalesce(results, arrays.only(to_flags(results.is_null()), values, swapped))


def _respell(values: pa.Array, day_first: bool, move: Move) -> pa.Array:
    found = dates.split_dates(values, day_first)
    if not found.valid.any():
        return pa.nulls(len(values), pa.string())
    days = move(np.where(found.valid, found.days, 0))
    year, month, day = dates.from_days(days)
    old = [found.parts.field(name) for name in "abc"]
    after = [found.parts.field(name) for name in ("after_a", "after_b", "tail")]
    named = found.month_name >= 0
    width = np.where(_is_padded(old, after[0], named), 2, 1)

    pieces = [_weekday(found.parts.field("head"), days)]
    for place in range(3):
        is_year, is_month, old_width = (
            found.year_place == place,
            found.month_place == place,
            lengths_of(old[place]),
        )
        numbers = np.select([is_year, is_month], [np.where(old_width == 2, year % 100, year), month], day)
        new = to_digits(numbers, np.where(is_year, old_width, width))
        if (is_month & named).any():
            new = pc.if_else(is_month & named, _month_name(found, month, old[place], after[place]), new)
        pieces += [new, _ordinal(after[place], day) if named.any() else after[place]]
    places = np.full(len(values), -1)
    places[found.rows[found.valid]] = np.flatnonzero(found.valid)
    return join(*pieces).take(pa.array(places, mask=places < 0))


def _is_padded(old: list[pa.Array], separator: pa.Array, named: Flags) -> Flags:
    """Say which dates pad day and month. If unclear, as in 12/25/1988, all do but those in words."""
    has_zero = np.any([to_flags(pc.starts_with(part, "0")) for part in old[:2]], axis=0)
    has_single = np.any([lengths_of(part) == 1 for part in old], axis=0)
    in_words = named & ~arrays.among(separator, ["", "-", "/"])
    return np.asarray(~has_single & (has_zero | ~in_words))


def _month_name(found: dates.SpelledDates, month: Numbers, old: pa.Array, after: pa.Array) -> pa.Array:
    spelling = np.maximum(found.month_name, 0) // 12 * 12
    # May is its own abbreviation, which is what it is in 04-May-88.
    is_short = (spelling == 0) & (lengths_of(old) == 3) & arrays.among(after, ["", "-", "/"])
    spelling[is_short] = dates.MONTH_NAMES.index("jan")
    return like_case(pc.utf8_capitalize(pa.array(dates.MONTH_NAMES).take(spelling + month - 1)), old)


def _ordinal(after: pa.Array, day: Numbers) -> pa.Array:
    is_english = matches(after, _ORDINAL) & ~to_flags(pc.starts_with(after, "er"))
    rest = pc.replace_substring_regex(after, _ORDINAL, "")
    return pc.if_else(is_english, join(pa.array(_ENDINGS).take(day), rest), rest)


def _weekday(head: pa.Array, days: Numbers) -> pa.Array:
    if not lengths_of(head).any():
        return head
    before, word, after = pc.extract_regex(
        head, r"^(?P<before>\s*)(?P<word>[A-Za-z]*)(?P<after>.*)"
    ).flatten()
    name = pa.array(_WEEKDAYS).take(days % 7)
    name = pc.if_else(lengths_of(word) > 3, name, pc.utf8_slice_codeunits(name, 0, 3))
    return join(before, pc.if_else(lengths_of(word) > 0, like_case(name, word), ""), after)


def _numeric(values: pa.Array, day_first: bool, move: Move, move_year: Move) -> pa.Array:
    """Move numbers, read as a year, else as a date such as 19881225, else as a count since an epoch."""
    digits = pc.ascii_ltrim(values, "-")
    sizes, widths = arrays.to_numbers(digits, "uint64"), lengths_of(digits)
    negative = widths < lengths_of(values)
    todo = sizes < 2**63 - 400 * _DAY_IN_UNITS[19]
    numbers = np.where(todo, sizes, 0).astype(np.int64)
    new, fits = _counted(np.where(negative, -numbers, numbers), move)
    fits &= todo
    todo &= ~negative

    is_year = todo & (widths == 4) & (numbers >= _YEARS.start) & (numbers < _YEARS.stop)
    new[is_year], fits[is_year] = move_year(numbers[is_year]), True
    for width, *worth in _run_together(day_first):
        if len(rows := np.flatnonzero(todo & (widths == width))):
            moved, valid = _packed(numbers[rows], width, worth, move)
            rows = rows[valid]
            new[rows], fits[rows], todo[rows] = moved[valid], True, False
    signs = pc.if_else(negative, "-", "")
    return arrays.null_unless(fits, join(signs, to_digits(np.abs(new), widths)))


def _run_together(day_first: bool) -> list[tuple[int, int, int, int]]:
    """List the layouts of dates without separators: the width, and the units of year, month and day."""
    year_last = [(8, 1, 10**4, 10**6), (8, 1, 10**6, 10**4)]
    year_first = [(8, 10**4, 100, 1), (14, 10**10, 10**8, 10**6), (6, 10**4, 100, 1)]
    return year_first + (year_last if day_first else year_last[::-1])


def _packed(numbers: Numbers, width: int, worth: list[int], move: Move) -> tuple[Numbers, Flags]:
    limits = (100 if width == 6 else 10_000, 100, 100)
    year, month, day = (numbers // unit % limit for unit, limit in zip(worth, limits, strict=True))
    year += 2000 * (width == 6)
    days, valid = dates.to_days(year, month, day)
    valid &= (year >= _YEARS.start) & (year < _YEARS.stop)
    moved, rows = numbers.copy(), np.flatnonzero(valid)
    # An integer must not gain a leading zero, so a date that would give it one moves again.
    for _ in range(_MAX_MOVES):
        days[rows] = move(days[rows])
        parts = zip(dates.from_days(days[rows]), limits, worth, strict=True)
        moved[rows] = numbers[rows] % min(worth) + sum(part % limit * unit for part, limit, unit in parts)
        rows = rows[(digit_count(moved[rows]) < width) & (digit_count(numbers[rows]) == width)]
        if not len(rows):
            break
    return moved, valid


def _counted(numbers: Numbers, move: Move) -> tuple[Numbers, Flags]:
    """Move counts since an epoch, in the other direction where the sign or the length would change."""
    count = digit_count(np.abs(numbers))
    unit = np.array(list(_DAY_IN_UNITS.values()))[np.searchsorted(list(_DAY_IN_UNITS), count)]
    days = numbers // unit
    shift = (move(days) - days) * unit

    def is_alike(new: Numbers) -> Flags:
        return np.asarray(((new < 0) == (numbers < 0)) & (digit_count(np.abs(new)) == count))

    new = np.where(is_alike(numbers + shift), numbers + shift, numbers - shift)
    return new, is_alike(new)
