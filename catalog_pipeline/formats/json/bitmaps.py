"""Flags the bytes of JSON text with a bit each, so that one operation on a word handles 64 of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from catalog_pipeline.model.buffers import Bytes, Flags, Ints

Bits = NDArray[np.uint64]


def bits(flags: Flags) -> Bits:
    """Pack flags into words, with room for one more."""
    words = np.zeros(len(flags) // 64 + 1, "<u8")
    words.view(np.uint8)[: (len(flags) + 7) // 8] = np.packbits(flags, bitorder="little")
    return words


def positions(words: Bits) -> Ints:
    return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))


def after(words: Bits) -> Bits:
    """Flag the byte after each flagged one."""
    shifted = words << np.uint64(1)
    shifted[1:] |= words[:-1] >> np.uint64(63)
    return shifted


class Strings(NamedTuple):
    """Where the strings are, in text that starts outside of one."""

    quotes: Bits  # that are not escaped
    inside: Bits  # from each opening quote up to its closing one, which is not flagged
    escaped: Bits

    @classmethod
    def of(cls, codes: Bytes) -> "Strings":
        escaped = after(_escaping(codes))
        quotes = bits(codes == ord('"')) & ~escaped
        inside = quotes.copy()
        for step in (1, 2, 4, 8, 16, 32):  # a running XOR within each word, and then across them
            inside ^= inside << np.uint64(step)
        inside[1:] ^= np.bitwise_xor.accumulate(-(inside[:-1] >> np.uint64(63)))
        return cls(quotes, inside, escaped)


def brackets(codes: Bytes) -> Flags:
    folded = codes | 0x20  # which turns [ and ] into { and }
    found: Flags = folded == ord("{")
    found |= folded == ord("}")
    return found


def unquoted_brackets(codes: Bytes) -> Bits:
    return bits(brackets(codes)) & ~Strings.of(codes).inside


def opens(marks: Bytes) -> Flags:
    found: Flags = (marks | 0x20) == ord("{")
    return found


def _escaping(codes: Bytes) -> Bits:
    """Flag the backslashes that are not themselves escaped."""
    is_backslash = codes == ord("\\")
    backslashes = bits(is_backslash)
    if not (doubled := backslashes & after(backslashes)).any():
        return backslashes
    later = positions(doubled)
    seconds = np.maximum.accumulate(np.where(np.diff(later, prepend=-2) > 1, later, 0))
    is_backslash[later[(later - seconds) & 1 == 0]] = False
    return bits(is_backslash)
