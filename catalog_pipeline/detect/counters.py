"""Recognises counters: integers that number the rows of a table and say nothing of a person."""

import numpy as np
import pyarrow as pa

from catalog_pipeline.detect.headers import read_column
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.fields import FieldType

_SMALL = 10_000
_WIDEST_STEP = 10  # between neighbours, at the median, since rows are deleted and some systems count in tens
_LEAST_VALUES = 3


def is_counter(column: Column, has_repeats: bool) -> bool:
    """Return whether a column counts its rows, or is a key that refers to such a column.

    Quantities are small and dense too, so a column with repeats also needs the name of a key.
    """
    if column.type != FieldType.INTEGER or not is_dense(column.values):
        return False
    return not has_repeats or "key" in read_column(column.path, column.label).roles


def is_dense(values: pa.Array) -> bool:
    """Return whether the values are whole numbers, and either small or nearly consecutive."""
    try:
        numbers = np.sort(values.drop_null().cast(pa.int64()).to_numpy())
    except pa.ArrowInvalid:
        return False
    # A negative key stands for "unknown".
    numbers = numbers[numbers >= 0]
    steps = np.diff(numbers)
    steps = np.sort(steps[steps > 0])
    if len(numbers) and numbers[-1] < _SMALL:
        return True
    return len(steps) + 1 >= _LEAST_VALUES and bool(steps[len(steps) // 2] <= _WIDEST_STEP)
