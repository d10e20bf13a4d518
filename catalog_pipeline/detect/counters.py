"""Recognises the numbers that say nothing of a person: counters of rows, and counts of things."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catalog_pipeline.detect.headers import read_column
from catalog_pipeline.detect.vocabulary import is_plural
from catalog_pipeline.model.buffers import lengths_of
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.fields import FieldType

_SMALL = 10_000
_WIDEST_STEP = 10  # between neighbours, at the median, since rows are deleted and some systems count in tens
_LEAST_VALUES = 3
_MOST_DIGITS = 18
_FEW, _MANY = 20, 1_000_000
_LONG_INTEGER = r"^\d{1,40}$"
_AROUND_A_NUMBER = (
    r"^(?P<head>\D*)(?P<number>\d{1,18})(?P<tail>(?:\D.*)?)$",
    r"^(?P<head>.*\D)(?P<number>\d{1,18})(?P<tail>\D*)$",
)


def is_counter(column: Column, has_repeats: bool) -> bool:
    """Return whether a column counts its rows, or is a key that refers to such a column.

    Quantities are small and dense too, so a column with repeats also needs the name of a key.
    """
    if column.type != FieldType.INTEGER or not is_dense(column.values):
        return False
    if lengths_of(column.values).max(initial=0) > _MOST_DIGITS:
        return False
    return not has_repeats or "key" in read_column(column.path, column.label).roles


def is_count(column: Column) -> bool:
    """Return whether a column tells how many there are of something, as `num_addresses` does."""
    if column.type != FieldType.INTEGER or not is_plural(column.path[-1]):
        return False
    numbers = _sorted_numbers(column.values)
    # Zeros and ones alone may answer yes or no. Codes, unlike counts, are all of about the same size.
    return len(numbers) > 0 and bool(1 < numbers[-1] < _MANY and numbers[0] < max(_FEW, numbers[-1] / _FEW))


def is_numbered(codes: pa.Array) -> bool:
    """Return whether distinct codes are a counter between fixed parts, as `CUST-00017` is."""
    for pattern in _AROUND_A_NUMBER:
        head, number, tail = pc.extract_regex(codes, pattern).drop_null().flatten()
        frames = pc.binary_join_element_wise(head, tail, "#").unique()
        if 2 * len(number) > len(codes) and 2 * len(frames) < len(number) and is_dense(number):
            return True
    return False


def is_dense(values: pa.Array) -> bool:
    """Return whether the values are whole numbers, and either small or nearly consecutive."""
    numbers = _sorted_numbers(values)
    return bool(len(numbers) and numbers[-1] < _SMALL) or _are_consecutive(numbers)


def is_consecutive(values: pa.Array) -> bool:
    """Return whether the values are whole numbers with few gaps between them."""
    return _are_consecutive(_sorted_numbers(values))


def _are_consecutive(numbers: NDArray[np.int64 | np.object_]) -> bool:
    steps = np.diff(numbers)
    steps = np.sort(steps[steps > 0])
    return len(steps) + 1 >= _LEAST_VALUES and bool(steps[len(steps) // 2] <= _WIDEST_STEP)


def _sorted_numbers(values: pa.Array) -> NDArray[np.int64 | np.object_]:
    """Return the values as numbers, or none if one is no integer. A negative one stands for "unknown"."""
    present = values.drop_null()
    try:
        numbers = np.sort(present.cast(pa.int64()).to_numpy())
    except pa.ArrowInvalid:
        if not pc.all(pc.match_substring_regex(present, _LONG_INTEGER)).as_py():
            return np.zeros(0, np.int64)
        numbers = np.array(sorted(map(int, present.to_pylist())), object)
    return np.asarray(numbers[numbers >= 0])
