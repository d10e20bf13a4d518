"""Works out where a file's table starts and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from catalog_pipeline.formats.arrow.names import unique_names
from catalog_pipeline.formats.csv.cells import Span
from catalog_pipeline.formats.csv.dialect import sniff
from catalog_pipeline.formats.csv.header import IsPersonal, Row, Verdict, is_label, numeric_columns, spells
from catalog_pipeline.formats.csv.names import count_header_rows, read_names
from catalog_pipeline.formats.csv.rows import Dialect, Rows
from catalog_pipeline.formats.csv.settings import CsvSettings
from catalog_pipeline.formats.csv.top import find_top, reach, rows_to_read
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_FIELDS

TOO_MANY_COLUMNS = f"more than {MAX_FIELDS:,} columns"
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
_EXCEL_HINT = re.compile(rb'"?sep=([^\w\r\n\x80-\xff])"?[,;\t ]*(?:\r\n?|\n)', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The position, dialect and columns of a file's table. Positions are byte offsets in its UTF-8 text."""

    dialect: Dialect
    lines_above: int
    titles: list[Span]
    header: bytes | None  # the row as it is written
    header_start: int
    personal: list[Span]  # the header's cells that are data, from its own start
    subheaders: list[Span]  # the rows of units or questions below it
    lines_around: frozenset[bytes]  # these and the lines above, which come again with a repeated header
    body_start: int
    names: list[str]
    labels: list[str]  # what the second header row says of each column
    width: int  # the columns past this are unnamed and seem empty, so they show only once they hold a value
    first_records: Sequence[Row]  # those that are not short
    numeric: set[int]  # the columns in which they have numbers
    regular: bool  # the first rows have the same number of cells, and several
    padded: bool  # blanks around the cells are the file's style
    doubtful: bool  # the first row could be a header or a person


def find_layout(sample: bytes, settings: CsvSettings, is_personal: IsPersonal) -> Layout | None:
    """Return the layout of a file that starts with these lines, or None if they hold no complete row."""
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
        raise InputError(f"the file has {TOO_MANY_COLUMNS}")
    table = [rows.texts(row) for row in range(rows_to_read(rows))]
    top, verdict = find_top(rows, table, settings, is_personal)
    lone_label = len(table[0]) == 1 and is_label(table[0][0])
    if top and lone_label and verdict < Verdict.HEADER and settings.delimiter is None:
        # No title after all, but the name of one column whose values hold commas.
        return find_layout(sample, replace(settings, delimiter=""), is_personal)
    if not rows.dialect.delimiter and settings.delimiter is None and table[top + 1 :]:
        _refuse_hidden_columns(table[top][0], table[top + 1 :])

    has_header = verdict >= Verdict.LIKELY_HEADER if settings.header is None else settings.header
    body = top + (count_header_rows(table[top:], settings, is_personal) if has_header else 0)
    start, lower = int(rows.starts[top]), range(top + 1, body)
    names, labels, personal = read_names(rows, table, top, body, is_personal)
    width = reach(names) if has_header else int(rows.used_widths(np.arange(top, len(rows))).max())
    whole = [
        row for row in table[body:] if len(row) >= width and not (has_header and spells(row, table[top]))
    ]
    return Layout(
        dialect=rows.dialect,
        lines_above=len(sample[:start].splitlines()),
        titles=_titles(rows, titles_start, start),
        header=rows.line(top) if has_header else None,
        header_start=start,
        personal=personal,
        subheaders=[(int(rows.starts[row]), int(rows.ends[row])) for row in lower],
        lines_around=frozenset([*sample[:start].splitlines(), *map(rows.line, lower)]),
        body_start=int(rows.ends[body - 1]) + 1 if has_header else start,
        names=unique_names(names),
        labels=labels,
        width=min(width, len(names)),
        first_records=whole,
        numeric=numeric_columns(whole),
        regular=_is_regular(table[top:], width),
        padded=_is_padded(rows, top, has_header) or _is_spaced(rows, range(body, len(table))),
        doubtful=settings.header is None and verdict == Verdict.MAYBE_PERSON,
    )


def _is_regular(table: Sequence[Row], width: int) -> bool:
    """Return whether most rows have the same number of cells, more than one, and the first is not prose."""
    alike = max(Counter(len(row) for row in table if len(row) >= width).values(), default=0)
    is_sentence = any(cell.count(" ") > 4 and not cell.endswith("?") for cell in table[0][1:])
    return width > 1 and alike >= max(2, 0.7 * len(table)) and not is_sentence


def _refuse_hidden_columns(first: str, others: Sequence[Row]) -> None:
    """Refuse a table that was read as one column, since none of its personal values would be recognised."""
    advice = "set `delimiter` to none if the file has one column"
    for mark in ",;\t|":
        names = first.split(mark)
        are_split = all(row[0].count(mark) >= len(names) - 1 for row in others)
        # `Surname, first name` is one name.
        if are_split and sum(map(is_label, names)) > 1 and f"{mark} " not in first:
            raise InputError(f"each row is one quoted cell; take away the outer quotes, or {advice}")
    names = first.split()
    is_list = "  " in first or '" "' in first or "_" in first or first.lower().startswith("id ")
    are_split = any(" " in row[0] for row in others)
    if is_list and are_split and len(names) > 2 and sum(map(is_label, names)) > 1:
        raise InputError(
            "the columns seem to be separated by spaces; set `delimiter` to space if by single ones, "
            f"export them with a separator if they are aligned, or {advice}"
        )


def _is_padded(rows: Rows, top: int, has_header: bool) -> bool:
    """Return whether the header has a padded cell or, without a header, half of the first row is padded."""
    cells = rows.line(top).split((rows.dialect.delimiter or "\n").encode())
    padded = sum(cell != cell.strip() for cell in cells)
    return padded > 0 if has_header else 2 * padded >= len(cells)


def _is_spaced(rows: Rows, records: range) -> bool:
    """Return whether each separator has a space after it, as in `1, bolt, 75`."""
    mark, text = rows.dialect.delimiter.encode(), b"\n".join(map(rows.line, records))
    return bool(mark) and len(records) > 1 and text.count(mark + b" ") == text.count(mark) >= len(records)


def _titles(rows: Rows, start: int, end: int) -> list[Span]:
    blanks = (rows.dialect.separators + rows.dialect.padding).encode()
    lines = ((line.start(), line[0].rstrip(blanks)) for line in _LINE.finditer(rows.data, start, end))
    return [(at, at + len(text)) for at, text in lines if text]
