"""Finds the kinds that can hold every value in a column of text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import Ints, bytes_of, lengths_of, offsets_of
from catalog_pipeline.model.dates import has_time, parse_timestamps
from catalog_pipeline.model.spellings import plain_numbers
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.casts import HEAD, SURE_DIGITS, all_match, cast_exactly, without_empty
from catalog_pipeline.schemas.inference.fit import MIXED, Fit

Settings = Mapping[str, Any]

_FIXED = r"^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d+)$"
# With an exponent only as programs write it: 12E45 is a code.
_FLOAT = rf"{_FIXED}|^-?[1-9](\.\d+[eE][-+]?|[eE][-+])\d{{1,3}}$"
_DATE = r"^\d{4}-\d\d-\d\d$"
_TIMESTAMP = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_GLANCE = 50
# The shapes are cheap tests that spare most columns the parsers.
_SPELLINGS = (
    ("decimal_comma", "numbers", r"^[-+−]?\d[^-/:%s]*$"),
    ("day_first", "dates", r"^(\d{4}|\d\d?)\D+\d|^[%s]{3,9} \d"),
)
# What a column must show besides, since `1,2` can be a list, `12.345.678` an id and `1.2.2020` a version.
_GROUPED_AMOUNT = r"\d(\.\d{3},|,\d{3}\.)\d"
_ONE_COMMA = r"^[^,]*,\d+$"  # which is enough between semicolons
_PLAIN_DATE = r"^\d\d\D+\d\d\D+(19|20)\d\d|^\d\d?[-/]|^\d{4}[-/]|^[\d .]*\pL"
_WITH_CENTURY = r"^(\d{4}\D|[^:]*\D\d{4}($|\D))"
_ZONE_OR_NANOSECONDS = r"\d:\d\d.*([-+Z]|UTC|GMT|\d{7})"


def column_fit(texts: pa.Array, settings: Settings) -> Fit:
    """Return the fit of texts. A person's spelling of a number or date counts if a setting explains it."""
    if (decimal_comma := settings.get("decimal_comma")) is not None:
        texts = pc.coalesce(plain_numbers(texts, decimal_comma), texts)
    fit = _plain_fit(texts)
    if fit.is_mixed and (day_first := settings.get("day_first")) is not None:
        return _plain_fit(pc.coalesce(_plain_dates(texts, day_first), texts))
    return fit


def spelling_hint(texts: pa.Array, settings: Settings) -> str | None:
    """Return advice that names the setting which would give a type to a column that stays text."""
    if not (spelling := _open_spelling(texts, settings)):
        return None
    setting, what = spelling
    return f"these {what} stay text as spelled; set `{setting}` to true or false to type them"


def evident_settings(texts: pa.Array, settings: Settings, delimiter: str) -> dict[str, bool]:
    """Return the setting that these values leave no doubt about, as `1.234,50` and `23.07.1988` do."""
    if not (spelling := _open_spelling(texts, settings)):
        return {}
    (setting, _), texts = spelling, without_empty(texts).drop_null()
    amount = f"{_GROUPED_AMOUNT}|{_ONE_COMMA}" if delimiter == ";" else _GROUPED_AMOUNT
    respell, sign = (plain_numbers, amount) if setting == "decimal_comma" else (_plain_dates, _PLAIN_DATE)
    readings = {choice: respell(texts, choice) for choice in (False, True)}
    fitting = [choice for choice, plain in readings.items() if not plain.null_count]
    is_clear = len(fitting) == 1 or (len(fitting) == 2 and readings[False].equals(readings[True]))
    return {setting: fitting[-1]} if is_clear and pc.match_substring_regex(texts, sign).true_count else {}


def _open_spelling(texts: pa.Array, settings: Settings) -> tuple[str, str] | None:
    """Return the setting that would give the first of these texts a type, and what they then are."""
    head = without_empty(texts[:_GLANCE]).drop_null()
    letters = r"\pL" if pc.string_is_ascii(head).false_count else "A-Za-z"  # all of them are slow to compile
    for setting, what, shape in _SPELLINGS:
        if setting in settings or not all_match(head, shape % letters):
            continue
        kinds = (column_fit(head, {setting: choice}).text_type().kind for choice in (False, True))
        if _plain_fit(head).is_mixed and any(kind is not Kind.STRING for kind in kinds):
            return setting, what
    return None


