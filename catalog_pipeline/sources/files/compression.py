"""Packs and unpacks files in the compression that their names give: gzip, bzip2, xz or zstd."""

import bz2
import gzip
import lzma
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, count
from typing import Any, BinaryIO, NamedTuple

from catalog_pipeline.formats.packing import compression_of
from catalog_pipeline.formats.streams import generated
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_UNPACKED_RATIO, TOO_DENSE, UNPACKED_FLOOR, most_unpacked

_GLANCE = 4096
_PACKED_BLOCK, _BLOCK = 1 << 14, 1 << 18
_MOST_WINDOW = 256 << 20  # the memory that an xz or zstd stream may ask for
_TOO_WIDE = f"needs a window of more than {_MOST_WINDOW >> 20} MiB; unpack it first"
_DAMAGED = "is damaged or cut short"


class _Codec(NamedTuple):
    name: str
    decompressor: Callable[[], Any]
    error: type[Exception]
    writer: Callable[[BinaryIO], Any]


@contextmanager
def decompressed(stream: BinaryIO, name: str, trusted: bool = False) -> Iterator[BinaryIO]:
    """Unpack the stream if its name says that it is compressed, within a limit unless it is `trusted`."""
    if not (compression := compression_of(name)):
        yield stream
        return
    codec, passes = _codec(compression), count()

    def blocks() -> Iterator[bytes]:
        if next(passes):
            stream.seek(0)
        return _unpacked(_blocks_of(stream), codec) if trusted else _within_limit(stream, codec)

    with generated(blocks) as plain:
        yield plain


@contextmanager
def compressed(stream: BinaryIO, name: str) -> Iterator[BinaryIO]:
    """Pack what is written as the name says. The same input gives the same bytes."""
    if not (compression := compression_of(name)):
        yield stream
        return
    with _codec(compression).writer(stream) as packed:
        packed.write(b"")  # or an empty zstd file would have no frame
        yield packed


def _codec(name: str) -> _Codec:
    if name == "gzip":
        return _Codec(name, partial(zlib.decompressobj, 31), zlib.error, _gzip_writer)
    if name == "bzip2":
        return _Codec(name, bz2.BZ2Decompressor, OSError, partial(bz2.BZ2File, mode="wb"))
    if name == "xz":
        decompressor = partial(lzma.LZMADecompressor, memlimit=_MOST_WINDOW)
        return _Codec(name, decompressor, lzma.LZMAError, partial(lzma.LZMAFile, mode="wb", preset=2))
    return _zstd()


def _gzip_writer(stream: BinaryIO) -> gzip.GzipFile:
    return gzip.GzipFile(filename="", fileobj=stream, mode="wb", compresslevel=6, mtime=0)


def _zstd() -> _Codec:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    window = zstd.DecompressionParameter.window_log_max, _MOST_WINDOW.bit_length() - 1
    return _Codec(
        "zstd",
        lambda: zstd.ZstdDecompressor(options=dict([window])),
        zstd.ZstdError,
        lambda stream: zstd.ZstdFile(stream, "wb", options={zstd.CompressionParameter.checksum_flag: 1}),
    )


def _blocks_of(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.read, _PACKED_BLOCK), b"")


def _unpacked(packed: Iterable[bytes], codec: _Codec) -> Iterator[bytes]:
    """Unpack all the streams of a file. Python's own readers take a damaged later one for the file's end."""
    current, has_ended = None, False
    for data in packed:
        block = b""
        while data or (block and current):
            if current is None:
                if has_ended and not (data := data.lstrip(b"\0")):  # zeros may pad a stream
                    break
                current = codec.decompressor()
            try:
                block = current.decompress(data, _BLOCK)
            except codec.error as error:
                cause = _TOO_WIDE if "memory" in str(error).lower() else _DAMAGED
                raise InputError(f"the {codec.name} data {cause}") from None
            yield block
            if current.eof:
                data, current, has_ended = current.unused_data, None, True
            else:
                data = getattr(current, "unconsumed_tail", b"")  # only zlib hands back what it has not used
    if current:
        raise InputError(f"the {codec.name} data {_DAMAGED}")


def _within_limit(stream: BinaryIO, codec: _Codec) -> Iterator[bytes]:
    """Unpack a file under one limit for all its streams. If its start is too dense, refuse it at once."""
    too_dense = InputError(f"the {codec.name} data {TOO_DENSE}; if you trust the file, unpack it first")
    head = stream.read(_GLANCE)
    if _unpacks_past(head, codec, MAX_UNPACKED_RATIO * _GLANCE):
        head += stream.read(UNPACKED_FLOOR // MAX_UNPACKED_RATIO - len(head))
        if _unpacks_past(head, codec, UNPACKED_FLOOR):
            raise too_dense
    read = unpacked = 0

    def counted() -> Iterator[bytes]:
        nonlocal read
        for data in chain(_pieces(head), _blocks_of(stream)):
            read += len(data)
            yield data

    for block in _unpacked(counted(), codec):
        if (unpacked := unpacked + len(block)) > most_unpacked(read):
            raise too_dense
        yield block


def _pieces(data: bytes) -> Iterator[bytes]:
    return (data[at : at + _PACKED_BLOCK] for at in range(0, len(data), _PACKED_BLOCK))


def _unpacks_past(data: bytes, codec: _Codec, size: int) -> bool:
    with suppress(InputError):
        for block in _unpacked(_pieces(data), codec):
            if (size := size - len(block)) < 0:
                return True
    return False
