"""The syntax and reader of MessagePack."""

import io
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from typing import Any

import msgpack
from msgpack import ExtType, Timestamp

from catalog_pipeline.formats.tree import packed_heads as heads
from catalog_pipeline.formats.tree.packed import Head, Opened, Raw, Syntax
from catalog_pipeline.formats.tree.packed_heads import Form, Forms
from catalog_pipeline.formats.tree.packed_reader import PackedReader
from catalog_pipeline.formats.tree.scalars import Scalar, parse_integer_in, python_scalar
from catalog_pipeline.formats.tree.tags import COMPOUND_KEY
from catalog_pipeline.model.limits import TOO_DEEP
from catalog_pipeline.model.nanoseconds import to_nanoseconds
from catalog_pipeline.schemas.conversions import EPOCH, refuse
from catalog_pipeline.schemas.json_values import unique_members

INTEGERS = range(-(1 << 63), 1 << 64)
_INTEGER = replace(python_scalar(int), parse=partial(parse_integer_in, INTEGERS))
_ARRAYS, _MAPS = {*range(0x90, 0xA0), 0xDC, 0xDD}, {*range(0x80, 0x90), 0xDE, 0xDF}
_FORMS = [
    *(Form(heads.UNSIGNED, number=number) for number in range(128)),
    *(Form(kind, number=length) for kind in (heads.MAP, heads.ARRAY) for length in range(16)),
    *(Form(heads.TEXT, number=length, is_sized=True) for length in range(32)),
    *map(Form, (heads.NIL, heads.INVALID, heads.BOOLEAN, heads.BOOLEAN)),
    *(Form(heads.BYTES, width, is_sized=True) for width in (1, 2, 4)),
    *(Form(heads.WRAPPED, width, extra=1, is_sized=True) for width in (1, 2, 4)),
    Form(heads.FLOAT32, 4),
    Form(heads.FLOAT64, 8),
    *(Form(kind, width) for kind in (heads.UNSIGNED, heads.SIGNED) for width in (1, 2, 4, 8)),
    *(Form(heads.WRAPPED, extra=1 + length) for length in (1, 2, 4, 8, 16)),
    *(Form(heads.TEXT, width, is_sized=True) for width in (1, 2, 4)),
    *(Form(kind, width) for kind in (heads.ARRAY, heads.MAP) for width in (2, 4)),
    *[Form(heads.SIGNED)] * 32,
]


class _MessagePack(Syntax):
    INVALID, forms = "not valid MessagePack", Forms(_FORMS, run_up=64)
    EMPTY_ARRAY, ARRAY_OF_ONE, MAP_OF_ONE, FLOAT32, FLOAT64 = b"\x90", b"\x91", b"\x81", b"\xca", b"\xcb"

    def ends(self, data: bytes, start: int) -> Iterator[int]:
        stream = io.BytesIO(data)
        stream.seek(start)
        unpacker = msgpack.Unpacker(stream, read_size=1 << 12)
        try:
            while True:
                unpacker.skip()
                yield start + unpacker.tell()
        except msgpack.OutOfData:
            return
        except (ValueError, msgpack.UnpackException) as error:
            refuse(TOO_DEEP if isinstance(error, msgpack.StackError) else self.INVALID)

    def container(self, data: bytes) -> Head | None:
        if not data or not (data[0] in _ARRAYS or data[0] in _MAPS):
            return None
        (end, items), is_map = self.step(data, 0), data[0] in _MAPS
        return Head(end, items >> is_map, is_map) if end <= len(data) else None

    def head(self, items: int, is_map: bool) -> bytes:
        packer = msgpack.Packer(buf_size=16)
        return bytes(packer.pack_map_header(items) if is_map else packer.pack_array_header(items))

    def loads(self, item: bytes) -> Any:
        try:
            return msgpack.unpackb(item, strict_map_key=False, object_pairs_hook=unique_members)
        except UnicodeError:
            refuse("the text is not valid UTF-8")
        except TypeError:
            refuse(COMPOUND_KEY)
        except ValueError:
            refuse(self.INVALID)

    def dumps(self, value: Any) -> bytes:
        return _packed(msgpack.Packer(buf_size=1024), value)

    def open(self, thing: Any) -> Opened:
        if type(thing) is ExtType:
            code = thing.code
            return Opened(thing.data, lambda new: ExtType(code, new), f"the extension {code}", may_embed=True)
        microseconds, finer = divmod(thing.nanoseconds, 1000)
        try:
            moment = EPOCH + timedelta(seconds=thing.seconds, microseconds=microseconds)
        except OverflowError:
            refuse("a timestamp lies outside the years 1 to 9999")
        return Opened(moment, to_timestamp, nanoseconds=finer)

    def scalar(self, kind: type) -> Scalar:
        return _INTEGER if kind is int else python_scalar(kind)


def _packed(packer: Any, value: Any) -> bytes:
    """Encode a value. The library has no hook for `Raw`, so arrays and maps around one are written here."""
    if type(value) is Raw:
        return value.data
    try:
        return bytes(packer.pack(value))
    except TypeError:
        if type(value) is dict:
            head, parts = packer.pack_map_header(len(value)), chain.from_iterable(value.items())
        else:
            head, parts = packer.pack_array_header(len(value)), value
        return b"".join([head, *(_packed(packer, part) for part in parts)])


def to_timestamp(moment: datetime) -> Any:
    return Timestamp.from_unix_nano(to_nanoseconds(moment))


class MessagePackReader(PackedReader):
    syntax = _MessagePack()
