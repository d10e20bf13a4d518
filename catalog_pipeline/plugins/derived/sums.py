"""Finds the columns that add up to zero or a fixed number with a masked one, given the right signs."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, product
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from catalog_pipeline.model.amounts import Floats, are_close
from catalog_pipeline.model.buffers import Flags
from catalog_pipeline.plugins.derived.table import Table, is_beyond_chance

Signs = NDArray[np.int8]  # 1, -1 or 0 for each column

_MOST_HALVES = 10_000
_PROBES = (8, 6, 4, 4, 3, 3, 3, 3, 2, 2, 2, 2)  # rows in each; a probe fails if one of them breaks the rule
_ADDEND_PROBES = (8, 6, 4, 4, 3, 3)  # their weights add up to zero, so that a fixed addend drops out
_MOST_PER_PROBE = 12


class Sum(NamedTuple):
    table: Table
    signs: dict[int, int]  # by column
    addend: float  # what they add up to
    share: float


def find_sums(table: Table) -> Iterator[Sum]:
    """Yield the sums that hold. An empty term may count as zero, or it may leave the total empty."""
    numbers, is_filled = np.nan_to_num(table.numbers), ~np.isnan(table.numbers)
    found = set()
    for guess in dict.fromkeys(map(bytes, _guesses(numbers, is_filled))):
        signs = np.frombuffer(guess, np.int8)
        addend = _addend(signs, numbers, is_filled[signs != 0].all(axis=0))
        if addend is None:
            continue
        less_addend = np.vstack([numbers[0] - addend, numbers[1:]])
        signs = _refined(signs, less_addend)
        holds, columns = _holds(signs, less_addend), np.flatnonzero(signs).tolist()
        tried = comb(len(numbers) - 1, len(columns) - 1) * 2 ** (len(columns) - 1)
        tried *= abs(numbers[0]).max() if addend else 1  # an addend makes any one row hold
        for rows in (is_filled[columns].all(axis=0), is_filled[0]):
            if bytes(signs) not in found and is_beyond_chance(numbers[0][rows], holds[rows], max(tried, 1)):
                found.add(bytes(signs))
                by_column = {each: int(signs[each]) for each in columns}
                yield Sum(table, by_column, addend, float(holds[rows].mean()))


def _addend(signs: Signs, numbers: Floats, is_whole: Flags) -> float | None:
    """Return what the columns add up to in many rows, if anything. `is_whole` flags those with all terms."""
    sums = signs @ numbers
    for addend in (0, round(float(np.median(sums[is_whole])), 6) if is_whole.any() else 0):
        holds = are_close(numbers[0], numbers[0] - sums + addend)
        if holds.sum() >= 0.3 * max(is_whole.sum(), 1):
            return addend
    return None


def _guesses(numbers: Floats, is_filled: Flags) -> Iterator[Signs]:
    """Yield signs that fit a few rows. The two halves of a sum are matched by sorting, which is cheap."""
    halves, random = _halves(len(numbers)), np.random.default_rng(0)
    sparse = [np.flatnonzero(rows) for rows in is_filled if rows.mean() < 0.8]
    probes = [random.integers(numbers.shape[1], size=size) for size in _PROBES]
    probes += [random.choice(rows, size) for rows in sparse for size in (3, 2)]
    weights = [random.uniform(1, 2, len(rows)) for rows in probes]
    for size in _ADDEND_PROBES:
        probes.append(random.permutation(numbers.shape[1])[:size])
        weights.append((each := random.uniform(0, 8, len(probes[-1]))) - each.mean())
    for rows, own in zip(probes, weights, strict=True):
        probe = numbers[:, rows] @ own
        sums = (halves * probe).sum(axis=1)
        order = np.argsort(sums, kind="stable")
        wanted = -probe[0] - sums
        others = order[np.minimum(sums[order].searchsorted(wanted - 2e-7 * abs(probe[0])), len(sums) - 1)]
        met = np.flatnonzero(np.abs(sums[others] - wanted) <= 2e-7 * abs(probe[0]))
        signs = halves[met] + halves[others[met]]
        signs = signs[np.abs(signs).max(axis=1, initial=0) == 1]
        signs[:, 0] = 1
        shortest = signs[np.argsort(np.abs(signs).sum(axis=1), kind="stable")]
        for guess in list(dict.fromkeys(map(bytes, shortest[:200])))[:_MOST_PER_PROBE]:
            yield np.frombuffer(guess, np.int8)


@cache
def _halves(count: int) -> Signs:
    """List the signed choices of up to two columns after the first, or of three where there are few."""
    longest = 3 if comb(count - 1, 3) * 8 < _MOST_HALVES else 2
    choices = [
        (columns, signs)
        for length in range(longest + 1)
        for columns in combinations(range(1, count), length)
        for signs in product((1, -1), repeat=length)
    ]
    halves = np.zeros((len(choices), count), np.int8)
    for half, (columns, signs) in zip(halves, choices, strict=True):
        half[list(columns)] = signs
    return halves


def _holds(signs: Signs, numbers: Floats) -> Flags:
    return are_close(numbers[signs > 0].sum(axis=0), numbers[signs < 0].sum(axis=0))


def _refined(signs: Signs, numbers: Floats) -> Signs:
    """Add or drop one term at a time while that fits more rows, since a probe may miss a rare term."""
    while True:
        plus, minus = numbers[signs > 0].sum(axis=0), numbers[signs < 0].sum(axis=0)
        best, most = None, np.count_nonzero(are_close(plus, minus))
        for step in (1, -1) if most < len(plus) else ():
            counts = are_close(plus, minus - step * numbers).sum(axis=1) * (np.abs(signs + step) <= 1)
            # One row that a term mends by chance proves nothing.
            if counts[1:].max() > most + 1:
                best, most = (int(counts[1:].argmax()) + 1, step), counts[1:].max()
        if best is None:
            return signs
        signs = signs.copy()
        signs[best[0]] += best[1]
