"""Keeps an IBAN's check digits as right, or as wrong, as they were."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from catalog_pipeline.masks.arrays import Numbers
from catalog_pipeline.model.buffers import Flags

_COUNTRIES = """
    AD AE AL AT AZ BA BE BG BH BI BR BY CH CR CY CZ DE DJ DK DO EE EG ES FI FK FO FR GB GE GI GL GR GT HN HR
    HU IE IL IQ IS IT JO KW KZ LB LC LI LT LU LV LY MC MD ME MK MN MR MT MU NI NL NO OM PK PL PS PT QA RO RS
    RU SA SC SD SE SI SK SM SO ST SV TL TN TR UA VA VG XK YE
"""
COUNTRIES = _COUNTRIES.split()
_ZERO = ord("0")
_BELGIAN_BANK = slice(4, 7)  # validators look it up


@dataclass(frozen=True)
class _Check:
    place: slice
    allowed: range
    compute: Callable[[Numbers], Numbers]  # up to a constant, since only its change is used


def _remainder(codes: Numbers) -> Numbers:
    """Return each code modulo 97, with A to Z read as 10 to 35."""
    remainder = np.zeros(len(codes), np.int64)
    for column in codes[:, codes.any(axis=0)].T.astype(np.int64):
        appended = np.where(column > ord("9"), remainder * 100 + column - 55, remainder * 10 + column - _ZERO)
        remainder = np.where(column > 0, appended % 97, remainder)
    return remainder


def _spanish(place: slice, codes: Numbers) -> Numbers:
    digits = codes[:, place].astype(np.int64) - _ZERO
    check = -(digits @ 2 ** np.arange(10 - digits.shape[1], 10)) % 11
    return np.where(check == 10, 1, check)


def _last_two(length: int, first: int, factor: int) -> list[_Check]:
    place = slice(length - 2, length)
    return [
        _Check(place, range(first, first + 97), lambda codes: factor * _remainder(codes[:, 4 : place.start]))
    ]


_INTERNATIONAL = _Check(slice(2, 4), range(2, 99), lambda codes: -_remainder(codes[:, 4:]) * 10**6)
# The check digits within an account number of digits alone, by country and length.
_NATIONAL = {
    ("BE", 16): _last_two(16, 1, 1),
    ("FR", 27): _last_two(27, 1, -100),
    ("ME", 22): _last_two(22, 2, -100),
    ("PT", 25): _last_two(25, 2, -100),
    ("ES", 24): [
        _Check(slice(12, 13), range(10), partial(_spanish, slice(4, 12))),
        _Check(slice(13, 14), range(10), partial(_spanish, slice(14, 24))),
    ],
}


def step(codes: Numbers, scramble: Callable[[Numbers, Flags], Numbers]) -> Numbers:
    """Scramble all but the country and the check digits, then adjust the check digits to match."""
    kept = np.zeros(codes.shape, np.bool_)
    kept[:, :4] = True
    sizes, numeric = np.count_nonzero(codes, axis=1), (codes[:, 4:] <= ord("9")).all(axis=1)
    due = []
    for (country, length), checks in _NATIONAL.items():
        rows = np.flatnonzero(
            (codes[:, :2] == list(country.encode())).all(axis=1) & (sizes == length) & numeric
        )
        for check in checks if len(rows) else ():
            kept[rows, check.place] = True
            due.append((rows, check))
        if country == "BE":
            kept[rows, _BELGIAN_BANK] = True
    results = scramble(codes, kept)
    for rows, check in [*due, (np.arange(len(codes)), _INTERNATIONAL)]:
        results[rows, check.place] = _moved(check, codes[rows], results[rows])
    return results


def _moved(check: _Check, old: Numbers, new: Numbers) -> Numbers:
    worth = 10 ** np.arange(check.place.stop - check.place.start)[::-1]
    value = (old[:, check.place].astype(np.int64) - _ZERO) @ worth
    first, count = check.allowed.start, len(check.allowed)
    moved = (value - first + check.compute(new) - check.compute(old)) % count + first
    value = np.where((value >= first) & (value < first + count), moved, value)
    return np.asarray(value[:, None] // worth % 10 + _ZERO)
