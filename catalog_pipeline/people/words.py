"""Cuts many texts into words at once, and hashes any stretch of them whatever its spelling.

Only letters and digits count, without case, accents or width. So `O'Hara`, `o_hara` and `OHARA` have one
hash. It is a polynomial over those symbols, whose running sums give the hash of any stretch in one step.
It has no key, so it is only ever stored encrypted.
"""

import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.model.buffers import Flags, Ints, bytes_of, lengths_of, offsets_of
from catalog_pipeline.stats.hashes import Hashes

# The kinds of character. Each character of a script without spaces is a word by itself.
SEPARATOR, DIGIT, LOWER, UPPER, CASELESS, UNSPACED = range(6)

_BASE = 0x9E3779B97F4A7C15
_BLOCK_BYTES = 1 << 17  # so that the work stays in the processor's cache
_UNSPACED = (("\u0e00", "\u0e7f"), ("\u3040", "\u9fff"), ("\uac00", "\ud7af"), ("\uff66", "\uff9f"))


class Symbols:
    """The letters and digits of some texts, end to end. Text `i` lies from `text_bounds[i]` to the next."""

    def __init__(self, texts: pa.Array) -> None:
        characters, self._offsets = _characters(texts)
        self._characters, self._kinds = characters, _kinds(characters)
        self._places = np.flatnonzero(self._kinds != SEPARATOR)
        symbols, self._bounds = _folded(characters.take(self._places))
        self._sums = np.zeros(len(symbols) + 1, np.uint64)
        powers, self._inverses = _powers(len(symbols).bit_length())
        np.multiply(symbols, powers[: len(symbols)], out=symbols).cumsum(out=self._sums[1:])
        self._text_starts = self._places.searchsorted(self._offsets)
        self.text_bounds: Ints = self._bounds.take(self._text_starts)

    def hashes(self, firsts: Ints, lasts: Ints) -> Hashes:
        """Return the hash of the symbols from each first up to its last."""
        found: Hashes = (self._sums.take(lasts) - self._sums.take(firsts)) * self._inverses.take(firsts)
        return found


class Words(Symbols):
    """The words of some texts. Separators, digits and new capitals divide them.

    The arrays have an item for each word. `starts` and `ends` count characters in its text, and `firsts` and
    `lasts` are the bounds that `hashes` takes.
    """

    def __init__(self, texts: pa.Array) -> None:
        super().__init__(texts)
        offsets, places, bounds, text_starts = self._offsets, self._places, self._bounds, self._text_starts
        kinds = self._kinds.take(places)
        is_apart = np.ones(len(places) + 1, bool)
        is_apart[1:-1] = np.diff(places) > 1
        is_apart[text_starts] = True
        edges = np.flatnonzero(is_apart | _changes(kinds))
        heads, tails = edges[:-1], edges[1:]
        self.cells: Ints = np.repeat(np.arange(len(texts)), np.diff(heads.searchsorted(text_starts)))
        self.starts: Ints = places[heads] - offsets[self.cells]
        self.ends: Ints = places[tails - 1] + 1 - offsets[self.cells]
        self.firsts: Ints = bounds[heads]
        self.lasts: Ints = bounds[tails]
        self.kinds: Ints = kinds[heads]  # of its first character
        self.is_padded: Flags = self._characters[places[heads]] == ord("0")
        self.is_apart: Flags = is_apart[heads]  # it follows a separator, or begins its text


def text_hashes(texts: pa.Array) -> Hashes:
    """Return the hash of each whole text, which is 0 if it has no letter or digit."""
    hashes = np.zeros(len(texts), np.uint64)
    for first, block in slices(texts):
        symbols = Symbols(block)
        hashes[first : first + len(block)] = symbols.hashes(symbols.text_bounds[:-1], symbols.text_bounds[1:])
    return hashes


def slices(texts: pa.Array) -> Iterator[tuple[int, pa.Array]]:
    """Yield stretches of the texts that are small enough for `Words`, each with its first row."""
    ends = offsets_of(texts)[1:] // _BLOCK_BYTES
    cuts = [0, *(np.flatnonzero(np.diff(ends)) + 1).tolist(), len(texts)]
    for start, end in pairwise(cuts):
        if start < end:
            yield start, texts[start:end]


def _characters(texts: pa.Array) -> tuple[Ints, Ints]:
    """Return the code points of all the texts, and where each text begins."""
    data = bytes_of(texts)
    if data.max(initial=0) < 0x80:
        return data, np.concatenate([[0], np.cumsum(lengths_of(texts))])
    lengths = np.frombuffer(pc.utf8_length(texts).buffers()[1], np.int32, len(texts))
    points = np.frombuffer(data.tobytes().decode().encode("utf-32-le"), np.uint32)
    return points, np.concatenate([[0], np.cumsum(lengths)])


def _kinds(characters: Ints) -> Ints:
    kinds = _ascii()[0].take(characters, mode="clip")
    if characters.itemsize > 1:
        wide = np.flatnonzero(characters >= 0x80)
        points, choices = np.unique(characters[wide], return_inverse=True)
        kinds[wide] = np.array([_read(point)[0] for point in points.tolist()], np.uint8)[choices]
    return kinds


def _folded(characters: Ints) -> tuple[Hashes, Ints]:
    """Return the symbols of letters and digits, and where each character's begin. `ß` has two."""
    if characters.itemsize == 1:
        return _ascii()[1].take(characters), np.arange(len(characters) + 1)
    points, choices = np.unique(characters, return_inverse=True)
    spellings = [_read(point)[1] for point in points.tolist()]
    lengths = np.array(list(map(len, spellings)), np.int64)
    table = np.frombuffer("".join(spellings).encode("utf-32-le"), np.uint32).astype(np.uint64)
    bounds = np.concatenate([[0], np.cumsum(lengths[choices])])
    shifts = (np.cumsum(lengths) - lengths)[choices] - bounds[:-1]
    return table[np.arange(bounds[-1]) + np.repeat(shifts, lengths[choices])], bounds


def _changes(kinds: Ints) -> Flags:
    """Flag the places between two characters where one word ends and another begins."""
    before, after = kinds[:-1], kinds[1:]
    found = np.zeros(len(kinds) + 1, bool)
    found[1:-1] = ((before == DIGIT) != (after == DIGIT)) | ((before == LOWER) & (after == UPPER))
    found[1:-1] |= (before == UNSPACED) | (after == UNSPACED)
    return found


@lru_cache(maxsize=1 << 16)
def _read(point: int) -> tuple[int, str]:
    """Return a character's kind and its symbols."""
    character = chr(point)
    if character.isdecimal():
        return DIGIT, str(unicodedata.decimal(character))
    if unicodedata.category(character)[0] not in "LM":
        return SEPARATOR, ""
    if any(low <= character <= high for low, high in _UNSPACED):
        return UNSPACED, fold(character)
    return LOWER if character.islower() else UPPER if character.isupper() else CASELESS, fold(character)


@cache
def _ascii() -> tuple[NDArray[np.uint8], Hashes]:
    """Return the kind and the symbol of each ASCII character."""
    kinds, symbols = zip(*map(_read, range(0x80)), strict=True)
    return np.array(kinds, np.uint8), np.array([ord(symbol or "\0") for symbol in symbols], np.uint64)


@cache
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    """Return tables of `2 ** bits` powers: those of the base from 1, and those of its inverse from 0."""
    powers, inverses = (np.full(1 << bits, factor, np.uint64) for factor in (_BASE, pow(_BASE, -1, 1 << 64)))
    inverses[0] = 1
    return np.cumprod(powers), np.cumprod(inverses)
