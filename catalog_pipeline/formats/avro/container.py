"""Reads and writes Avro container files. Unlike fastavro's reader, this notices every truncation."""

import bz2
import hashlib
import json
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, NamedTuple

import cramjam
import lz4.block

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import (
    MAX_FIELDS,
    MAX_RECORD_BYTES,
    MAX_RECORD_VALUES,
    MAX_UNPACKED_RATIO,
    TOO_DENSE,
    TOO_MANY_VALUES,
    most_unpacked,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MAGIC = b"Obj\x01"
_SYNC_SIZE = 16
_MOST_METADATA_BYTES = 1 << 20
_MOST_XZ_BYTES = 128 << 20  # its highest level needs 65 MiB
_TOO_LARGE = f"a block is larger than {MAX_RECORD_BYTES >> 20} MiB, or the file is damaged"
_TRUNCATED = "the file ends too early"


class _Codec(NamedTuple):
    compress: Callable[[bytes], bytes]
    decompress: Callable[[bytes], bytes]


def _bounded(decompressor: Callable[[], Any]) -> Callable[[bytes], bytes]:
    def decompress(data: bytes) -> bytes:
        result: bytes = decompressor().decompress(data, MAX_RECORD_BYTES + 1)
        _check_size(len(result))
        return result

    return decompress


def _snappy(data: bytes) -> bytes:
    return bytes(cramjam.snappy.compress_raw(data)) + zlib.crc32(data).to_bytes(4)


def _unsnappy(data: bytes) -> bytes:
    _check_size(cramjam.snappy.decompress_raw_len(data[:-4]))
    result = bytes(cramjam.snappy.decompress_raw(data[:-4]))
    if zlib.crc32(result).to_bytes(4) != data[-4:]:
        raise ValueError("wrong checksum")
    return result


def _unlz4(data: bytes) -> bytes:
    _check_size(int.from_bytes(data[:4], "little"))
    return bytes(lz4.block.decompress(data))


_CODECS = {
    "null": _Codec(bytes, bytes),
    "deflate": _Codec(lambda data: zlib.compress(data, wbits=-15), _bounded(lambda: zlib.decompressobj(-15))),
    "snappy": _Codec(_snappy, _unsnappy),
    "bzip2": _Codec(bz2.compress, _bounded(bz2.BZ2Decompressor)),
    "xz": _Codec(lzma.compress, _bounded(lambda: lzma.LZMADecompressor(memlimit=_MOST_XZ_BYTES))),
    "zstandard": _Codec(zstd.compress, _bounded(zstd.ZstdDecompressor)),
    "lz4": _Codec(lz4.block.compress, _unlz4),
}
_DAMAGE = (
    ValueError,
    OSError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    lz4.block.LZ4BlockError,
    cramjam.DecompressionError,
)


@dataclass(frozen=True)
class Header:
    schema: bytes
    codec: str
    sync: bytes
    metadata: Mapping[bytes, bytes] = field(default_factory=dict)  # beyond Avro's own

    @classmethod
    def read(cls, stream: BinaryIO) -> "Header":
        if stream.read(len(_MAGIC)) != _MAGIC:
            raise InputError("not an Avro container file: it does not start with Avro's signature")
        metadata, entries, size = {}, 0, 0
        while count := _read_long(stream):
            if (entries := entries + abs(count)) > MAX_FIELDS:
                raise InputError(f"the header has more than {MAX_FIELDS:,} entries, or the file is damaged")
            if count < 0:
                _read_long(stream)  # the size of the entries in bytes
            for _ in range(abs(count)):
                key = _read(stream, _read_long(stream))
                value = _read(stream, _read_long(stream))
                size += 0 if key.startswith(b"avro.") else len(key) + len(value)
                # Past the limit, one entry that no screen passes stands for all the rest.
                fits = key.startswith(b"avro.") or size <= _MOST_METADATA_BYTES
                metadata[key if fits else b""] = value if fits else b"\xff"
        codec = metadata.get(b"avro.codec", b"null").decode(errors="replace")
        if codec not in _CODECS:
            raise InputError(f"the codec is none of {', '.join(_CODECS)}")
        custom = {key: value for key, value in metadata.items() if not key.startswith(b"avro.")}
        return cls(metadata.get(b"avro.schema", b""), codec, _read(stream, _SYNC_SIZE), custom)

    def parsed_schema(self) -> Any:
        try:
            return json.loads(self.schema.decode("utf-8-sig"))
        except (ValueError, RecursionError):
            raise InputError("the header holds no schema in valid JSON") from None

    def blocks(self, stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
        """Yield the number of records and the compressed data of each block."""
        while first := stream.read(1):
            count = _read_long(stream, first)
            data = _read(stream, _read_long(stream))
            if _read(stream, _SYNC_SIZE) != self.sync or not 0 <= count <= MAX_RECORD_BYTES:
                raise InputError("the file is damaged: a block does not end where it should")
            yield count, data

    def decompress(self, data: bytes) -> bytes:
        try:
            return _CODECS[self.codec].decompress(data)
        except _DAMAGE:
            raise InputError(f"the file is damaged: a block is not valid {self.codec} data") from None

    def for_copy(self) -> "Header":
        """Return this header with a sync marker that depends on its schema alone."""
        return replace(self, sync=hashlib.sha256(self.schema).digest()[:_SYNC_SIZE])

    def write(self, out: BinaryIO) -> None:
        entries = {b"avro.codec": self.codec.encode(), b"avro.schema": self.schema, **self.metadata}
        body = b"".join(_sized(key) + _sized(value) for key, value in entries.items())
        out.write(_MAGIC + encode_long(len(entries)) + body + encode_long(0) + self.sync)

    def write_block(self, out: BinaryIO, count: int, data: bytes) -> None:
        out.write(encode_long(count) + _sized(_CODECS[self.codec].compress(data)) + self.sync)


class Unpacker:
    """Decompresses the blocks of one file, within the limit for all of them together."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._packed = self._unpacked = self._free = 0

    def unpack(self, block: bytes) -> bytes:
        data = self._header.decompress(block)
        self._packed += len(block) + _SYNC_SIZE
        self._unpacked += len(data)
        if self._unpacked > most_unpacked(self._packed):
            raise InputError(f"the Avro data {TOO_DENSE}")
        return data

    def count_free(self, values: int) -> None:
        """Count values that take no bytes, such as nulls and empty records, and refuse too many."""
        self._free += max(values, 0)
        if self._free > max(MAX_RECORD_VALUES, MAX_UNPACKED_RATIO * self._packed):
            raise InputError(f"the Avro data {TOO_MANY_VALUES}, and over {MAX_UNPACKED_RATIO} for each byte")


def encode_long(number: int) -> bytes:
    rest, data = (number << 1) ^ (number >> 63), bytearray()
    while rest > 0x7F:
        data.append(rest & 0x7F | 0x80)
        rest >>= 7
    data.append(rest)
    return bytes(data)


def _sized(data: bytes) -> bytes:
    return encode_long(len(data)) + data


def _read_long(stream: BinaryIO, first: bytes = b"") -> int:
    number = 0
    for shift in range(0, 70, 7):
        (byte,) = first if first and not shift else _read(stream, 1)
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return (number >> 1) ^ -(number & 1)
    raise InputError("the file is damaged: a number does not end")


def _read(stream: BinaryIO, size: int) -> bytes:
    _check_size(size)
    data = stream.read(size)
    if len(data) < size:
        raise InputError(_TRUNCATED)
    return data


def _check_size(size: int) -> None:
    if not 0 <= size <= MAX_RECORD_BYTES:
        raise InputError(_TOO_LARGE)
