"""Reads what pyarrow does not tell of a batch before it is unpacked: its compression and its size.

The numbers of the fields are those of Arrow's `Message.fbs` and `File.fbs`.
"""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES

FILE_MAGIC = b"ARROW1"
DAMAGED = "not an Arrow IPC file, or one that is cut short or damaged"

_DICTIONARY, _RECORD_BATCH = 2, 3
_CODECS = ("lz4", "zstd")


class Header(NamedTuple):
    is_dictionary: bool
    rows: int
    compression: str | None
    packed: int
    unpacked: int


class _Table(NamedTuple):
    """A table of FlatBuffers."""

    data: bytes
    start: int

    @classmethod
    def at(cls, data: bytes, pointer: int = 0) -> "_Table":
        return cls(data, pointer + _number("I", data, pointer))

    def number(self, field: int, kind: str) -> int:
        return _number(kind, self.data, place) if (place := self._place(field)) else 0

    def table(self, field: int) -> "_Table | None":
        return self.at(self.data, place) if (place := self._place(field)) else None

    def structs(self, field: int, layout: str) -> list[tuple[int, ...]]:
        if not (vector := self.table(field)):
            return []
        size = _number("I", self.data, vector.start) * struct.calcsize(layout)
        return [*struct.iter_unpack(layout, self.data[vector.start + 4 : vector.start + 4 + size])]

    def _place(self, field: int) -> int:
        index, entry = self.start - _number("i", self.data, self.start), 4 + 2 * field
        offset = _number("H", self.data, index + entry) if entry < _number("H", self.data, index) else 0
        return offset and self.start + offset


def file_headers(stream: BinaryIO) -> Iterator[Header]:
    """Yield the headers of a file's dictionaries, and then those of its batches."""
    end = stream.seek(-4 - len(FILE_MAGIC), io.SEEK_END)
    size = _number("i", stream.read(4))
    footer = _Table.at(_read(stream, end - size, size))
    for position, *_ in (*footer.structs(2, "<qqq"), *footer.structs(3, "<qqq")):
        if not (header := _message(stream, position)[0]):
            raise InputError(DAMAGED)
        yield header


def stream_headers(stream: BinaryIO) -> Iterator[Header]:
    position = 0
    while True:
        header, end = _message(stream, position)
        if header:
            yield header
        if end is None:
            break
        position = end
    if stream.read(1):
        raise InputError("more data follows the end of its Arrow stream")


def _message(stream: BinaryIO, position: int) -> tuple[Header | None, int | None]:
    """Return a message's header if it is a batch, and where it ends unless it ends the stream."""
    stream.seek(max(position, 0))
    if not (prefix := stream.read(4)):
        return None, None
    size = _number("i", stream.read(4) if prefix == b"\xff" * 4 else prefix)
    if not size:
        return None, None
    message = _Table.at(_read(stream, stream.tell(), size))
    kind, batch, body, packed = (
        message.number(1, "B"),
        message.table(2),
        stream.tell(),
        message.number(3, "q"),
    )
    if batch and kind == _DICTIONARY:
        batch = batch.table(1)
    if packed < 0 or not batch:
        raise InputError(DAMAGED)
    if kind not in (_DICTIONARY, _RECORD_BATCH):
        return None, body + packed
    codec, unpacked = None, packed
    if compression := batch.table(3):
        codec = _CODECS[compression.number(0, "B")]
        # Each compressed buffer starts with its unpacked length.
        buffers = sorted(each for each in batch.structs(2, "<qq") if each[1])
        unpacked = sum(max(_number("q", _read(stream, body + at, 8)), size) for at, size in buffers)
    # Nulls and runs take no room, so each value counts as a byte at least.
    values = max((length for length, _ in batch.structs(1, "<qq")), default=0)
    rows = batch.number(0, "q")
    return Header(kind == _DICTIONARY, rows, codec, packed, max(unpacked, values, rows)), body + packed


def _read(stream: BinaryIO, position: int, size: int) -> bytes:
    if not (0 <= position < 1 << 48 and 0 < size <= MAX_RECORD_BYTES):
        raise InputError(DAMAGED)
    stream.seek(position)
    return stream.read(size)


def _number(kind: str, data: bytes, position: int = 0) -> int:
    return int(struct.unpack_from(f"<{kind}", data, position)[0])
