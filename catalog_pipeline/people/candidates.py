"""Lists every stretch of a kept text that could be a known value."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import Flags, Ints, lengths_of, to_arrow
from catalog_pipeline.people.words import DIGIT, UNSPACED, Words, slices
from catalog_pipeline.stats.hashes import Hashes

LONGEST_VALUE = 200  # in letters and digits
SHORTEST_NUMBER = 4

_MOST_WORDS, _MOST_WORDS_WITHOUT_DIGITS = 9, 4  # an IBAN has up to nine groups
_MOST_WORDS_IN_A_CODE = 4  # with more it is random text, in which short words turn up by chance
_SHORTEST_IN_RANDOM_TEXT = 6
_SHORTEST_PART, _SHORTEST_NUMBER_IN_A_CODE, _LONGEST_COMPOUND = 3, 7, 40
_WINDOW, _OVERLAP = 30_000, 1000  # a longer text is searched in pieces


class Candidates(NamedTuple):
    """Stretches of texts: words, runs of words, and the two ends of a word that may be several."""

    cells: Ints
    starts: Ints  # in characters
    ends: Ints
    hashes: Hashes
    digits: Ints  # its length if it is a number, else 0
    is_part: Flags  # it is one end of a word of letters

    @classmethod
    def joined(cls, blocks: Iterable["Candidates"]) -> "Candidates":
        none = (np.zeros(0, kind) for kind in (np.int64, np.int64, np.int64, np.uint64, np.int64, bool))
        return cls._make(map(np.concatenate, zip(none, *blocks, strict=True)))

    def take(self, chosen: Ints | Flags) -> "Candidates":
        positions = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Candidates._make(column.take(positions) for column in self)


def candidates_in(texts: pa.Array) -> Iterator[Candidates]:
    """Yield the candidates of texts that hold no null, a bounded number at a time."""
    is_long = lengths_of(texts) > _WINDOW
    short = pc.if_else(to_arrow(is_long), "", texts) if is_long.any() else texts
    for first, block in slices(short):
        found = _candidates(Words(block))
        yield found._replace(cells=found.cells + first)
    for cell in np.flatnonzero(is_long).tolist():
        yield from _in_long_text(texts[cell].as_py(), cell)


def candidate_hashes(texts: pa.Array) -> Hashes:
    """Return the distinct hashes of the texts' candidates."""
    return distinct([distinct([found.hashes]) for found in candidates_in(texts)])


def distinct(arrays: list[Hashes]) -> Hashes:
    """Return the arrays' hashes in order, each once."""
    hashes = np.sort(np.concatenate(arrays)) if arrays else np.zeros(0, np.uint64)
    return hashes[np.concatenate([[True], hashes[1:] != hashes[:-1]])] if len(hashes) else hashes


def _in_long_text(text: str, cell: int) -> Iterator[Candidates]:
    for start in range(0, len(text), _WINDOW):
        before = min(start, _OVERLAP)
        found = _candidates(Words(pa.array([text[start - before : start + _WINDOW + _OVERLAP]])))
        found = found.take((found.starts >= before) & (found.starts < before + _WINDOW))
        shift = start - before
        yield found._replace(cells=found.cells + cell, starts=found.starts + shift, ends=found.ends + shift)


def _candidates(words: Words) -> Candidates:
    return Candidates.joined([_runs(words), *_parts(words)])


def _runs(words: Words) -> Candidates:
    """Return each whole text, each word, and each short run of words."""
    text_heads, text_tails = _groups(np.diff(words.cells, prepend=-1) > 0)
    pairs = [(text_heads, text_tails), *_short_runs(words, text_tails.repeat(text_tails - text_heads + 1))]
    first, last = map(np.concatenate, zip(*pairs, strict=True))
    firsts, lasts = words.firsts.take(first), words.lasts.take(last)
    lengths, is_number = lasts - firsts, last < _next(words.kinds != DIGIT).take(first)
    is_wanted = (lengths <= LONGEST_VALUE) & (lengths >= np.where(is_number, SHORTEST_NUMBER, 2))
    wanted = np.flatnonzero(is_wanted)
    first, last, digits = first.take(wanted), last.take(wanted), (lengths * is_number).take(wanted)
    hashes = words.hashes(firsts.take(wanted), lasts.take(wanted))
    starts, ends = words.starts.take(first), words.ends.take(last)
    return Candidates(words.cells.take(first), starts, ends, hashes, digits, np.zeros(len(first), bool))


