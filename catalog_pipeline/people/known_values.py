"""An index of known values: their hashes, and the personal field that each comes from."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from catalog_pipeline.model.buffers import Flags, Ints
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.candidates import distinct
from catalog_pipeline.people.personal_values import MAILBOX, SHARED
from catalog_pipeline.stats.hashes import Hashes

_RANKS = {"LAST_NAME": 0, "FIRST_NAME": 1, "MIDDLE_NAME": 2, "USERNAME": 3, "FULL_NAME": 4}
_HASHES_AT_ONCE = 1 << 21
_CACHED_HASHES = 1 << 16  # as many as the processor's cache holds
_FILTER_BITS_TO_SPARE, _MOST_FILTER_BITS = 5, 25


class Origin(NamedTuple):
    """The personal field that a value comes from. Strangers and strays have none: their path is empty."""

    kind: str  # the classification whose mask it gets, `MAILBOX` or `DIGEST`; empty if it is of several
    dataset: str = ""  # its key
    path: FieldPath = ()

    @property
    def rank(self) -> tuple[object, ...]:
        """Return what sorts origins. A value that has several takes the mask of the first."""
        by_kind = _RANKS.get(self.kind, len(_RANKS) + (self.kind in (*SHARED, MAILBOX)))
        return by_kind, *self


Block = tuple[Origin, Hashes]


class HashSet:
    """Hashes in order, each once, with a table that turns most other hashes away without a search."""

    def __init__(self, hashes: Hashes) -> None:
        self.hashes = hashes
        bits = min(len(hashes).bit_length() + _FILTER_BITS_TO_SPARE, _MOST_FILTER_BITS)
        self._shift = np.uint64(64 - bits)
        self._table = np.zeros(1 << bits, bool)
        self._table[hashes >> self._shift] = True

    def holds(self, hashes: Hashes) -> Flags:
        found: Flags = self._table.take((hashes >> self._shift).view(np.int64))
        places = np.flatnonzero(found)
        if len(self.hashes) > _CACHED_HASHES:  # a search in order reads memory in order
            places = places.take(hashes.take(places).argsort())
        maybe = hashes.take(places)
        found[places] = self.hashes.take(self.hashes.searchsorted(maybe), mode="clip") == maybe
        return found

    def among(self, origin: Origin, hashes: Hashes) -> list[Block]:
        """Return a block of those of the hashes that the set holds, if there are any."""
        return [(origin, held)] if len(held := hashes[self.holds(hashes)]) else []


@dataclass
class KnownValues:
    """Some of a source's known values, such as those that turn up in one file."""

    hashes: Hashes  # in order, each once
    origin_numbers: Ints  # of each hash, in `origins`
    origins: list[Origin]
    counts: dict[str, int]  # of each kind in the whole source, rounded up to a power of ten

    @classmethod
    def of(cls, blocks: Iterable[Block], counts: Counter[str] | None = None) -> "KnownValues":
        """Index these hashes. `counts` are those of the whole source, if the hashes are only some of it."""
        by_origin: dict[Origin, list[Hashes]] = {}
        for origin, hashes in blocks:
            by_origin.setdefault(origin, []).append(hashes)
        origins = sorted(by_origin, key=lambda origin: origin.rank)
        each = [distinct(by_origin.pop(origin)) for origin in origins]
        if counts is None:
            counts = Counter()
            for origin, hashes in zip(origins, each, strict=True):
                counts[origin.kind] += len(hashes)
        hashes, firsts = np.unique(np.concatenate([np.zeros(0, np.uint64), *each]), return_index=True)
        numbers = np.repeat(np.arange(len(origins), dtype=np.int32), list(map(len, each)))[firsts]
        return cls(hashes, numbers, origins, {kind: 10 ** len(str(count)) for kind, count in counts.items()})

    @classmethod
    def among(
        cls,
        kept: Iterable[Hashes],
        personal: Callable[[], Iterable[Block]],
        earlier: "KnownValues | None" = None,
    ) -> "KnownValues":
        """Index the personal and earlier hashes that are also kept ones. Only those are all in memory."""
        counts, found, earlier = Counter[str](), list[Block](), earlier or cls.of([])
        for wanted in map(HashSet, _gathered(kept)):
            counts.clear()
            for origin, hashes in personal():
                counts[origin.kind] += len(hashes)
                found += wanted.among(origin, hashes)
            found += [block for each in earlier.by_origin() for block in wanted.among(*each)]
        values = cls.of(found, counts)
        return replace(values, counts=earlier.counts | values.counts)

    def __len__(self) -> int:
        return len(self.hashes)

    def __reduce__(self) -> tuple[object, ...]:
        return KnownValues, (self.hashes, self.origin_numbers, self.origins, self.counts)

    def holds(self, hashes: Hashes) -> Flags:
        return self._set.holds(hashes)

    def origins_of(self, hashes: Hashes) -> list[Origin]:
        """Return the origin of each of these hashes, all of which are known."""
        return [self.origins[each] for each in self.origin_numbers[self.hashes.searchsorted(hashes)].tolist()]

    def only(self, kept: Iterable[Hashes]) -> "KnownValues":
        """Return the index of those values that are among these hashes."""
        hashes = distinct([block[self.holds(block)] for block in kept])
        used, numbers = np.unique(self.origin_numbers[self.hashes.searchsorted(hashes)], return_inverse=True)
        origins = [self.origins[number] for number in used.tolist()]
        counts = {origin.kind: self.counts[origin.kind] for origin in origins}
        return KnownValues(hashes, numbers.astype(np.int32), origins, counts)

    def from_origins(self, is_wanted: Callable[[Origin], bool]) -> "KnownValues":
        return replace(
            self.of(block for block in self.by_origin() if is_wanted(block[0])), counts=self.counts
        )

    def by_origin(self) -> list[Block]:
        return [(origin, self.hashes[self.origin_numbers == n]) for n, origin in enumerate(self.origins)]

    @cached_property
    def _set(self) -> HashSet:
        return HashSet(self.hashes)


def _gathered(arrays: Iterable[Hashes]) -> Iterator[Hashes]:
    """Yield the arrays' distinct hashes, as many at a time as may be in memory."""
    held, count = [], 0
    for hashes in arrays:
        held.append(hashes)
        if (count := count + len(hashes)) > _HASHES_AT_ONCE:
            held = [distinct(held)]
            if (count := len(held[0])) > _HASHES_AT_ONCE // 2:
                yield held.pop()
                count = 0
    if count:
        yield distinct(held)
