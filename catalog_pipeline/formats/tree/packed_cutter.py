"""Cuts a CBOR or MessagePack file into its records, and what lies around them."""

import sys
from bisect import bisect_right
from collections.abc import Iterator
from itertools import count, islice, pairwise
from typing import Any, BinaryIO, cast

from catalog_pipeline.formats.tree.packed import BLOCK_SIZE, TRUNCATED, Head, Syntax
from catalog_pipeline.formats.tree.places import Part
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DEPTH, TOO_DEEP, TOO_LONG, TOO_MANY_VALUES, WRAPPER_HINT
from catalog_pipeline.model.paths import FieldPath

_LONGEST_HEAD = 32
_MOST_IN_MEMBER = 15  # in both formats, the first byte of an array can count so many
_MOST_IN_RUN = 512


class Mark(bytes):
    """Bytes of a file that open or close an array or a map."""

    announces = 0  # the number of records that it states, if it opens their array
    is_in_record = False


class Member(bytes):
    """An entry or a few items of a document that is read in parts. A first byte makes it a map or array."""

    part: Part
    opens: bool  # its value is still to come, and a last byte stands for it
    records: int  # 1 for the first of a document that is itself a record
    is_in_record = False

    def own(self, item: bytes) -> bytes:
        """Return an item without the first and last bytes that were added to make it a map or array."""
        return item[1 : len(item) - self.opens]


