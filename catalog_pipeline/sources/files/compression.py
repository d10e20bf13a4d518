"""Packs and unpacks the files whose names end in `.gz`."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, cast

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_UNPACKED_RATIO, UNPACKED_FLOOR, most_unpacked

_GLANCE = 4096
_BLOCK = 1 << 16
_TOO_DENSE = (
    f"the gzip data unpacks to more than {UNPACKED_FLOOR >> 20} MiB and {MAX_UNPACKED_RATIO} times its size; "
    "if you trust the file, unpack it first"
)


def is_gzipped(name: str) -> bool:
    return name.lower().endswith(".gz")


@contextmanager
def decompressed(stream: BinaryIO, name: str, trusted: bool = False) -> Iterator[BinaryIO]:
    """Unpack the stream if its name ends in `.gz`, within a limit unless it is `trusted`."""
    if not is_gzipped(name):
        yield stream
        return
    try:
        with gzip.open(stream) if trusted else _Buffered(_Unpacked(stream)) as plain:
            yield cast(BinaryIO, plain)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("the gzip data is damaged or cut short") from None


@contextmanager
def compressed(stream: BinaryIO, name: str) -> Iterator[BinaryIO]:
    if not is_gzipped(name):
        yield stream
        return
    # No name and no time in the header: the same input gives the same bytes.
    with gzip.GzipFile(filename="", fileobj=stream, mode="wb", compresslevel=6, mtime=0) as packed:
        yield cast(BinaryIO, packed)


class _Packed:
    """A gzip stream that counts the bytes read, and refuses at once one whose start unpacks too far."""

    def __init__(self, stream: BinaryIO) -> None:
        head = stream.read(_GLANCE)
        if _unpacks_past(head, MAX_UNPACKED_RATIO * _GLANCE):
            head += stream.read(UNPACKED_FLOOR // MAX_UNPACKED_RATIO - len(head))
            if _unpacks_past(head, UNPACKED_FLOOR):
                raise InputError(_TOO_DENSE)
        self.stream, self._head, self.position = stream, io.BytesIO(head), 0

    def read(self, size: int) -> bytes:
        data = self._head.read(size)
        if len(data) < size:
            data += self.stream.read(size - len(data))
        self.position += len(data)
        return data

    def seek(self, position: int) -> None:
        self._head, self.position = io.BytesIO(), position
        self.stream.seek(position)


class _Unpacked(io.RawIOBase):
    """The unpacked bytes of a gzip stream. One size limit covers all its members."""

    def __init__(self, stream: BinaryIO) -> None:
        self._packed = _Packed(stream)
        self._plain = gzip.GzipFile(fileobj=self._packed, mode="rb")
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._packed.stream.seekable()

    def readinto(self, buffer: Any) -> int:
        size = self._plain.readinto(memoryview(buffer)[: 16 * _BLOCK])
        self._position += size
        if self._position > most_unpacked(self._packed.position):
            raise InputError(_TOO_DENSE)
        return size

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Seek by unpacking, which counts towards the limit."""
        while whence == io.SEEK_END and self.read(_BLOCK):
            pass
        goal = offset if whence == io.SEEK_SET else self._position + offset
        if goal < self._position:
            self._position = self._plain.seek(goal)
        while self._position < goal and self.read(min(goal - self._position, _BLOCK)):
            pass
        return self._position


class _Buffered(io.BufferedIOBase):
    """A wrapper that hides a `BufferedReader`, which formats take for a local file that seeks cheaply."""

    def __init__(self, raw: io.RawIOBase) -> None:
        buffered = io.BufferedReader(raw, _BLOCK)
        for name in ("read", "read1", "readinto", "readline", "readable", "seek", "seekable", "tell"):
            setattr(self, name, getattr(buffered, name))


def _unpacks_past(data: bytes, size: int) -> bool:
    with suppress(EOFError), gzip.open(io.BytesIO(data)) as plain:
        while size >= 0 and (block := plain.read(min(size + 1, 4 * _BLOCK))):
            size -= len(block)
    return size < 0
