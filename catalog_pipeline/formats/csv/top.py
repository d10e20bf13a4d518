"""Finds a table's first row, below any titles."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from catalog_pipeline.formats.csv.header import IsPersonal, Row, Verdict, filled, is_comment, is_label, judge
from catalog_pipeline.formats.csv.rows import Rows
from catalog_pipeline.formats.csv.settings import CsvSettings

_MOST_TITLES = 200
_ROWS_LOOKED_AT = 24


def rows_to_read(rows: Rows) -> int:
    """Return how many rows to read to get past the titles and some way into the table."""
    widths = rows.widths[:_MOST_TITLES]
    usual = np.bincount(widths, weights=widths > 1).argmax()
    return min(len(rows), int(np.argmax(widths == usual)) + _ROWS_LOOKED_AT)


def usual_width(table: Sequence[Row]) -> int:
    counts = Counter(len(row) for row in table if len(row) > 1 and not is_comment(row))
    return max(counts, key=lambda width: (counts[width], width), default=max(map(len, table)))


def find_top(
    rows: Rows, table: Sequence[Row], settings: CsvSettings, is_personal: IsPersonal
) -> tuple[int, Verdict]:
    """Return the index of the table's first row, below any titles, and whether it seems to be a header."""
    if settings.skip_rows is not None:
        return 0, judge(table[0], table[1:], is_personal)
    width = usual_width(table)
    used = sorted(map(reach, table))
    full = min(width, used[len(used) * 3 // 4])  # cells that an ordinary row reaches

    def spans_table(row: Row) -> bool:
        return len(row) >= full and 2 * filled(row) > full

    def is_set_apart(at: int) -> bool:
        return at + 1 < len(table) and (rows.follows_blank(at + 1) or not filled(table[at + 1]))

    def is_surely_table(at: int) -> bool:
        fits = len(table[at]) == width or at + 1 == len(table) or len(table[at + 1]) != width
        whole = spans_table(table[at]) and reach(table[at]) >= full
        return whole and fits and not is_set_apart(at) and not is_comment(table[at])

    last = next(filter(is_surely_table, range(len(table))), len(table) - 1)
    verdicts = {
        at: judge(row, table[at + 1 :], is_personal)
        for at, row in enumerate(table[: last + 1])
        if at == last or _may_be_header(row, full)
    }
    headers = [at for at, verdict in verdicts.items() if verdict >= Verdict.LIKELY_HEADER]
    if headers and settings.header is not False:
        top = max(
            headers, key=lambda at: _header_rank(table[at], verdicts[at], spans_table(table[at]), width)
        )
        if spans_table(table[top]) or verdicts[top] == Verdict.HEADER or len(table[top]) == width:
            return top, verdicts[top]
    if settings.header:
        top = next((at for at in verdicts if spans_table(table[at]) and not is_comment(table[at])), last)
    else:  # a sparse first record is no title
        top = next((at for at in range(last) if _may_be_record(table[at], width, is_set_apart(at))), last)
    return top, min(verdicts.get(top, Verdict.DATA), Verdict.MAYBE_PERSON)


def _header_rank(row: Row, verdict: Verdict, spans_table: bool, width: int) -> tuple[int, ...]:
    in_prose = is_comment(row) and len(row) != width
    return spans_table and not in_prose, verdict, not is_comment(row), len(row) == width, is_label(row[0])


def reach(row: Row) -> int:
    """Return the number of cells up to the last that is filled."""
    return max(at + 1 for at, cell in enumerate(row) if cell or not at)


def _may_be_header(row: Row, full: int) -> bool:
    if filled(row) > 1:
        return len(row) >= full - 1
    return (full == 1 and not is_comment(row)) or (len(row) >= full and any(map(is_label, row)))


def _may_be_record(row: Row, width: int, set_apart: bool) -> bool:
    if row[0].startswith(("# ", "//")):
        return False
    return filled(row) > 1 or (len(row) >= width and (width == 1 or not set_apart))
