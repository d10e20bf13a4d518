"""Remembers what people have drawn, so that one person's different values stay apart across records."""

from collections import OrderedDict

import numpy as np

from catalog_pipeline.masks.arrays import Numbers
from catalog_pipeline.masks.categories import Shares
from catalog_pipeline.stats.hashes import Hashes

_REMEMBERED = 200_000  # pairs of a person and a value


class RecentDraws:
    """The draws of one field. It takes values in the order of their records, so chunks make no difference."""

    def __init__(self, shares: Shares) -> None:
        self._common, self._all = int(np.count_nonzero(shares.counts)), len(shares.counts)
        self._places: OrderedDict[int, int] = OrderedDict()  # by person and value
        self._taken: set[int] = set()  # each is a person and a place

    def apart(self, persons: Hashes, values: Hashes, drawn: Numbers, words: Numbers) -> list[int]:
        """Return the place that each value had before, or else one that its person has not drawn yet."""
        places = []
        for person, value, place, word in zip(
            *(each.tolist() for each in (persons, values, drawn, words)), strict=True
        ):
            if (pair := person << 64 | value) not in self._places:
                self._remember(
                    pair, self._free(person, place, word) if person << 64 | place in self._taken else place
                )
            places.append(self._places[pair])
        return places

    def _free(self, person: int, place: int, word: int) -> int:
        """Return another of the common values, or when those run out, a spare one."""
        ranges = range(self._common), range(self._common, self._all)
        others = (some[(word + step) % len(some)] for some in ranges for step in range(len(some)))
        return next((each for each in others if person << 64 | each not in self._taken), place)

    def _remember(self, pair: int, place: int) -> None:
        if len(self._places) == _REMEMBERED:
            oldest, its_place = self._places.popitem(last=False)
            self._taken.discard(oldest >> 64 << 64 | its_place)
        self._places[pair] = place
        self._taken.add(pair >> 64 << 64 | place)
