"""A file over HTTP as a seekable stream. It uses range requests, or else downloads from the start."""

import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO, cast

import xxhash

from catalog_pipeline.formats.packing import is_gzipped
from catalog_pipeline.model.errors import ChangedError, DeniedError, InputError
from catalog_pipeline.sources.files.blocks import MOST_AT_ONCE, BlockFile
from catalog_pipeline.sources.files.cache import Cache
from catalog_pipeline.sources.files.compression import decompressed
from catalog_pipeline.sources.files.http.client import BrokenError, Client, Reply, exchanging
from catalog_pipeline.sources.files.http.heads import Head, coding, request_headers, span_of
from catalog_pipeline.sources.files.http.index import is_html

BLOCK = 64 << 10

_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(eq=False)
class Version:
    """One version of a remote file, with what its streams have learned, so that none mixes two versions."""

    url: str = field(repr=False)
    name: str = field(repr=False)
    head: Head
    size: int | None = None  # as a reply's body showed it
    has_ranges: bool = True  # until a reply shows otherwise
    digests: dict[int, int] = field(default_factory=dict)  # of the blocks that were read, by number
    is_current: bool = True

    def check(self, is_same: bool = True) -> None:
        """Raise `ChangedError` if the file differs now, or did at an earlier check."""
        self.is_current &= is_same
        if not self.is_current:
            raise ChangedError


class Download(BlockFile):
    def __init__(self, client: Client, cache: Cache, version: Version) -> None:
        super().__init__(cache, version, BLOCK)
        self._client, self._version = client, version
        self._reply = ExitStack()  # closes the reply that holds the whole file
        self._blocks: Iterator[tuple[int, bytes]] | None = None
        self._last = -1, b""  # the block that it gave last

    def readinto(self, buffer: Any) -> int:
        self._version.check()
        is_past_end = self._version.size is not None and self._position >= self._version.size
        return 0 if is_past_end else super().readinto(buffer)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _size(self) -> int:
        version = self._version
        # Fetch the last block, to confirm the size that the headers gave.
        number = max((version.head.size or 0) - 1, 0) // BLOCK
        while version.size is None:
            self._block(number)
            number += 1
        return version.size

    def _fetch(self, number: int, count: int) -> bytes:
        return self._client.retry_if_broken(lambda: self._cached(number) or self._download(number, count))

    def _download(self, number: int, count: int) -> bytes:
        try:
            with exchanging(BrokenError):
                return (self._version.has_ranges and self._by_range(number, count)) or self._read_on(number)
        except BaseException:
            self._hang_up()
            raise

    def _by_range(self, number: int, count: int) -> bytes:
        """Return the block, or nothing if the server turns out not to serve ranges."""
        reply = self._request(number, count)
        if _ignores_range(reply, count):
            self._version.has_ranges = False
            self._blocks = self._whole(self._reply.enter_context(reply))
            return b""
        if block := self._read_range(reply, number):
            self._compare_again(number)
        return block

    def _read_on(self, number: int) -> bytes:
        """Return the block from a download of the whole file, which starts again if it has gone past it."""
        if self._blocks is None or number < self._last[0]:
            self._hang_up()
            self._blocks = self._whole(self._reply.enter_context(self._request(0, 0)))
        while self._last[0] < number:
            self._last = next(self._blocks, (number, b""))
        return self._last[1]

    def _hang_up(self) -> None:
        self._reply.close()
        self._blocks, self._last = None, (-1, b"")

    def _request(self, number: int, count: int) -> Reply:
        version = self._version
        headers = request_headers(version.url, number * BLOCK, (number + count) * BLOCK)
        reply = self._client.get(version.url, headers, (200, 206, 416) if count else (200,))
        # Without a stamp, the head may be that of another rendering.
        is_used = reply.status_code == 206 or not count or _ignores_range(reply, count)
        if version.head.stamp and is_used and version.head.contradicts(Head.of(reply)):
            reply.close()
            version.check(False)
        return reply

    def _read_range(self, reply: Reply, number: int) -> bytes:
        """Keep a reply's whole blocks and return the first. If it has none, ranges are not used again."""
        start, end, size = span_of(reply) or (0, 0, 0)
        if end < size:
            end -= (end - start) % BLOCK
        is_wanted = reply.status_code == 206 and not coding(reply) and start == number * BLOCK
        with reply:
            if not (is_wanted and 0 < end - start <= MOST_AT_ONCE):
                self._version.has_ranges = False
                return b""
            self._learn_size(size)
            data = reply.raw.read(end - start)
        if len(data) < end - start:
            raise BrokenError("the reply is cut short")
        return self._remember_all(number, data)

    def _compare_again(self, number: int) -> None:
        """Notice a change in a file without a stamp, by fetching again the block that was read first."""
        first = next(iter(self._version.digests))
        if not self._version.head.stamp and first != number:
            self._read_range(self._request(first, 1), first)

    def _whole(self, reply: Reply) -> Iterator[tuple[int, bytes]]:
        """Yield a whole file's numbered blocks. We unpack it, as urllib3 overlooks truncated gzip."""
        version, packing = self._version, coding(reply)
        if packing not in ("", "gzip", "x-gzip"):
            raise InputError("the server sends it in a Content-Encoding other than gzip")
        reply.raw.auto_close = False  # or the buffer could not be read to its end
        body = io.BufferedReader(reply.raw, BLOCK)
        # For a `.gz` file, the header mostly describes the file itself.
        is_packed = packing and (not is_gzipped(version.name) or _holds_gzip(body.peek()))
        size = 0
        with decompressed(cast(BinaryIO, body), "body.gz" if is_packed else "") as plain:
            while len(block := plain.read(BLOCK)) == BLOCK:
                yield size // BLOCK, self._remember_all(size // BLOCK, block)
                size += BLOCK
        # A body with no length of its own ends where the connection does.
        if version.head.stamp and not packing and size + len(block) < (version.head.size or 0):
            raise BrokenError("the reply is cut short")
        self._remember(size // BLOCK, block)
        self._learn_size(size + len(block))
        yield size // BLOCK, block

    def _learn_size(self, size: int) -> None:
        self._version.check(self._version.size in (None, size))
        self._version.size = size

    def _remember(self, number: int, block: bytes) -> None:
        version, digest = self._version, xxhash.xxh3_64_intdigest(block)
        if number == 0 and is_html(block) and not version.name.lower().endswith((".html", ".htm", ".xhtml")):
            raise DeniedError("the reply is an HTML page, such as a login page, and not the file")
        version.check(version.digests.setdefault(number, digest) == digest)
        super()._remember(number, block)


def _ignores_range(reply: Reply, count: int) -> bool:
    """Return whether a reply holds the whole file. Some servers send a range with status 200."""
    is_as_long_as_asked = reply.headers.get("Content-Length") == str(count * BLOCK)
    return reply.status_code == 200 and not is_as_long_as_asked and "Content-Range" not in reply.headers


def _holds_gzip(packed: bytes) -> bool:
    with suppress(zlib.error):
        return zlib.decompressobj(wbits=31).decompress(packed, len(_GZIP_MAGIC)) == _GZIP_MAGIC
    return False
