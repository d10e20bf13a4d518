"""Cuts a sheet into its tables, where one stands below another."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from io import BytesIO
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.csv import intruders
from catalog_pipeline.formats.csv.rows import Rows
from catalog_pipeline.formats.xlsx.grid import ALL_ROWS, Grid
from catalog_pipeline.formats.xlsx.reader import DELIMITER, SheetReader, spelled
from catalog_pipeline.formats.xlsx.workbook import Sheet, Workbook
from catalog_pipeline.model.errors import InputError

_LARGEST_SHEET = 2 << 20  # of XML; a larger one is taken for one table
_MOST_TABLES = 50
_MOST_TITLES = 3


class Section(NamedTuple):
    sheet: Sheet
    rows: range


def find_sections(book: Workbook, is_personal: Callable[[str], bool]) -> dict[str, Section]:
    """Return the tables by name: a sheet's first has its name, and the next ones `name [2]` and so on."""
    found = {}
    for sheet in book.worksheets:
        if (grid := Grid(book, sheet, spelled)).is_empty:
            continue
        lines = b"".join(grid.lines(DELIMITER)) if sheet.size <= _LARGEST_SHEET else b""
        starts = [ALL_ROWS.start, *_further_starts(lines.splitlines(True), is_personal), ALL_ROWS.stop]
        for number, (start, stop) in enumerate(pairwise(starts), 1):
            found[f"{sheet.name} [{number}]" if number > 1 else sheet.name] = Section(
                sheet, range(start, stop)
            )
    return found


def _further_starts(lines: list[bytes], is_personal: Callable[[str], bool]) -> Iterator[int]:
    """Yield the row after each blank one that is followed by another table's titles or header."""
    start = 0
    for _ in range(_MOST_TABLES if b"\n" in lines else 0):
        if (header := _second_header(b"".join(lines[start:]), is_personal)) is None:
            return
        above = range(start + header - 1, max(start + header - 2 - _MOST_TITLES, start), -1)
        if (blank := next((at for at in above if lines[at] == b"\n"), None)) is None:
            return
        start = blank + 1
        yield start + 1


def _second_header(text: bytes, is_personal: Callable[[str], bool]) -> int | None:
    """Return the index of the line at which a CSV file with this text would be refused as two tables."""
    with suppress(InputError):
        layout = SheetReader(lambda: nullcontext(BytesIO(text)), ReadOptions(is_personal)).layout
        rows = Rows(text, layout.dialect, layout.body_start)
        body = np.arange(len(rows))
        body = np.setdiff1d(body, intruders.repeated_headers(rows, body, layout))
        suspects = intruders.header_suspects(rows, body[int(layout.header is None) :], layout)
        for row, _ in intruders.misplaced(rows, body, suspects, layout, is_personal):
            return text.count(b"\n", 0, rows.starts[row])
    return None
