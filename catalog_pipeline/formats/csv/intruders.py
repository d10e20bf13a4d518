"""Finds the rows in a table's body that are not records, or whose cells are in the wrong columns.

Either can put a personal value into a column that is kept. Suspects are picked from a whole block at once,
and only they are looked at closely.
"""

import codecs
import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow.compute as pc

from catalog_pipeline.formats.csv.header import IsPersonal, Row, filled, spells
from catalog_pipeline.formats.csv.layout import Layout
from catalog_pipeline.formats.csv.misplaced import (
    has_shifted,
    heads_rows,
    label_places,
    names_columns,
    table_goes_on,
)
from catalog_pipeline.formats.csv.rows import Rows
from catalog_pipeline.formats.csv.words import FOOTER_START, LABEL_WORDS
from catalog_pipeline.model.buffers import Bytes, Flags, Ints, any_of, pieces, spans, to_flags

_MOST_SUSPECTS = 100  # of each kind in a block
_NEIGHBOURS = 8
_ADVICE = "set `trust_rows` to true if it is an ordinary record"
_LABEL_FIRST = rf"""(?i)^[\x{{feff}} "']*({"|".join(sorted(LABEL_WORDS))})(?-i:[^a-z])"""


def repeated_headers(rows: Rows, records: Ints, layout: Layout) -> Ints:
    """Return the rows that repeat the header byte for byte, as in files that were joined end to end."""
    if layout.header is None or layout.width == 1:
        return records[:0]
    starts, ends = rows.starts[records], rows.ends[records]
    extra = ends - starts - len(layout.header)
    alike = np.flatnonzero((extra == 0) | (extra == len(codecs.BOM_UTF8)))
    alike = alike[rows.bytes[starts[alike]] == np.where(extra[alike], codecs.BOM_UTF8[0], layout.header[0])]
    if not len(alike):
        return records[:0]
    header = pieces(layout.header, np.array([0, len(layout.header)]))[0]
    texts = spans(rows.data, ends[alike] - len(layout.header), ends[alike])
    repeats: Ints = records[alike[to_flags(pc.equal(texts, header))]]
    return repeats


def repeated_with(rows: Rows, headers: Ints, layout: Layout) -> list[int]:
    """Return the rows around repeated headers that repeat the titles or the lower header rows."""
    found = set()
    for header in headers.tolist() if layout.lines_around else ():
        for step in (-1, 1):
            row = header + step
            while (
                0 <= row < len(rows) and rows.line(row).removeprefix(codecs.BOM_UTF8) in layout.lines_around
            ):
                found.add(row)
                row += step
    return sorted(found)


def respelled_headers(rows: Rows, suspects: Ints, layout: Layout) -> list[int]:
    """Return the rows that repeat the header with other quotes, padding or letter case.

    In a table without numbers such a row could be a record, so it counts only after a byte order mark.
    """
    names = layout.names[: layout.width]
    return [
        row
        for row in suspects.tolist()
        if spells(rows.texts(row), names) and (layout.numeric or rows.line(row).startswith(codecs.BOM_UTF8))
    ]


def header_suspects(rows: Rows, records: Ints, layout: Layout) -> Ints:
    """Return the rows in which no cell starts with a digit or, if there are many, those that stand out."""
    if layout.width == 1:
        return records[:0]
    found = records[~_is_digit(rows.first_bytes.take(records))]
    for at in sorted(layout.numeric):  # a look at a cell or two rules out nearly all
        if len(found) <= _MOST_SUSPECTS:
            break
        cells = rows.first_cells[found] + np.minimum(at, rows.widths[found] - 1)
        starts = _past_quote(rows, rows.cells.bounds[cells] + 1)
        found = found[~_is_digit(rows.bytes.take(starts, mode="clip"))]
    if not len(found):
        return found
    kinds = [found] if len(found) <= _MOST_SUSPECTS else _standing_out(rows, found)
    mark = f"\\x{ord(layout.dialect.delimiter):02x}"
    cell = rf"""[ "']*([^\d@ "'\r\n{mark}][^@\r\n{mark}]*)?"""
    wordy = (_matching(rows, kind, rf"^{cell}({mark}{cell})*[\r\n]") for kind in kinds)
    return np.unique(np.concatenate([_distinct(rows, kind) for kind in wordy]))


