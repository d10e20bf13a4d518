"""The check digits of cards and national numbers, computed for a column of integers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from catalog_pipeline.masks.arrays import POWERS, Numbers, remainder
from catalog_pipeline.model.buffers import Flags

_PLACES_AT_ONCE = 4
Terms = tuple[tuple[int, ...], ...]  # for each place from the right, what each digit adds
_LUHN_TERMS: Terms = ((0, 2, 4, 6, 8, 1, 3, 5, 7, 9), tuple(range(10))) * 10


@dataclass(frozen=True)
class Checksum:
    # Returns the check digits for numbers without them, or `scale` or more if no digits make one valid.
    compute: Callable[[Numbers], Numbers]
    scale: int = 10  # 100 for two check digits

    def check(self, bodies: Numbers) -> Numbers:
        return self.compute(bodies).astype(np.uint64)

    def passes(self, numbers: Numbers) -> Flags:
        bodies = numbers // self.scale
        return np.asarray(self.check(bodies) == numbers - bodies * self.scale)


@cache
def _table(terms: Terms) -> Numbers:
    return np.asarray(reduce(np.add.outer, np.array(terms[::-1], np.int16))).ravel()


def _total(numbers: Numbers, terms: Terms) -> Numbers:
    total = np.zeros(len(numbers), np.int16)
    for place in range(0, len(terms), _PLACES_AT_ONCE):
        if not numbers.any():
            break
        table = _table(terms[place : place + _PLACES_AT_ONCE])
        rest = numbers // len(table)
        total += table.take((numbers - rest * len(table)).view(np.int64))
        numbers = rest
    return total


def _weighted(numbers: Numbers, weights: Sequence[int]) -> Numbers:
    """Return the weighted sum of each number's digits. The weights run from left to right."""
    return _total(numbers, _terms(tuple(weights)))


@cache
def _terms(weights: tuple[int, ...]) -> Terms:
    return tuple(tuple(weight * digit for digit in range(10)) for weight in reversed(weights))


def _luhn(bodies: Numbers) -> Numbers:
    return remainder(-_total(bodies, _LUHN_TERMS), 10)


def _eleven_or_zero(bodies: Numbers, weights: Sequence[int]) -> Numbers:
    return np.asarray(-_weighted(bodies, weights) % 11 % 10)


def _brazilian(weights: Sequence[int]) -> Checksum:
    def compute(bodies: Numbers) -> Numbers:
        first = _eleven_or_zero(bodies, weights[1:])
        return np.asarray(first * 10 + _eleven_or_zero(bodies * 10 + first.astype(np.uint64), weights))

    return Checksum(compute, 100)


def _verhoeff(bodies: Numbers) -> Numbers:
    """Return Verhoeff check digits. In its group, 0 to 4 turn a pentagon and 5 to 9 reflect it."""
    swap = np.array([1, 5, 7, 6, 2, 8, 3, 0, 9, 4], np.int8)
    swapped, product = swap, np.zeros(len(bodies), np.int8)
    for digit in bodies // POWERS[:11, None] % 10:
        factor, reflected = swapped[digit], product >= 5
        turn = np.where(reflected, product - factor, product + factor) % 5
        product, swapped = (turn + 5 * (reflected != (factor >= 5))).astype(np.int8), swap[swapped]
    return np.where(product < 5, -product % 5, product)


LUHN = Checksum(_luhn)
ABA = Checksum(lambda bodies: -_weighted(bodies, (3, 7, 1, 3, 7, 1, 3, 7)) % 10)
AADHAAR = Checksum(_verhoeff)
BSN = Checksum(lambda bodies: _weighted(bodies, range(9, 1, -1)) % 11)
CNPJ = _brazilian((6, 5, 4, 3, 2, 9, 8, 7, 6, 5, 4, 3, 2))
CPF = _brazilian(range(11, 1, -1))
NHS = Checksum(lambda bodies: -_weighted(bodies, range(10, 1, -1)) % 11)
NIF = Checksum(lambda bodies: _eleven_or_zero(bodies, range(9, 1, -1)))
NIR = Checksum(lambda bodies: 97 - bodies % 97, 100)
PESEL = Checksum(lambda bodies: -_weighted(bodies, (1, 3, 7, 9, 1, 3, 7, 9, 1, 3)) % 10)
