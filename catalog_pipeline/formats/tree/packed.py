"""What CBOR and MessagePack share: a file is a sequence of items, or an array of them."""

import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, BinaryIO, ClassVar, NamedTuple

from catalog_pipeline.formats.tree.payloads import TOO_LONG
from catalog_pipeline.formats.tree.scalars import Scalar, python_scalar
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES

BLOCK_SIZE = 1 << 20
TRUNCATED = "ends too early, or declares a length that it does not have"


@dataclass(frozen=True)
class Raw:
    """An item that is encoded already."""

    data: bytes


class Opened(NamedTuple):
    """What a tag, an extension or the like holds."""

    content: Any
    close: Callable[[Any], Any]  # makes the same kind of thing from other content
    lost: str | None = None  # what is not kept if only the content goes on
    exact: bool = True  # False for a timestamp that is finer than its content
    may_embed: bool = False  # its content is bytes, which often hold another item


class ArrayHead(NamedTuple):
    size: int  # in bytes
    items: int | None  # None where `BREAK` ends them


class Mark(bytes):
    """Bytes of a file that open or close an array of records."""


class Syntax(ABC):
    """One of the two formats. Bad input raises `InvalidEventError`."""

    BREAK: ClassVar[bytes] = b"\xff"
    # The byte that starts each of these.
    ARRAY_OF_ONE: ClassVar[bytes]
    FLOAT32: ClassVar[bytes]
    FLOAT64: ClassVar[bytes]

    @abstractmethod
    def ends(self, data: bytes, start: int) -> Iterator[int]:
        """Where each item ends, as far as they are whole."""

    @abstractmethod
    def array_head(self, data: bytes) -> ArrayHead | None:
        """Of the array that starts here, if one does."""

    @abstractmethod
    def loads(self, item: bytes) -> Any:
        """Dicts, lists, plain scalars, and things to `open`."""

    @abstractmethod
    def dumps(self, value: Any) -> bytes:
        """The inverse, which also takes `Raw`."""

    @abstractmethod
    def open(self, thing: Any) -> Opened: ...

    def scalar(self, kind: type) -> Scalar:
        return python_scalar(kind)

    def check_whole(self, payload: bytes) -> None:
        """That it is exactly one item."""
        if len(payload) > MAX_RECORD_BYTES:
            raise InvalidEventError((), TOO_LONG)
        if (end := next(self.ends(payload, 0), None)) != len(payload):
            raise InvalidEventError((), TRUNCATED if end is None else "has more bytes after its end")

    def float32(self, value: float) -> Raw:
        return Raw(self.FLOAT32 + struct.pack(">f", value))

    def floats32(self, item: bytes) -> set[float]:
        """The libraries read every float as a double. These, if the item holds them, were narrower."""
        if self.FLOAT32 not in item:
            return set()
        return _floats(item, self.FLOAT32, "f") - _floats(item, self.FLOAT64, "d")

    def opens_arrays(self, head: bytes, of_arrays: bool) -> bool:
        """Whether the items of top-level arrays are the records. `of_arrays` tells that records are arrays.

        A short array with more after it is a record itself, unless it is a batch of maps.
        """
        first = self.array_head(head)
        if not first or (of_arrays and (first.items == 0 or not self.array_head(head[first.size :]))):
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


class Cutter:
    """Cuts a file into its records and marks, which end to end are all of its bytes."""

    def __init__(self, syntax: Syntax, stream: BinaryIO) -> None:
        self._syntax, self._stream = syntax, stream
        self._data, self._at, self._records = b"", 0, 0
        self._ends: Iterator[int] = iter(())

    def parts(self, of_arrays: bool = False) -> Iterator[bytes]:
        open_arrays = self._syntax.opens_arrays(self._peek(BLOCK_SIZE + 1), of_arrays)
        while start := self._peek(32 if open_arrays else 1):
            if not open_arrays or not (head := self._syntax.array_head(start)):
                yield self._item()
                continue
            yield self._mark(head.size)
            for _ in count() if head.items is None else range(head.items):
                if head.items is None and self._peek(1) == self._syntax.BREAK:
                    yield self._mark(1)
                    break
                yield self._item()

    def _peek(self, size: int) -> bytes:
        while len(self._data) - self._at < size and self._fill():
            pass
        return self._data[self._at : self._at + size]

    def _mark(self, size: int) -> Mark:
        self._at += size
        self._ends = self._syntax.ends(self._data, self._at)
        return Mark(self._data[self._at - size : self._at])

    def _item(self) -> bytes:
        self._records += 1
        try:
            while (end := next(self._ends, None)) is None:
                if len(self._data) - self._at >= MAX_RECORD_BYTES:
                    raise InputError(TOO_LONG)
                if not self._fill():
                    raise InputError(TRUNCATED)
        except InputError as error:
            raise InputError(f"record {self._records}: {error}") from None
        start, self._at = self._at, end
        return self._data[start:end]

    def _fill(self) -> bool:
        held = len(self._data) - self._at
        # A long item is scanned anew after each read, so the reads grow with it.
        if more := self._stream.read(min(max(BLOCK_SIZE, 7 * held), MAX_RECORD_BYTES - held)):
            self._data, self._at = self._data[self._at :] + more, 0
            self._ends = self._syntax.ends(self._data, 0)
        return bool(more)
