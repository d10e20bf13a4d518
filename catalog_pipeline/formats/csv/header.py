"""Tells a header from a record."""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from itertools import pairwise

from catalog_pipeline.formats.csv.words import LABEL_WORDS, NO_VALUE, PERSONAL_WORDS, UNIT

Row = Sequence[str]
IsPersonal = Callable[[str], bool]

COLUMNS_JUDGED = 40
_ROWS_COMPARED = 12
_WORDS = re.compile(r"[A-Z]?[a-z]+(?=[A-Z])|[^\W\d_]+")
_NUMBER = re.compile(r"[^\w]*\d[\W\dTZeE]*|(?:\D*\d){6}.*")  # also dates, phones and long ids
_NUMBERED = re.compile(r"([^\W\d]*) ?(\d{1,4})")
_PERIOD = re.compile(r"(19|20)\d\d([-/ ]?(Q\d|\d\d)([-/]\d\d)?)?|(\d\d?[-/.]){1,2}(19|20)\d\d")
_IMPORT_ID = "ImportId"  # in the third row of a Qualtrics export, below the questions
_IDENTIFIER = re.compile(r"[a-z]+([A-Z][a-z]+)+|[^\W\d_]+(_[^\W_]+)+")


class Verdict(IntEnum):
    DATA = 0
    MAYBE_PERSON = 1  # only words, and they look like the names below them: read as data
    LIKELY_HEADER = 2  # only words, and nobody's name
    HEADER = 3


def judge(row: Row, below: Sequence[Row], is_personal: IsPersonal) -> Verdict:
    """Decide whether a row is a header or data, by comparing each cell with the column below it."""
    below = [other for other in below[:_ROWS_COMPARED] if other != row]
    cells = [
        (cell, values_at(below, at))
        for at, cell in enumerate(row[:COLUMNS_JUDGED])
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
    if any(_is_name(cell) and (not column or share(_is_name, column) > 0.3) for cell, column in cells):
        return Verdict.MAYBE_PERSON
    return Verdict.LIKELY_HEADER


def continues_header(row: Row, header: Row, below: Sequence[Row], is_personal: IsPersonal) -> bool:
    """Return whether a row right below the header gives units, questions or further names."""
    if any(len(each) > 1 and all(_IMPORT_ID in cell for cell in each) for each in (row, *below[:1])):
        return True
    cells = {at: cell for at, cell in enumerate(row) if cell}
    if any(is_number(cell) and "?" not in cell for cell in cells.values()):
        return False
    numeric = numeric_columns(below)
    over_numbers = [cell for at, cell in cells.items() if at in numeric]
    if over_numbers and all(map(UNIT.fullmatch, cells.values())):
        # A row such as `M,-` is a record, although both cells look like units.
        return any(cell.lower() not in NO_VALUE for cell in over_numbers) or set(cells.values()) == {"-"}
    if all(cell.lower() in NO_VALUE for cell in over_numbers) or any(map(is_personal, cells.values())):
        return False
    labels = {at for at, cell in cells.items() if is_label(cell) and not has_labels(below, at)}
    labels |= {at for at in numeric & cells.keys() if UNIT.fullmatch(cells[at])}
    is_setting = len(header) == 2 and all(header) and not any(map(is_personal_label, row))  # `status,active`
    if labels & numeric and 2 * len(labels) > len(cells) and not is_setting:
        return True
    questions = sum(cell.endswith("?") for cell in row)
    echoes = sum(
        bool(cell) and letters(cell) == letters(name) for cell, name in zip(row, header, strict=False)
    )
    return len(over_numbers) == len(numeric) and questions + echoes >= (1 if len(numeric) > 1 else 2)


def numeric_columns(rows: Sequence[Row]) -> set[int]:
    """Return the indexes of the columns that hold numbers, dates and the like."""
    rows = rows[:_ROWS_COMPARED]
    return {at for at in _places(rows) if share(_NUMBER.fullmatch, values_at(rows, at)) > 0.8}


def spells(row: Row, names: Row) -> bool:
    return [cell.casefold() for cell in row] == [name.casefold() for name in names]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell[:100]))


