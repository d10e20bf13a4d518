"""The addresses of cells and ranges, such as `B4` and `$A:$C`."""

import re
from functools import lru_cache
from typing import NamedTuple

LAST_ROW, LAST_COLUMN = 1 << 20, 1 << 14

_CORNER = re.compile(r"\$?([A-Za-z]{0,3})\$?([0-9]{0,7})")


@lru_cache(LAST_COLUMN)
def column_number(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError
    return sum((ord(letter) & 31) * 26**place for place, letter in enumerate(reversed(letters)))


@lru_cache(LAST_COLUMN)
def column_letters(number: int) -> str:
    return column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number else ""


class Area(NamedTuple):
    top: int = 1
    left: int = 1
    bottom: int = LAST_ROW
    right: int = LAST_COLUMN

    @classmethod
    def parse(cls, text: str) -> "Area":
        """Read a cell, a range, or whole rows or columns. Anything else is taken for the whole sheet."""
        corners = [found.groups() for each in text.split(":") if (found := _CORNER.fullmatch(each))]
        rows = [int(digits) for _, digits in corners if digits] or [1, LAST_ROW]
        columns = [column_number(letters) for letters, _ in corners if letters] or [1, LAST_COLUMN]
        return cls(min(rows), min(columns), max(rows), max(columns))
