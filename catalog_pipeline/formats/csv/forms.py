"""Lays out the small files and sheets that hold no table, but a form or a lone note."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from catalog_pipeline.formats.arrow.names import unique_names
from catalog_pipeline.formats.csv.header import (
    Row,
    Verdict,
    filled,
    is_label,
    is_personal_label,
    judge,
    numeric_columns,
    share,
)
from catalog_pipeline.formats.csv.layout import Layout
from catalog_pipeline.formats.csv.rows import Rows
from catalog_pipeline.formats.csv.words import LABEL_WORDS, PERSONAL_WORDS, ROLE_WORDS, UNIT

MOST_BYTES = 32 << 10
_MOST_ROWS = 100
_LONGEST_NAME = 3  # words, in the header of a sheet with one column
_LEAST_COLUMNS = 3  # of a table that has only its header
_USUAL_LABELS = 0.4  # the least share among those of a form
_MOST_ROWS_ABOVE = 40  # of a form above a table
_LONGEST_CELL = 300
_FIGURE = re.compile(r"\d\d|@")
_DIGITS = re.compile(rb"\d\d")
_MARKUP = re.compile(r"</?\w+>|^\W*\d{1,2}[a-z]?[.)] |^[\s*_#>•-]+|[\s*_]+$")
_DATUM = re.compile(r"\w@\w|(?:\d\W{0,2}){5}")


def lines_of_form(layout: Layout, rows: Rows) -> int:
    """Return how many lines a form takes up above a table, as on an invoice, or 0 if there is none."""
    if layout.header and not layout.personal and all(map(_is_usual_label, layout.names[: layout.width])):
        return 0
    top = range(min(len(rows), _MOST_ROWS_ABOVE))
    if all(_DIGITS.search(rows.line(row)) for row in top[1:-1]):
        return 0  # none of them can head a table
    table = [*map(rows.texts, top)]
    for at, row in enumerate(table[1:-1], 1):
        if _heads_items(row, table[at + 1 :]) and _is_form(table[:at]) and not _is_form(table[at:]):
            return len(rows.data[: rows.starts[at]].splitlines())
    return 0


def _heads_items(row: Row, below: Sequence[Row]) -> bool:
    cells = [*filter(None, row)]
    if len(cells) < _LEAST_COLUMNS or any(map(_FIGURE.search, cells)) or 2 * filled(below[0]) <= len(cells):
        return False
    has_items = share(_is_usual_label, cells) >= _USUAL_LABELS and bool(numeric_columns(below))
    return has_items and judge(row, below, lambda _: False) == Verdict.HEADER


def _is_form(table: Sequence[Row]) -> bool:
    """Return whether the rows of several cells mostly start with labels of their own, and one is answered."""
    entries = [cells for row in table if len(cells := [*filter(None, map(_bare, row))]) > 1]
    labels = [cells[0] for cells in entries]
    is_asked = any(_is_usual_label(cells[0]) and not _is_usual_label(cells[1]) for cells in entries)
    return is_asked and len(set(labels)) == len(labels) and share(_is_usual_label, labels) >= 0.5


def _bare(cell: str) -> str:
    """Return a label without its tags, stars, bullet or number."""
    bare, changes = _MARKUP.subn("", cell[:_LONGEST_CELL])
    return _MARKUP.sub("", bare) if changes else bare


def relaid(layout: Layout, rows: Rows, notes: bool) -> Layout:
    """Return the layout of a small text that only passes for a table.

    A form with columns of labels is read by them, or as a title if a label may be a name. With `notes`, any
    other form or prose is read as a title too.
    """
    first = [*filter(None, map(_bare, rows.texts(0)))] if 0 < len(rows) <= _MOST_ROWS else []
    has_header = layout.header and not layout.personal and all(map(is_label, first))
    if not first or has_header:
        return layout
    table = [[*map(_bare, rows.texts(row))] for row in range(len(rows))]
    headless = replace(layout, header=None, personal=[], subheaders=[], labels=[], doubtful=False)
    if layout.width == 2 and _is_list_of_answers(table, layout.header is not None):
        # Under these names, each value is judged by its label.
        return replace(headless, body_start=layout.header_start, names=["field", "value"])
    if names := _names_of_wide_form(table, layout.header is not None):
        return replace(headless, body_start=layout.header_start, names=names, width=len(names))
    if not (notes or _has_labels_in_turn(table)):
        return layout
    is_form = layout.width > 2 and len(_answers(table, _names_detail)) > 1
    is_form |= _starts_with_labels(table) and any(map(_has_several_answers, table))
    is_prose = layout.width == 1 and len(first[0].split()) > _LONGEST_NAME
    if (
        not notes
        or is_form
        or is_prose
        or (len(rows) == 1 and (len(first) < _LEAST_COLUMNS or not layout.header))
    ):
        spans = zip(rows.starts.tolist(), rows.trimmed(rows.starts, rows.ends).tolist(), strict=True)
        return replace(
            headless, titles=[*layout.titles, *spans], body_start=int(rows.ends[-1]) + 1, names=[], width=0
        )
    return layout


def _is_list_of_answers(table: Sequence[Row], has_header: bool) -> bool:
    """Return whether two columns are the labels and values of a form, whose first row may seem a header."""
    if len(_answers(table, _names_detail)) > 1 and (not has_header or _names_detail(table[0][0])):
        return True
    if has_header and any(map(_asks_of_person, table[0][1:])):
        return False
    # A list of columns has such labels too, but describes them: `email,Where to write`.
    answers = _answers(table, _asks_of_person)
    return (len(answers) > 1 or _starts_with_labels(table)) and any(map(_may_be_personal, answers))


def _names_of_wide_form(table: Sequence[Row], has_header: bool) -> list[str]:
    """Return the columns' names if labels and values take turns, or if one column labels all the others."""
    width = max(map(len, table))
    table = [[*row, *[""] * (width - len(row))] for row in table]
    used = [at for at in range(width) if any(row[at] for row in table)]
    names = [""] * width
    if len(used) > 2 and len(used) % 2 == 0 and _are_answered(table, used[::2], used[1::2]):
        for number, (left, right) in enumerate(zip(used[::2], used[1::2], strict=True), 1):
            names[left], names[right] = f"field{number}", f"value{number}"
    elif len(used) > 2 and _is_transposed([[row[at] for at in used] for row in table], has_header):
        for number, at in enumerate(used):
            names[at] = f"value{number}" if number else "field"
    return unique_names(names) if any(names) else []


