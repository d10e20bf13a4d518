"""Lays a sheet's masked lines beside its rows, to find the cells that have changed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.xlsx.grid import Grid
from catalog_pipeline.formats.xlsx.reader import masked_rows, restored, spelled
from catalog_pipeline.formats.xlsx.workbook import Row, Sheet, Workbook
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.redaction import redaction

Compared = tuple[Row, dict[int, str]]  # a row, and the new texts of its changed cells by column


def compared_rows(book: Workbook, sheet: Sheet, copies: Sequence[tuple[range, Opener]]) -> Iterator[Compared]:
    """Stream a sheet's rows. `copies` has the rows and the copy of each of its tables, if it has any."""
    if not copies:
        yield from ((row, {}) for row in book.rows(sheet))
        return
    sections, grid, last = iter(copies), None, 0
    with ExitStack() as streams:
        for row in book.rows(sheet):
            while grid is None or row.number not in grid.rows:
                rows, copy = next(sections)
                grid, last = Grid(book, sheet, spelled, rows), rows.start - 1
                lines = masked_rows(streams.enter_context(copy()))
            if any(old := grid.cells(row)):
                new, last = next(islice(lines, row.number - last - 1, None), None), row.number
                if new is None:
                    raise InputError("a sheet's masked copy has lost rows")
                yield row, _changes(row, grid, old, new) if old != new else {}
            else:
                yield row, {}


def _changes(row: Row, grid: Grid, old: list[str], new: list[str]) -> dict[int, str]:
    if len(new) != len(old):  # a title, in which one mask took the place of several cells
        new = [text if not text or text in new else redaction(text) for text in old]
    places = ((cell.column, grid.place(cell.column)) for cell in row.cells)
    return {column: restored(new[at]) for column, at in places if at < len(old) and old[at] != new[at]}
