"""The words of many texts in one row, so that a question about a recurring word is asked only once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from catalog_pipeline.model.buffers import Flags

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class WordTable:
    vocabulary: NDArray[np.object_]
    codes: Integers  # each word's place in the vocabulary
    owners: Integers  # the text that each word is in
    text_count: int

    @classmethod
    def of(cls, texts: Sequence[Sequence[str]]) -> Self:
        """Build a table from the words of each text."""
        places: dict[str, int] = {}
        codes = [places.setdefault(word, len(places)) for word in chain.from_iterable(texts)]
        owners = np.repeat(np.arange(len(texts)), np.fromiter(map(len, texts), np.int64))
        return cls(np.array(list(places), object), np.array(codes, np.int64), owners, len(texts))

    def only(self, flags: Flags) -> Self:
        """Return the flagged words."""
        if flags.all():
            return self
        return replace(self, codes=self.codes[flags], owners=self.owners[flags])

    def within(self, texts: Flags) -> Self:
        """Return the words of the flagged texts."""
        return self.only(texts[self.owners])

    def rewritten(self, texts: Flags, rewrite: Callable[[str], str]) -> Self:
        """Return the table with each word of the flagged texts rewritten."""
        chosen, codes = texts[self.owners], self.codes.copy()
        used, places = np.unique(codes[chosen], return_inverse=True)
        codes[chosen] = len(self.vocabulary) + places
        added = np.fromiter(map(rewrite, self.vocabulary[used]), object)
        return replace(self, vocabulary=np.append(self.vocabulary, added), codes=codes)

    def ask(self, question: Callable[[str], int]) -> Integers:
        """Return the answer for each word."""
        answers = np.zeros(len(self.vocabulary), np.int64)
        answers[self._used] = np.fromiter(map(question, self.vocabulary[self._used].tolist()), np.int64)
        return answers[self.codes]

    def flag(self, test: Callable[[str], bool]) -> Flags:
        """Flag the words that pass a test."""
        return self.ask(test).astype(bool)

    def count(self, flags: Flags | None = None) -> Integers:
        """Return how many words each text has, or how many flagged ones."""
        return np.bincount(self.owners if flags is None else self.owners[flags], minlength=self.text_count)

    @cached_property
    def _used(self) -> Integers:
        return np.flatnonzero(np.bincount(self.codes))
