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

_LANE = 1024  # bytes
_RUN_UP = 384
_STEPS = 16  # between two looks at whether all lanes are done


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

    def where(self, *kinds: int) -> Ints:
        return np.flatnonzero(np.logical_or.reduce([self.kinds == kind for kind in kinds]))


class Forms:
    """A format's table of the 256 first bytes."""

    def __init__(self, forms: Sequence[Form]) -> None:
        self.each = forms
        self.kinds, self.widths, self._numbers, self._extras, self._sized = np.array(forms, np.uint8).T.copy()

    def step(self, data: bytes | bytearray, at: int) -> tuple[int, int, int]:
        """Return the kind and the number of one head, and where the next starts."""
        kind, width, number, extra, is_sized = self.each[data[at]]
        if width:
            number = int.from_bytes(data[at + 1 : at + 1 + width])
        return kind, number, at + 1 + width + extra + number * is_sized

    def numbers(self, data: bytes, starts: Ints) -> Ints:
        """Return the number in each of these heads, as unsigned."""
        firsts = np.frombuffer(data, np.uint8).take(starts)
        numbers, widths = self._numbers.take(firsts).astype(np.uint64), self.widths.take(firsts)
        for width in (1, 2, 4, 8) if widths.any() else ():
            if len(wide := np.flatnonzero(widths == width)):
                numbers[wide] = windows(data, width)[starts.take(wide) + 1].view(f">u{width}")
        return numbers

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
        wide = np.flatnonzero(self.widths.take(heads.firsts))
        return wide[heads.numbers(wide) < self._leasts.take(heads.firsts.take(wide))]

    def heads(self, data: bytes) -> Heads:
        """Find the heads of the items that the data starts with. One that is cut off is left out.

        Where a head starts depends on all before it, but a walk from any byte soon falls into step with the
        true one. So many lanes walk at once, and the gaps between their tracks are then walked one by one.
        """
        pairs = np.ndarray(len(data), "<u2", data + b"\0", strides=(1,)).copy()
        guesses = self._guesses(pairs)
        is_followed = guesses[:-1] + self._sizes.take(pairs.take(guesses[:-1])) == guesses[1:]
        lasts = [*np.flatnonzero(~is_followed).tolist(), len(guesses) - 1]
        is_guess = bytearray(len(data))
        np.frombuffer(is_guess, np.uint8)[guesses] = 1
        tracks, at = list[Ints](), 0
        while at < len(data):
            first = int(guesses.searchsorted(at))
            tracks.append(guesses[first : lasts[bisect_left(lasts, first)] + 1])
            at, gap = int(tracks[-1][-1]), list[int]()
            while (at := self.step(data, at)[2]) < len(data) and not is_guess[at]:
                gap.append(at)
            tracks += [np.array(gap)] if gap else []
        starts = np.concatenate([*tracks, np.array([at] if at == len(data) else [], np.intp)])
        firsts = np.frombuffer(data, np.uint8).take(starts[:-1])
        kinds = np.frombuffer(firsts.tobytes().translate(self.kinds.tobytes()), np.uint8)
        return Heads(data, starts, firsts, kinds, self)

    def _guesses(self, pairs: Ints) -> Ints:
        """Return where the lanes step, in order. Each takes a run-up through the end of the one before."""
        starts = np.arange(0, len(pairs), _LANE)
        ends, strides = np.minimum(starts + _LANE, len(pairs)), self._strides
        steps = [at := np.maximum(starts - _RUN_UP, 0)]
        while (at < ends).any():
            for _ in range(_STEPS):
                steps.append(at := at + strides.take(pairs.take(at, mode="clip")))
        lanes = np.array(steps).T.copy()
        guesses: Ints = lanes[(lanes >= starts[:, None]) & (lanes < ends[:, None])]
        return guesses

    @cached_property
    def _sizes(self) -> Ints:
        """Return the size of a head and its content by its first two bytes, or 0 if they do not tell."""
        numbers = np.where(self.widths == 1, np.arange(256, dtype=np.uint16)[:, None], self._numbers)
        sizes = 1 + self.widths + self._extras + numbers * self._sized
        return np.where((self.widths > 1) & (self._sized > 0), 0, sizes).ravel()

    @cached_property
    def _strides(self) -> Ints:
        return np.maximum(self._sizes, 1)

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
