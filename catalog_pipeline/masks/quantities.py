"""Masks for ages, amounts and coordinates, whose results stay near the original values."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import arrays
from catalog_pipeline.masks.arrays import Numbers, digit_count, join, to_digits, to_numbers
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.layout import Layout
from catalog_pipeline.model.buffers import lengths_of

_UNIT = r"(?:\p{Sc}|R\$|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|kr|zł|[kK]|years?|yrs?)?"
# No age crosses one of these, on which rules and checks depend, nor changes its number of digits.
_AGE_LIMITS = np.array([1, 10, 18, 21, 65, *(10**power for power in range(2, 19))])
_MOST_YEARS = 4
_SMALL = 100  # below it, the fraction is too large a part of an amount to be drawn anew
_DECIMALS = 15
_DEGREE = 10**_DECIMALS
_COORDINATE = (
    r"^(?P<head>\s*[-+]?)(?P<whole>\d{1,3})(?:(?P<point>[.,])(?P<fraction>\d{1,15})\d*)?"
    r"(?P<tail>°? ?[NSEW]?\s*)$"
)
_DEGREES = r"[-+]?\d{1,3}\.\d+(?:°? ?[NSEW])?"
# Such as `52.5031,13.4011` and `POINT(13.4011 52.5031)`.
_PAIR = (
    rf"^(?P<head>\s*(?i:(?:SRID=\d+;)?POINT ?)?[(\[]?)(?P<first>{_DEGREES})(?P<between>[,;/ ] *)"
    rf"(?P<second>{_DEGREES})(?P<tail>[)\]]?\s*)$"
)


def mask_age(values: pa.Array, context: Context) -> pa.Array:
    def nearby(ages: Numbers, words: Numbers) -> Numbers:
        band = np.searchsorted(_AGE_LIMITS, np.maximum(ages, 1), side="right")
        low = np.maximum(ages - _MOST_YEARS, np.minimum(ages, _AGE_LIMITS[band - 1]))
        high = np.minimum(ages + _MOST_YEARS, _AGE_LIMITS[band] - 1)
        new = low + below(words[:, 0], high - low)
        return np.asarray(new + (new >= ages))

    return _each_amount(values, context, partial(_renumber, context=context, family="age", nearby=nearby))


def mask_amount(values: pa.Array, context: Context) -> pa.Array:
    def nearby(amounts: Numbers, words: Numbers) -> Numbers:
        distance = 1 + amounts // 20 + below(words[:, 0], 1 + amounts // 5)
        high = 10 ** digit_count(amounts)
        low, high = high // 10, np.where(amounts < 2**31, np.minimum(high, 2**31), high)
        return _either_way(amounts, distance, words[:, 1], low, high)

    def replace(parts: pa.Array) -> pa.Array:
        is_small = to_numbers(Layout(parts.field("whole")).symbols) < _SMALL
        large = partial(_renumber, context=context, family="amount", nearby=nearby)
        return arrays.either(is_small, parts, partial(_move_small, context=context), large)

    return _each_amount(values, context, replace)


def round_down(values: pa.Array, context: Context, step: int) -> pa.Array:
    """Round amounts towards zero to a multiple of the step, and drop their grouping and fraction."""

    def replace(parts: pa.Array) -> pa.Array:
        numbers = to_numbers(Layout(parts.field("whole")).symbols) // step * step
        head = pc.if_else(
            numbers == 0, pc.replace_substring(parts.field("head"), "-", ""), parts.field("head")
        )
        return join(head, to_digits(numbers), parts.field("tail"))

    return _each_amount(values, context, replace)


def round_coordinate(values: pa.Array, context: Context) -> pa.Array:
    def replace(parts: pa.Array) -> pa.Array:
        head, whole, point, fraction, tail = parts.flatten()
        return join(head, whole, point, pc.utf8_slice_codeunits(fraction, 0, 1), tail)

    return _each_coordinate(values, replace)


def mask_coordinate(values: pa.Array, context: Context) -> pa.Array:
    """Move latitudes or longitudes a little. A value within 90 degrees stays within them."""

    def replace(parts: pa.Array) -> pa.Array:
        head, whole, point, fraction, tail = parts.flatten()
        degrees, decimals = to_numbers(whole), lengths_of(fraction).astype(np.int64)
        old = degrees * _DEGREE + to_numbers(pc.ascii_rpad(fraction, _DECIMALS, "0"))
        # Keyed on five decimals, so that 32-bit and 64-bit spellings mostly move alike.
        words = context.cipher("coordinate").of_numbers((old + 5 * 10**9) // 10**10)
        unit = 10 ** (_DECIMALS - decimals)
        distance = np.maximum((_DEGREE // 20 + below(words[:, 0], _DEGREE * 9 // 20)) // unit, 1) * unit
        cuts = np.array([0, 10 * _DEGREE, 90 * _DEGREE + 1, 100 * _DEGREE, 180 * _DEGREE + 1, 1000 * _DEGREE])
        part = np.searchsorted(cuts, old, side="right")
        new = _either_way(old, distance, words[:, 1], np.maximum(cuts[part - 1], 1), cuts[part])
        new_fraction = pc.if_else(decimals > 0, to_digits(new % _DEGREE // unit, decimals), "")
        texts = join(head, to_digits(new // _DEGREE, lengths_of(whole)), point, new_fraction, tail)
        return arrays.null_unless(old <= 180 * _DEGREE, texts)

    return _each_coordinate(values, replace)


def _each_coordinate(values: pa.Array, replace: arrays.Transform) -> pa.Array:
    def single(texts: pa.Array) -> pa.Array:
        return arrays.by_pattern(texts, _COORDINATE, replace)

    def pair(parts: pa.Array) -> pa.Array:
        head, first, between, second, tail = parts.flatten()
        return join(head, single(first), between, single(second), tail)

    results = single(values)
    return pc.coalesce(results, arrays.by_pattern(values, _PAIR, pair)) if results.null_count else results


def _each_amount(values: pa.Array, context: Context, replace: arrays.Transform) -> pa.Array:
    return arrays.by_pattern(values, _amount_pattern(context.decimal_comma), replace)


def _amount_pattern(decimal_comma: bool) -> str:
    """Return the pattern of an amount, in which the decimal mark never separates thousands."""
    group = r"[. '\x{a0}\x{202f}]" if decimal_comma else r"[, '\x{a0}\x{202f}]"
    return (
        rf"^(?P<head>\s*[-+]?{_UNIT} ?-?)(?P<whole>\d{{1,3}}(?:{group}\d{{3}}){{1,4}}|\d{{1,18}})"
        rf"(?:(?P<point>[.,])(?P<fraction>\d{{1,18}}))?(?P<tail>[ \x{{a0}}]?{_UNIT}\s*)$"
    )


def _renumber(
    parts: pa.Array, context: Context, family: str, nearby: Callable[[Numbers, Numbers], Numbers]
) -> pa.Array:
    """Replace each whole part by `nearby(number, keyed words)`, in the same layout."""
    head, whole, point, fraction, tail = parts.flatten()
    layout = Layout(whole)
    old = to_numbers(layout.symbols)
    words = context.cipher(family).of_numbers(old)
    new = nearby(old, words)
    # A fraction could single a person out, so it is drawn anew, unless it is zero.
    decimals = lengths_of(fraction).astype(np.int64)
    cents = to_digits(below(words[:, 1] >> 1, 10**decimals), decimals)
    cents = pc.if_else(lengths_of(pc.ascii_ltrim(fraction, "0")) > 0, cents, fraction)
    return join(head, layout.fill(to_digits(new, lengths_of(layout.symbols))), point, cents, tail)


def _move_small(parts: pa.Array, context: Context) -> pa.Array:
    """Move each amount by up to a quarter, in steps of its last digit, so that 7.5 agrees with 7.50."""
    head, whole, point, fraction, tail = parts.flatten()
    layout, written = Layout(whole), lengths_of(fraction).astype(np.int64)
    fraction = pc.utf8_slice_codeunits(fraction, 0, _DECIMALS)
    size = to_numbers(join(layout.symbols, pc.ascii_rpad(fraction, _DECIMALS, "0")))
    # An amount of one digit, such as 0.50, needs one of its zeros to move by so little.
    needed = np.maximum(lengths_of(pc.ascii_rtrim(fraction, "0")), _DECIMALS + 2 - digit_count(size))
    decimals = np.minimum(needed, lengths_of(fraction)).astype(np.int64)
    old, one = size // 10 ** (_DECIMALS - decimals), 10**decimals
    words = context.cipher("small amount").of_numbers(size)
    least = 1 + old // 20
    distance = least + below(words[:, 0], np.maximum(old // 4 - least, 0) + 1)
    has_tens = old >= 10 * one
    low, high = np.where(has_tens, 10 * one, 1), np.where(has_tens, _SMALL, 10) * one
    new = _either_way(old, distance, words[:, 1], low, high)
    cents = pc.if_else(decimals > 0, to_digits(new % one, decimals), "")
    whole = layout.fill(to_digits(new // one, lengths_of(layout.symbols)))
    return join(head, whole, point, cents, pc.binary_repeat("0", written - decimals), tail)


def _either_way(old: Numbers, distance: Numbers, words: Numbers, low: Numbers, high: Numbers) -> Numbers:
    """Add or subtract the distance as the keyed word says, or do the opposite to stay in range."""
    up = np.where(words & 1, old + distance < high, old - distance < low)
    return np.where(up, old + distance, old - distance)
