"""Reads amounts as people spell them, and spells other amounts in the same way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catalog_pipeline.model.buffers import Flags, lengths_of, to_arrow, to_flags

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

DIGITS = 15  # a decimal with no more digits comes back exactly from a float
ROUNDINGS: dict[str, Callable[[Floats], Floats]] = {
    "half_up": lambda sizes: np.floor(sizes + 0.5),
    "half_even": np.rint,
    "down": np.floor,
    "up": np.ceil,
}

_PLAIN = r"^(?:-?\d*\.?\d+)?$"
_UNIT = r"(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3}|kr[.,]?|zł|Kč|Ft|[kK%円元원])?"
_SPACE = r"[ \x{a0}\x{202f}]"
_AMOUNT = (
    rf"^(?P<margin>\s*)(?P<sign>[-−(]?)(?P<head>\+?{_UNIT}{_SPACE}?)(?P<inner_sign>-?)"
    rf"(?P<whole>\d{{1,3}}(?:,\d\d)*(?:(?P<group>[,'’]|{_SPACE})\d{{3}})+|\d+)(?:\.(?P<fraction>\d+))?"
    rf"(?P<exponent>(?:[eE][-+]?\d\d?)?)(?P<tail>{_SPACE}?{_UNIT})\)?(?P<end>\s*)$"
)
# Such as 12,5 and 1.200,000. An amount with a currency sign, such as 1.200 €, has no three decimals.
_DECIMAL_COMMA = r",\d\d?\D*$|\.\d{3}[.,]\d|^\D*[1-9]\d{0,2}\.\d{3}\s*\p{Sc}|[€$]\s[1-9]\d{0,2}\.\d{3}$"


@dataclass(frozen=True)
class Amounts:
    numbers: Floats  # NaN where a cell holds no amount
    decimals: Integers
    _parts: pa.StructArray | None = None  # None if all are plain numbers
    _has_comma: Flags | None = None

    @classmethod
    def read(cls, texts: pa.Array, decimal_comma: bool = False) -> "Amounts":
        texts = texts.fill_null("")
        if not decimal_comma and not pc.match_substring_regex(texts, _PLAIN).false_count:
            point = np.asarray(pc.find_substring(texts, "."), np.int64)
            decimals = np.where(point < 0, 0, lengths_of(texts) - point - 1)
            return cls(_floats(pc.if_else(to_arrow(lengths_of(texts) > 0), texts, None)), decimals)
        has_comma = to_flags(pc.match_substring_regex(texts, _DECIMAL_COMMA)) | decimal_comma
        parts = pc.extract_regex(_swap_marks(texts, has_comma), _AMOUNT)
        _, sign, _, inner_sign, whole, _, fraction, exponent, _, _ = parts.flatten()
        sizes = _floats(_join(pc.replace_substring_regex(whole, r"\D", ""), ".", fraction, "0", exponent))
        is_negative = to_flags(pc.not_equal(_join(sign, inner_sign), ""))
        decimals = lengths_of(fraction.fill_null("")).astype(np.int64)
        return cls(np.where(is_negative, -sizes, sizes), decimals, parts, has_comma)

    def spell(self, numbers: Floats, scale: Integers | int) -> pa.Array:
        """Spell a number like each cell, with more decimals than it has only as needed, and up to `scale`.

        The result is null where the cell or the number is no amount.
        """
        valid = ~np.isnan(self.numbers) & (np.abs(numbers) < 10.0**DIGITS)
        sizes = np.where(valid, np.abs(numbers), 0)
        room = DIGITS - 1 - np.log10(np.maximum(sizes, 1)).astype(np.int64)
        decimals = np.minimum(np.maximum(scale, self.decimals), room)
        units = np.rint(sizes * 10.0**decimals).astype(np.int64)
        while (is_spare := (decimals > self.decimals) & (units % 10 == 0)).any():
            units, decimals = np.where(is_spare, units // 10, units), decimals - is_spare
        whole = _digits(units // 10**decimals)
        fraction = pc.utf8_slice_codeunits(_digits(units % 10**decimals + 10**decimals), 1)
        fraction = _join(_where(decimals > 0, "."), fraction)
        is_negative = (numbers < 0) & (units > 0)
        return pc.if_else(to_arrow(valid), self._dressed(is_negative, whole, fraction), None)

    def _dressed(self, is_negative: Flags, whole: pa.Array, fraction: pa.Array) -> pa.Array:
        if self._parts is None or self._has_comma is None:
            return _join(_where(is_negative, "-"), whole, fraction)
        margin, sign, head, inner_sign, _, group, _, _, tail, end = self._parts.flatten()
        is_inner, has_sign = (to_flags(pc.not_equal(each, "")) for each in (inner_sign, sign))
        sign = _where(is_negative & ~is_inner, pc.if_else(to_arrow(has_sign), sign, "-"))
        head = pc.if_else(to_arrow(is_negative), pc.utf8_ltrim(head, "+"), head)
        threes = pc.ascii_rtrim(pc.replace_substring_regex(pc.ascii_reverse(whole), r"(\d{3})", r"\1,"), ",")
        whole = pc.binary_join(pc.split_pattern(pc.ascii_reverse(threes), ","), group)
        closing = _where(to_flags(pc.equal(sign, "(")), ")")
        texts = _join(margin, sign, head, _where(is_negative & is_inner, "-"), whole, fraction, tail, closing)
        return _swap_marks(_join(texts, end), self._has_comma)


def rounded(numbers: Floats, scale: int, rounding: str) -> Floats:
    """Round as decimal arithmetic would, in which 0.1 * 25 is exactly a half."""
    sizes = np.abs(numbers) * 10.0**scale
    halves = np.rint(sizes * 2) / 2
    sizes = np.where(np.abs(sizes - halves) <= sizes * 1e-15, halves, sizes)
    return np.asarray(np.sign(numbers) * ROUNDINGS[rounding](sizes) / 10.0**scale)


def with_addend(numbers: Floats, addend: int) -> Floats:
    """Add a whole to each rate, or take it away. An empty rate counts as 0."""
    return np.nan_to_num(numbers) + addend if addend else numbers


def are_close(first: Floats, second: Floats) -> Flags:
    """Flag the numbers that are equal but for the errors of 32-bit floats."""
    return np.asarray(np.abs(first - second) <= 2e-7 * np.maximum(np.abs(first), 1))


def _swap_marks(texts: pa.Array, chosen: Flags) -> pa.Array:
    if not chosen.any():
        return texts
    swapped = texts
    for old, new in ((",", "\0"), (".", ","), ("\0", ".")):
        swapped = pc.replace_substring(swapped, old, new)
    return pc.if_else(to_arrow(chosen), swapped, texts)


def _floats(texts: pa.Array) -> Floats:
    numbers = np.asarray(texts.cast(pa.float64()).fill_null(np.nan))
    return np.where(np.abs(numbers) < 10.0**DIGITS, numbers, np.nan)


def _digits(numbers: Integers) -> pa.Array:
    return to_arrow(numbers).cast(pa.string())


def _where(chosen: Flags, text: pa.Array | str) -> pa.Array:
    return pc.if_else(to_arrow(chosen), text, "")


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
