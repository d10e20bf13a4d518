"""A file over HTTP as a stream that can seek: by ranges where the server has them, else by reading on."""

import io
import zlib
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO, cast

import xxhash

from catalog_pipeline.model.errors import ChangedError, DeniedError, InputError
from catalog_pipeline.sources.files.blocks import MOST_AT_ONCE, BlockFile
from catalog_pipeline.sources.files.cache import Cache
from catalog_pipeline.sources.files.compression import decompressed, is_gzipped
from catalog_pipeline.sources.files.http.client import Client, ExchangeError, Reply, exchanging
from catalog_pipeline.sources.files.http.heads import Head, coding, request_headers, span_of
from catalog_pipeline.sources.files.http.index import is_html

BLOCK = 64 << 10

_GZIP_MAGIC = b"\x1f\x8b"


class BrokenError(ExchangeError):
    """A body broke off. Nothing has tried it again yet."""


@dataclass(eq=False)
class Version:
    """One state of a file. Its streams share what they learn, and never mix in the bytes of another."""

    url: str = field(repr=False)
    name: str = field(repr=False)
    head: Head
    size: int | None = None  # as a reply's body showed it
    has_ranges: bool = True  # until a reply shows otherwise
    digests: dict[int, int] = field(default_factory=dict)  # of the blocks that were read, by number
    is_current: bool = True

    def check(self, is_same: bool = True) -> None:
        """Once it has changed, not even what is cached is given."""
        self.is_current &= is_same
        if not self.is_current:
            raise ChangedError


class Download(BlockFile):
    def __init__(self, client: Client, cache: Cache, version: Version) -> None:
        super().__init__(cache, version, BLOCK)
        self._client, self._version = client, version
        self._body: Generator[tuple[int, bytes]] | None = None
        self._last = -1, b""  # the block that the body gave last

    def readinto(self, buffer: Any) -> int:
        self._version.check()
        is_past_end = self._version.size is not None and self._position >= self._version.size
        return 0 if is_past_end else super().readinto(buffer)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _size(self) -> int:
        version = self._version
        # The reply that holds the last block bears out what the head said.
        number = max((version.head.size or 0) - 1, 0) // BLOCK
        while version.size is None:
            self._block(number)
            number += 1
        return version.size

    def _fetch(self, number: int, count: int) -> bytes:
        retries = self._client.access.retries
        while True:
            try:
                return self._cached(number) or self._read_on(number, count)
            except BrokenError:
                if (retries := retries - 1) < 0:
                    raise

    def _read_on(self, number: int, count: int) -> bytes:
        if number < self._last[0]:
            self._hang_up()
        while self._last[0] < number:
            body = self._body = self._body or self._blocks(number, count)
            try:
                self._last = next(body)
            except StopIteration:
                self._hang_up()
                if (size := self._version.size) is not None and number * BLOCK >= size:
                    break
            except BaseException:
                self._hang_up()
                raise
        return self._last[1]

    def _hang_up(self) -> None:
        if self._body:
            self._body.close()
        self._body, self._last = None, (-1, b"")

    def _blocks(self, number: int, count: int) -> Generator[tuple[int, bytes]]:
        """Those of a range that starts at `number`, or else those of the whole file."""
        version = self._version
        if version.has_ranges:
            with self._request(number, count) as reply:
                if _ignores_range(reply, count):
                    version.has_ranges = False
                    yield from self._whole(reply)
                    return
                blocks = self._range(reply, number)
            if version.has_ranges:
                self._compare_again(number)
                yield from blocks.items()
                return
        with self._request(0, 0) as reply:
            yield from self._whole(reply)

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

    def _range(self, reply: Reply, number: int) -> dict[int, bytes]:
        """Its whole blocks. A reply that holds none at the right place ends the use of ranges."""
        start, end, size = span_of(reply) or (0, 0, 0)
        if reply.status_code != 206 or coding(reply) or start != number * BLOCK:
            end = start
        if end < size:
            end -= (end - start) % BLOCK
        if not 0 < end - start <= MOST_AT_ONCE:
            self._version.has_ranges = False
            return {}
        self._learn_size(size)
        body = io.BufferedReader(_Body(reply))
        blocks = {at // BLOCK: body.read(min(BLOCK, end - at)) for at in range(start, end, BLOCK)}
        if sum(map(len, blocks.values())) < end - start:
            raise BrokenError("the reply is cut short")
        return {at: self._keep(at, block) for at, block in blocks.items()}

    def _compare_again(self, number: int) -> None:
        """Without a stamp, the block read first bears witness: a file's head, or Parquet's footer."""
        first = next(iter(self._version.digests))
        if not self._version.head.stamp and first != number:
            with self._request(first, 1) as reply:
                self._range(reply, first)

    def _whole(self, reply: Reply) -> Generator[tuple[int, bytes]]:
        version, packing = self._version, coding(reply)
        if packing not in ("", "gzip", "x-gzip"):
            raise InputError("the server sends it in a Content-Encoding other than gzip")
        body = io.BufferedReader(_Body(reply), BLOCK)
        # For a `.gz` file, the header mostly describes the file itself.
        is_packed = packing and (not is_gzipped(version.name) or _holds_gzip(body.peek()))
        size = 0
        with decompressed(cast(BinaryIO, body), ".gz" if is_packed else "") as plain:
            while len(block := plain.read(BLOCK)) == BLOCK:
                yield size // BLOCK, self._keep(size // BLOCK, block)
                size += BLOCK
        # A body with no length of its own ends where the connection does.
        if version.head.stamp and not packing and size + len(block) < (version.head.size or 0):
            raise BrokenError("the reply is cut short")
        self._keep(size // BLOCK, block)
        self._learn_size(size + len(block))
        yield size // BLOCK, block

    def _learn_size(self, size: int) -> None:
        self._version.check(self._version.size in (None, size))
        self._version.size = size

    def _keep(self, number: int, block: bytes) -> bytes:
        version, digest = self._version, xxhash.xxh3_64_intdigest(block)
        if number == 0 and is_html(block) and not version.name.lower().endswith((".html", ".htm", ".xhtml")):
            raise DeniedError("the reply is an HTML page, such as a login page, and not the file")
        version.check(version.digests.setdefault(number, digest) == digest)
        self._remember(number, block)
        return block


class _Body(io.RawIOBase):
    """A reply's bytes as they were sent."""

    def __init__(self, reply: Reply) -> None:
        self._raw = reply.raw

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            with exchanging():
                data = self._raw.read(len(buffer), decode_content=False)
        except ExchangeError as error:
            raise BrokenError(str(error)) from None
        buffer[: len(data)] = data
        return len(data)


def _ignores_range(reply: Reply, count: int) -> bool:
    """Some servers send the range that was asked for, but under the status of a whole file."""
    is_as_long_as_asked = reply.headers.get("Content-Length") == str(count * BLOCK)
    return reply.status_code == 200 and not is_as_long_as_asked and "Content-Range" not in reply.headers


def _holds_gzip(packed: bytes) -> bool:
    with suppress(zlib.error):
        return zlib.decompressobj(wbits=31).decompress(packed, len(_GZIP_MAGIC)) == _GZIP_MAGIC
    return False
