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


def count(words: Bits) -> int:
    return int(np.bitwise_count(words).sum())


def positions(words: Bits) -> Ints:
    return _set_bits(words.view(np.uint8))


def few_positions(words: Bits) -> Ints:
    """Return the same as `positions`, but sooner if most bytes have no flag near them."""
    eights = words.view(np.uint8)
    (used,) = (eights != 0).nonzero()
    at = _set_bits(eights.take(used))
    found: Ints = used.take(at >> 3) << 3 | at & 7
    return found


def _set_bits(eights: Bytes) -> Ints:
    return np.unpackbits(eights, bitorder="little").view(bool).nonzero()[0]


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
        quotes, is_backslash = bits(codes == ord('"')), codes == ord("\\")
        escaped = after(_escaping(is_backslash)) if is_backslash.any() else np.zeros_like(quotes)
        quotes &= ~escaped
        inside = quotes.copy()
        for step in (1, 2, 4, 8, 16, 32):  # a running XOR within each word, and then across them
            inside ^= inside << step
        inside[1:] ^= np.bitwise_xor.accumulate(-(inside[:-1] >> 63))
        return cls(quotes, inside, escaped)

    def before(self, end: int) -> "Strings":
        """Return the strings of the text's first bytes."""
        shorter = Strings(*(words[: end // 64 + 1].copy() for words in self))
        for words in shorter:
            words[-1] &= np.uint64((1 << end % 64) - 1)
        return shorter

    @property
    def is_open(self) -> bool:
        """Return whether the text ends inside a string."""
        return bool(self.inside[-1] >> 63)


def brackets(codes: Bytes) -> Flags:
    folded = codes | 0x20  # which turns [ and ] into { and }
    folded -= ord("{")
    folded &= 0xFD  # and } into {, in place, as new arrays of this size cost more than the arithmetic
    found: Flags = np.equal(folded, 0, out=folded.view(bool))
    return found


def unquoted_brackets(codes: Bytes, strings: Strings | None = None) -> Bits:
    return bits(brackets(codes)) & ~(strings or Strings.of(codes)).inside


def unquoted_marks(codes: Bytes, strings: Strings) -> Ints:
    """Return where the brackets and commas are."""
    return positions(bits(brackets(codes) | (codes == ord(","))) & ~strings.inside)


def opens(marks: Bytes) -> Flags:
    found: Flags = (marks | 0x20) == ord("{")
    return found


def _escaping(is_backslash: Flags) -> Bits:
    """Flag the backslashes that are not themselves escaped."""
    backslashes = bits(is_backslash)
    if not (doubled := backslashes & after(backslashes)).any():
        return backslashes
    later = few_positions(doubled)
    seconds = np.maximum.accumulate(np.where(np.diff(later, prepend=-2) > 1, later, 0))
    is_backslash[later[(later - seconds) & 1 == 0]] = False
    return bits(is_backslash)
