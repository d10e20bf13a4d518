"""The tokens of many texts in one row, with their traits as arrays, so that no rule runs for each word."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catalog_pipeline.detect.text_tokens import END, TOKEN, is_word
from catalog_pipeline.detect.token_traits import Gap, Trait, traits_in, traits_of_gap, traits_of_token
from catalog_pipeline.detect.word_kinds import texts_by_language
from catalog_pipeline.detect.word_lists import ENGLISH
from catalog_pipeline.detect.word_table import Integers, WordTable
from catalog_pipeline.model.buffers import Flags, any_of, bytes_of, offsets_of, pieces, to_flags
from catalog_pipeline.model.span_table import SpanTable

Positions = NDArray[np.int64]

# These are tried on a text that gives no hint of its language.
_FALLBACKS = ("es", "fr", "it", "pt", "de", "nl")
_LONGEST_TOKEN = 64


class TokenTable:
    """Each text ends in a token without traits, so that no rule reaches into the next text."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        whole = pa.array([text + END for text in texts], pa.string())
        cut, owners = _cut(whole)
        encoded = cut.dictionary_encode()
        read = _read(encoded.dictionary.to_pylist())

        # For each token of each piece, `chosen` is its place among the tokens of the distinct pieces.
        sizes, kinds = read.counts, encoded.indices.to_numpy()
        counts = sizes[kinds]
        chosen = np.repeat(sizes.cumsum()[kinds] - counts.cumsum(), counts) + np.arange(counts.sum())
        lengths = pc.utf8_length(encoded.dictionary).to_numpy()[kinds]
        offsets = lengths.cumsum() - lengths
        offsets = np.repeat(offsets - offsets[np.searchsorted(owners, np.arange(len(texts)))][owners], counts)

        self._gaps, self._traits = read.gaps[chosen], read.traits[chosen]
        self._starts, self._ends = read.starts[chosen] + offsets, read.ends[chosen] + offsets
        self.owners = np.repeat(owners, counts)
        self.ends_text = self._traits == 0
        self._gaps[self.ends_text] &= Gap.UNIT
        self.languages = np.full(len(texts), ENGLISH, object)
        words = WordTable(read.words.vocabulary, read.words.codes[chosen], self.owners, len(texts))
        self._read_again(words, to_flags(pc.utf8_is_upper(whole)))

    def _read_again(self, words: WordTable, is_upper: Flags) -> None:
        """Correct the traits of texts in another language, and of those whose capitals say nothing."""
        bounds = np.searchsorted(self.owners, np.arange(words.text_count + 1))
        present = np.bitwise_or.reduceat(self._traits, bounds[:-1])
        may_be_foreign = (present & Trait.NAME != 0) & (present & Trait.FOREIGN != 0)
        is_doubtful = (is_upper | may_be_foreign)[self.owners]
        is_doubtful[bounds[1:] - 1] = False  # The token that ends a text is no word of it.
        words = words.rewritten(is_upper, lambda token: token.lower() if token.isalpha() else token)
        languages = texts_by_language(words.only(is_doubtful), _FALLBACKS)
        is_doubtful &= ~self.has(Trait.COUNT | Trait.VALUE)
        # A text in capitals is English, unless one of the other languages claims it.
        for language, texts in {ENGLISH: is_upper, **languages}.items():
            self.languages[texts] = language
            chosen = is_doubtful & texts[self.owners]
            self._traits[chosen] = words.only(chosen).ask(partial(traits_in, language))

    def spans(self, first: Positions, last: Positions, kinds: str | list[str]) -> SpanTable:
        """Return the spans from each first token to its last, with one classification or one for each."""
        names = np.empty(len(first), object)
        names[:] = kinds
        return SpanTable(self.owners[first], self._starts[first], self._ends[last], names)

    def texts(self, first: Positions, last: Positions) -> list[str]:
        columns = self.owners[first].tolist(), self._starts[first].tolist(), self._ends[last].tolist()
        return [self._texts[row][start:end] for row, start, end in zip(*columns, strict=True)]

    def has(self, traits: int) -> Flags:
        """Flag the tokens that have any of these traits."""
        return np.asarray(self._traits & traits != 0)

    def follows(self, gaps: int) -> Flags:
        """Flag the tokens that follow any of these gaps."""
        return np.asarray(self._gaps & gaps != 0)

    def after(self, flags: Flags, gaps: int = Gap.SPACE) -> Flags:
        """Flag the tokens that follow a flagged one across such a gap."""
        return previous(flags) & self.follows(gaps)

    def before(self, flags: Flags, gaps: int = Gap.SPACE) -> Flags:
        return following(flags & self.follows(gaps))


def previous(flags: Flags) -> Flags:
    """Return for each token the flag of the one before it. The last token stands before the first."""
    return np.concatenate((flags[-1:], flags[:-1]))


def following(flags: Flags) -> Flags:
    return np.concatenate((flags[1:], flags[:1]))


def _cut(texts: pa.Array) -> tuple[pa.Array, Positions]:
    """Cut texts after most words, where no token goes on. Return the pieces, and the text of each.

    Most pieces recur, so the slow pattern of tokens is spared most of the text.
    """
    data = bytes_of(texts)
    is_space = data == ord(" ")
    is_break = is_space | (any_of(data, ".,?!") & following(is_space | (data == ord(END))))
    is_lower = (data >= ord("a")) & (data <= ord("z"))
    is_other_letter = previous((data >= 0xC4) & (data <= 0xD1))  # Latin, Greek or Cyrillic, in UTF-8
    ends_number = (data >= ord("0")) & (data <= ord("9")) & following(following(is_lower))
    is_cut = is_break & previous(is_lower | is_other_letter | ends_number)
    bounds = offsets_of(texts)
    is_cut[bounds[:-1]] = True
    cuts = np.flatnonzero(is_cut)
    return pieces(data, np.append(cuts, len(data))), np.searchsorted(bounds, cuts, "right") - 1


class _Tokens(NamedTuple):
    """The tokens of several pieces in one row."""

    counts: Integers  # of each piece
    words: WordTable
    traits: NDArray[np.int32]
    gaps: NDArray[np.int32]  # the traits of the gap before each token
    starts: Positions  # within its piece
    ends: Positions


def _read(texts: list[str]) -> _Tokens:
    parts: list[str] = []  # A gap stands before each token.
    bounds = [0]
    for text in texts:
        parts += TOKEN.split(text)[:-1]
        bounds.append(len(parts))
    counts = np.diff(bounds) // 2
    edges = np.append(0, np.fromiter(map(len, parts), np.int64).cumsum())
    origins = np.repeat(edges[bounds[:-1]], counts)
    tokens = [token if len(token) <= _LONGEST_TOKEN else _stand_in(token) for token in parts[1::2]]
    words = WordTable.of([tokens])
    return _Tokens(
        counts,
        words,
        traits=words.ask(traits_of_token).astype(np.int32),
        gaps=np.fromiter(map(traits_of_gap, parts[::2]), np.int32),
        starts=edges[1::2] - origins,
        ends=edges[2::2] - origins,
    )


def _stand_in(token: str) -> str:
    """Return an unknown word or a code in place of a long token, which would fill the caches."""
    return "Xqxqx" if is_word(token) else "X0X0X"
