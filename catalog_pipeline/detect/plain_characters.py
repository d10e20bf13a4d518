"""Spells digits, dashes, spaces and full-width signs in ASCII, so that a number is found however it is typed.

Each character stays one character, so a position in the plain text is the same position in the original.
"""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import bytes_of, to_arrow, to_flags
from catalog_pipeline.model.lazy_patterns import lazy_pattern

_DASHES = "\u00ad\u2010-\u2015\u2043\u2212\ufe58\ufe63"
_SPACES = "\u00a0\u2000-\u200a\u202f\u205f\u3000"
_FULL_WIDTH = "\uff01-\uff5e"
_FULL_WIDTH_OFFSET = ord("！") - ord("!")
# Japanese keyboards give the long vowel mark for a dash, which it is only between digits.
_LONG_VOWELS = "\u30fc\uff70"
_OTHER = lazy_pattern(rf"[{_DASHES}{_SPACES}{_FULL_WIDTH}]|(?![0-9])\d|(?<=\d)[{_LONG_VOWELS}](?=\d)")
_IN_A_VALUE = rf"[^\P{{Nd}}0-9]|＠|[0-9][{_DASHES}{_SPACES}{_FULL_WIDTH}{_LONG_VOWELS}]"
# The first bytes of all these characters in UTF-8, which are far quicker to search for.
_FIRST_BYTES = np.isin(np.arange(256), [0xC2, 0xD9, 0xDB, 0xDF, 0xE0, 0xE1, 0xE2, 0xE3, 0xEA, 0xEF, 0xF0])


def plain(text: str) -> str:
    return text if text.isascii() else _OTHER.sub(_plain_character, text)


def with_plain_numbers(values: pa.Array) -> pa.Array:
    """Return a text column in which the cells with a number or an address in other characters are plain."""
    data = bytes_of(values)
    if not _FIRST_BYTES[data[data > 127]].any():
        return values
    found = to_flags(pc.match_substring_regex(values, _IN_A_VALUE))
    if not found.any():
        return values
    texts = pa.array(map(plain, values.filter(to_arrow(found)).to_pylist()), values.type)
    return pc.replace_with_mask(values, to_arrow(found), texts)


def _plain_character(match: re.Match[str]) -> str:
    character = match[0]
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    if "！" <= character <= "～":
        return chr(ord(character) - _FULL_WIDTH_OFFSET)
    return " " if character.isspace() else "-"
