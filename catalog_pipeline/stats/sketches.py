"""Summaries that take any number of batches in bounded memory. Each is exact until it says otherwise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from catalog_pipeline.stats.hashes import Hashes

Floats = NDArray[np.float64]

EXACT_UP_TO = 100_000  # distinct values
_MOST_WAITING = 32  # batches


class Distinct:
    """Counts distinct hashes. Past the limit it keeps the smallest, whose spacing gives the count to 1%."""

    def __init__(self) -> None:
        self._smallest: Hashes = np.empty(0, np.uint64)  # one more than the limit shows that it was passed
        self._waiting: list[Hashes] = []  # sorted in only once there are many

    @property
    def ceiling(self) -> int:
        """Return the hash from which up none can change the count, or 0 while any can."""
        return int(self._smallest[-1]) if len(self._smallest) > EXACT_UP_TO else 0

    def add(self, hashes: Hashes, ceiling: int = 0) -> None:
        """Count hashes. To save work, pass the `ceiling` of a count that this one will merge into."""
        ceiling = ceiling or self.ceiling
        self._waiting.append(hashes.compress(hashes < ceiling) if ceiling else hashes)
        if _is_due(self._waiting):
            self._compact()

    def merge(self, other: "Distinct") -> None:
        self.add(np.concatenate([other._smallest, *other._waiting]))

    @property
    def estimated(self) -> bool:
        return self.count() > EXACT_UP_TO

    def count(self) -> int:
        self._compact()
        if len(self._smallest) <= EXACT_UP_TO:
            return len(self._smallest)
        return max(EXACT_UP_TO + 1, (EXACT_UP_TO - 1) * 2**64 // int(self._smallest[-2]))

    def _compact(self) -> None:
        if self._waiting:
            merged = np.sort(np.concatenate([self._smallest, *self._waiting]))
            self._smallest, self._waiting = merged[_run_starts(merged)[: EXACT_UP_TO + 1]], []


@dataclass
class Moments:
    """Mean and sample standard deviation, merged batch by batch with Chan's formula."""

    _count: float = 0.0
    _origin: float = 0.0  # sums are taken from the first value, which keeps the digits of large numbers
    _mean: float = 0.0
    _squares: float = 0.0

    def add(self, numbers: Floats, weights: Floats) -> None:
        count, origin = float(weights.sum()), self._origin if self._count else float(numbers[0])
        with np.errstate(over="ignore", invalid="ignore"):
            shifted = numbers - origin
            mean = float((shifted * weights).sum()) / count
            squares = float(((shifted - mean) ** 2 * weights).sum())
        self.merge(Moments(count, origin, mean, squares))

    def merge(self, other: "Moments") -> None:
        if not other._count:
            return
        if not self._count:
            self._origin = other._origin
        step, total = other._origin - self._origin + other._mean - self._mean, self._count + other._count
        self._squares += other._squares + step * (self._count * other._count / total) * step
        self._mean += step * (other._count / total)
        self._count = total

    def mean(self) -> float:
        return self._origin + self._mean

    def stddev(self) -> float:
        return math.sqrt(self._squares / (self._count - 1)) if self._count > 1 else math.nan


class _Ranked(NamedTuple):
    """Sorted distinct numbers with their weights."""

    numbers: Floats
    weights: Floats

    @classmethod
    def of(cls, numbers: Floats, weights: Floats, kind: Literal["stable"] | None = None) -> "_Ranked":
        if (weights == 1).all():
            numbers = np.sort(numbers)  # several times as fast as finding the order
        else:
            order = np.argsort(numbers, kind=kind)
            numbers, weights = numbers[order], weights[order]
        starts = _run_starts(numbers)
        if len(starts) == len(numbers):
            return cls(numbers, weights)
        return cls(numbers[starts], np.add.reduceat(weights, starts))

    def at(self, ranks: Floats) -> Floats:
        return self.numbers.take(np.searchsorted(np.cumsum(self.weights), ranks, "right"), mode="clip")

    def thinned(self, most: int) -> "_Ranked":
        if len(self.numbers) <= most:
            return self
        step = self.weights.sum() / most
        return _Ranked(self.at((np.arange(most) + 0.5) * step), np.full(most, step))


class Distribution:
    """Numbers with their weights. Past the limit, they are thinned to evenly spaced ranks."""

    _THINNED = 20_000
    _THINNED_BATCH = 4096

    def __init__(self) -> None:
        self._is_thinned = False
        self._runs: list[_Ranked] = []  # merged into the first only once there are many

    def add(self, numbers: Floats, weights: Floats) -> None:
        self._add(_Ranked.of(numbers, weights))

    def merge(self, other: "Distribution") -> None:
        self._is_thinned |= other._is_thinned
        for run in other._runs:
            self._add(run)

    @property
    def estimated(self) -> bool:
        if self._runs:
            self._compacted()
        return self._is_thinned

    def quantiles(self, shares: Sequence[float]) -> list[float]:
        """Return the quantiles, interpolated between neighbours as in numpy and pandas."""
        ranked = self._compacted()
        part, rank = np.modf(np.array(shares) * (round(ranked.weights.sum()) - 1))
        below, above = ranked.at(rank), ranked.at(rank + 1)
        return list(np.where(below == above, below, below * (1 - part) + above * part).tolist())

    def histogram(self, edges: Floats) -> list[int]:
        """Return the counts from each edge up to the next. The last bin includes its upper edge."""
        numbers, weights = self._compacted()
        running = np.concatenate([[0], np.cumsum(weights)]).round().astype(np.int64)
        inner = running[np.searchsorted(numbers, edges[1:-1])]
        return list(np.diff([0, *inner, running[-1]]).tolist())

    def _add(self, run: _Ranked) -> None:
        self._runs.append(run.thinned(self._THINNED_BATCH) if self._is_thinned else run)
        if _is_due([run.numbers for run in self._runs[1:]]):
            self._compacted()

    def _compacted(self) -> _Ranked:
        if len(self._runs) > 1:
            numbers, weights = map(np.concatenate, zip(*self._runs, strict=True))
            self._runs = [_Ranked.of(numbers, weights, "stable")]  # which makes use of sorted runs
        if len(self._runs[0].numbers) > EXACT_UP_TO:
            self._is_thinned, self._runs = True, [self._runs[0].thinned(self._THINNED)]
        return self._runs[0]


def _is_due(waiting: Sequence[Hashes | Floats]) -> bool:
    return len(waiting) > _MOST_WAITING or sum(map(len, waiting)) > EXACT_UP_TO


def _run_starts(ordered: Hashes | Floats) -> NDArray[np.intp]:
    changes = np.ones(len(ordered), np.bool_)
    changes[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(changes)
