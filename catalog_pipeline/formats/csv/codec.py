"""Typed events as delimited text. A file has a header; a payload is one row, in the type's order."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Chunk, Opener, ReadOptions
from catalog_pipeline.formats.codec import Codec, Rewrite
from catalog_pipeline.formats.csv.cells import CsvChunk, cells_of
from catalog_pipeline.formats.csv.codec_columns import ColumnReader
from catalog_pipeline.formats.csv.codec_lines import NULL_ROW, LineWriter
from catalog_pipeline.formats.csv.codec_originals import originals_of, spelled, spelled_type, write_rows
from catalog_pipeline.formats.csv.codec_table import EventReader, Table, column_names, matched
from catalog_pipeline.formats.csv.codec_types import file_type
from catalog_pipeline.formats.csv.dialect import sniff
from catalog_pipeline.formats.csv.settings import CsvSettings
from catalog_pipeline.formats.threads import map_ahead
from catalog_pipeline.model.arrow_types import columns_of
from catalog_pipeline.model.arrow_values import to_records, to_values
from catalog_pipeline.model.batches import TableEvents, ValueEvents, each_value, raise_error
from catalog_pipeline.model.buffers import bytes_of, to_arrow, to_flags
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject, Reject
from catalog_pipeline.model.limits import MAX_RECORD_BYTES
from catalog_pipeline.model.lists import started
from catalog_pipeline.model.paths import VALUE, show_path
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.inference.columns import spelling_hint

_RESPELLING = frozenset(("day_first", "decimal_comma", "trim"))  # settings that ask for plain cells
_FOOTER_OF_FIGURES = (
    "seems a footer, such as a total; set `footer_rows` to leave it out, or to 0 to read it as an event"
)


class _Rows(NamedTuple):
    """A batch of rows that a thread has converted, before their positions are known."""

    size: int
    texts: Mapping[str, pa.Array]  # by column
    values: Mapping[str, pa.Array | list[Any]]  # by field
    errors: dict[int, InvalidEventError]
    cells: Mapping[str, pa.Array]  # by field
    lines: pa.Array | None = None


class CsvCodec(Codec):
    language = Language.JSON

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        super().__init__(type, schema, options)
        self._fields = columns_of(self.type)
        self._settings = CsvSettings.parse(options.settings)
        self._reader: EventReader | None = None  # of the file that is read
        self._constraints = None
        if schema:
            from catalog_pipeline.schemas.constraints import Constraints

            self._constraints = Constraints(schema, self.type)

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, None]:
        return file_type(opener, options), None

    def decode(self, payload: bytes) -> Any:
        *header, cells = self._split(payload)
        names = [(cell or "").strip() for cell in header[0].to_pylist()] if header else list(self._fields)
        if len(cells) != len(names):
            refuse(f"the row has {len(cells)} cells, but there are {len(names)} fields")
        columns = matched(names, self._fields) if header else {name: name for name in names}
        if header and not columns:
            refuse("a payload is one row, or a header and one row")
        texts = {name: cells[at : at + 1] for at, name in enumerate(names)}
        if len(texts) < len(names):
            refuse("the header has a name twice")
        readers = self._readers(self.options.settings, lambda name: [texts[columns[name]]])
        return self._events(self._rows(1, texts, columns, readers), 1, raise_error).values()[0]

    def encode(self, value: Any) -> bytes:
        events = self._constrained(ValueEvents(self.type, [value], [1]), raise_error)
        return bytes(bytes_of(self._writer.lines(events, raise_error)))

    def can_rewrite(self, rewrite: Rewrite) -> bool:
        respells = any(_RESPELLING & reader.options.settings.keys() for reader in rewrite.readers)
        alike = all(isinstance(each, CsvCodec) and each.is_self_described for each in rewrite.readers)
        return (
            alike
            and not (respells or rewrite.is_bound)
            and bool(rewrite.type.origin and rewrite.type.members)
        )

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        table = Table(opener, self.options, self._fields)
        if table.absent:
            names = ", ".join(show_path((name,)) for name in table.absent)
            self._warn(f"the header has no column for these fields, so they are null: {names}")
        reader, readers, first = table.reader(), self._readers(table.settings, table.survey), 1
        self._reader, reader.lines = reader, {} if self.rewrite else None
        strings = {own for name, own in table.columns.items() if self._fields[name].kind is Kind.STRING}
        whole = set() if reader.trims else strings

        def convert(chunk: Chunk) -> _Rows:
            texts = {
                name: cast(CsvChunk, chunk).untrimmed((name,)) if name in whole else chunk.column((name,))
                for name in column_names(chunk)
            }
            self._check(texts)
            rows = self._rows(chunk.records, texts, table.columns, readers)
            return rows if reader.lines is None else rows._replace(lines=reader.lines.pop(chunk))

        for rows in map_ahead(convert, reader.chunks()):
            for name in (
                sorted(strings & rows.texts.keys())
                if first == 1 and not (self.schema or self.rewrite)
                else ()
            ):
                if hint := spelling_hint(rows.texts[name], self.options.settings):
                    self._warn(f"{show_path((name,))}: {hint}")
            if len(events := self._events(rows, first, reject)):
                if rows.lines is not None:
                    events.originals = originals_of(range(first, first + rows.size), rows.cells, rows.lines)
                yield events
            first += rows.size
        self._report_left_out(reader, first, reject)

    def _report_left_out(self, reader: EventReader, first: int, reject: OnReject) -> None:
        for position, cells in enumerate(reader.figures, first):
            reject(Reject(position, InvalidEventError((), _FOOTER_OF_FIGURES), cells))
        for warning in reader.warnings:
            self._warn(warning)
        if reader.repeated_headers:
            self._warn(f"{reader.repeated_headers:,} row(s) repeat the header, and are no events")

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        batches = started(batches)
        source, *others = self.rewrite.readers if self.rewrite else [None]
        reader = source._reader if isinstance(source, CsvCodec) and source.suffix == self.suffix else None
        if reader and self.passes_whole and not others:
            write_rows(batches, reader, out)
            return
        type = self.rewrite.type if self.rewrite else self.type
        delimiter = self._settings.delimiter or (reader and reader.layout.dialect.delimiter) or ","
        writer = LineWriter(spelled_type(type) if self.rewrite else type, delimiter)
        line_end = reader.line_end.decode() if reader else "\n"
        if self._fields and self._settings.header is not False:
            out.write(f"{writer.header}{line_end}".encode())
        for batch in batches:
            events = self._constrained(batch, reject)
            if self.rewrite and batch.originals:
                events = spelled(events, batch.originals, type)
            out.write(bytes_of(pc.binary_join_element_wise(writer.lines(events, reject), line_end, "")).data)

    @cached_property
    def _writer(self) -> LineWriter:
        return LineWriter(self.type, self._settings.delimiter or ",")

    def _check(self, texts: Mapping[str, pa.Array]) -> None:
        """Let a subclass look at a file's cells before they are converted."""

    def _warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def _split(self, payload: bytes) -> list[pa.Array]:
        """Return the cells of a payload's one or two rows."""
        if len(payload) > MAX_RECORD_BYTES:
            refuse(f"the payload is larger than {MAX_RECORD_BYTES >> 20} MiB")
        try:
            text = payload.decode(self._settings.encoding or "utf-8").removeprefix("\ufeff").encode() + b"\n"
        except UnicodeError:
            refuse(f"the text is not {self._settings.encoding or 'UTF-8'}")
        usual = replace(self._settings, quote=self._settings.quote or '"', escape=self._settings.escape or "")
        rows = sniff(text, 0, replace(usual, delimiter=usual.delimiter or ","))
        if (rows.widths != len(self._fields)).any():
            rows = max(rows, sniff(text, 0, usual), key=lambda found: min(found.widths, default=0))
        if rows.misquoted is not None or rows.size < len(text):
            refuse("a quote is never closed, or text follows a closing one")
        if len(rows) > 2:
            refuse("a payload is one row, or a header and one row")
        found = [cells_of(rows, row).texts() for row in range(len(rows))]
        return found or [pa.nulls(len(self._fields), pa.string())]

    def _readers(
        self, settings: Mapping[str, Any], survey: Callable[[str], Iterable[pa.Array]]
    ) -> dict[str, ColumnReader]:
        return {
            name: ColumnReader(name, type, settings, partial(survey, name), self._warn)
            for name, type in self._fields.items()
        }

    def _rows(
        self,
        count: int,
        texts: Mapping[str, pa.Array],
        columns: Mapping[str, str],
        readers: Mapping[str, ColumnReader],
    ) -> _Rows:
        errors: dict[int, InvalidEventError] = {}
        for name in texts.keys() - set(columns.values()):
            error = InvalidEventError((name,), "is not in the schema, so it would be lost")
            filled = to_flags(pc.not_equal(texts[name], ""))
            errors |= dict.fromkeys(np.flatnonzero(filled).tolist(), error)
        cells = {name: texts[columns[name]] for name in readers if columns.get(name) in texts}
        cells, nulls = _unmarked(cells), pa.nulls(count, pa.string())
        cells = {name: cells.get(name, nulls) for name in readers}
        values = {name: reader.read(cells[name], errors) for name, reader in readers.items()}
        return _Rows(count, texts, values, errors, cells)

    def _events(self, rows: _Rows, first: int, reject: OnReject) -> Events:
        positions = range(first, first + rows.size)
        events: Events
        if any(isinstance(column, list) for column in rows.values.values()):
            lists = {
                name: column if isinstance(column, list) else to_values(column, self._fields[name])
                for name, column in rows.values.items()
            }
            values = to_records(lists, rows.size) if self.type.kind is Kind.RECORD else lists[VALUE]
            events = ValueEvents(self.type, values, positions)
        else:
            events = TableEvents(self.type, pa.table(dict(rows.values)), positions)
        for row, error in sorted(rows.errors.items()):
            reject(Reject(first + row, error, {name: each[row].as_py() for name, each in rows.texts.items()}))
        if rows.errors:
            events = events.where(to_arrow(~np.isin(np.arange(rows.size), list(rows.errors))))
        return self._constrained(events, reject)

    def _constrained(self, events: Events, reject: OnReject) -> Events:
        """Return the events that meet a JSON Schema. An empty cell is absent where null is forbidden."""
        if self._constraints is None or self._constraints.quick is None:
            return events
        return ValueEvents(self.type, *each_value(events, self._constraints.fitted, reject))


def _unmarked(cells: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """Return the cells with null in place of the mark of a row of nulls."""
    if not cells:
        return cells
    first, *others = cells
    if not (marked := pc.equal(cells[first], NULL_ROW)).true_count:
        return cells
    for name in others:
        marked = pc.and_(marked, cells[name].is_null())
    return cells | {first: pc.if_else(marked, None, cells[first])}