def _standing_out(rows: Rows, chosen: Ints) -> list[Ints]:
    """Return the rows after a blank line, those that change width, and those that start with a label."""
    starts = rows.starts[chosen]
    line_end = 2 if rows.data[rows.ends[0] : rows.ends[0] + 2] == b"\r\n" else 1
    first = _past_quote(rows, starts)
    maybe = chosen[_label_starts()[tuple(rows.bytes.take(first + at, mode="clip") & 31 for at in range(3))]]
    return [
        chosen[starts - rows.ends[chosen - 1] > line_end],
        chosen[rows.widths[chosen] != rows.widths[chosen - 1]],
        _matching(rows, maybe, _LABEL_FIRST),
    ]


def misplaced(
    rows: Rows, records: Ints, suspects: Ints, layout: Layout, is_personal: IsPersonal
) -> Iterator[tuple[int, str]]:
    """Yield each row that starts another table or has lost a cell, with a message for the user."""
    for row in suspects.tolist():
        at = int(np.searchsorted(records, row))
        if _starts_table(rows, row, records[max(at - _NEIGHBOURS, 0) : at].tolist(), layout, is_personal):
            yield row, f"a second table seems to start here; put it in a file of its own, or {_ADVICE}"
    short = records[rows.widths[records] < layout.width] if layout.numeric else records[:0]
    for row in short[rows.widths[short] > 1][: 10 * _MOST_SUSPECTS].tolist():
        if has_shifted(rows.texts(row), layout):
            cause = f"the row has {rows.widths[row]} of {layout.width} cells, and they seem to have shifted"
            yield row, f"{cause}; add the missing ones, quote cells that hold a line break, or {_ADVICE}"


def _starts_table(rows: Rows, row: int, above: list[int], layout: Layout, is_personal: IsPersonal) -> bool:
    def read(each: int) -> Row:
        cells = rows.texts(each)
        if len(cells) > 1:
            return cells
        return [cell.strip(' "') for cell in re.split("[,;\t|]", cells[0])]  # it may have another separator

    cells, below = read(row), range(len(rows))[row + 1 :][:_NEIGHBOURS]
    if filled(cells) < 2 or not below or FOOTER_START.match(cells[0]) or cells[0].endswith(":"):
        return False
    set_apart = len(above) > 1 and rows.follows_blank(row) and not rows.follows_blank(above[-1])
    if not set_apart and len(label_places(cells, layout.names)) < 2:
        return False  # so most suspects cost no look at their neighbours
    before, after = [*map(rows.texts, above)], [*map(read, below)]
    if names_columns(cells, before, after, layout.names):
        return set_apart or not table_goes_on(cells, before, after, layout.names, is_personal)
    return set_apart and heads_rows(cells, after)


@cache
def _label_starts() -> Flags:
    """Return a table of whether a label may start with three bytes, indexed by the low five bits of each."""
    table = np.zeros((32, 32, 32), bool)
    for word in (*LABEL_WORDS, "\ufeff"):
        table[tuple(byte & 31 for byte in word.encode()[:3])] = True
    return table


def _is_digit(data: Bytes) -> Flags:
    return data - np.uint8(ord("0")) < 10


def _past_quote(rows: Rows, starts: Ints) -> Ints:
    return starts + any_of(rows.bytes.take(starts, mode="clip"), rows.dialect.quote)


def _matching(rows: Rows, chosen: Ints, pattern: str) -> Ints:
    """Return the chosen rows that match. To avoid a copy, each row's text runs on to the next chosen one."""
    if not len(chosen):
        return chosen
    texts = pieces(rows.data, np.append(rows.starts[chosen], rows.size))
    return chosen[to_flags(pc.match_substring_regex(texts, pattern))]


def _distinct(rows: Rows, chosen: Ints) -> Ints:
    """Return the first row with each beginning, so that one common value does not use up the limit."""
    starts = rows.bytes.take(rows.starts[chosen, None] + np.arange(8), mode="clip").view(np.uint64)
    first = np.sort(np.unique(starts, return_index=True)[1])
    return chosen.take(first[:_MOST_SUSPECTS])
