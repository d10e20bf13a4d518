"""Matches a CSV file's columns to the fields of a type."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.arrow.names import unique_names
from catalog_pipeline.formats.base import Chunk, Opener, ReadOptions
from catalog_pipeline.formats.csv.blocks import Block
from catalog_pipeline.formats.csv.cells import CsvChunk
from catalog_pipeline.formats.csv.header import is_number
from catalog_pipeline.formats.csv.reader import FOOTER, CsvReader, Notes
from catalog_pipeline.formats.csv.rows import Rows
from catalog_pipeline.model.buffers import Ints, pieces
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.types import EventType, Kind

_SURVEY_ROWS = 2048
_WORDY = (Kind.STRING, Kind.ENUM, Kind.BYTES, Kind.ANY)


class EventReader(CsvReader):
    """Reads rows for events. It takes fewer rows for a footer than a scan, as a conversion loses them.

    `first` is the type of the first column, if that is known. Where it holds words, `Total` is one of them.
    """

    _any_cells = True

    def __init__(self, opener: Opener, options: ReadOptions, first: EventType | None = None) -> None:
        if options.settings.get("header"):
            options = replace(options, is_personal=lambda _: False)
        super().__init__(opener, options)
        self._keeps_totals = holds_words(first)
        self.has_totals = False  # full rows right below the table that look like a footer
        self.figures: list[dict[str, str]] = []  # the rows of a guessed footer that hold numbers
        self.lines: dict[Chunk, pa.Array] | None = None  # if set, collects each chunk's lines of text
        self.above = b""  # with `lines`, the text before the first record
        self.below = b""  # with `lines`, the text so far that no record has taken along
        self.line_end = b"\n"

    def chunks(self) -> Iterator[Chunk]:
        if self.layout.personal:
            raise InputError(
                "the header holds personal values; set `header` to true to have them as the names of fields, "
                "or to false to read that row as an event"
            )
        return super().chunks()

    @property
    def trims(self) -> bool:
        return self.layout.padded if self._settings.trim is None else self._settings.trim

    def encoded(self, text: bytes, is_start: bool = False) -> bytes:
        """Return some of the file's own text, which is given in UTF-8, in the file's encoding."""
        encoding = self._head.encoding
        return encoding.mark * is_start + bytes(encoding.encode(np.frombuffer(text, np.uint8)))

    def _cut(self, block: Block, records: Ints, notes: Notes) -> Iterator[CsvChunk]:
        lines, done = None if self.lines is None else self._lines(block, records, notes), 0
        for chunk in super()._cut(block, records, notes):
            if self.lines is not None and lines is not None:
                self.lines[chunk], done = lines[done : done + chunk.records], done + chunk.records
            yield chunk

    def _lines(self, block: Block, records: Ints, notes: Notes) -> pa.Array:
        """Return the text of each record, with the empty rows, rules and repeated headers that follow it."""
        rows, end = block.rows, block.size
        if footer := notes.get(FOOTER):
            end = _line_end(rows, records[-1])[1] if len(records) else footer[0][0]
        edges = np.append(rows.starts[records], end).astype(np.int32)
        if not block.offset:
            self.above = rows.data[: edges[0]]
            self.line_end = rows.data[slice(*_line_end(rows, 0))] if len(rows) else b"\n"
        else:
            self.below += rows.data[: edges[0]]
        lines = pieces(rows.data, edges)
        if self.below and len(lines):
            first, self.below = self.below.decode() + lines[0].as_py(), b""
            return pa.concat_arrays([pa.array([first], lines.type), lines[1:]])
        return lines

    def _guess_footer(self, rows: Rows, tail: list[int]) -> int:
        footer = tail[len(tail) - super()._guess_footer(rows, tail) :]
        width = self.layout.width
        totals = list(
            takewhile(lambda row: rows.widths[row] >= width and not rows.follows_blank(row), footer)
        )
        self.has_totals = bool(totals)
        if totals and self._keeps_totals:
            footer = footer[len(totals) :]
            self.warnings.append(
                f"{len(totals)} row(s) at the end look like a footer, but fit the table and are read as "
                "events; set `footer_rows` if that is wrong"
            )
        self.figures = [
            dict(zip(self.layout.names, cells, strict=False))
            for cells in map(rows.texts, footer)
            if any(map(is_number, cells[1:]))
        ]
        return len(footer)


def _line_end(rows: Rows, row: int) -> tuple[int, int]:
    """Return where the characters that end a row start and stop."""
    start = int(rows.ends[row])
    return start, start + 1 + rows.data.startswith(b"\r\n", start)


def holds_words(type: EventType | None) -> bool:
    return type is not None and type.kind in _WORDY


def column_names(chunk: Chunk) -> list[str]:
    return [path[0] for path in chunk.leaves() if len(path) == 1]


def matched(header: Collection[str], fields: Collection[str]) -> dict[str, str]:
    """Return the column of each field that has one. Letter case counts only between look-alikes."""
    found = {name: name for name in fields if name in header}
    spare = {name.casefold(): name for name in reversed(list(header)) if name not in found}
    as_read = unique_names([name.replace("\ufeff", "").strip() for name in fields])
    for name, read in zip(fields, as_read, strict=True):
        if name not in found and read.casefold() in spare:
            found[name] = spare.pop(read.casefold())
    return found


class _Look(NamedTuple):
    """What the top of a file shows when it is read with some options."""

    options: ReadOptions
    names: list[str]
    settings: Mapping[str, object]


class Table:
    """Matches a file's columns to fields. `columns` has the reader's name for the column of each field."""

    def __init__(self, opener: Opener, options: ReadOptions, fields: Mapping[str, EventType]) -> None:
        self._opener = opener
        look = self._with_header_on_top(options, fields) or self._first_look(options)
        self._options, names, self.settings = look
        self.columns = matched(names, fields)
        if not self.settings["header"] and not self.columns:
            self.columns = dict(zip(fields, unique_names([""] * len(fields)), strict=True))
        # Columns without a name show only once they hold a value.
        places = enumerate(fields, 1)
        self.columns = {name: name for at, name in places if name == f"column{at}"} | self.columns
        self._first = next((fields[name] for name, own in self.columns.items() if [own] == names[:1]), None)
        self.absent = [name for name in fields if name not in self.columns]
        required = [show_path((name,)) for name in self.absent if not fields[name].nullable]
        if fields and not self.columns:
            raise InputError(
                "no cell of the first row names a field; if that row is data, set `header` to false"
            )
        if required:
            raise InputError(f"the header has no column for these required fields: {', '.join(required)}")

    def reader(self, chunk_records: int | None = None) -> EventReader:
        options = replace(self._options, chunk_records=chunk_records or self._options.chunk_records)
        return EventReader(self._opener, options, self._first)

    def survey(self, field: str) -> Iterator[pa.Array]:
        """Yield one column in small pieces, since the first mostly tells enough."""
        path = (self.columns[field],)
        return (chunk.column(path) for chunk in self.reader(_SURVEY_ROWS).chunks() if path in chunk.leaves())

    def _with_header_on_top(self, options: ReadOptions, fields: Collection[str]) -> _Look | None:
        """Take the first row for the header if it names the fields, and else return None."""
        settings = {"header": True, "skip_rows": 0, **options.settings}
        settings |= {"delimiter": ""} if len(fields) == 1 and "delimiter" not in settings else {}
        with suppress(InputError):
            names = (look := self._first_look(replace(options, settings=settings))).names
            if settings["header"] and len(matched(names, fields)) == len(names) > len(fields) / 2:
                return look
        return None

    def _first_look(self, options: ReadOptions) -> _Look:
        reader = EventReader(self._opener, replace(options, chunk_records=_SURVEY_ROWS))
        names = column_names(next(reader.chunks()))
        return _Look(options, names, {**options.settings, **reader.copy_settings()})
