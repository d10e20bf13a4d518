"""Takes the letters and digits out of values, and puts others back between the same separators."""

import numpy as np
import pyarrow as pa

from catalog_pipeline.masks.alphabets import every_script
from catalog_pipeline.masks.arrays import Numbers, buffers, code_points
from catalog_pipeline.model.buffers import Flags, pieces

_LOWER_CASE = np.uint8(0x20)


class Layout:
    def __init__(self, values: pa.Array) -> None:
        data, self._offsets = buffers(values)
        marks, width = is_symbol(data), self._offsets[min(len(values), 1)]
        self._places: tuple[slice, Numbers] | Flags
        if width and (np.diff(self._offsets) == width).all() and (marks[width:] == marks[:-width]).all():
            # All values share one layout, so their symbols are whole columns of a matrix.
            columns = np.flatnonzero(marks[:width])
            self._data, self._places = data.reshape(-1, width), (slice(None), columns)
            symbols = data if len(columns) == width else self._data.take(columns, axis=1).ravel()
            offsets = np.arange(len(values) + 1, dtype=np.int32) * len(columns)
        else:
            self._data, self._places = data, marks
            symbols, offsets = data[marks], running_count(marks)[self._offsets]
        self._case = None
        if symbols.max(initial=0) >= ord("a"):
            self._case = _within(symbols, "a", 26) * _LOWER_CASE
            symbols = symbols ^ self._case
        # Each value's letters and digits, with a to z in upper case.
        self.symbols = pieces(symbols, offsets)

    def fill(self, symbols: pa.Array) -> pa.Array:
        """Return the values with these letters and digits in place of their own, in the same case."""
        new = buffers(symbols)[0]
        if self._case is not None:
            new = new | self._case
        if new.size == self._data.size:
            return pieces(new, self._offsets)
        data = self._data.copy()
        data[self._places] = new.reshape(*data.shape[:-1], -1)
        return pieces(data.ravel(), self._offsets)


def running_count(marks: Flags) -> Numbers:
    """Return the number of true flags before each position, followed by their total."""
    counts = np.zeros(len(marks) + 1, np.int32)
    np.cumsum(marks, dtype=np.int32, out=counts[1:])
    return counts


def is_symbol(data: Numbers) -> Flags:
    """Flag each byte of UTF-8 that is part of a letter, digit or mark."""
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
