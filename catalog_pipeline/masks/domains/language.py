"""The texts that patterns and lengths admit."""

import string
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain, islice

import numpy as np

from catalog_pipeline.masks.arrays import Numbers
from catalog_pipeline.masks.domains.automaton import START, Automaton
from catalog_pipeline.masks.domains.character_sets import END
from catalog_pipeline.masks.domains.rolls import rolls

MOST_LISTED = 12_000

_PRINTABLE = "".join(map(chr, range(0x20, 0x7F)))
_MOST_FOREIGN = 64  # characters that stand for a class without ASCII
_SEARCHED_LENGTHS = 1024
_SURROGATES = range(0xD800, 0xE000)
# The characters to write where there is a choice, best first.
_PREFERRED = (string.digits + string.ascii_lowercase, string.ascii_uppercase, "-._", _PRINTABLE[1:])
_KINDS = (string.digits, string.ascii_lowercase, string.ascii_uppercase)


class Language:
    def __init__(self, automaton: Automaton, shortest: int, longest: int | None) -> None:
        self._automaton, self._shortest, self._longest = automaton, max(shortest, 1), longest
        self._moves: list[list[int]] = automaton.moves.tolist()
        self._palettes = [_palette(automaton, number) for number in range(automaton.moves.shape[1])]
        # By the number of characters to come: each state's count of endings, capped at `MOST_LISTED` + 1.
        self._endings = {0: automaton.accepting.astype(np.uint16).tobytes()}
        self._one_more, self._class_of = cache(self._count_endings), cache(self._find_class)
        self._choices = lru_cache(maxsize=1 << 16)(self._find_choices)
        self.lengths_near = lru_cache(maxsize=1024)(self._lengths_near)

    def size(self, length: int) -> int:
        """Return the number of texts of a length, or some number above `MOST_LISTED`."""
        if length < self._shortest or (self._longest is not None and length > self._longest):
            return 0
        return int(np.frombuffer(self._endings_of(length), np.uint16)[START])

    def texts(self, length: int) -> list[str]:
        """List the texts of a length, of which there must be few."""
        begun = [("", START)] if self.size(length) else []
        for left in reversed(range(length)):
            alive = np.frombuffer(self._endings_of(left), np.uint16).tolist()
            begun = [
                (text + character, following)
                for text, state in begun
                for palette, following in zip(self._palettes, self._moves[state], strict=True)
                if alive[following]
                for character in palette
            ]
        return [text for text, _ in begun]

    def _lengths_near(self, length: int) -> list[int]:
        """Return a few lengths that have texts: this one, then shorter ones, and then longer ones."""
        first = max(length + 1, self._shortest)
        shorter = range(min(length, self._longest or length), self._shortest - 1, -1)
        longer = range(first, first + _SEARCHED_LENGTHS)
        return [*islice(filter(self.size, shorter), 3), *islice(filter(self.size, longer), 3)]

    def write(self, model: str, length: int, seed: bytes) -> str:
        """Return a text of a length that has some. It follows the model wherever it can."""
        return "".join(choices[number % len(choices)] for choices, number in self._steps(model, length, seed))

    def bits(self, length: int, seed: bytes) -> float:
        """Return how many keyed bits a text holds that follows no model."""
        return float(np.log2([len(choices) for choices, _ in self._steps("", length, seed)]).sum())

    def _steps(self, model: str, length: int, seed: bytes) -> Iterator[tuple[str, int]]:
        state = START
        self._endings_of(length)
        for place, number in enumerate(rolls(seed, length)):
            choices = self._choices(state, self._endings[length - place - 1], model[place : place + 1])
            state = self._moves[state][self._class_of(choices[number % len(choices)])]
            yield choices, number

    def _find_choices(self, state: int, endings: bytes, model: str) -> str:
        """Return the best characters after which the text can still end in time."""
        alive = np.frombuffer(endings, np.uint16)[self._automaton.moves[state]]
        alike = [model, model.swapcase()[:1], unicodedata.normalize("NFKD", model)[:1]]
        kind = [each for each in _KINDS if model and model in each]
        rest = "".join(self._palettes)
        tiers = chain(alike, kind, _PREFERRED, ["".join(filter(str.isalnum, rest)), rest])
        return next(filter(None, ("".join(c for c in tier if alive[self._class_of(c)]) for tier in tiers)))

    def _find_class(self, character: str) -> int:
        return int(self._automaton.classes_of(np.array(ord(character))))

    def _endings_of(self, length: int) -> bytes:
        for known in range(len(self._endings), length + 1):
            self._endings[known] = self._one_more(self._endings[known - 1])
        return self._endings[length]

    def _count_endings(self, endings: bytes) -> bytes:
        sizes: Numbers = np.array([len(palette) for palette in self._palettes])
        counts = np.frombuffer(endings, np.uint16)[self._automaton.moves] @ sizes
        return bytes(np.minimum(counts, MOST_LISTED + 1).astype(np.uint16).tobytes())


def _palette(automaton: Automaton, number: int) -> str:
    """Return the characters that are written for a class: its printable ASCII, or else a few others."""
    classes = automaton.classes_of(np.arange(0x20, 0x7F))
    if found := "".join(each for each, its in zip(_PRINTABLE, classes, strict=True) if its == number):
        return found
    ends = [*automaton.starts[1:], END]
    ranges = (range(automaton.starts[at], ends[at]) for at in np.flatnonzero(automaton.classes == number))
    members = [chr(code) for code in islice(chain(*ranges), 1024) if code not in _SURROGATES]
    return "".join(([*filter(str.isalnum, members)] or members)[:_MOST_FOREIGN])
