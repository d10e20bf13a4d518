"""The amounts that stand around a masked one, as a matrix, and how much their agreement proves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from catalog_pipeline.model.amounts import Amounts, Floats
from catalog_pipeline.model.buffers import Flags
from catalog_pipeline.model.fields import Field
from catalog_pipeline.plugins.derived.sample import Sample

LEAST_SHARE = 0.6  # of the rows, in which a rule must hold

_ROWS = 1000
_LEAST_VALUES = 3
_MOST_GRADES, _LEAST_STEP = 20, 500
_RANGE_STEPS = 30
_MARGIN = 2.5  # chance gives such a rule in one of 10 ** _MARGIN tables at most


@dataclass(frozen=True)
class Table:
    """A row of the matrix for each field. The first is the masked one, and it is never empty or zero."""

    fields: Sequence[Field]
    numbers: Floats
    scales: Sequence[int]  # the most decimals that each field has

    @classmethod
    def around(cls, sample: Sample, first: Field, others: Sequence[Field]) -> "Table":
        fields = [first, *others]
        amounts = [
            Amounts.read(texts, bool(node.get("decimal_comma")))
            for node, texts in zip(fields, sample.beside(first, others), strict=True)
        ]
        rows = np.flatnonzero(np.nan_to_num(amounts[0].numbers))
        rows = rows[:: len(rows) // _ROWS + 1]
        numbers = np.array([each.numbers[rows] for each in amounts])
        used = [0, *(np.flatnonzero(np.nan_to_num(numbers[1:]).any(axis=1)) + 1).tolist()]
        scales = [int(amounts[each].decimals.max(initial=0)) for each in used]
        return cls([fields[each] for each in used], numbers[used], scales)

    def size(self, column: int) -> float:
        return float(np.abs(np.nan_to_num(self.numbers[column])).mean())

    def distinct(self, column: int) -> int:
        return len(np.unique(self.numbers[column]))

    def has_both_signs(self, column: int) -> bool:
        return bool(min((self.numbers[column] < 0).mean(), (self.numbers[column] > 0).mean()) > 0.1)

    def varies(self, column: int) -> bool:
        return bool(np.nanmin(self.numbers[column]) < np.nanmax(self.numbers[column]))

    def is_grade(self, column: int) -> bool:
        """Tell whether a column has a few small values, such as shares of full time.

        Its multiple in the first column cannot be read off, since no calendar or unit has so large a factor.
        """
        sizes = np.abs(self.numbers[column])
        factor = np.nanmedian(np.abs(self.numbers[0]) / sizes)
        return self.distinct(column) <= _MOST_GRADES and bool(factor >= _LEAST_STEP * np.nanmax(sizes))


def range_of(numbers: Floats) -> list[float]:
    """Return the least and the greatest number, rounded inwards so that neither singles a record out."""
    low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
    digits = -math.floor(math.log10((high - low) / _RANGE_STEPS or 1))
    first, last = (round(each * 10.0**digits, 6) for each in (low, high))
    return [round(each / 10.0**digits, digits) for each in (math.ceil(first), math.floor(last))]


def is_beyond_chance(values: Floats, holds: Flags, tried: float) -> bool:
    """Tell whether a rule, one of so many that were tried, has foretold enough digits of these values."""
    if np.count_nonzero(holds) < LEAST_SHARE * len(holds):
        return False
    distinct = np.unique(np.abs(values[holds]))
    foretold = sum(len(f"{value:.6f}".replace(".", "").strip("0")) - 0.5 for value in distinct[-50:].tolist())
    excused = min(int((~holds).sum()), 3)
    return bool(len(distinct) >= _LEAST_VALUES and foretold >= math.log10(tried) + excused + _MARGIN)