class Run(bytes):
    """Some records in a row, since a part for each would be slow."""

    bounds: list[int]  # of the records, in the bytes that they were cut from
    records: int

    @classmethod
    def of(cls, data: bytes, bounds: list[int], origin: int = 0) -> "Run":
        run = cls(memoryview(data)[bounds[0] - origin : bounds[-1] - origin])
        run.bounds, run.records = bounds, len(bounds) - 1
        return run

    def cut(self, records: int) -> "tuple[Run, Run]":
        """Return so many records, and the others."""
        halves = self.bounds[: records + 1], self.bounds[records:]
        return Run.of(self, halves[0], self.bounds[0]), Run.of(self, halves[1], self.bounds[0])

    def middle(self) -> bytes:
        """Return the record that holds the middle byte."""
        after = bisect_right(self.bounds, self.bounds[0] + len(self) // 2)
        return self[self.bounds[after - 1] - self.bounds[0] : self.bounds[after] - self.bounds[0]]

    def each(self) -> list[bytes]:
        return [self[start - self.bounds[0] : end - self.bounds[0]] for start, end in pairwise(self.bounds)]


class Cutter:
    """Cuts a file into records, marks and members that, joined end to end, are all of its bytes."""

    def __init__(self, syntax: Syntax, stream: BinaryIO, wrapper: FieldPath = (), runs: bool = False) -> None:
        """Prepare to cut a stream. `wrapper` is the path of the records in a map around them.

        With `runs`, most records come as a `Run`, and it is left to their reader to find faults in them.
        """
        self._syntax, self._stream, self._wrapper, self._runs = syntax, stream, wrapper, runs
        self._data, self._at, self._records = b"", 0, 0
        self._ends: Iterator[int] = iter(())

    def parts(self, of_arrays: bool = False, whole: bool = True) -> Iterator[bytes]:
        """Yield the file's parts in order. Unless `whole` is set, a long first map comes as members."""
        open_arrays = self._syntax.opens_arrays(self._peek(BLOCK_SIZE + 1), of_arrays)
        try:
            while self._peek(1):
                head = self._head() if open_arrays or self._wrapper else None
                if head and not head.is_map and open_arrays:
                    yield from self._array(head)
                elif head and head.is_map and self._wrapper:
                    yield from self._members(())
                elif not (open_arrays or self._wrapper) and (run := self._run(_MOST_IN_RUN)):
                    yield run
                else:
                    self._records += 1
                    if item := self._item(whole or self._records > 1, maps_only=True):
                        yield item
                    else:
                        yield from map(_in_record, self._members(()))
        except InputError as error:
            hint = f"; {WRAPPER_HINT}" if str(error) in (TOO_LONG, TOO_MANY_VALUES) else ""
            raise InputError(f"record {max(self._records, 1)}: {error}{hint}") from None

    def _array(self, head: Head) -> Iterator[bytes]:
        mark = self._mark(head.size)
        mark.announces = head.items or 0
        yield mark
        last = self._records + (sys.maxsize if head.items is None else head.items)
        while self._records < last:
            if head.items is None and self._peek(1) == self._syntax.BREAK:
                yield self._mark(1)
                return
            if not (part := self._run(last - self._records)):
                self._records += 1
            yield part or self._item()

    def _run(self, most: int) -> bytes:
        """Consume and return up to `most` buffered records, or b"" to leave the next to `_item`."""
        if not self._runs:
            return b""
        bounds = [self._at]
        try:
            bounds.extend(islice(self._ends, min(most, _MOST_IN_RUN)))
        except InputError:
            self._ends = self._syntax.ends(self._data, bounds[-1])  # to meet it again, at its own record
        self._at, self._records = bounds[-1], self._records + len(bounds) - 1
        return Run.of(self._data, bounds)

    def _members(self, keys: tuple[Any, ...]) -> Iterator[bytes]:
        head, part, syntax = self._head(), Part(keys), self._syntax
        assert head
        if len(keys) >= MAX_DEPTH:
            raise InputError(TOO_DEEP)
        if keys and keys == self._wrapper and not head.is_map:
            yield from self._array(head)
            return
        is_record = not (keys or self._wrapper)
        elements, left = self._elements(head), 0 if head.is_map else head.items or 0
        for mark in elements:
            if mark:
                yield mark
                continue
            key = self._item() if head.is_map else b""
            inner = (*keys, syntax.loads(key) if key else Part.ITEM)
            leads_on = inner == self._wrapper[: len(inner)] and self._head()
            value = b"" if leads_on else self._item(whole=bool(key) and type(inner[-1]) not in (str, int))
            more = self._next_items(min(left, _MOST_IN_MEMBER) - 1) if value and left > 1 else []
            value += b"".join(item for item, _ in zip(more, elements, strict=False))  # which counts them off
            left -= 1 + len(more)
            start = syntax.MAP_OF_ONE + key if key else bytes([syntax.ARRAY_OF_ONE[0] + len(more)])
            member = Member(start + (value or syntax.EMPTY_ARRAY))
            member.part, member.opens, member.records, is_record = part, not value, int(is_record), False
            yield member
            if not value:
                yield from self._members(inner)

    def _next_items(self, most: int) -> list[bytes]:
        """Return up to `most` buffered items of a list, since a member for each small one would be slow."""
        ends = [self._at, *islice(self._ends, most)]
        self._at = ends[-1]
        return [self._data[start:end] for start, end in pairwise(ends)]

    def _elements(self, head: Head) -> Iterator[Mark | None]:
        """Yield the marks of an array or a map and, between them, None at the start of each element."""
        yield self._mark(head.size)
        for _ in count() if head.items is None else range(head.items):
            if head.items is None and self._peek(1) == self._syntax.BREAK:
                yield self._mark(1)
                return
            yield None

    def _head(self) -> Head | None:
        return self._syntax.container(self._peek(_LONGEST_HEAD))

    def _peek(self, size: int) -> bytes:
        while len(self._data) - self._at < size and self._fill():
            pass
        return self._data[self._at : self._at + size]

    def _mark(self, size: int) -> Mark:
        self._at += size
        self._restart()
        return Mark(self._data[self._at - size : self._at])

    def _item(self, whole: bool = True, maps_only: bool = False) -> bytes:
        """Consume and return the next item. Unless `whole` is set, return b"" for a long array or map."""
        while (end := next(self._ends, None)) is None:
            if len(self._data) - self._at >= BLOCK_SIZE:
                head = None if whole else self._head()
                return b"" if head and (head.is_map or not maps_only) else self._long_item()
            if not self._fill():
                raise InputError(TRUNCATED)
        start, self._at = self._at, end
        return self._data[start:end]

    def _long_item(self) -> bytes:
        data = bytearray(self._data[self._at :])
        end, _ = self._syntax.measure(data, lambda: self._stream.read(BLOCK_SIZE))
        self._data, self._at = bytes(data[end:]), 0
        self._restart()
        return bytes(memoryview(data)[:end])

    def _fill(self) -> bool:
        """Read more, and return whether there was any. The buffer stays too short to hold too many values."""
        held = len(self._data) - self._at
        if more := self._stream.read(max(BLOCK_SIZE + 1 - held, BLOCK_SIZE // 2)):
            self._data, self._at = self._data[self._at :] + more, 0
            self._restart(skim=True)
        return bool(more)

    def _restart(self, skim: bool = False) -> None:
        """Look for ends from here on. To `skim` costs a pass over the buffer, so it is for a new one only."""
        self._ends = (self._syntax.skim if skim and self._runs else self._syntax.ends)(self._data, self._at)


def _in_record(part: bytes) -> bytes:
    """Note that a mark or member belongs to a long record, which is always its file's first."""
    cast(Mark | Member, part).is_in_record = True
    return part
