"""Detects JSON records that are rows: arrays whose cells are told apart by their position."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from catalog_pipeline.formats.csv.header import Verdict, judge

_COLUMN_LISTS = re.compile(r"col(umn)?s|fields|headers?|(column|field)_?names|meta", re.IGNORECASE)
_ROWS_JUDGED = 50
_MOST_UNNAMED = 1000  # a longer array with no header is a list


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...] = ()  # of the first columns
    has_header: bool = False  # the first row holds them


def find_table(rows: list[Any], beside: dict[str, Any], is_data: Callable[[str], bool]) -> Table | None:
    """Return the table that the rows form, or None. `beside` holds the other members of their wrapper."""
    rows = rows[:_ROWS_JUDGED]
    if not rows or any(type(row) is not list for row in rows) or all(type(cell) is dict for cell in rows[0]):
        return None
    for key, columns in beside.items():
        if _COLUMN_LISTS.fullmatch(key) and type(columns) is list and len(columns) == len(rows[0]):
            names: list[Any] = [each.get("name") if type(each) is dict else each for each in columns]
            if _are_names(names, is_data):
                return Table(tuple(names))
    first, *below = ([_text(cell) for cell in row] for row in rows)
    is_wide = len(first) > 1
    if is_wide and below and _are_names(rows[0], is_data) and judge(first, below, is_data) is Verdict.HEADER:
        return Table(tuple(first), has_header=True)
    is_even = is_wide and bool(below) and {len(row) for row in below} == {len(first)}
    has_text = any(type(cell) is str for row in rows for cell in row)
    return Table() if is_even and has_text and len(first) <= _MOST_UNNAMED else None


def _are_names(cells: list[Any], is_data: Callable[[str], bool]) -> bool:
    return all(type(cell) is str and cell.isprintable() and not is_data(cell) for cell in cells)


def _text(cell: Any) -> str:
    if isinstance(cell, bytes | bytearray):
        return cell.decode()
    return str(cell) if isinstance(cell, str | bool) else ""
