"""Reads a file of HL7 v2 messages, and writes its copy."""

from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO

from catalog_pipeline.formats.base import Chunk, Reader, bounded_lists
from catalog_pipeline.formats.hl7.chunk import MessageChunk
from catalog_pipeline.formats.hl7.segments import Segment, read_segments
from catalog_pipeline.formats.log.lines import Lines

_CHUNK_MESSAGES, _CHUNK_LENGTH = 5000, 1 << 20
_SEGMENT_COST = 32  # what a segment takes beside its text, so that blank lines fill a chunk too


class Hl7Reader(Reader):
    parallel = True

    def chunks(self) -> Iterator[Chunk]:
        most = self.options.chunk_records or _CHUNK_MESSAGES
        for messages in bounded_lists(self._messages(), most, _CHUNK_LENGTH):
            yield MessageChunk([segment for message in messages for segment in message])

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        out.write(self._lines.mark)
        encode = self._lines.encode
        for chunk in chunks:
            assert isinstance(chunk, MessageChunk)
            changed = chunk.changes()
            out.write(
                b"".join(
                    encode(changed[row] + each.line.end, each.codec)
                    if row in changed
                    else encode(each.line.text + each.line.end, each.line.codec)
                    for row, each in enumerate(chunk.segments)
                )
            )

    def _messages(self) -> Iterator[tuple[list[Segment], int]]:
        """Yield each message's segments with their size. One that is too long for a chunk comes in parts."""
        message: list[Segment] = []
        size = 0
        for segment in read_segments(self._lines, "encoding" in self.options.settings):
            if message and (segment.name == "MSH" or size >= _CHUNK_LENGTH):
                yield message, size
                message, size = [], 0
            if not segment.name and any(map(str.isalnum, segment.text)):
                self.warn("some lines are no segments, and are masked as free text")
            if segment.codec and segment.codec == self._lines.guessed and not segment.text.isascii():
                self.warn(f"the text is read as {segment.codec}; set `encoding` if that is wrong")
            message.append(segment)
            size += len(segment.text) + _SEGMENT_COST
        yield message, size

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.opener, self.options.settings.get("encoding"))