def is_label(cell: str) -> bool:
    """Return whether a cell consists only of words that commonly name columns."""
    words = _words(cell)
    return bool(words) and "@" not in cell and words <= LABEL_WORDS


def is_personal_label(cell: str) -> bool:
    return not PERSONAL_WORDS.isdisjoint(_words(cell))


def _words(cell: str) -> set[str]:
    return {word.lower() for word in _WORDS.findall(cell[:100])}


def is_comment(row: Row) -> bool:
    return row[0].startswith(("#", "//", "```")) and row[0] != "#"


def filled(row: Row) -> int:
    return sum(map(bool, row))


def _vote(cell: str, column: Row, is_personal: IsPersonal) -> int:
    """Return 1 if the cell names the column, less than 0 if it is one of its values, and 0 if unclear."""
    if cell in column and not is_label(cell):
        return -COLUMNS_JUDGED if is_personal(cell) else -1
    numbers = share(_NUMBER.fullmatch, column)
    if _NUMBER.fullmatch(cell):
        return -1 if numbers or not column else 0
    if numbers > 0.8 and not (has_digit(cell) and _shape(cell) in map(_shape, column)):
        return 1
    if is_label(cell) and share(is_label, column) < 0.5:
        return 1
    if is_personal(cell):  # above other personal values, it outweighs everything else
        return -COLUMNS_JUDGED if any(map(is_personal, column[:3])) else -int(not column)
    if has_digit(cell) or "@" in cell:
        return -1 if _shape(cell) in map(_shape, column) else 0
    return int(_stands_out(cell, column))


def _stands_out(word: str, column: Row) -> bool:
    if _IDENTIFIER.fullmatch(word) and not share(_IDENTIFIER.fullmatch, column):
        return True
    if word.lower() in ("true", "false"):
        return False
    if share(lambda cell: "@" in cell or cell.lower() in ("true", "false"), column) > 0.8:
        return True
    # A column of codes, all built alike.
    return len(set(map(_shape, column))) == 1 and has_digit(column[0])


def _series(row: Row) -> set[str]:
    """Return the cells that count along the row, as `2023,2024` and `c1,c2` do."""
    found = set()
    for left, right in pairwise(row):
        first, second = _NUMBERED.fullmatch(left), _NUMBERED.fullmatch(right)
        counts = first and second and first[1] == second[1] and int(first[2]) + 1 == int(second[2])
        if counts or (left != right and _PERIOD.fullmatch(left) and _PERIOD.fullmatch(right)):
            found |= {left, right}
    return found


def _series_vote(cell: str, column: Row) -> int:
    if _PERIOD.fullmatch(cell):
        if share(_PERIOD.fullmatch, column) > 0.5:
            return 0 if cell.isdigit() else -1
        return int(bool(column))
    stem = cell.rstrip("0123456789")
    return int(bool(stem) and not any(other.rstrip("0123456789") == stem for other in column))


def _is_name(cell: str) -> bool:
    """Return whether a cell is spelled like the name of a person or place, in any script."""
    words = cell[:100].split()
    if has_digit(cell) or "_" in cell or not 0 < len(words) <= 5 or len(cell) == 1:
        return False
    if cell.islower():
        return len(words) > 1
    return words[0][0].isalpha() and not words[-1][0].islower()


def _places(rows: Sequence[Row]) -> range:
    return range(min(max(map(len, rows), default=0), COLUMNS_JUDGED))


def values_at(rows: Sequence[Row], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row) and row[at].lower() not in NO_VALUE]


def has_labels(rows: Sequence[Row], at: int) -> bool:
    return any(map(is_label, values_at(rows, at)))


def letters(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell[:100].casefold())


def has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell[:100]))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell[:100]))


def share(test: Callable[[str], object], column: Row) -> float:
    return sum(bool(test(cell[:100])) for cell in column) / max(len(column), 1)
