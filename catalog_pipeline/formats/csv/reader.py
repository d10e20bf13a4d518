"""CSV, TSV and other delimited text. A copy differs from its source only in the replaced cells."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, pairwise
from typing import Any, BinaryIO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions, SharedChunk
from catalog_pipeline.formats.csv.blocks import FOOTER_BYTES, Block, Extent, Extents, UnscannedChunk
from catalog_pipeline.formats.csv.cells import CsvChunk, Span
from catalog_pipeline.formats.csv.encoding import NOT_TEXT, Encoding, Utf8Stream, whole_characters
from catalog_pipeline.formats.csv.header import footer_length
from catalog_pipeline.formats.csv.layout import Layout, find_layout, texts_of
from catalog_pipeline.formats.csv.rows import Rows, count_line_ends
from catalog_pipeline.formats.csv.settings import CsvSettings
from catalog_pipeline.model.buffers import Bytes, Ints, pieces, spans, to_flags
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES
from catalog_pipeline.model.paths import DOCUMENT, FieldPath

TITLE = (DOCUMENT, "title")
HEADER = (DOCUMENT, "header")
FOOTER = (DOCUMENT, "footer")

BLOCK_BYTES = 4 << 20
HEAD_BYTES = 1 << 20  # the encoding is detected in these, and the table must start in them
_CHUNK_RECORDS = 1 << 17
_SAMPLE_BYTES = 64 << 10
_MAX_FOOTER_ROWS = 30
_CONTROL = re.compile(rb"[\x00\x02-\x08\x0e-\x19]")
_QUOTE_ADVICE = "mend the quotes, or set `quote` (`none` if cells are never quoted) or `escape`"


class CsvReader(Reader):
    parallel = True

    def __init__(self, opener: Opener, options: ReadOptions) -> None:
        super().__init__(opener, options)
        self._settings = CsvSettings.parse(options.settings)
        self._sniffed: tuple[Encoding, Layout] | None = None
        self._footer_rows = self._settings.footer_rows
        self._records = self._line_ends = 0  # that `chunks` has met
        self._line_ends_written: int | None = None
        self.repeated_headers = 0  # in the blocks that this process has scanned

    def chunks(self) -> Iterator[Chunk]:
        # Not in the generator: processes that share the chunks fork before they take the first.
        return self._chunks(Extents())

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        encoding, layout = self._sniff()

        def written() -> Iterator[Bytes]:
            for chunk in chunks:
                data = encoding.encode(cast(SharedChunk, chunk).changes())
                out.write(data)
                yield np.frombuffer(data, np.uint8)

        out.write(encoding.mark)
        self._line_ends_written = count_line_ends(written(), layout.dialect.quote)

    def count_copy(self, copy: Opener) -> int:
        """A copy in which as many lines end outside quotes has as many records. Any other is read in full."""
        if self._line_ends_written == self._line_ends:
            return self._records
        return CsvReader(copy, replace(self.options, settings=self.copy_settings())).count()

    def copy_settings(self) -> dict[str, Any]:
        """Settings under which a copy reads as this file did, whatever its cells now look like."""
        encoding, layout = self._sniff()
        return {
            "encoding": encoding.name,
            "delimiter": layout.dialect.delimiter,
            "quote": layout.dialect.quote,
            "escape": layout.dialect.escape,
            "header": layout.header is not None,
            "skip_rows": layout.lines_above,
            "footer_rows": self._footer_rows,
        }

    @property
    def _layout(self) -> Layout:
        return self._sniff()[1]

    def _sniff(self) -> tuple[Encoding, Layout]:
        if self._sniffed is None:
            with self.opener() as source:
                head = source.read(HEAD_BYTES)
            complete = len(head) < HEAD_BYTES
            head = head if complete else whole_characters(head)
            encoding = Encoding.of(head, self._settings.encoding)
            text = head[len(encoding.mark) :].decode(encoding.name, "replace").encode()
            self._sniffed = encoding, self._find_layout(text + b"\n" * complete, complete)
            self._warn_of_guesses(*self._sniffed)
        return self._sniffed

    def _find_layout(self, text: bytes, complete: bool) -> Layout:
        if complete and not text.strip(b",;| \t\r\n"):
            raise InputError("the file is empty")
        start = text[:_SAMPLE_BYTES].rstrip(b"\0\n")
        if self._settings.encoding is None and self._is_binary(start):
            raise InputError(NOT_TEXT)
        many_lines = max(start.count(b"\n"), start.count(b"\r")) > 100 + (self._settings.skip_rows or 0)
        for sample in (text[:_SAMPLE_BYTES], text) if many_lines else (text,):
            if layout := find_layout(sample, self._settings, self.options.is_personal):
                return layout
        if not complete:
            raise InputError(f"no row ends in the first {HEAD_BYTES >> 20} MiB; is a quote never closed?")
        if self._settings.skip_rows:
            raise InputError("no complete row is left below the lines that `skip_rows` skips")
        if (quote := text.find(b'"')) >= 0:
            line = len(text[: quote + 1].splitlines())
            raise InputError(f"line {line}: a quote is never closed; {_QUOTE_ADVICE}")
        raise InputError("the file is empty")

    def _is_binary(self, start: bytes) -> bool:
        return len(_CONTROL.findall(start)) > len(start) / 50 + (b"\n" in start)

    def _warn_of_guesses(self, encoding: Encoding, layout: Layout) -> None:
        if self._settings.encoding is None and not encoding.name.startswith("utf"):
            self.warnings.append(f"the text is read as {encoding.name}; set `encoding` if that is wrong")
        if layout.titles and self._settings.skip_rows is None:
            self.warnings.append(
                f"the table starts on line {layout.lines_above + 1}, and what is above it is read as a "
                "title; set `skip_rows` if that is wrong"
            )
        if layout.doubtful:
            self.warnings.append(
                "the first row could be a person, so it is read as data; set `header` to say what it is"
            )
        if layout.personal:
            self.warnings.append("header cells that are personal values are read as data, not as names")

    def _chunks(self, extents: Extents) -> Iterator[Chunk]:
        encoding, layout = self._sniff()
        # Each column costs a few calls per chunk, so a wide table is read in larger blocks.
        block_bytes = BLOCK_BYTES * min(1 + layout.width // 100, 4)
        if self.options.chunk_records:  # a sample, for which a small block will do
            block_bytes = block_bytes // 4 or 1
        self._records = self._line_ends = 0
        with self.opener() as source:
            stream = Utf8Stream(source, encoding)
            offset, text = 0, stream.read(block_bytes)
            for number in count():
                # Reading a little ahead shows where the file ends, so a small file is one block.
                ahead = stream.read(FOOTER_BYTES)
                block = Block(text, layout.dialect, offset, layout.body_start, last=not ahead)
                extent, chunks = self._take(block, number, extents)
                self._records += extent.records
                self._line_ends += extent.line_ends
                yield from chunks
                if block.last:
                    return
                rest = text[extent.size :]
                offset, text = offset + extent.size, stream.read_on(rest + ahead, max(block_bytes, len(rest)))

    def _take(self, block: Block, number: int, extents: Extents) -> tuple[Extent, Sequence[Chunk]]:
        if extent := extents.get(number):
            return extent, [UnscannedChunk(extent.records, lambda: self._scan(block)[0])]
        chunks = self._scan(block)
        line_ends = int(np.searchsorted(block.rows.line_ends, block.size))
        extent = Extent(block.size, sum(chunk.records for chunk in chunks), line_ends)
        if len(chunks) == 1 and not block.last:  # each process learns of the footer for itself
            extents.note(number, extent)
        return extent, chunks

    def _scan(self, block: Block) -> list[CsvChunk]:
        self._check(block)
        if not block.size:
            return []
        layout, rows = self._layout, block.rows
        records: Ints = np.arange(np.searchsorted(rows.starts, block.size))
        notes: dict[FieldPath, list[Span]] = {TITLE: [] if block.offset else layout.titles}
        repeats = _repeated_headers(rows, records, layout)
        if layout.header and layout.personal:
            starts = [] if block.offset else [layout.header_start]
            starts += (rows.ends[repeats] - len(layout.header)).tolist()
            notes[HEADER] = [(at + start, at + end) for at in starts for start, end in layout.personal]
        records = np.delete(records, repeats)
        self.repeated_headers += len(repeats)
        if block.last:
            records, notes[FOOTER] = self._split_footer(block, records)
        return list(self._cut(block, records, notes))

    def _check(self, block: Block) -> None:
        rows = block.rows
        try:
            pieces(rows.data, np.array([0, len(rows.bytes)])).validate(full=True)
        except pa.ArrowInvalid:
            at = len(_valid_start(rows.data))
            problem = f"the text is not {self._sniff()[0].name}; set `encoding`, for example to cp1252"
            raise self._error(block, at, problem) from None
        if rows.misquoted is not None:
            raise self._error(block, rows.misquoted, f"text follows a closing quote; {_QUOTE_ADVICE}")
        if block.last and rows.size < len(rows.data):
            raise self._error(block, rows.size, f"a quote is never closed; {_QUOTE_ADVICE}")
        if max(len(rows.data) - rows.size, (rows.ends - rows.starts).max(initial=0)) > MAX_RECORD_BYTES:
            at = rows.starts[0] if len(rows) and rows.ends[0] > MAX_RECORD_BYTES else rows.size
            problem = f"a row is longer than {MAX_RECORD_BYTES >> 20} MiB; is a quote never closed?"
            raise self._error(block, int(at), problem)

    def _split_footer(self, block: Block, records: Ints) -> tuple[Ints, list[Span]]:
        rows = block.rows
        tail = records[rows.starts[records] >= block.size - FOOTER_BYTES].tolist()
        if self._settings.footer_rows is not None:
            length = min(self._settings.footer_rows, len(tail))
        else:
            length = self._guess_footer(rows, tail[-_MAX_FOOTER_ROWS:])
            if length and self._footer_rows is None:
                self.warnings.append(
                    f"the last {length} row(s) are read as a footer; set `footer_rows` if that is wrong"
                )
        self._footer_rows = length
        records, footer = np.split(records, [len(records) - length])
        ends = rows.trimmed(rows.starts[footer], rows.ends[footer])
        return records, list(zip(rows.starts[footer].tolist(), ends.tolist(), strict=True))

    def _guess_footer(self, rows: Rows, tail: list[int]) -> int:
        after_blank = [row != tail[0] and rows.follows_blank(row) for row in tail]
        return footer_length(tail, partial(texts_of, rows), after_blank, self._layout.width)

    def _cut(self, block: Block, records: Ints, notes: dict[FieldPath, list[Span]]) -> Iterator[CsvChunk]:
        step = self.options.chunk_records or _CHUNK_RECORDS
        edges = [0, *block.rows.starts[records[step::step]].tolist(), block.size]
        for at, (start, end) in enumerate(pairwise(edges)):
            own = records[at * step : (at + 1) * step]
            names = self._layout.names[: self._width(block, own)]
            within = {path: [s for s in found if start <= s[0] < end] for path, found in notes.items()}
            yield CsvChunk(
                block.rows,
                (start, end),
                own,
                {(name,): index for index, name in enumerate(names)},
                {path: found for path, found in within.items() if found},
            )

    def _width(self, block: Block, records: Ints) -> int:
        """The columns that these records use.

        A row with too many cells is refused. Its cells have probably shifted, which can put a personal
        value into a column that is kept.
        """
        layout, rows = self._layout, block.rows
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
        """Lines are counted only now, so that good files do not pay for it."""
        line, left, previous = 1, block.offset + at, b""
        with self.opener() as source:
            stream = Utf8Stream(source, self._sniff()[0])
            while text := stream.read(BLOCK_BYTES)[:left]:
                line += text.count(b"\n") + text.count(b"\r") - (previous + text).count(b"\r\n")
                left, previous = left - len(text), text[-1:]
        return InputError(f"line {line}: {problem}")


def _repeated_headers(rows: Rows, records: Ints, layout: Layout) -> Ints:
    """Rows that spell the header again, as in files joined end to end."""
    if layout.header is None or layout.width == 1:
        return records[:0]
    starts, ends = rows.starts[records], rows.ends[records]
    extra = ends - starts - len(layout.header)
    alike = np.flatnonzero((extra == 0) | (extra == len(codecs.BOM_UTF8)))
    alike = alike[rows.bytes[starts[alike]] == np.where(extra[alike], codecs.BOM_UTF8[0], layout.header[0])]
    header = pieces(layout.header, np.array([0, len(layout.header)]))[0]
    texts = spans(rows.data, ends[alike] - len(layout.header), ends[alike])
    repeats: Ints = records[alike[to_flags(pc.equal(texts, header))]]
    return repeats


def _valid_start(data: bytes) -> bytes:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return data[: error.start]
    return data
