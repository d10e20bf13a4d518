"""Scans and masks delimited text. A copy differs from its source only in the replaced cells."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import count, pairwise
from typing import Any, BinaryIO, ClassVar, cast

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.base import CONSTANT, Chunk, Opener, Reader, ReadOptions, SharedChunk
from catalog_pipeline.formats.csv import intruders
from catalog_pipeline.formats.csv.blocks import FOOTER_BYTES, Block, Extent, UnscannedChunk
from catalog_pipeline.formats.csv.cells import CsvChunk, Span
from catalog_pipeline.formats.csv.encoding import Utf8Stream
from catalog_pipeline.formats.csv.footer import footer_length
from catalog_pipeline.formats.csv.head import QUOTE_ADVICE, Head, read_head
from catalog_pipeline.formats.csv.layout import TOO_MANY_COLUMNS, Layout
from catalog_pipeline.formats.csv.rows import Rows, count_line_ends
from catalog_pipeline.formats.csv.settings import CsvSettings
from catalog_pipeline.formats.shared_notes import SharedNotes
from catalog_pipeline.model.buffers import Bytes, Ints, pieces
from catalog_pipeline.model.errors import ChangedError, InputError
from catalog_pipeline.model.limits import MAX_FIELDS, MAX_RECORD_BYTES
from catalog_pipeline.model.paths import DOCUMENT, HEADER, FieldPath, show_path

TITLE = (DOCUMENT, "title")
SUBHEADER = (DOCUMENT, "subheader")
FOOTER = (DOCUMENT, "footer")

BLOCK_BYTES = 4 << 20
_CHUNK_RECORDS = 1 << 18
_SMALL_BLOCKS = 2  # at the start of a file, so that processes can share a small one too

Notes = dict[FieldPath, list[Span]]


class CsvReader(Reader):
    parallel = True
    _any_cells: ClassVar[bool] = False  # whether cells may hold control characters
    _chunk_class: ClassVar[type[CsvChunk]] = CsvChunk

    def __init__(self, opener: Opener, options: ReadOptions) -> None:
        super().__init__(opener, options)
        self._settings = CsvSettings.parse(options.settings)
        self._footer_rows = self._settings.footer_rows
        self._records = self._line_ends = 0  # counted by `chunks`
        self._line_ends_written: int | None = None
        self._records_written = 0
        self.repeated_headers = 0  # in the blocks that this process has scanned

    def chunks(self) -> Iterator[Chunk]:
        # Not in the generator: processes that share the chunks fork before they take the first.
        return self._chunks(SharedNotes(Extent))

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        encoding, layout = self._head
        for path, node in self.options.cataloged.items():
            if not encoding.can_hold(node.get(CONSTANT) or ""):
                raise InputError(
                    f"the constant for {show_path(path)} has a character that the file's encoding, "
                    f"{encoding.known}, lacks; choose another"
                )

        def written() -> Iterator[Bytes]:
            for chunk in chunks:
                data = encoding.encode(cast(SharedChunk, chunk).changes())
                out.write(data)
                self._records_written += chunk.records
                yield np.frombuffer(data, np.uint8)

        out.write(encoding.mark)
        self._records_written = 0
        self._line_ends_written = count_line_ends(written(), layout.dialect.quote)

    def count_copy(self, copy: Opener) -> int:
        """Count a copy's records, without reading it if as many lines end outside quotes as in the source."""
        if (self._line_ends_written, self._records_written) == (self._line_ends, self._records):
            return self._records
        return CsvReader(copy, replace(self.options, settings=self.copy_settings())).count()

    def copy_settings(self) -> dict[str, Any]:
        """Return settings under which a copy reads as this file did, whatever its cells now look like."""
        encoding, layout = self._head
        return {
            "encoding": encoding.known,
            "delimiter": layout.dialect.delimiter,
            "quote": layout.dialect.quote,
            "escape": layout.dialect.escape,
            "header": layout.header is not None,
            "skip_rows": layout.lines_above,
            "footer_rows": self._footer_rows,
            "header_rows": len(layout.subheaders) + (layout.header is not None),
            "trust_rows": True,
        }

    @property
    def layout(self) -> Layout:
        return self._head.layout

    @cached_property
    def _head(self) -> Head:
        return read_head(self.opener, self._settings, self.options.is_personal, self._any_cells)

    def _chunks(self, extents: SharedNotes[Extent]) -> Iterator[Chunk]:
        encoding, layout = self._head
        self._records = self._line_ends = 0
        with self.opener() as source:
            stream = Utf8Stream(source, encoding)
            offset, rest, ahead = 0, b"", b""
            for number in count():
                could_jump = stream.can_jump
                if could_jump and (extent := extents.get(number)):
                    scan = partial(self._scan_at, offset, extent)
                    chunks: Sequence[Chunk] = [UnscannedChunk(extent.records, scan)]
                    rest = stream.read_at(offset + extent.size, extent.length - extent.size)
                    ahead = stream.read(FOOTER_BYTES)
                else:
                    text = stream.read_on(rest + ahead, max(self._block_bytes(number), len(rest)))
                    # Reading a little ahead shows where the file ends, so a small file is one block.
                    ahead = stream.read(FOOTER_BYTES)
                    self.warn(*self._head.guesses(self._settings))
                    block = Block(text, layout.dialect, offset, layout.body_start, last=not ahead)
                    extent, chunks = self._take(block, extents.get(number))
                    # Each process learns for itself of the footer, and of where decoding starts.
                    if len(chunks) == 1 and ahead and stream.can_jump == could_jump:
                        extents.note(number, extent)
                    rest = text[extent.size :]
                self._records += extent.records
                self._line_ends += extent.line_ends
                yield from chunks
                if not ahead:
                    return
                offset += extent.size

    def _block_bytes(self, number: int) -> int:
        """Return a block's size. Each column costs some calls per chunk, so larger blocks are faster."""
        for_width = BLOCK_BYTES * min(1 + self.layout.width // 100, 4)
        if self.options.chunk_records:  # a sample, for which a small block will do
            return for_width // 4 or 1
        return for_width if number < _SMALL_BLOCKS else max(for_width, 2 * BLOCK_BYTES)

    def _take(self, block: Block, noted: Extent | None) -> tuple[Extent, Sequence[Chunk]]:
        if noted:
            return noted, [UnscannedChunk(noted.records, lambda: self._scan(block)[0])]
        chunks = self._scan(block)
        line_ends = int(np.searchsorted(block.rows.line_ends, block.size))
        return Extent(len(block.text), block.size, sum(chunk.records for chunk in chunks), line_ends), chunks

    def _scan_at(self, offset: int, extent: Extent) -> CsvChunk:
        """Read and scan a block that this process had jumped over."""
        encoding, layout = self._head
        with self.opener() as source:
            text = Utf8Stream(source, encoding).read_at(offset, extent.length)
        block = Block(text, layout.dialect, offset, layout.body_start, last=False)
        found, chunks = self._take(block, None)
        if found != extent:
            raise ChangedError
        return cast(CsvChunk, chunks[0])

    def _scan(self, block: Block) -> list[CsvChunk]:
        self._check(block)
        if not block.size:
            return []
        rows, layout = block.rows, self.layout
        body, notes = self._without_headers(block, np.arange(np.searchsorted(rows.starts, block.size)))
        suspects = intruders.header_suspects(rows, body, layout)
        if respelled := intruders.respelled_headers(rows, suspects, layout):
            body = np.setdiff1d(body, respelled)
            self.repeated_headers += len(respelled)
        records = body
        if block.last:
            records, notes[FOOTER] = self._split_footer(block, body)
        if not self._settings.trust_rows:
            # What only seems a footer may be a second table.
            doubted = body if self._settings.footer_rows is None else records
            is_first = not block.offset and layout.header is None
            suspects = suspects[np.isin(suspects, doubted[int(is_first) :])] if len(suspects) else suspects
            for row, problem in intruders.misplaced(
                rows, records, suspects, layout, self.options.is_personal
            ):
                raise self._error(block, int(rows.starts[row]), problem)
        return list(self._cut(block, records, notes))

    def _without_headers(self, block: Block, records: Ints) -> tuple[Ints, Notes]:
        """Return the rows that are not repeated headers, and the spans of title and header text to scan."""
        layout, rows = self.layout, block.rows
        repeats = intruders.repeated_headers(rows, records, layout)
        around = [row for row in intruders.repeated_with(rows, repeats, layout) if row < len(records)]
        self.repeated_headers += len(repeats)
        headers = (rows.ends[repeats] - len(layout.header or b"")).tolist() if layout.personal else []
        notes: Notes = {TITLE: _spans(rows, around)}
        if not block.offset:
            notes = {TITLE: layout.titles + notes[TITLE], SUBHEADER: layout.subheaders}
            headers.insert(0, layout.header_start)
        notes[HEADER] = [(at + start, at + end) for at in headers for start, end in layout.personal]
        return np.delete(records, [*repeats, *around]), notes

    def _check(self, block: Block) -> None:
        rows = block.rows
        if not _is_utf8(rows.bytes):
            at = len(_valid_start(rows.data))
            advice = "mend it or set `encoding`, for example to cp1252"
            problem = f"the text is not {self._head.encoding.known}; {advice}"
            raise self._error(block, at, problem)
        if rows.misquoted is not None:
            raise self._error(block, rows.misquoted, f"text follows a closing quote; {QUOTE_ADVICE}")
        if block.last and rows.size < len(rows.data):
            raise self._error(block, rows.size, f"a quote is never closed; {QUOTE_ADVICE}")
        if max(len(rows.data) - rows.size, (rows.ends - rows.starts).max(initial=0)) > MAX_RECORD_BYTES:
            at = rows.starts[0] if len(rows) and rows.ends[0] > MAX_RECORD_BYTES else rows.size
            problem = f"a row is longer than {MAX_RECORD_BYTES >> 20} MiB; is a quote never closed?"
            raise self._error(block, int(at), problem)
        if rows.widths.max(initial=0) > MAX_FIELDS:
            raise self._error(
                block, int(rows.starts[rows.widths.argmax()]), f"the row has {TOO_MANY_COLUMNS}"
            )

    def _split_footer(self, block: Block, records: Ints) -> tuple[Ints, list[Span]]:
        rows = block.rows
        tail = records[rows.starts[records] >= block.size - FOOTER_BYTES].tolist()
        if self._settings.footer_rows is not None:
            length = min(self._settings.footer_rows, len(tail))
        else:
            length = self._guess_footer(rows, tail)
            if length and self._footer_rows is None:
                self.warnings.append(
                    f"the last {length} row(s) are read as a footer; set `footer_rows` if that is wrong"
                )
        self._footer_rows = length
        records, footer = np.split(records, [len(records) - length])
        return records, _spans(rows, footer)

    def _guess_footer(self, rows: Rows, tail: list[int]) -> int:
        return footer_length(rows, tail, self.layout.width)

    def _cut(self, block: Block, records: Ints, notes: Notes) -> Iterator[CsvChunk]:
        step = self.options.chunk_records or _CHUNK_RECORDS
        edges = [0, *block.rows.starts[records[step::step]].tolist(), block.size]
        for at, (start, end) in enumerate(pairwise(edges)):
            own = records[at * step : (at + 1) * step]
            names = self.layout.names[: self._width(block, own)]
            within = {path: [s for s in found if start <= s[0] < end] for path, found in notes.items()}
            yield self._chunk_class(
                block.rows,
                (start, end),
                own,
                {(name,): index for index, name in enumerate(names)},
                {path: found for path, found in within.items() if found},
                self.layout.labels,
            )

    def _width(self, block: Block, records: Ints) -> int:
        """Return the number of columns that these records use.

        A row with too many cells is refused. Its cells have probably shifted, which can put a personal value
        into a column that is kept.
        """
        layout, rows = self.layout, block.rows
        wide = records[rows.widths[records] > layout.width]
        used = rows.used_widths(wide)
        if len(too_wide := np.flatnonzero(used > len(layout.names))):
            raise self._error(
                block,
                int(rows.starts[wide[too_wide[0]]]),
                f"the row has {used[too_wide[0]]} cells but the table has {len(layout.names)} columns; "
                "quote cells that hold the separator, or set `delimiter` or `skip_rows`",
            )
        return int(used.max(initial=layout.width))

    def _error(self, block: Block, at: int, problem: str) -> InputError:
        """Return an error that names the line. Lines are counted only here, so good files pay nothing."""
        line, left, previous = 1, block.offset + at, b""
        with self.opener() as source:
            stream = Utf8Stream(source, self._head.encoding)
            while text := stream.read(BLOCK_BYTES)[:left]:
                line += text.count(b"\n") + text.count(b"\r") - (previous + text).count(b"\r\n")
                left, previous = left - len(text), text[-1:]
        return InputError(f"line {line}: {problem}")


def _spans(rows: Rows, chosen: Ints | list[int]) -> list[Span]:
    ends = rows.trimmed(rows.starts[chosen], rows.ends[chosen])
    return list(zip(rows.starts[chosen].tolist(), ends.tolist(), strict=True))


def _is_utf8(data: Bytes) -> bool:
    try:
        if data.max(initial=0) > 127:
            pieces(data, np.array([0, len(data)])).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _valid_start(data: bytes) -> bytes:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return data[: error.start]
    return data
