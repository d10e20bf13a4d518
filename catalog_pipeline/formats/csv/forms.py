"""Lays out the small files and sheets that hold no table, but a form or a lone note."""

from collections.abc import Sequence
from dataclasses import replace

from catalog_pipeline.formats.csv.header import Row, is_label, is_personal_label
from catalog_pipeline.formats.csv.layout import Layout
from catalog_pipeline.formats.csv.rows import Rows

MOST_BYTES = 32 << 10
_MOST_ROWS = 100
_LONGEST_NAME = 3  # words, in the header of a sheet with one column
_LEAST_COLUMNS = 3  # of a table that has only its header


def relaid(layout: Layout, text: bytes, notes: bool = False) -> Layout:
    """Return the layout of a small text that only passes for a table.

    A form of two columns is read by its labels. With `notes`, any other form or prose is read as a title.
    """
    rows = Rows(text, layout.dialect, layout.header_start)
    table = [rows.texts(row) for row in range(min(len(rows), _MOST_ROWS))]
    first = [cell for row in table[:1] for cell in row if cell]
    has_header = layout.header and not layout.personal and all(map(is_label, first))
    if not first or len(rows) > _MOST_ROWS or has_header:
        return layout
    if layout.header and not notes and not is_personal_label(first[0]):
        return layout  # such as `field,meaning` above a list of columns
    headless = replace(layout, header=None, personal=[], subheaders=[], labels=[], doubtful=False)
    if _is_form(table) and layout.width == 2:  # under these names, each value is judged by its label
        return replace(headless, body_start=layout.header_start, names=["field", "value"])
    if not notes:
        return layout
    is_prose = layout.width == 1 and len(first[0].split()) > _LONGEST_NAME
    if _is_form(table) or is_prose or (len(rows) == 1 and (len(first) < _LEAST_COLUMNS or not layout.header)):
        spans = zip(rows.starts.tolist(), rows.trimmed(rows.starts, rows.ends).tolist(), strict=True)
        return replace(headless, titles=[*layout.titles, *spans], body_start=len(text), names=[], width=0)
    return layout


def _is_form(table: Sequence[Row]) -> bool:
    """Return whether labels such as `Name` and `Phone` stand in several rows, each before a value."""
    asked = {
        cell: number
        for number, row in enumerate(table)
        for at, cell in enumerate(row)
        if is_label(cell) and is_personal_label(cell) and any(row[at + 1 :])
    }
    repeats = sum(cell in asked for row in table for cell in row)
    return len(set(asked.values())) > 1 and repeats <= 2 * len(asked)