def _short_runs(words: Words, text_tails: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Yield the first and last words of runs. `text_tails` has the last word of each word's text."""
    heads, tails = _groups(words.is_apart)  # of the tokens, which are the stretches between separators
    of_tokens = ((heads[: len(heads) - more], tails[more:]) for more in range(min(_MOST_WORDS, len(heads))))
    sizes, next_of_a_code = tails - heads + 1, _next((words.kinds == DIGIT) | (words.kinds == UNSPACED))
    for first, last in chain(of_tokens, _inside_tokens(words, sizes.repeat(sizes))):
        is_short = (last - first < _MOST_WORDS_WITHOUT_DIGITS) | (last >= next_of_a_code.take(first))
        wanted = np.flatnonzero(is_short & (last <= text_tails.take(first)))
        yield first.take(wanted), last.take(wanted)


def _inside_tokens(words: Words, token_sizes: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Yield the first and last words of the runs that begin or end inside a token, as in `ref0042Okoro`."""
    is_random = (token_sizes > _MOST_WORDS_IN_A_CODE) & (words.kinds != UNSPACED)
    is_long = words.lasts - words.firsts >= _SHORTEST_IN_RANDOM_TEXT
    is_inside, ends_inside = ~words.is_apart, np.append(~words.is_apart[1:], False)
    yield (alone := np.flatnonzero(is_random & is_long)), alone
    for more in range(min(_MOST_WORDS, len(is_inside)) if is_inside.any() else 0):
        room = len(is_inside) - more
        is_cut = (is_inside[:room] | ends_inside[more:]) & ~is_random[:room] & ~is_random[more:]
        yield (first := np.flatnonzero(is_cut)), first + more


def _groups(is_first: Flags) -> tuple[Ints, Ints]:
    """Return the first and the last word of each group, given the words that begin one."""
    heads = np.flatnonzero(is_first)
    return heads, np.append(heads[1:], len(is_first))[: len(heads)] - 1


def _next(flags: Flags) -> Ints:
    """Return for each word the nearest flagged one from it on, or the number of words."""
    return np.minimum.accumulate(np.where(flags, np.arange(len(flags)), len(flags))[::-1])[::-1].copy()


def _parts(words: Words) -> Iterator[Candidates]:
    """Yield the ends of words that may be names run together, and of padded numbers or those in a code."""
    lengths = words.lasts - words.firsts
    is_plain = (lengths == words.ends - words.starts) & (lengths <= _LONGEST_COMPOUND)
    is_number = words.kinds == DIGIT
    is_in_code = is_number & ~(words.is_apart & np.append(words.is_apart[1:], True))
    for at_end in (False, True):
        shortest = np.select(
            [~is_number, words.is_padded & at_end, is_in_code],
            [_SHORTEST_PART, SHORTEST_NUMBER, _SHORTEST_NUMBER_IN_A_CODE],
            lengths,
        )
        counts = np.maximum(lengths - shortest, 0) * is_plain
        word = np.arange(len(counts)).repeat(counts)
        sizes = np.arange(len(word)) + (shortest + counts - counts.cumsum()).take(word)
        shifts, is_digits = lengths.take(word) - sizes if at_end else 0, is_number.take(word)
        firsts, starts = words.firsts.take(word) + shifts, words.starts.take(word) + shifts
        hashes = words.hashes(firsts, firsts + sizes)
        yield Candidates(
            words.cells.take(word), starts, starts + sizes, hashes, sizes * is_digits, ~is_digits
        )
