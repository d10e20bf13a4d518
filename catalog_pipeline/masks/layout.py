"""Takes the letters and digits out of values, and puts others back between the same separators."""

import numpy as np
import pyarrow as pa

from catalog_pipeline.masks.alphabets import every_script
from catalog_pipeline.masks.arrays import Flags, Numbers, buffers, code_points, from_buffers

_LOWER_CASE = np.uint8(0x20)


class Layout:
    def __init__(self, values: pa.Array) -> None:
        self._data, self._offsets = buffers(values)
        self._is_symbol = is_symbol(self._data)
        self._bare = bool(self._is_symbol.all())
        symbols = self._data if self._bare else self._data[self._is_symbol]
        self._case = None
        if symbols.max(initial=0) >= ord("a"):
            self._case = _within(symbols, "a", 26) * _LOWER_CASE
            symbols = symbols ^ self._case
        # Each value's letters and digits, with a to z in upper case.
        self.symbols = from_buffers(symbols, self._offsets if self._bare else self._symbol_offsets())

    def fill(self, symbols: pa.Array) -> pa.Array:
        """The values with other symbols: a letter for each letter, and a digit for each digit."""
        new = buffers(symbols)[0]
        if self._case is not None:
            new = new | self._case
        if self._bare:
            return from_buffers(new, self._offsets)
        data = self._data.copy()
        data[self._is_symbol] = new
        return from_buffers(data, self._offsets)

    def _symbol_offsets(self) -> Numbers:
        count, width = len(self._offsets) - 1, self._offsets[1]
        marks = self._is_symbol
        if (np.diff(self._offsets) == width).all() and (marks[width:] == marks[:-width]).all():
            return np.arange(count + 1) * np.count_nonzero(marks[:width])
        return running_count(marks)[self._offsets]


def running_count(marks: Flags) -> Numbers:
    """How many are set before each place, and in all."""
    counts = np.zeros(len(marks) + 1, np.int32)
    np.cumsum(marks, dtype=np.int32, out=counts[1:])
    return counts


def is_symbol(data: Numbers) -> Flags:
    """For each byte of UTF-8, whether it is part of a letter, digit or mark."""
    if data.max(initial=0) < 0x80:
        return is_ascii_symbol(data)
    character = np.cumsum(starts_character(data), dtype=np.int32) - 1
    return np.asarray((every_script().radix[code_points(data)] > 1)[character])


def is_ascii_symbol(data: Numbers) -> Flags:
    return _within(data, "0", 10) | _within(data | _LOWER_CASE, "a", 26)


def starts_character(data: Numbers) -> Flags:
    return np.asarray(data & 0xC0 != 0x80)


def _within(data: Numbers, first: str, count: int) -> Flags:
    return np.asarray(data - np.uint8(ord(first)) < count)
