"""Finds the strings, brackets and commas of JSON text, on one bit per byte."""

from typing import NamedTuple

import numpy as np

from catalog_pipeline.formats.bits import Bits, after, bits, few_positions, parity, positions
from catalog_pipeline.model.buffers import Bytes, Flags, Ints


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
        return cls(quotes, parity(quotes), escaped)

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
