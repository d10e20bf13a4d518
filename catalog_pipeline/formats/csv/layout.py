"""Works out where a file's table starts and what its columns are called."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from catalog_pipeline.formats.arrow.names import unique_names
from catalog_pipeline.formats.csv.cells import Span, cells_of
from catalog_pipeline.formats.csv.dialect import sniff
from catalog_pipeline.formats.csv.header import Row, Verdict, filled, is_comment, is_label, judge
from catalog_pipeline.formats.csv.rows import Dialect, Rows
from catalog_pipeline.formats.csv.settings import CsvSettings
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_FIELDS

_MOST_TITLES = 200
_ROWS_LOOKED_AT = 24
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
_EXCEL_HINT = re.compile(rb'"?sep=([^\w\r\n\x80-\xff])"?[,;\t ]*(?:\r\n?|\n)', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Positions count bytes of UTF-8 from the start of the text."""

    dialect: Dialect
    lines_above: int
    titles: list[Span]
    header: bytes | None  # the row as it is written
    header_start: int
    personal: list[Span]  # the header's cells that are data, from its own start
    body_start: int
    names: list[str]
    width: int  # the columns past this are unnamed and seem empty, so they show only once they hold a value
    doubtful: bool = False


def find_layout(sample: bytes, settings: CsvSettings, is_personal: Callable[[str], bool]) -> Layout | None:
    """The layout of a file that starts with these lines; None if they hold no complete row."""
    hint = _EXCEL_HINT.match(sample)
    titles_start = skip = hint.end() if hint else 0
    if hint and settings.delimiter is None:
        settings = replace(settings, delimiter=hint[1].decode())
    for _, line in zip(range(settings.skip_rows or 0), _LINE.finditer(sample), strict=False):
        skip = max(skip, line.end())

    rows = sniff(sample, skip, settings)
    if not len(rows):
        return None
    if rows.widths.max() > MAX_FIELDS:
        raise InputError(f"the file has more than {MAX_FIELDS:,} columns")
    table = [texts_of(rows, row) for row in range(_rows_to_read(rows))]
    top, verdict = _find_top(rows, table, settings, is_personal)
    lone_label = len(table[0]) == 1 and is_label(table[0][0])
    if top and lone_label and verdict < Verdict.HEADER and settings.delimiter is None:
        # No title after all, but the name of one column whose values hold commas.
        return find_layout(sample, replace(settings, delimiter=""), is_personal)

    has_header = verdict >= Verdict.LIKELY_HEADER if settings.header is None else settings.header
    start, end = int(rows.starts[top]), int(rows.ends[top])
    if has_header:
        names, personal = _header_names(rows, top, is_personal)
        width = _reach(table[top])
    else:
        names, personal = [""] * max(len(table[top]), _usual_width(table[top:])), []
        width = int(rows.used_widths(np.arange(top, len(rows))).max())
    return Layout(
        dialect=rows.dialect,
        lines_above=len(sample[:start].splitlines()),
        titles=_titles(rows, titles_start, start),
        header=sample[start:end] if has_header else None,
        header_start=start,
        personal=personal,
        body_start=end + 1 if has_header else start,
        names=unique_names(names),
        width=min(width, len(names)),
        doubtful=settings.header is None and verdict == Verdict.MAYBE_PERSON,
    )


def texts_of(rows: Rows, row: int) -> list[str]:
    """A row's cells, roughly: enough to judge it by, and cheap for one row."""
    first = rows.first_cells[row]
    bounds = rows.cells.bounds[first : first + rows.widths[row] + 1].tolist()
    around = f" \t{rows.dialect.quote}"
    return [
        rows.data[start + 1 : end].decode(errors="replace").strip(around) for start, end in pairwise(bounds)
    ]


def _rows_to_read(rows: Rows) -> int:
    """Enough to get past the titles and some way into the table."""
    widths = rows.widths[:_MOST_TITLES]
    usual = np.bincount(widths, weights=widths > 1).argmax()
    return min(len(rows), int(np.argmax(widths == usual)) + _ROWS_LOOKED_AT)


def _usual_width(table: Sequence[Row]) -> int:
    counts = Counter(len(row) for row in table if len(row) > 1 and not is_comment(row))
    return max(counts, key=lambda width: (counts[width], width), default=max(map(len, table)))


def _find_top(
    rows: Rows, table: Sequence[Row], settings: CsvSettings, is_personal: Callable[[str], bool]
) -> tuple[int, Verdict]:
    """The table's first row, below any titles, and what that row seems to be."""
    if settings.skip_rows is not None:
        return 0, judge(table[0], table[1:], is_personal)
    width = _usual_width(table)
    used = sorted(map(_reach, table))
    full = min(width, used[len(used) * 3 // 4])  # cells that an ordinary row reaches

    def spans_table(row: Row) -> bool:
        return len(row) >= full and 2 * filled(row) > full

    def is_set_apart(at: int) -> bool:
        return at + 1 < len(table) and (rows.follows_blank(at + 1) or not filled(table[at + 1]))

    def is_surely_table(at: int) -> bool:
        fits = len(table[at]) == width or at + 1 == len(table) or len(table[at + 1]) != width
        whole = spans_table(table[at]) and _reach(table[at]) >= full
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


def _reach(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return max(at + 1 for at, cell in enumerate(row) if cell or not at)


def _may_be_header(row: Row, full: int) -> bool:
    if filled(row) > 1:
        return len(row) >= full - 1
    return (full == 1 and not is_comment(row)) or (len(row) >= full and any(map(is_label, row)))


def _may_be_record(row: Row, width: int, set_apart: bool) -> bool:
    if row[0].startswith(("# ", "//")):
        return False
    return filled(row) > 1 or (len(row) >= width and (width == 1 or not set_apart))


def _header_names(rows: Rows, top: int, is_personal: Callable[[str], bool]) -> tuple[list[str], list[Span]]:
    cells = cells_of(rows, top)
    texts = cells.texts().view("binary").to_pylist()
    names = [(text or b"").decode(errors="replace").replace("\ufeff", "").strip() for text in texts]
    starts = cells.starts - cells.quoted - rows.starts[top]
    ends = cells.ends + cells.quoted - rows.starts[top]
    personal = []
    for at, name in enumerate(names):
        if name and is_personal(name):
            names[at] = f"column{at + 1}"
            personal.append((int(starts[at]), int(ends[at])))
    return names, personal


def _titles(rows: Rows, start: int, end: int) -> list[Span]:
    blanks = (rows.dialect.separators + rows.dialect.padding).encode()
    lines = ((line.start(), line[0].rstrip(blanks)) for line in _LINE.finditer(rows.data, start, end))
    return [(at, at + len(text)) for at, text in lines if text]
