"""The codec of payloads that are one scalar."""

import struct
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.tree.codec import ValueCodec
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.limits import MAX_RECORD_BYTES, TOO_LONG
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas import native
from catalog_pipeline.schemas.conversions import refuse

_LAYOUTS = {"INT8": "<b", "INT16": "<h", "INT32": "<i", "INT64": "<q", "FLOAT": "<f", "DOUBLE": "<d"}


class NativeCodec(ValueCodec):
    """A codec whose files hold numbers end to end, or one text on each line."""

    language = Language.NATIVE
    needs_schema = True

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        super().__init__(type, schema, options)
        self._name = native.type_name(schema or native.derive(type, ""))
        self._layout = struct.Struct(_LAYOUTS[self._name]) if self._name in _LAYOUTS else None

    def parse(self, payload: bytes) -> Any:
        if self._layout:
            if len(payload) != self._layout.size:
                refuse(f"{self._name} takes {self._layout.size} bytes, and there are {len(payload)}")
            return self._layout.unpack(payload)[0]
        try:
            return payload.decode()
        except UnicodeError:
            refuse("the text is not valid UTF-8")

    def encode(self, value: Any) -> bytes:
        if value is None:
            refuse("a native payload cannot be null")
        if not self._layout:
            return (value if isinstance(value, str) else f"{value:f}").encode()
        try:
            return self._layout.pack(value)
        except struct.error:
            refuse(f"is out of the range of {self._name}")

    def payloads(self, opener: Opener) -> Iterator[bytes]:
        with opener() as stream:
            if self._layout:
                yield from iter(partial(stream.read, self._layout.size), b"")
            else:
                yield from (
                    line for line in _lines(stream.readline) if self._name == "STRING" or line.strip()
                )

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        for batch in batches:
            out.write(b"".join(self.encoded(batch, reject, bytes if self._layout else self._line)))

    def _line(self, text: bytes) -> bytes:
        if b"\n" in text or text.endswith(b"\r") or text.startswith(BOM_UTF8):
            refuse("has a line break or a byte order mark, which a file of one text a line would lose")
        return text + b"\n"


def _lines(readline: Callable[[int], bytes]) -> Iterator[bytes]:
    """Yield lines without their ends or a byte order mark, and refuse one that is too long."""
    for number, line in enumerate(iter(partial(readline, MAX_RECORD_BYTES + 1), b""), 1):
        if len(line) > MAX_RECORD_BYTES:
            raise InputError(f"line {number} {TOO_LONG}")
        yield line.removeprefix(BOM_UTF8).removesuffix(b"\n").removesuffix(b"\r")
