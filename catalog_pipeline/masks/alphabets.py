"""The alphabets within which a mask may replace one character by another."""

import string
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from unicodedata import ucd_3_2_0  # frozen, so that a newer Python gives the same masks

import numpy as np

from catalog_pipeline.masks.arrays import Numbers

_PLANES_IN_USE = 0x40000
_BLOCK = 128
# Everyday letters that a block would split or mix with archaic ones, and letters that Unicode calls symbols.
_RANGES = ("09", "AZ", "az", "АЯ", "ая", "αω", "\u4e00\u9fa5", "\uac00\ud7a3", "ℰℳ", "Ⓐⓩ", "⠁⣿")
_WESTERN = (*(f"cp{page}" for page in range(1250, 1258)), "cp874", "latin_1")
_EASTERN = ("shift_jis", "cp932", "gb2312", "big5", "iso2022_kr")
_FIRST_EASTERN, _LAST_EASTERN = 0x2E80, 0xD7FF


class Alphabets:
    """Look-up tables by code point. A character in no alphabet has radix 1, and so stays."""

    def __init__(self, alphabets: Iterable[Sequence[int]], limit: int = 128) -> None:
        self.radix = np.ones(limit, np.uint32)
        self.digit = np.zeros(limit, np.uint32)
        self._start = np.arange(limit, dtype=np.uint32)
        members, used = [self._start.copy()], limit
        for alphabet in alphabets:
            codes = np.array(alphabet, np.uint32)
            self.radix[codes], self.digit[codes], self._start[codes] = len(codes), np.arange(len(codes)), used
            members.append(codes)
            used += len(codes)
        self._members = np.concatenate(members)

    def spell(self, digits: Numbers, like: Numbers) -> Numbers:
        """Return the character for each digit, from the alphabet of the character at its place in `like`."""
        return np.asarray(self._members[self._start[like] + digits])


def digits_and(letters: str) -> Alphabets:
    return Alphabets([list(string.digits.encode()), list(letters.encode())])


ASCII = digits_and(string.ascii_uppercase)


@cache
def every_script() -> Alphabets:
    """Return the alphabets of all Unicode, by block and category. A character keeps its length in UTF-8."""
    return Alphabets(_scripts(), 0x110000)


@cache
def encodable_scripts() -> Alphabets:
    """Return the same alphabets, cut so that a common encoding has either all letters of one, or none."""
    encodings = np.zeros(0x110000, np.uint16)  # a bit for each that has the character
    western, eastern = range(_FIRST_EASTERN), range(_FIRST_EASTERN, _LAST_EASTERN)
    for place, name in enumerate((*_WESTERN, *_EASTERN)):
        characters = "".join(map(chr, western if name in _WESTERN else eastern))
        encodings[list(map(ord, characters.encode(name, "ignore").decode(name)))] |= 1 << place
    parts = defaultdict(list)
    for number, alphabet in enumerate(_scripts()):
        for code, bits in zip(alphabet, encodings[list(alphabet)].tolist(), strict=True):
            parts[number, bits].append(code)
    return Alphabets(parts.values(), 0x110000)


def _scripts() -> list[Sequence[int]]:
    ranges = [range(ord(ends[0]), ord(ends[1]) + 1) for ends in _RANGES]
    taken = set[int]().union(*ranges, range(0xFDD0, 0xFDF0))  # the last are no characters
    blocks = defaultdict(list)
    for code in range(_PLANES_IN_USE):
        category = ucd_3_2_0.category(chr(code))
        # What was unassigned then may be a letter by now, and private use holds rare letters of names.
        is_masked = category[0] in "LNM" or category in ("Cn", "Co") or (category == "Sk" and code > 0xFF)
        if is_masked and code not in taken and code & 0xFFFE != 0xFFFE:
            blocks[code // _BLOCK, category].append(code)
    alphabets: list[Sequence[int]] = [*ranges]
    lonely: dict[int, list[int]] = defaultdict(list)
    for codes in blocks.values():
        if len(codes) > 1:
            alphabets.append(codes)
        else:
            lonely[len(chr(codes[0]).encode())] += codes
    return [*alphabets, *lonely.values()]
