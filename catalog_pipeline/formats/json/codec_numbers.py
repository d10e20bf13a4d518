"""Checks that the floats which Arrow has parsed are the very numbers that the JSON text spells."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import Bytes, Flags, any_of, spans, to_flags
from catalog_pipeline.schemas.json_values import exact_number

_EXACT_INTEGERS = 2.0**53
_LONG = 16  # a number with fewer characters before its exponent comes back from a float
_END = rb"(?=[\s,\]}])"
_INTEGER_ZERO = re.compile(rb"-0" + _END)
_TINY_EXPONENT = re.compile(rb"[eE]-\d{3,}" + _END)
_FRACTION = re.compile(rb"\d+(\.\d+)?([eE][-+]?\d+)?" + _END)


def floats_are_exact(data: bytes, columns: list[pa.Array]) -> bool:
    """Return whether these columns surely hold the numbers that they were parsed from.

    `data` is valid JSON that starts and ends with a brace. What only looks like a number, inside a string,
    is checked too, so the answer errs toward false.
    """
    floats = np.concatenate([column.drop_null().to_numpy() for column in columns] or [[]])
    if not len(floats):
        return True
    if not np.abs(floats).max() < _EXACT_INTEGERS:
        return False
    if np.signbit(floats[floats == 0]).any() and _INTEGER_ZERO.search(data):
        return False
    codes = np.frombuffer(data, np.uint8)
    in_number = codes - ord(".") <= ord("9") - ord(".")
    may_underflow = np.abs(floats).min() < 1e-99
    if may_underflow and _has_tiny_exponent(data, codes, in_number):
        return False
    return all(_comes_back(data, start) for start in _long_fractions(codes, in_number))


def _has_tiny_exponent(data: bytes, codes: Bytes, in_number: Flags) -> bool:
    places = np.flatnonzero((codes[1:-3] == ord("-")) & (codes[:-4] | 32 == ord("e")))
    places = places[in_number[places - 1] & in_number[places + 2] & in_number[places + 4]]
    return any(_TINY_EXPONENT.match(data, place) for place in places.tolist())


def _long_fractions(codes: Bytes, in_number: Flags) -> list[int]:
    """Return where the long numbers start, but for integers and those that Arrow would spell the same."""
    is_long = in_number
    for step in (1, 2, 4, 8):
        is_long = is_long[:-step] & is_long[step:]
    edges = np.flatnonzero(np.diff(is_long)) + 1
    starts, ends = edges[::2], edges[1::2] + _LONG - 1
    with_exponent = starts[any_of(codes[ends], "eE")]
    if not (is_bare := any_of(codes[ends], ",]} \t\r\n")).any():
        return [*with_exponent.tolist()]
    starts, texts = starts[is_bare], spans(codes, starts[is_bare], ends[is_bare])
    is_fraction = pc.match_substring_regex(texts, r"^\d+\.\d+$")
    starts, texts = starts[to_flags(is_fraction)], texts.filter(is_fraction)
    differs = to_flags(pc.not_equal(texts.cast(pa.float64()).cast(pa.string()), texts))
    return [*with_exponent.tolist(), *starts[differs].tolist()]


def _comes_back(data: bytes, start: int) -> bool:
    try:
        return not (found := _FRACTION.match(data, start)) or type(exact_number(found[0].decode())) is float
    except ArithmeticError:
        return False
