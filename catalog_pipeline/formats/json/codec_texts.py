"""Cuts tidy JSON Lines, or a tidy array of objects, into batches, without parsing it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, Self

import numpy as np
import orjson
import pyarrow.compute as pc

from catalog_pipeline.formats.json.cutter import outermost
from catalog_pipeline.model.buffers import Ints, spans

_BLOCK = 2 << 20
_LONGEST = 1 << 17  # a longer record or gap is left to the reader, which knows the limits
_SPACE = b" \t\r\n"
_OPENING = re.compile(rb"[%b]*\[[%b]*" % (_SPACE, _SPACE))


class UntidyError(Exception):
    """The rest of the file is more than objects and their separators, or its batch is not valid JSON."""


@dataclass(frozen=True)
class Texts:
    """The texts of some records, in data that has only white space between them."""

    data: bytes
    starts: Ints
    ends: Ints
    given: list[bytes] | None = None  # the texts as a reader gave them, which may know their originals

    @classmethod
    def of(cls, texts: list[bytes]) -> Self:
        lengths = np.fromiter(map(len, texts), np.intp, len(texts))
        ends = np.cumsum(lengths + 1) - 1
        return cls(b"\n".join(texts), ends - lengths, ends, texts)

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def each(self) -> list[bytes]:
        data, bounds = self.data, zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return self.given or [data[start:end] for start, end in bounds]

    def are_braced(self) -> bool:
        """Return whether each text starts and ends with a brace, so that no document can span two."""
        codes = np.frombuffer(self.data, np.uint8)
        return bool((codes[self.starts] == ord("{")).all() and (codes[self.ends - 1] == ord("}")).all())

    def are_valid(self) -> bool:
        try:
            for text in self.each:
                orjson.dumps(orjson.loads(text))  # writing refuses what is nested very deep
        except (orjson.JSONDecodeError, orjson.JSONEncodeError):
            return False
        return True


def cut_batches(stream: BinaryIO, has_lines: bool, most: int, most_bytes: int) -> Iterator[Texts]:
    """Yield batches that end at either limit, or raise `UntidyError`. The records may yet be invalid."""
    data = stream.read(_BLOCK)
    if not has_lines:
        if not (opening := _OPENING.match(data)):
            raise UntidyError
        data = data[opening.end() :]
    while True:
        if len(data) > most_bytes + 2 * _BLOCK:  # only a great deal of white space piles up so
            raise UntidyError
        more = stream.read(_BLOCK)
        starts, ends = _lines(data if more else data + b"\n") if has_lines else _items(data, not more)
        if not len(ends) or np.diff(ends, prepend=0, append=len(data)).max() > _LONGEST:
            raise UntidyError
        if not Texts(data, starts, ends).are_braced():
            raise UntidyError
        first, sizes = 0, np.append(0, np.cumsum(ends - starts))
        while first < len(starts):
            last = min(first + most, int(sizes.searchsorted(sizes[first] + most_bytes)))
            if last >= len(starts) and more:  # the batch may go on
                break
            yield _batch(data, starts[first:last], ends[first:last], has_lines)
            first = last
        if not more:
            return
        data = data[starts[first] :] + more


def _lines(data: bytes) -> tuple[Ints, Ints]:
    """Return where the whole lines start and end, but for empty ones."""
    codes = np.frombuffer(data, np.uint8)
    breaks = np.flatnonzero(codes == ord("\n"))
    starts, ends = np.append(0, breaks + 1)[:-1], breaks - (codes[breaks - 1] == ord("\r"))
    return starts[ends > starts], ends[ends > starts]


def _items(data: bytes, is_last: bool) -> tuple[Ints, Ints]:
    """Return where the whole objects start and end, in a part of an array that begins with one."""
    starts, ends = outermost(data)
    starts = starts[: len(ends)]
    if not len(ends) or starts[0] or (is_last and data[ends[-1] :].strip(_SPACE) != b"]"):
        raise UntidyError
    gaps = pc.unique(spans(data, ends[:-1], starts[1:])).view("binary").to_pylist()
    if any(gap.strip(_SPACE) != b"," for gap in gaps):
        raise UntidyError
    return starts, ends


def _batch(data: bytes, starts: Ints, ends: Ints, has_lines: bool) -> Texts:
    data, starts, ends = data[starts[0] : ends[-1]], starts - starts[0], ends - starts[0]
    if not has_lines:
        codes = np.frombuffer(data, np.uint8).copy()
        codes[ends[:-1] + pc.find_substring(spans(data, ends[:-1], starts[1:]), ",").to_numpy()] = ord(" ")
        data = codes.tobytes()
    return Texts(data, starts, ends)
