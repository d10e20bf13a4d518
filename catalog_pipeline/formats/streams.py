"""Binary streams over bytes that lie in no file of their own."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

from catalog_pipeline.formats.base import Opener

_BLOCK = 1 << 16


def generated(blocks: Callable[[], Iterable[bytes]]) -> BinaryIO:
    """Return a stream of what `blocks()` yields. To seek backwards, it calls `blocks` again."""
    return cast(BinaryIO, _Buffered(_Generated(blocks)))


@contextmanager
def sliced(opener: Opener, start: int, size: int) -> Iterator[BinaryIO]:
    """Open a range of a seekable file as a file."""
    with opener() as whole:

        def read_at(position: int, most: int) -> bytes:
            whole.seek(start + position)
            return whole.read(most)

        yield ranged(read_at, size)


def ranged(read_at: Callable[[int, int], bytes], size: int) -> BinaryIO:
    """Return a stream of `size` bytes, which `read_at(position, most)` gives."""
    return cast(BinaryIO, _Buffered(_Ranged(read_at, size)))


class _Seekable(io.RawIOBase):
    _position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        start = self._end() if whence == io.SEEK_END else self._position if whence == io.SEEK_CUR else 0
        self._position = max(0, start + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._next(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _next(self, most: int) -> bytes | memoryview:
        raise NotImplementedError

    def _end(self) -> int:
        raise NotImplementedError


class _Ranged(_Seekable):
    def __init__(self, read_at: Callable[[int, int], bytes], size: int) -> None:
        self._read_at, self._size = read_at, size

    def _next(self, most: int) -> bytes:
        most = min(most, self._size - self._position)
        return self._read_at(self._position, most) if most > 0 else b""

    def _end(self) -> int:
        return self._size


class _Generated(_Seekable):
    def __init__(self, blocks: Callable[[], Iterable[bytes]]) -> None:
        self._make = blocks
        self._blocks: Iterator[bytes] | None = None
        self._block, self._start = memoryview(b""), 0  # the latest block, and its position

    def close(self) -> None:
        self._rewind()
        super().close()

    def _next(self, most: int) -> memoryview:
        if self._position < self._start:
            self._rewind()
        while self._position >= self._start + len(self._block) and self._advance():
            pass
        return self._block[self._position - self._start :][:most]

    def _end(self) -> int:
        while self._advance():
            pass
        return self._start + len(self._block)

    def _advance(self) -> bool:
        self._blocks = self._blocks or iter(self._make())
        try:
            block = next(self._blocks, None)
        except BaseException:
            self._rewind()  # or the next read would take the failure for the end
            raise
        if block is not None:
            self._block, self._start = memoryview(block).cast("B"), self._start + len(self._block)
        return block is not None

    def _rewind(self) -> None:
        if close := getattr(self._blocks, "close", None):
            close()
        self._blocks, self._block, self._start = None, memoryview(b""), 0


class _Buffered(io.BufferedIOBase):
    """A wrapper that hides a `BufferedReader`, which formats take for a local file that seeks cheaply."""

    def __init__(self, raw: io.RawIOBase) -> None:
        self._buffered = io.BufferedReader(raw, _BLOCK)
        for name in ("read", "read1", "readinto", "readline", "readable", "seek", "seekable", "tell"):
            setattr(self, name, getattr(self._buffered, name))

    def close(self) -> None:
        self._buffered.close()
        super().close()
