"""Unpacks compressed values within the limits, and compresses them again."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DECODED_BYTES, TOO_DENSE, most_unpacked

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LONGEST_HASH = 64
_MOST_MEMBERS = 1000  # streams that follow each other in one value


class UnreadableError(Exception):
    """A value is damaged or past a limit, so what it holds cannot be examined."""


class Compression(NamedTuple):
    name: str
    magic: bytes  # a pattern
    decompressor: Callable[[], Any]
    compress: Callable[[bytes], bytes]


_ZLIB = Compression("zlib", rb"\x78[\x01\x5e\x9c\xda]", zlib.decompressobj, partial(zlib.compress, level=9))
_COMPRESSIONS = (
    Compression("gzip", rb"\x1f\x8b\x08", partial(zlib.decompressobj, 31), partial(gzip.compress, mtime=0)),
    _ZLIB,
    Compression("bzip2", rb"BZh[1-9]1AY&SY", bz2.BZ2Decompressor, bz2.compress),
    Compression("xz", rb"\xfd7zXZ\x00", partial(lzma.LZMADecompressor, memlimit=128 << 20), lzma.compress),
    Compression("zstd", rb"\x28\xb5\x2f\xfd", zstd.ZstdDecompressor, zstd.compress),
)
MAGIC = b"|".join(each.magic for each in _COMPRESSIONS)
_MAGIC = re.compile(b"|".join(b"(%b)" % each.magic for each in _COMPRESSIONS))


def is_compressed(data: bytes) -> bool:
    return bool(_MAGIC.match(data))


class Inflater:
    """Decompresses the values of one column, and refuses the column if together they grow too much."""

    def __init__(self, packed_bytes: int) -> None:
        self._room = most_unpacked(packed_bytes)

    def inflate(self, data: bytes) -> tuple[Compression, bytes] | None:
        """Return a value's compression and content, or None if it is not compressed."""
        if not (found := _MAGIC.match(data)):
            return None
        compression, content = _COMPRESSIONS[(found.lastindex or 1) - 1], bytearray()
        try:
            for _ in range(_MOST_MEMBERS):
                stream = compression.decompressor()
                content += self._counted(stream.decompress(data, MAX_DECODED_BYTES + 1 - len(content)))
                if not stream.eof or len(content) > MAX_DECODED_BYTES:
                    break
                if not (data := stream.unused_data).strip(b"\0 "):
                    return compression, bytes(content)
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError):
            pass
        # A key or a hash may start like a compressed value by chance, and anything may start like zlib.
        if len(content) <= _LONGEST_HASH and (compression is _ZLIB or len(data) <= _LONGEST_HASH):
            return None
        raise UnreadableError

    def _counted(self, content: bytes) -> bytes:
        self._room -= len(content)
        if self._room < 0:
            raise InputError(f"a column of compressed values {TOO_DENSE}")
        return content