def _are_answered(table: Sequence[Row], lefts: Sequence[int], rights: Sequence[int]) -> bool:
    """Return whether these columns hold the labels and the values of a form about a person."""
    entries = [(row[left], row[right]) for row in table for left, right in zip(lefts, rights, strict=True)]
    labels, values = ([*filter(None, cells)] for cells in zip(*entries, strict=True))
    is_personal = any(_asks_of_person(label) and _may_be_personal(value) for label, value in entries)
    return is_personal and _are_labels(labels) and share(is_label, values) < _USUAL_LABELS


def _has_labels_in_turn(table: Sequence[Row]) -> bool:
    """Return whether labels and values take turns, if oddly, and several labels ask of a person."""
    entries = [entry for row in table for entry in zip(row[::2], row[1::2], strict=False) if entry[0]]
    labels = [label for label, _ in entries]
    asked = {label for label, value in entries if _asks_of_person(label) and _may_be_personal(value)}
    is_wide = len(labels) > len(table) and 2 * len(set(labels)) > len(labels)
    return is_wide and len(asked) > 1 and share(_is_usual_label, labels) >= _USUAL_LABELS


def _is_transposed(table: Sequence[Row], has_header: bool) -> bool:
    """Return whether each row starts with a label, and each further column is a person."""
    labels = [row[0] for row in table if any(row)]
    if (has_header and not _names_detail(labels[0])) or sum(map(_names_detail, labels)) < 2:
        return False
    return _are_labels(labels) and not any(_names_detail(cell) for row in table for cell in row[1:])


def _are_labels(cells: Row) -> bool:
    are_words = len(set(cells)) == len(cells) and all(map(_may_be_label, cells))
    return are_words and share(_is_usual_label, cells) >= _USUAL_LABELS


def _is_usual_label(cell: str) -> bool:
    return cell.endswith(":") or _asks_of_person(cell) or not LABEL_WORDS.isdisjoint(cell.lower().split())


def _may_be_label(cell: str) -> bool:
    """Return whether a cell is words, and is not spelled like a full name."""
    is_wordy = cell[:1].isalpha() and not _DATUM.search(cell)
    return is_wordy and (_is_usual_label(cell) or " " not in cell or not _may_be_personal(cell))


def _starts_with_labels(table: Sequence[Row]) -> bool:
    """Return whether half of the rows, and more than one, start with a label of their own."""
    return len({row[0] for row in table if is_label(row[0])}) >= max(len(table) / 2, 2)


def _has_several_answers(row: Row) -> bool:
    return sum(_asks_of_person(label) and _may_be_personal(value) for label, value in pairwise(row)) > 1


def _answers(table: Sequence[Row], asks: Callable[[str], bool]) -> list[str]:
    """Return a value from each row in which one follows such a label, unless the labels repeat."""
    asked = {
        cell: (number, answer)
        for number, row in enumerate(table)
        for at, cell in enumerate(row)
        if asks(cell) and (answer := next(filter(None, row[at + 1 :]), None))
    }
    repeats = sum(cell in asked for row in table for cell in row)
    return [*dict(asked.values()).values()] if repeats <= 2 * len(asked) else []


def _names_detail(cell: str) -> bool:
    return is_label(cell) and is_personal_label(cell)


def _asks_of_person(cell: str) -> bool:
    """Return whether a cell is a label such as `Date of birth`, `Home address` or `Approved by`."""
    last = cell.lower().rstrip(" :*").rpartition(" ")[2]
    return last in PERSONAL_WORDS or last in ROLE_WORDS or last == "by" or _names_detail(cell)


def _may_be_personal(cell: str) -> bool:
    """Return whether a cell is spelled like a name, an address or a long number, and not like a type."""
    words = cell.split()
    is_name = all(not word[0].islower() and word[-1].isalnum() for word in words[:1] + words[-1:])
    is_name = is_name and any(map(str.isalpha, cell)) and not (is_label(cell) or UNIT.fullmatch(cell))
    return is_name or bool(_DATUM.search(cell))
