"""The end of an ORC file, with what pyarrow neither shows nor writes: exact types, sizes and metadata."""

import io
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, BinaryIO

import cramjam
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES

DAMAGED = "not an ORC file, or one that is cut short or damaged"

# The needed fields of `orc_proto.proto`, by number. `*` marks a repeated one. The rest are kept unread.
_MESSAGES = {
    "PostScript": {1: "uint64 footer_length", 2: "uint64 compression", 3: "uint64 block_size"},
    "Footer": {
        3: "*Stripe stripes",
        4: "*Type types",
        5: "*Item metadata",
        7: "*Statistics statistics",
        10: "bytes encryption",
        11: "uint64 calendar",
    },
    "Stripe": {3: "uint64 data_length", 5: "uint64 rows"},
    "Type": {
        1: "uint64 kind",
        2: "*uint32 subtypes",
        4: "uint32 length",
        5: "uint32 precision",
        6: "uint32 scale",
    },
    "Item": {1: "bytes name", 2: "bytes value"},
    "Statistics": {1: "uint64 values", 4: "Text text", 8: "Binary binary"},
    "Text": {3: "sint64 size"},
    "Binary": {1: "sint64 size"},
}
_MOST_CHUNK = 1 << 23
_CODECS: dict[int, Callable[[bytes, bytearray], int]] = {
    2: cramjam.snappy.decompress_raw_into,
    4: cramjam.lz4.decompress_block_into,
    5: cramjam.zstd.decompress_into,
}
_ZLIB = 1


@dataclass
class Tail:
    start: int  # of the footer in the file
    postscript: Any
    footer: Any

    @classmethod
    def read(cls, stream: BinaryIO) -> "Tail":
        try:
            end = stream.seek(0, io.SEEK_END)
            stream.seek(max(end - 256, 0))
            last = stream.read()
            postscript = _message("PostScript").FromString(last[-1 - last[-1] : -1])
            start = end - 1 - last[-1] - postscript.footer_length
            if start < 0 or postscript.footer_length > MAX_RECORD_BYTES:
                raise InputError(DAMAGED)
            if postscript.compression not in (0, _ZLIB, *_CODECS):
                raise InputError("its compression is not zlib, Snappy, LZ4 or zstd")
            stream.seek(start)
            stored = stream.read(postscript.footer_length)
            footer = b"".join(_chunks(stored, postscript)) if postscript.compression else stored
            return cls(start, postscript, _message("Footer").FromString(footer))
        except (DecodeError, IndexError, zlib.error, cramjam.DecompressionError):
            raise InputError(DAMAGED) from None

    def write(self, out: BinaryIO) -> None:
        footer = self.footer.SerializeToString()
        if self.postscript.compression:  # the lowest bit says that a chunk is stored as it is
            size = self.postscript.block_size
            chunks = (footer[at : at + size] for at in range(0, len(footer), size))
            footer = b"".join((len(each) * 2 + 1).to_bytes(3, "little") + each for each in chunks)
        self.postscript.footer_length = len(footer)
        postscript = self.postscript.SerializeToString()
        out.write(footer + postscript + bytes([len(postscript)]))


def _chunks(stored: bytes, postscript: Any) -> Iterator[bytes]:
    at, total, block = 0, 0, bytearray(min(postscript.block_size, _MOST_CHUNK) or _MOST_CHUNK)
    while at < len(stored):
        size, is_plain = divmod(int.from_bytes(stored[at : at + 3], "little"), 2)
        chunk, at = stored[at + 3 : at + 3 + size], at + 3 + size
        if not is_plain and postscript.compression == _ZLIB:
            chunk = zlib.decompressobj(-zlib.MAX_WBITS).decompress(chunk, len(block))
        elif not is_plain:
            chunk = bytes(block[: _CODECS[postscript.compression](chunk, block)])
        if (total := total + len(chunk)) > MAX_RECORD_BYTES:
            raise InputError(DAMAGED)
        yield chunk


@cache
def _message(name: str) -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="orc.proto")
    for each, fields in _MESSAGES.items():
        message = file.message_type.add(name=each)
        for number, declared in fields.items():
            kind, field_name = declared.lstrip("*").split()
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if declared.startswith("*") else field.LABEL_OPTIONAL
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, kind
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            if declared == "*uint32 subtypes":
                field.options.packed = True
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
