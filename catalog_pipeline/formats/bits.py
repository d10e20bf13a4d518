"""Flags the bytes of a text with a bit each, so that one operation on a word handles 64 of them."""

import numpy as np
from numpy.typing import NDArray

from catalog_pipeline.model.buffers import Bytes, Flags, Ints

Bits = NDArray[np.uint64]


def bits(flags: Flags) -> Bits:
    """Pack flags into words, with room for one more."""
    words = np.zeros(len(flags) // 64 + 1, "<u8")
    words.view(np.uint8)[: (len(flags) + 7) // 8] = np.packbits(flags, bitorder="little")
    return words


def unpacked(words: Bits | Bytes) -> Flags:
    return np.unpackbits(words.view(np.uint8), bitorder="little").view(bool)


def count(words: Bits) -> int:
    return int(np.bitwise_count(words).sum())


def positions(words: Bits | Bytes) -> Ints:
    return unpacked(words).nonzero()[0]


def few_positions(words: Bits) -> Ints:
    """Return the same as `positions`, but sooner if most bytes have no flag near them."""
    eights = words.view(np.uint8)
    (used,) = (eights != 0).nonzero()
    at = positions(eights.take(used))
    found: Ints = used.take(at >> 3) << 3 | at & 7
    return found


def after(words: Bits, first: bool = False) -> Bits:
    """Flag the byte after each flagged one. `first` is the flag of the first byte."""
    shifted = words << np.uint64(1)
    shifted[1:] |= words[:-1] >> np.uint64(63)
    shifted[0] |= np.uint64(first)
    return shifted


def parity(words: Bits) -> Bits:
    """Flag the bytes up to and including which an odd number are flagged."""
    odd = words.copy()
    for step in (1, 2, 4, 8, 16, 32):  # a running XOR within each word, and then across them
        odd ^= odd << step
    odd[1:] ^= np.bitwise_xor.accumulate(-(odd[:-1] >> 63))
    return odd