def _plain_dates(texts: pa.Array, day_first: bool) -> pa.Array:
    """Return dates in ISO 8601, and null where a century would be guessed or a zone lost."""
    exact = pc.and_not(
        *(pc.match_substring_regex(texts, each) for each in (_WITH_CENTURY, _ZONE_OR_NANOSECONDS))
    )
    moments = parse_timestamps(pc.if_else(exact, texts, None), day_first)
    return (moments if has_time(texts) else moments.cast(pa.date32())).cast(pa.string())


def _plain_fit(texts: pa.Array) -> Fit:
    """Return the fit of texts as a program spells them. Codes such as 00417 or +1555 are no numbers."""
    texts = without_empty(texts).drop_null()
    if not len(texts):
        return Fit()
    head = texts[:HEAD]
    if all_match(head, _FLOAT):
        return _number_fit(texts)
    if all_match(head, "(?i)^(true|false)$"):
        fits = all_match(pc.unique(texts), "(?i)^(true|false)$")
        return Fit(frozenset([Kind.BOOLEAN])) if fits else MIXED
    if all_match(head, _DATE):
        return MIXED if cast_exactly(texts, EventType(Kind.DATE)) is None else Fit(frozenset([Kind.DATE]))
    for zoned, zone in ((False, "$"), (True, r"(Z|\+00(:?00)?)$")):  # any other offset would be lost
        if all_match(head, _TIMESTAMP + zone) and all_match(texts, _TIMESTAMP + zone):
            fits = cast_exactly(texts, EventType(Kind.TIMESTAMP, zoned=zoned)) is not None
            return Fit(frozenset([Kind.TIMESTAMP]), frozenset([zoned])) if fits else MIXED
    return MIXED


def _number_fit(texts: pa.Array) -> Fit:
    lengths = pc.binary_length(texts)
    longest = pc.max(lengths).as_py()
    if not pc.ascii_is_decimal(texts).false_count:  # most columns of numbers, and no pattern is needed
        padded = pc.and_(pc.starts_with(texts, "0"), pc.greater(lengths, 1)).true_count
        return MIXED if padded else _integer_fit(texts, longest)
    points = pc.find_substring(texts, ".")
    fixed = _are_fixed(texts, points.to_numpy())
    if not fixed and not all_match(texts, _FLOAT):
        return MIXED
    pointed = pc.greater(points, 0)
    if fixed and not pointed.true_count:
        return _integer_fit(texts, longest)
    scales = pc.subtract(pc.subtract(lengths, points), 1).filter(pointed)
    ends_in_zero = texts.filter(pc.ends_with(texts, "0"))
    padded = pc.match_substring_regex(ends_in_zero, r"\.\d+0$").true_count  # a float forgets that of 3.10
    is_short = fixed and longest <= SURE_DIGITS[Kind.FLOAT64]
    is_float = not padded and (is_short or _fits(texts, Kind.FLOAT64))
    kinds = [Kind.FLOAT64] * is_float + [Kind.DECIMAL] * fixed
    whole = pc.max(pc.if_else(pointed, points, lengths)).as_py()
    return Fit(frozenset(kinds), scales=frozenset(pc.unique(scales).to_pylist() or [0]), whole=whole)


def _are_fixed(texts: pa.Array, points: Ints) -> bool:
    """Return whether all texts match `_FIXED`, given where their points are. The pattern is slow."""
    codes, offsets, lengths = bytes_of(texts), offsets_of(texts), lengths_of(texts)
    starts, pointed = offsets[:-1] - offsets[0], points >= 0
    signed = codes.take(starts) == ord("-")
    if np.count_nonzero(codes - ord("0") > 9) != np.count_nonzero(signed) + np.count_nonzero(pointed):
        return False
    whole = np.where(pointed, points, lengths) - signed  # the number of digits before the point
    lacks_digits = (whole < 1) | (points == lengths - 1)
    starts_with_zero = codes.take(starts + signed, mode="clip") == ord("0")
    is_padded_or_minus_zero = starts_with_zero & ((whole > 1) | (signed & ~pointed))
    return not (lacks_digits | is_padded_or_minus_zero).any()


def _integer_fit(texts: pa.Array, longest: int) -> Fit:
    kinds = {Kind.DECIMAL}  # should others have a fraction
    if longest < len(str(1 << 63)) or _fits(texts, Kind.INT64):
        kinds.add(Kind.INT64)
    if longest <= SURE_DIGITS[Kind.FLOAT64]:
        kinds.add(Kind.FLOAT64)
    return Fit(frozenset(kinds), whole=longest)


def _fits(texts: pa.Array, kind: Kind) -> bool:
    return cast_exactly(texts, EventType(kind)) is not None
