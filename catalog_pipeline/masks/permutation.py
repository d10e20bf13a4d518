"""Keyed permutations, which keep unique values unique."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from catalog_pipeline.masks.arrays import Numbers, groups, remainder
from catalog_pipeline.masks.cipher import BLOCK, WORD, Cipher
from catalog_pipeline.model.buffers import Flags

_ROUNDS = 10
_FF1_MIN_SIZE = 1_000_000
_FF1_MAX_RADIX = 1 << 16
_MOST_TABULATED = 1 << 16
_SLICE = 32768  # rows whose ten rounds stay in the processor's cache

# Takes a round's number and one half, and returns what to add to the other half.
RoundFunction = Callable[[int, Numbers], Numbers]


def walk(
    values: Numbers, step: Callable[[Numbers], Numbers], accept: Callable[[Numbers, Numbers], Flags]
) -> Numbers:
    """Repeat a permutation on each row until `accept(results, rows)`.

    That permutes the acceptable values among themselves, so the inputs must be acceptable too.
    """
    results = step(values)
    rows = np.flatnonzero(~accept(results, np.arange(len(values))))
    while len(rows):
        results[rows] = step(results[rows])
        rows = rows[~accept(results[rows], rows)]
    return results


def permute(cipher: Cipher, numbers: Numbers, low: int, high: int) -> Numbers:
    """Permute the unsigned 64-bit numbers from `low` up to, but without, `high`."""
    size = high - low
    tweak = low.to_bytes(8) + high.to_bytes(8)
    if size < _FF1_MIN_SIZE:
        return np.asarray(_cycle(cipher, size, tweak)[numbers - low], np.uint64) + np.uint64(low)
    # Two or four digits of a radix that only just holds the range, so that few results fall outside it.
    radix, length = math.isqrt(size - 1) + 1, 2
    if radix > _FF1_MAX_RADIX:
        radix, length = math.isqrt(radix - 1) + 1, 4
    inside = walk(
        numbers - low, lambda some: ff1(cipher, some, radix, length, tweak), lambda new, _: new < size
    )
    return inside + low


def ff1(cipher: Cipher, numbers: Numbers, radix: int, length: int, tweak: bytes) -> Numbers:
    """Encrypt with FF1 of NIST SP 800-38G. The length is even, and each half fits in 32 bits."""
    modulus = radix ** (length // 2)
    if modulus <= _MOST_TABULATED:
        # A half has so few values that each round is a table, which later chunks use again.
        tables = _round_tables(cipher, radix, length, tweak)
        small = _rounds(lambda turn, half: tables[turn].take(half), numbers.astype(np.uint32), modulus)
        return small.astype(np.uint64)
    noise = _round_function(cipher, radix, length, tweak)
    results = np.empty_like(numbers)
    for start in range(0, len(numbers), _SLICE):
        results[start : start + _SLICE] = _rounds(noise, numbers[start : start + _SLICE], modulus)
    return results


def _rounds(noise: RoundFunction, numbers: Numbers, modulus: int) -> Numbers:
    left = numbers // modulus
    right = numbers - left * modulus
    for turn in range(_ROUNDS):
        left += noise(turn, right)
        left, right = right, np.minimum(left, left - modulus, out=left)
    return np.asarray(left * modulus + right)


def _round_function(cipher: Cipher, radix: int, length: int, tweak: bytes) -> RoundFunction:
    modulus = np.uint64(radix ** (length // 2))
    half_bytes = ((int(modulus) - 1).bit_length() + 7) // 8
    header = bytes([1, 2, 1, *radix.to_bytes(3), _ROUNDS, length // 2]) + length.to_bytes(4)
    message = header + len(tweak).to_bytes(4) + tweak + bytes(-(len(tweak) + 1 + half_bytes) % BLOCK)
    # The round and the half come last, so the blocks before them are chained once for all rows.
    *same, last = np.frombuffer(message + bytes(1 + half_bytes), WORD).reshape(-1, 1, 2)
    encrypt = cipher.encryptor()
    state = np.zeros((1, 2), WORD)
    for block in same:
        state = encrypt(state ^ block)
    start, end = np.frombuffer((state ^ last).tobytes(), ">u8").tolist()

    def noise(turn: int, halves: Numbers) -> Numbers:
        blocks = np.empty((len(halves), 2), ">u8")
        blocks[:, 0], blocks[:, 1] = start, halves ^ np.uint64(end ^ turn << 8 * half_bytes)
        return remainder(encrypt(blocks).view(">u8")[:, 0].astype(np.uint64), modulus)

    return noise


@lru_cache(maxsize=32)
def _round_tables(cipher: Cipher, radix: int, length: int, tweak: bytes) -> list[Numbers]:
    noise = _round_function(cipher, radix, length, tweak)
    halves = np.arange(radix ** (length // 2), dtype=np.uint64)
    return [noise(turn, halves).astype(np.uint16) for turn in range(_ROUNDS)]


def permute_rows(cipher: Cipher, digits: Numbers, radices: Numbers) -> Numbers:
    """Permute rows of 32-bit digits that each have their own radix. The width is a multiple of 8."""
    with np.errstate(over="ignore"):
        sizes = radices.prod(axis=1, dtype=np.float64)
    results = np.empty_like(digits)
    for size, rows in groups(np.minimum(sizes, _FF1_MIN_SIZE).astype(np.int64)):
        if size == _FF1_MIN_SIZE:
            results[rows] = _feistel(cipher, digits[rows], radices[rows])
        else:
            worth = radices[rows].cumprod(axis=1, dtype=np.uint64) // radices[rows]
            ranks = permute(cipher, (digits[rows] * worth).sum(axis=1), 0, size)
            results[rows] = ranks[:, None] // worth % radices[rows]
    return results


def _feistel(cipher: Cipher, digits: Numbers, radices: Numbers) -> Numbers:
    """Run FF1's rounds on mixed radices: the odd places shift the even ones, and then the reverse."""
    halves = [digits[:, side::2].astype("<u4", order="C") for side in (0, 1)]
    moduli = [radices[:, side::2].copy() for side in (0, 1)]
    shape = cipher.of_rows(radices.astype("<u4", order="C").view(WORD))
    for turn in range(_ROUNDS):
        side = turn % 2
        seeds = cipher.of_rows(np.hstack([shape ^ np.uint64(turn), halves[1 - side].view(WORD)]))
        halves[side] += cipher.stretch(seeds, halves[side].shape[1]) >> 1
        halves[side] %= moduli[side]
    return np.stack(halves, axis=2).reshape(digits.shape)


@lru_cache(maxsize=64)
def _cycle(cipher: Cipher, size: int, tweak: bytes) -> Numbers:
    """Return each number's successor in a keyed shuffle of the range, so that none maps to itself."""
    seed = cipher.of_rows(np.frombuffer(tweak, WORD).reshape(1, 2))
    order = np.argsort(cipher.stretch(seed, 2 * size)[0].view(WORD), kind="stable")
    successors = np.empty(size, np.uint32)
    successors[order] = np.roll(order, -1)
    return successors
