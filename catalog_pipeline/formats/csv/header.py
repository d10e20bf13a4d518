"""Tells a header from a first record, and a footer from a last one."""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from itertools import pairwise

from catalog_pipeline.formats.csv.words import FOOTER_START, LABEL_WORDS, NO_VALUE

Row = Sequence[str]

_COLUMNS_JUDGED = 40
_ROWS_COMPARED = 12
_WORDS = re.compile(r"[A-Z]?[a-z]+(?=[A-Z])|[^\W\d_]+")
_NUMBER = re.compile(r"[^\w]*\d[\W\dTZeE]*|(?:\D*\d){6}.*")  # also dates, phones and long ids
_NUMBERED = re.compile(r"([^\W\d]*) ?(\d{1,4})")
_PERIOD = re.compile(r"(19|20)\d\d([-/ ]?(Q\d|\d\d)([-/]\d\d)?)?|(\d\d?[-/.]){1,2}(19|20)\d\d")
_IDENTIFIER = re.compile(r"[a-z]+([A-Z][a-z]+)+|[^\W\d_]+(_[^\W_]+)+")


class Verdict(IntEnum):
    DATA = 0
    MAYBE_PERSON = 1  # only words, and they look like the names below them: read as data
    LIKELY_HEADER = 2  # only words, and nobody's name
    HEADER = 3


def judge(row: Row, below: Sequence[Row], is_personal: Callable[[str], bool]) -> Verdict:
    """Weigh each cell against the column below it."""
    below = [other for other in below[:_ROWS_COMPARED] if other != row]
    cells = [
        (cell, [other[at] for other in below if at < len(other) and other[at].lower() not in NO_VALUE])
        for at, cell in enumerate(row[:_COLUMNS_JUDGED])
        if cell.lower() not in NO_VALUE
    ]
    series = _series([cell for cell, _ in cells])
    votes = [
        _series_vote(cell, column) if cell in series else _vote(cell, column, is_personal)
        for cell, column in cells
    ]
    if sum(votes) > 0:
        return Verdict.HEADER
    if min(votes, default=0) < 0 or any(_NUMBER.fullmatch(cell) or is_personal(cell) for cell, _ in cells):
        return Verdict.DATA
    if any(_is_name(cell) and (not column or _share(_is_name, column) > 0.3) for cell, column in cells):
        return Verdict.MAYBE_PERSON
    return Verdict.LIKELY_HEADER


def is_label(cell: str) -> bool:
    """Whether a cell is made only of words that name columns."""
    words = _WORDS.findall(cell[:100])
    return bool(words) and "@" not in cell and all(word.lower() in LABEL_WORDS for word in words)


def is_comment(row: Row) -> bool:
    return row[0].startswith(("#", "//", "```")) and row[0] != "#"


def filled(row: Row) -> int:
    return sum(map(bool, row))


def footer_length(
    rows: Sequence[int], read: Callable[[int], Row], after_blank: Sequence[bool], width: int
) -> int:
    """How many of a file's last rows are notes. They start after a blank row, or as footers do."""
    length = 0
    for at in reversed(range(len(rows))):
        row = read(rows[at])
        announced = bool(FOOTER_START.match(row[0]))
        lone = width > 1 and filled(row) == 1 and bool(row[0])
        narrow = len(row) < width and 2 * filled(row) <= width
        set_apart = after_blank[at] and not all(after_blank[1:at] or [False])  # not just double spacing
        if not (lone or narrow or (announced and (set_apart or len(row) < width or _only_sums(row)))):
            break
        if set_apart or announced:
            length = len(rows) - at
    return length


def _only_sums(row: Row) -> bool:
    """A row of totals has numbers, and gaps below the columns that cannot be added up."""
    return "" in row and all(not cell or _NUMBER.fullmatch(cell[:100]) for cell in row[1:])


def _vote(cell: str, column: Row, is_personal: Callable[[str], bool]) -> int:
    """1 if the cell names the column, below 0 if it is one of its values, 0 if it does not show."""
    if cell in column and not is_label(cell):
        return -1
    numbers = _share(_NUMBER.fullmatch, column)
    if _NUMBER.fullmatch(cell):
        return -1 if numbers or not column else 0
    if numbers > 0.8 and not (_has_digit(cell) and _shape(cell) in map(_shape, column)):
        return 1
    if is_label(cell) and _share(is_label, column) < 0.5:
        return 1
    if is_personal(cell):  # above other personal values, it outweighs everything else
        return -_COLUMNS_JUDGED if any(map(is_personal, column[:3])) else -int(not column)
    if _has_digit(cell) or "@" in cell:
        return -1 if _shape(cell) in map(_shape, column) else 0
    return int(_stands_out(cell, column))


def _stands_out(word: str, column: Row) -> bool:
    if _IDENTIFIER.fullmatch(word) and not _share(_IDENTIFIER.fullmatch, column):
        return True
    if word.lower() in ("true", "false"):
        return False
    if _share(lambda cell: "@" in cell or cell.lower() in ("true", "false"), column) > 0.8:
        return True
    # A column of codes, all built alike.
    return len(set(map(_shape, column))) == 1 and _has_digit(column[0])


def _series(row: Row) -> set[str]:
    """Cells that count along the row, as `2023,2024` and `c1,c2` do."""
    found = set()
    for left, right in pairwise(row):
        first, second = _NUMBERED.fullmatch(left), _NUMBERED.fullmatch(right)
        counts = first and second and first[1] == second[1] and int(first[2]) + 1 == int(second[2])
        if counts or (left != right and _PERIOD.fullmatch(left) and _PERIOD.fullmatch(right)):
            found |= {left, right}
    return found


def _series_vote(cell: str, column: Row) -> int:
    if _PERIOD.fullmatch(cell):
        if _share(_PERIOD.fullmatch, column) > 0.5:
            return 0 if cell.isdigit() else -1
        return int(bool(column))
    stem = cell.rstrip("0123456789")
    return int(bool(stem) and not any(other.rstrip("0123456789") == stem for other in column))


def _is_name(cell: str) -> bool:
    """Whether a cell is spelled as the name of a person or place can be, in any script."""
    words = cell[:100].split()
    if _has_digit(cell) or "_" in cell or not 0 < len(words) <= 5 or len(cell) == 1:
        return False
    if cell.islower():
        return len(words) > 1
    return words[0][0].isalpha() and not words[-1][0].islower()


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell[:100]))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell[:100]))


def _share(test: Callable[[str], object], column: Row) -> float:
    return sum(bool(test(cell[:100])) for cell in column) / max(len(column), 1)
