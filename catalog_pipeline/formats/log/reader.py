"""Reads a log or prose line by line, and writes its copy."""

from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO

from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions, bounded_lists
from catalog_pipeline.formats.log.chunk import LineChunk, part_finder
from catalog_pipeline.formats.log.head import first_lines
from catalog_pipeline.formats.log.lines import Lines
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.fields import SCRUBBED, FieldType, Wording

_CHUNK_LINES = 5000  # as many as a large sample asks for, so that later passes meet its chunks again
_CHUNK_LENGTH = 1 << 20


class LogReader(Reader):
    parallel = True
    path, wording = ("message",), Wording.LOG

    def __init__(self, opener: Opener, options: ReadOptions) -> None:
        super().__init__(opener, options)
        self._find_parts = part_finder(options.find_values)  # before any process is forked

    def chunks(self) -> Iterator[Chunk]:
        first_lines(self._lines)
        leaf = Leaf(FieldType.STRING, stated=(("classification", None), (SCRUBBED, self.wording.value)))
        sized = ((line, len(line.text)) for line in self._lines)
        for lines in bounded_lists(sized, self.options.chunk_records or _CHUNK_LINES, _CHUNK_LENGTH):
            if self._lines.guessed:
                self.warn(f"the text is read as {self._lines.guessed}; set `encoding` if that is wrong")
            yield LineChunk(lines, self.path, leaf, self._find_parts)

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        out.write(self._lines.mark)
        for chunk in chunks:
            assert isinstance(chunk, LineChunk)
            changed, encode = chunk.changes(), self._lines.encode
            lines = enumerate(chunk.lines)
            out.write(
                b"".join(encode(changed.get(row, text) + end, codec) for row, (text, end, codec) in lines)
            )

    def count_copy(self, copy: Opener) -> int:
        return sum(1 for _ in Lines(copy, self.options.settings.get("encoding")))

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.opener, self.options.settings.get("encoding"))


class ProseReader(LogReader):
    path, wording = ("text",), Wording.PROSE
