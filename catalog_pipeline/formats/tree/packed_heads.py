"""Finds the heads of all items in a block of CBOR or MessagePack, from a table of their first bytes."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from catalog_pipeline.model.buffers import Bytes, Ints, spans, windows

# The kinds of heads. The number in the first four is a length, and `WRAPPED` is any other scalar.
MAP, ARRAY, TEXT, BYTES, TAG, UNSIGNED, NEGATIVE, SIGNED, NIL, BOOLEAN = range(10)
FLOAT16, FLOAT32, FLOAT64, WRAPPED, ENDLESS_MAP, ENDLESS_ARRAY, ENDLESS_STRING, BREAK, INVALID = range(10, 19)

_LANE = 1024  # bytes, at least
_MOST_LANES = 1000  # so that all they read stays in the processor's cache
_LEAST_BYTES, _MOST_BYTES = 1 << 14, 6 << 20
_MOST_BYTES_PER_HEAD = 32
_HEADS_PROBED = 256
_STEPS = 16  # between two looks at whether all lanes are done


def looked_up(table: Bytes, keys: Bytes) -> Bytes:
    """Return `table[keys]`, without the wider copy of the keys that numpy would make."""
    return np.frombuffer(keys.tobytes().translate(table.tobytes().ljust(256)), np.uint8)


class Form(NamedTuple):
    """What an item's first byte says."""

    kind: int
    width: int = 0  # of the number that follows it
    number: int = 0  # if the byte itself holds it
    extra: int = 0  # bytes of content that no number counts
    is_sized: bool = False  # the number counts bytes of content


@dataclass(frozen=True)
class Heads:
    """The heads in some bytes, in order. That of a scalar is followed by its content."""

    data: bytes
    starts: Ints  # with one more, at which the last ends
    firsts: Bytes
    kinds: Bytes
    forms: "Forms"

    def numbers(self, chosen: Ints) -> Ints:
        return self.forms.numbers(self.data, self.starts.take(chosen))

    @cached_property
    def wide(self) -> Ints:
        """Return the heads of more than one byte."""
        return np.flatnonzero(looked_up(self.forms.widths, self.firsts) > 0)

    def where(self, *kinds: int) -> Ints:
        return np.flatnonzero(np.logical_or.reduce([self.kinds == kind for kind in kinds]))


