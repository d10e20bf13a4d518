"""Summaries that take any number of batches in bounded memory. Each is exact until it says otherwise."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from catalog_pipeline.stats.hashing import Hashes

Floats = NDArray[np.float64]

EXACT_UP_TO = 100_000  # distinct values


class Distinct:
    """Counts distinct hashes. Past the limit it keeps the smallest, whose spacing gives the count to 1%."""

    def __init__(self) -> None:
        self.estimated = False
        self._smallest: Hashes = np.empty(0, np.uint64)

    def add(self, hashes: Hashes) -> None:
        if self.estimated:
            hashes = hashes[hashes < self._smallest[-1]]
        # The stable sort merges two sorted runs in linear time.
        merged = np.sort(np.concatenate([self._smallest, np.sort(hashes)]), kind="stable")
        merged = merged[_run_starts(merged)]
        self.estimated |= len(merged) > EXACT_UP_TO
        self._smallest = merged[:EXACT_UP_TO].copy()

    def count(self) -> int:
        if not self.estimated:
            return len(self._smallest)
        return max(EXACT_UP_TO + 1, (EXACT_UP_TO - 1) * 2**64 // int(self._smallest[-1]))


class Moments:
    """Mean and sample standard deviation, merged batch by batch with Chan's formula."""

    def __init__(self) -> None:
        self._count = 0.0
        self._origin = 0.0  # sums are taken from the first value, which keeps the digits of large numbers
        self._mean = 0.0
        self._squares = 0.0

    def add(self, numbers: Floats, weights: Floats) -> None:
        if not self._count:
            self._origin = float(numbers[0])
        count = float(weights.sum())
        with np.errstate(over="ignore", invalid="ignore"):
            shifted = numbers - self._origin
            mean = float((shifted * weights).sum()) / count
            squares = float(((shifted - mean) ** 2 * weights).sum())
        step, total = mean - self._mean, self._count + count
        self._squares += squares + step * (self._count * count / total) * step
        self._mean += step * (count / total)
        self._count = total

    def mean(self) -> float:
        return self._origin + self._mean

    def stddev(self) -> float:
        return math.sqrt(self._squares / (self._count - 1)) if self._count > 1 else math.nan


class Distribution:
    """Sorted distinct numbers with their weights. Past the limit, it is thinned to evenly spaced ranks."""

    _THINNED = 20_000

    def __init__(self) -> None:
        self.estimated = False
        self._numbers: Floats = np.empty(0)
        self._weights: Floats = np.empty(0)

    def add(self, numbers: Floats, weights: Floats) -> None:
        order = np.argsort(numbers)
        numbers = np.concatenate([self._numbers, numbers[order]])
        weights = np.concatenate([self._weights, weights[order]])
        order = np.argsort(numbers, kind="stable")
        numbers, weights = numbers[order], weights[order]
        starts = _run_starts(numbers)
        self._numbers, self._weights = numbers[starts], np.add.reduceat(weights, starts)
        if len(starts) > EXACT_UP_TO:
            self.estimated = True
            step = self._weights.sum() / self._THINNED
            self._numbers = self._at_ranks((np.arange(self._THINNED) + 0.5) * step)
            self._weights = np.full(self._THINNED, step)

    def quantiles(self, shares: Sequence[float]) -> list[float]:
        """Interpolated between neighbours, as in numpy and pandas."""
        part, rank = np.modf(np.array(shares) * (round(self._weights.sum()) - 1))
        below, above = self._at_ranks(rank), self._at_ranks(rank + 1)
        return list(np.where(below == above, below, below * (1 - part) + above * part).tolist())

    def histogram(self, edges: Floats) -> list[int]:
        """The counts from each edge up to the next. The last bin includes its upper edge."""
        running = np.concatenate([[0], np.cumsum(self._weights)]).round().astype(np.int64)
        inner = running[np.searchsorted(self._numbers, edges[1:-1])]
        return list(np.diff([0, *inner, running[-1]]).tolist())

    def _at_ranks(self, ranks: Floats) -> Floats:
        return self._numbers.take(np.searchsorted(np.cumsum(self._weights), ranks, "right"), mode="clip")


def _run_starts(ordered: Hashes | Floats) -> NDArray[np.intp]:
    changes = np.ones(len(ordered), np.bool_)
    changes[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(changes)
