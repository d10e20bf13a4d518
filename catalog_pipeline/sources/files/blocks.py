"""A remote file as a stream that can seek, and fetches little more than is read from it.

fsspec's buffered file does not fit: it needs the size beforehand, and no other stream shares its cache.
"""

import io
from abc import abstractmethod
from collections.abc import Hashable
from typing import Any

from catalog_pipeline.sources.files.cache import Cache

MOST_AT_ONCE = 8 << 20  # bytes in one request


class BlockFile(io.RawIOBase):
    def __init__(self, cache: Cache, version: Hashable, block_bytes: int) -> None:
        """Open a stream. All streams of one `version` of a file share their cached blocks."""
        self._cache, self._key, self._block_bytes = cache, version, block_bytes
        self._position = 0
        self._run = 0  # bytes read since the last jump

    @abstractmethod
    def _size(self) -> int: ...

    @abstractmethod
    def _fetch(self, number: int, count: int) -> bytes:
        """Return that block, which is empty past the end. The reader will likely want `count` blocks."""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        base = self._size() if whence == io.SEEK_END else self._position if whence == io.SEEK_CUR else 0
        if abs(base + offset - self._position) > self._block_bytes:
            self._run = 0
        self._position = max(0, base + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        number, inside = divmod(self._position, self._block_bytes)
        # The longer a reader has gone straight on, the more is fetched ahead of it.
        block = self._block(number, inside + max(len(view), self._run // 4))
        data = memoryview(block)[inside : inside + len(view)]
        view[: len(data)] = data
        self._position += len(data)
        self._run += len(data)
        return len(data)

    def _block(self, number: int, wanted_bytes: int = 0) -> bytes:
        if block := self._cached(number):
            return block
        most = max(1, -(-min(wanted_bytes, MOST_AT_ONCE) // self._block_bytes))
        return self._fetch(number, next((at for at in range(1, most) if self._cached(number + at)), most))

    def _cached(self, number: int) -> bytes | None:
        block: bytes | None = self._cache.get((self._key, number))
        return block

    def _remember_all(self, number: int, data: bytes) -> bytes:
        """Cache `data` as blocks from this number on, and return the first block."""
        for later, start in enumerate(range(0, len(data), self._block_bytes)):
            self._remember(number + later, data[start : start + self._block_bytes])
        return data[: self._block_bytes]

    def _remember(self, number: int, block: bytes) -> None:
        self._cache.put((self._key, number), block, len(block))