class Forms:
    """A format's table of the 256 first bytes."""

    def __init__(self, forms: Sequence[Form], run_up: int) -> None:
        """Take the form of each first byte, and within how many bytes most walks fall into step."""
        self.each, self._run_up = forms, run_up
        self.kinds, self.widths, self._numbers, self._extras, self._sized = np.array(forms, np.uint8).T.copy()
        self._are_long = (self.widths > 1) * self._sized

    def step(self, data: bytes | bytearray, at: int) -> tuple[int, int, int]:
        """Return the kind and the number of one head, and where the next starts."""
        kind, width, number, extra, is_sized = self.each[data[at]]
        if width:
            number = int.from_bytes(data[at + 1 : at + 1 + width])
        return kind, number, at + 1 + width + extra + number * is_sized

    def suits_lanes(self, data: bytes) -> bool:
        """Return whether `heads` beats the library, which is quick on little data and on long content.

        More than `_MOST_BYTES` are one long record, through which the lanes would take too much memory.
        """
        if not _LEAST_BYTES <= len(data) <= _MOST_BYTES:
            return False
        heads, size = self.walk(data, _HEADS_PROBED)
        return size <= heads * _MOST_BYTES_PER_HEAD

    def walk(self, data: bytes, most: int) -> tuple[int, int]:
        """Step over at most so many heads. Return their number, and their size with their content."""
        at = heads = 0
        while at < len(data) and heads < most:
            at, heads = self.step(data, at)[2], heads + 1
        return heads, min(at, len(data))

    def numbers(self, data: bytes, starts: Ints) -> Ints:
        """Return the number in each of these heads, as unsigned."""
        firsts = np.frombuffer(data, np.uint8).take(starts)
        numbers, widths = self._numbers.take(firsts).astype(np.uint64), self.widths.take(firsts)
        for width in (1, 2, 4, 8) if widths.any() else ():
            if len(wide := np.flatnonzero(widths == width)):
                numbers[wide] = windows(data, width)[starts.take(wide) + 1].view(f">u{width}")
        return np.asarray(numbers)

    def spelled(self, kind: int, numbers: Ints) -> pa.Array:
        """Return the shortest heads of one kind for these numbers."""
        firsts, mosts = self._shortest[kind]
        firsts = firsts.take(mosts.searchsorted(numbers.astype(np.uint64)))
        padded = np.empty((len(numbers), 2), ">u8")
        padded[:, 1] = numbers
        data, ends = padded.view(np.uint8).ravel(), np.arange(1, len(numbers) + 1) * 16
        starts = ends - 1 - self.widths.take(firsts)
        data[starts] = firsts
        return spans(data, starts, ends)

    def wasteful(self, heads: Heads) -> Ints:
        """Return the heads whose number a shorter one could hold."""
        leasts = self._leasts.take(heads.firsts.take(heads.wide))
        return heads.wide.compress(heads.numbers(heads.wide) < leasts)

    def heads(self, data: bytes) -> Heads:
        """Find the heads of the items that the data starts with. One that is cut off is left out.

        Where a head starts depends on all before it, but a walk from any byte soon falls into step with the
        true one. So many lanes walk at once, and the gaps between their tracks are then walked one by one.
        """
        guesses, lasts = self._guesses(data)
        known, tracks, first, at = guesses.data, list[Ints](), 0, 0
        while at < len(data):
            last = lasts[bisect_left(lasts, first)]
            tracks.append(guesses[first : last + 1])
            at, gap, first = known[last], list[int](), last
            while (at := self.step(data, at)[2]) < len(data):
                if (first := bisect_left(known, at, first)) < len(known) and known[first] == at:
                    break
                gap.append(at)
            tracks += [np.array(gap)] if gap else []
        starts = np.concatenate([*tracks, np.array([at] if at == len(data) else [], np.intp)])
        firsts = np.frombuffer(data, np.uint8).take(starts[:-1])
        return Heads(data, starts, firsts, looked_up(self.kinds, firsts), self)

    def _guesses(self, data: bytes) -> tuple[Ints, list[int]]:
        """Return where the lanes step, in order, and the steps after which the next may be no head.

        Each lane takes a run-up through the end of the one before. It passes over no long content, since most
        of the bytes that seem to announce some are letters.
        """
        pairs = np.empty(len(data), "<u2")
        pairs[::2] = np.frombuffer(padded := data + b"\0", "<u2", (len(data) + 1) // 2)
        pairs[1::2] = np.frombuffer(padded, "<u2", len(data) // 2, offset=1)
        starts = np.arange(0, len(data), lane := max(_LANE, len(data) // _MOST_LANES))
        ends, strides = np.minimum(starts + lane, len(data)), self._strides
        steps = [at := np.maximum(starts - self._run_up, 0)]
        while (at < ends).any():
            for _ in range(_STEPS):
                steps.append(at := at + strides.take(pairs.take(at, mode="clip")))
        lanes = np.stack(steps, axis=1, dtype=np.int32, casting="same_kind")
        is_own = (lanes >= starts.astype(np.int32)[:, None]) & (lanes < ends.astype(np.int32)[:, None])
        guesses = lanes[is_own].astype(np.intp)
        is_last = looked_up(self._are_long, np.frombuffer(data, np.uint8).take(guesses)).view(bool).copy()
        seams = guesses.searchsorted(ends) - 1
        nexts = guesses[seams] + strides.take(pairs.take(guesses[seams]))
        is_last[seams] |= nexts != guesses.take(seams + 1, mode="clip")
        return guesses, np.flatnonzero(is_last).tolist()

    @cached_property
    def _strides(self) -> Ints:
        """Return the size of a head and its content by its first two bytes, without any long content."""
        numbers = np.where(self.widths == 1, np.arange(256)[:, None], self._numbers)
        return np.ravel(1 + self.widths + self._extras + numbers * self._sized).astype(np.uint16)

    @cached_property
    def _shortest(self) -> dict[int, tuple[Bytes, Ints]]:
        """Return each kind's first bytes, shortest head first, and the greatest number that each holds."""
        mosts = np.array([256**form.width - 1 or form.number for form in self.each], np.uint64)
        order = np.argsort(mosts).astype(np.uint8)
        firsts = {kind: order[self.kinds[order] == kind] for kind in range(NEGATIVE + 1)}
        return {kind: (each, mosts[each]) for kind, each in firsts.items()}

    @cached_property
    def _leasts(self) -> Ints:
        """Return for each first byte the least number for which no head is shorter."""
        leasts = np.zeros(256, np.uint64)
        for firsts, mosts in self._shortest.values():
            leasts[firsts[1:]] = mosts[:-1] + 1
        return leasts
