"""The syntax that CBOR and MessagePack share. A file is a sequence of items, or an array of them."""

import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.tree import packed_heads
from catalog_pipeline.formats.tree.scalars import Scalar, python_scalar
from catalog_pipeline.model.buffers import pieces
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import (
    MAX_DEPTH,
    MAX_RECORD_BYTES,
    MAX_RECORD_VALUES,
    TOO_DEEP,
    TOO_LONG,
    TOO_MANY_VALUES,
)
from catalog_pipeline.schemas.conversions import refuse

BLOCK_SIZE = 1 << 20
_LONGEST_STEP = 9  # in bytes, without a scalar's content
TRUNCATED = "ends too early, or declares a length that it does not have"


@dataclass(frozen=True)
class Raw:
    """An item that is encoded already."""

    data: bytes


class Opened(NamedTuple):
    """The content of a tag or an extension, with the function that wraps new content in the same way."""

    content: Any
    close: Callable[[Any], Any]  # makes the same kind of thing from other content
    lost: str | None = None  # what is not kept if only the content goes on
    nanoseconds: float = 0  # of a timestamp, beyond the microseconds of its content
    may_embed: bool = False  # its content is bytes, which often hold another item


class Head(NamedTuple):
    """The header of an array or a map."""

    size: int  # in bytes
    items: int | None  # or entries; None where `BREAK` ends them
    is_map: bool


class Syntax(ABC):
    """The byte-level rules of CBOR or MessagePack. Bad input raises `InvalidEventError`."""

    INVALID: ClassVar[str]
    forms: ClassVar[packed_heads.Forms]
    BREAK: ClassVar[bytes] = b"\xff"
    # The byte that starts each of these.
    EMPTY_ARRAY: ClassVar[bytes]
    ARRAY_OF_ONE: ClassVar[bytes]
    MAP_OF_ONE: ClassVar[bytes]
    FLOAT32: ClassVar[bytes]
    FLOAT64: ClassVar[bytes]

    @abstractmethod
    def ends(self, data: bytes, start: int) -> Iterator[int]:
        """Yield the end of each complete item from `start` on."""

    def skim(self, data: bytes, start: int) -> Iterator[int]:
        """Yield what `ends` does, sooner if there are many. A fault in an item may be left to `loads`."""
        return self.ends(data, start)

    def step(self, data: bytes | bytearray, at: int) -> tuple[int, int]:
        """Return the end of the next header or scalar, and its number of items (-1 if `BREAK` ends them)."""
        kind, number, end = self.forms.step(data, at)
        if kind <= packed_heads.ARRAY:
            return end, number << (kind == packed_heads.MAP)
        if kind >= packed_heads.BREAK:
            refuse(self.INVALID)
        return end, -1 if kind >= packed_heads.ENDLESS_MAP else int(kind == packed_heads.TAG)

    @abstractmethod
    def container(self, data: bytes) -> Head | None:
        """Return the header of the array or map that the data starts with, or None."""

    @abstractmethod
    def head(self, items: int, is_map: bool) -> bytes:
        """Return the start of an array or map of so many items or entries."""

    def tags(self, item: bytes) -> bytes:
        """Return the tags that an item starts with."""
        return b""

    def reads_array(self, tag: int) -> bool:
        """Return whether a tag may do more with an array or a map than to label it."""
        return False

    @abstractmethod
    def loads(self, item: bytes) -> Any:
        """Decode an item into dicts, lists, plain scalars, and tagged values for `open`."""

    @abstractmethod
    def dumps(self, value: Any) -> bytes:
        """Encode a value, which may hold `Raw` items."""

    @abstractmethod
    def open(self, thing: Any) -> Opened: ...

    def split(self, array: bytes) -> pa.Array:
        """Return the encoded items of an array that states its length."""
        start, _ = self.step(array, 0)
        return pieces(array, np.array([start, *self.skim(array, start)]))

    def scalar(self, kind: type) -> Scalar:
        return python_scalar(kind)

    def check_whole(self, payload: bytes) -> None:
        """Refuse a payload that is not exactly one item."""
        is_long = len(payload) > MAX_RECORD_VALUES
        end = self.measure(bytearray(payload))[0] if is_long else next(self.ends(payload, 0), None)
        if end != len(payload):
            refuse(TRUNCATED if end is None else "has more bytes after its end")

    def measure(self, data: bytearray, read: Callable[[], bytes] = bytes) -> tuple[int, int]:
        """Return the first item's end and number of values, without decoding it. `read` gives more data."""
        at, values, left, above, step = 0, 0, 1, list[int](), self.step
        while True:
            if at > MAX_RECORD_BYTES:
                refuse(TOO_LONG)
            while len(data) < at + _LONGEST_STEP and (more := read()):
                data += more
            while not left and above:
                left = above.pop()
            if at + bool(left) > len(data):
                refuse(TRUNCATED)
            if not left:
                return at, values
            if left < 0 and data[at] == self.BREAK[0]:
                at, left = at + 1, 0
                continue
            at, inside = step(data, at)
            values, left = values + 1, left - 1
            if inside:
                above.append(left)
                left = inside
            if values > MAX_RECORD_VALUES or len(above) > 2 * MAX_DEPTH:
                refuse(TOO_MANY_VALUES if values > MAX_RECORD_VALUES else TOO_DEEP)

    def float32(self, value: float) -> Raw:
        return Raw(self.FLOAT32 + struct.pack(">f", value))

    def floats32(self, item: bytes) -> set[float]:
        """Return the values that the item may hold as 32-bit floats, which the libraries read as doubles."""
        if self.FLOAT32 not in item:
            return set()
        return _floats(item, self.FLOAT32, "f") - _floats(item, self.FLOAT64, "d")

    def opens_arrays(self, head: bytes, of_arrays: bool) -> bool:
        """Return whether the items of top-level arrays are the records.

        `of_arrays` says that records are arrays. A short array with more after it is a record itself, unless
        it is a batch of maps.
        """
        if not (first := self.container(head)) or first.is_map:
            return False
        inner = self.container(head[first.size :])
        if of_arrays and (first.items == 0 or not inner or inner.is_map):
            return False
        try:
            end = next(self.ends(head[:BLOCK_SIZE], 0), len(head))
            return end == len(head) or _holds_maps(self.loads(head[:end]))
        except InputError:
            return True  # to find which record is at fault


def _floats(item: bytes, marker: bytes, code: str) -> set[float]:
    found = re.findall(b"%b(?=(.{%d}))" % (marker, struct.calcsize(code)), item, re.DOTALL)
    return set(struct.unpack(f">{len(found)}{code}", b"".join(found)))


def _holds_maps(array: Any) -> bool:
    if type(array) is not list or not array:
        return False
    return all(type(item) is dict for item in array) or (len(array) == 1 and _holds_maps(array[0]))
