"""Finds the fixed multiples, products and quotients in which a masked column takes part."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from catalog_pipeline.model.amounts import DIGITS, ROUNDINGS, are_close, rounded, with_addend
from catalog_pipeline.plugins.derived.table import LEAST_SHARE, Table, is_beyond_chance

_ROWS = 96
_MOST_GUESSES = 12
_LEAST_UNITS = 20  # a smaller result, such as a grade, is mostly rounding
_LEAST_VALUES = 4
_MOST_DECIMALS = 6  # with more, a result is a float that was cut off
_RATES = (1, 100)  # the whole of a share and of a percentage


class Product(NamedTuple):
    table: Table
    result: int
    powers: dict[int, int]  # 1 or -1, by column
    addends: dict[int, int]  # for a rate, as in `salary * (1 + rate)`
    share: float
    options: dict[str, Any]
    is_exact: bool  # no row was rounded


def find_products(table: Table) -> Iterator[Product]:
    for powers, addends in _guesses(table):
        if len(powers) == 2 and table.is_grade(max(powers)):
            continue
        for result, own in powers.items():
            others = {column: -power * own for column, power in powers.items() if column != result}
            may_follow = result not in addends and any(
                power > 0 and column not in addends for column, power in others.items()
            )
            if may_follow and (found := _fitted(table, result, others, addends)):
                yield found


def _rates(table: Table) -> Iterator[tuple[int, int]]:
    """Yield the columns that could be shares or percentages, with the addends that make them factors."""
    for column, numbers in enumerate(np.nan_to_num(table.numbers)):
        whole = next((each for each in _RATES if np.abs(numbers).max() <= each), 0)
        if column and whole and numbers.min() < numbers.max():
            yield from ((column, whole), (column, -whole))


def _guesses(table: Table) -> list[tuple[dict[int, int], dict[int, int]]]:
    """Return the powers and addends of two or three columns whose product hardly changes from row to row."""
    count = len(table.fields)
    terms = [*((column, 0) for column in range(count)), *_rates(table)]
    rows = table.numbers[:, :: table.numbers.shape[1] // _ROWS + 1]
    sizes = np.abs([with_addend(rows[column], addend) for column, addend in terms])
    scales = np.array([table.scales[column] for column, _ in terms])
    sizes[sizes == 0] = np.nan
    steps = np.diff(np.log(sizes))
    errors = np.minimum(10.0 ** -scales[:, None] / sizes, 1 / _LEAST_UNITS) + 1e-6
    errors = errors[:, 1:] + errors[:, :-1]
    varying = np.array([column for column in range(1, count) if table.varies(column)], np.int64)
    # The first column alone is the second half of a product of two.
    scored = []
    for second, power in [(0, 0), *product([*varying.tolist(), *range(count, len(terms))], (1, -1))]:
        column, addend = terms[second]
        thirds = varying[varying != column if addend else varying > column]
        for last in (1, -1):
            misses = np.abs(steps[0] + power * steps[second] + last * steps[thirds])
            allowed = np.maximum(np.maximum(errors[0], errors[second]), errors[thirds])
            counted = ~np.isnan(misses) & (steps[0] != 0)
            shares = ((misses <= allowed) & counted).sum(axis=1) / np.maximum(counted.sum(axis=1), 1)
            for at in np.flatnonzero(shares >= 0.3).tolist():
                miss = float(np.quantile(misses[at][counted[at]], 0.3))
                guess = {column: power, 0: 1, int(thirds[at]): last}, {column: addend} if addend else {}
                scored.append(((round(miss, 9) if second else -1, -shares[at]), guess))
    scored.sort(key=lambda each: each[0])
    pairs = sum(miss < 0 for (miss, _), _ in scored)
    return [guess for _, guess in scored[: pairs + _MOST_GUESSES]]


def _fitted(table: Table, result: int, powers: dict[int, int], addends: dict[int, int]) -> Product | None:
    """Find the plainest factor and rounding by which the other columns give the result."""
    factors = (with_addend(table.numbers[each], addends.get(each, 0)) ** powers[each] for each in powers)
    products = np.prod(list(factors), axis=0)
    rows = np.isfinite(products) & (products != 0) & (np.nan_to_num(table.numbers[result]) != 0)
    values, products, scale = table.numbers[result][rows], products[rows], min(table.scales[result], DIGITS)
    if len(np.unique(values)) < _LEAST_VALUES or np.median(np.abs(values)) * 10**scale < _LEAST_UNITS:
        return None
    ratio = float(np.median(values / products))
    is_near = np.abs(values - ratio * products) <= 2 * 10.0**-scale + 1e-6 * np.abs(values)
    if is_near.mean() < LEAST_SHARE:
        return None
    fits = {
        (factor, rounding): are_close(values, rounded(float(Fraction(factor)) * products, scale, rounding))
        for factor in _factors(ratio)
        for rounding in ROUNDINGS
    }
    factor, rounding = max(fits, key=lambda each: np.count_nonzero(fits[each]))
    holds, exact = fits[factor, rounding], float(Fraction(factor)) * products
    tried = len(table.fields) ** len(powers) * 4 ** len(addends) * 10 ** _digits(factor)
    if not all(is_beyond_chance(each, holds, tried) for each in (values, table.numbers[0][rows])):
        return None
    is_exact = bool(are_close(values, exact)[holds].all()) and (scale <= _MOST_DECIMALS or factor == "1")
    if is_exact and len(powers) == 1 and factor in ("1", "-1"):
        return None  # it is a sum, which may have further terms in a few rows
    options = {"factor": factor, "scale": scale, "rounding": rounding}
    return Product(table, result, powers, addends, float(holds.mean()), options, is_exact)


def _factors(ratio: float) -> list[str]:
    """Return the numbers near a ratio, such as 12, 0.2 or 1/52, the shortest first."""

    def short(number: float, digits: int) -> str:
        return np.format_float_positional(number, digits, fractional=False, trim="-")

    sign = "-" * (ratio < 0)
    found = [
        each
        for digits in range(1, 8)
        for each in (short(ratio, digits), f"{sign}1/{short(1 / abs(ratio), digits)}")
        if "/" not in each or "." not in each
    ]
    found.append(str(Fraction(ratio).limit_denominator(400)))
    return [each for each in dict.fromkeys(found) if Fraction(each)]


def _digits(factor: str) -> int:
    return len("".join(filter(str.isdigit, factor.removeprefix("1/"))).strip("0"))
