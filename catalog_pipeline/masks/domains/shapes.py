"""A keyed permutation of the texts that an automaton accepts, which keeps each text's shape.

An ASCII letter or digit may become any other. Another letter stays in its alphabet, and the rest stays.
"""

import string
from collections import defaultdict
from functools import cache, lru_cache

import numpy as np

from catalog_pipeline.masks.alphabets import encodable_scripts
from catalog_pipeline.masks.arrays import Numbers, groups
from catalog_pipeline.masks.cipher import Cipher
from catalog_pipeline.masks.domains.automaton import DEAD, START, Automaton
from catalog_pipeline.masks.domains.ranks import permute_ranks

_ALPHANUMERIC = string.digits + string.ascii_uppercase + string.ascii_lowercase
_ASCII_SHAPE = str.maketrans(_ALPHANUMERIC, "0" * len(_ALPHANUMERIC))


def permute_texts(automaton: Automaton, cipher: Cipher, texts: list[str]) -> list[str | None]:
    """Permute texts that the automaton accepts. One that is alone in its shape gives None."""
    by_shape = defaultdict(list)
    for row, text in enumerate(texts):
        shape = text.translate(_ASCII_SHAPE) if text.isascii() else "".join(map(_first_alike, text))
        by_shape[shape].append(row)
    results: list[str | None] = [None] * len(texts)
    for shape, rows in by_shape.items():
        if (order := _order(automaton, shape)).size < 2:
            continue
        codes = np.frombuffer("".join(texts[row] for row in rows).encode("utf-32-le"), "<u4")
        ranks = permute_ranks(cipher, order.rank(codes.reshape(len(rows), -1)), order.size)
        joined = order.unrank(ranks).tobytes().decode("utf-32-le")
        for row, start in zip(rows, range(0, len(joined), len(shape)), strict=True):
            results[row] = joined[start : start + len(shape)]
    return results


class _Order:
    """Numbers the accepted texts of one shape in alphabetical order."""

    def __init__(self, automaton: Automaton, shape: str) -> None:
        self._alphabets = [_alphabet(character) for character in shape]
        # For each place, by state and letter: the next state, and how many texts have an earlier letter.
        self._moves: list[Numbers] = []
        self._earlier: list[Numbers] = []
        states = np.array([DEAD, START])
        for alphabet in self._alphabets:
            following = automaton.moves[states][:, automaton.classes_of(alphabet)]
            states = np.union1d(following, [DEAD])
            self._moves.append(np.searchsorted(states, following))
        endings = automaton.accepting[states].astype(int).astype(object)
        for moves in reversed(self._moves):
            totals = endings[moves].cumsum(axis=1)
            self._earlier.insert(0, totals - endings[moves])
            endings = totals[:, -1]
        self.size: int = endings[START]
        if self.size < 2**63:
            self._earlier = [earlier.astype(np.int64) for earlier in self._earlier]

    def rank(self, codes: Numbers) -> Numbers:
        ranks, states = np.zeros(len(codes), self._earlier[0].dtype), np.full(len(codes), START)
        for column, alphabet, moves, earlier in zip(
            codes.T, self._alphabets, self._moves, self._earlier, strict=True
        ):
            letters = np.searchsorted(alphabet, column)
            ranks, states = ranks + earlier[states, letters], moves[states, letters]
        return ranks

    def unrank(self, ranks: Numbers) -> Numbers:
        codes, states = np.empty((len(ranks), len(self._moves)), "<u4"), np.full(len(ranks), START)
        letters = np.empty(len(ranks), np.intp)
        for column, alphabet, moves, earlier in zip(
            codes.T, self._alphabets, self._moves, self._earlier, strict=True
        ):
            for state, rows in groups(states):
                letters[rows] = np.searchsorted(earlier[state], ranks[rows], side="right") - 1
            column[:] = alphabet[letters]
            ranks, states = ranks - earlier[states, letters], moves[states, letters]
        return codes


_order = lru_cache(maxsize=128)(_Order)


@cache
def _first_alike(character: str) -> str:
    if character.isascii():
        return character.translate(_ASCII_SHAPE)
    return chr(encodable_scripts().spell(np.array(0), np.array(ord(character))))


@cache
def _alphabet(first: str) -> Numbers:
    if first.isascii():
        return np.array([*map(ord, _ALPHANUMERIC if first == "0" else first)])
    alphabets = encodable_scripts()
    return np.sort(alphabets.spell(np.arange(alphabets.radix[ord(first)]), np.array(ord(first))))
