"""Finds the personal parts of header cells, such as the name in `Shift Una Brandl`.

A header has too little grammar to tell a name by its place. So a word stays only if it is nobody's name, and
is either common in headers or stands in several of these cells. All the rest is personal.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.findings import Span
from catalog_pipeline.detect.folded_text import LETTERS, fold
from catalog_pipeline.detect.languages import languages_of_names
from catalog_pipeline.detect.text_search import find_values
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind, is_keyword
from catalog_pipeline.detect.word_lists import own_words
from catalog_pipeline.model.lazy_patterns import lazy_pattern
from catalog_pipeline.model.span_table import SpanTable

# A word beside a dot or a hyphen may be part of an email or of a double name.
_FREE_WORD = lazy_pattern(rf"(?<![^\s(\[]){LETTERS}(?![^\s)\]:,])")
_PART = lazy_pattern(r"[^\s()\[\]:,/|–-](?:[^()\[\]]*[^\s()\[\]:,/|–-])?")
_NAME = lazy_pattern(rf"{LETTERS}(?:[ .,'’-]+{LETTERS})*\.?")
_PERIOD = lazy_pattern(r"(?<=[^\W\d_] )(?:20[2-9]\d|Q[1-4])$")
_SHORTEST_WORD = 3
_WORDS_OF_A_NAME = 2
_LEAST_SHARE = 0.25


def header_spans(cells: Sequence[str]) -> SpanTable:
    """Return the spans to mask in the distinct personal cells of one header. Each cell has at least one."""
    kept = _kept_words(cells)
    return SpanTable.of(
        (row, list(_spans(cell, kept)) or [Span(0, len(cell), _kind(cell))]) for row, cell in enumerate(cells)
    )


def _kept_words(cells: Sequence[str]) -> set[str]:
    wordings = [_FREE_WORD.findall(cell) for cell in cells]
    words = list(dict.fromkeys(chain.from_iterable(wordings)))
    kept = {word for word in words if is_keyword(word.lower())}
    # Relatives share a surname, so a shared word counts only beside a whole name.
    counts = Counter(word for wording in wordings if len(wording) > _WORDS_OF_A_NAME for word in set(wording))
    shared = {word for word, count in counts.items() if count >= max(2, _LEAST_SHARE * len(cells))} - kept
    is_foreign = any(Lexicon().kind(word) is WordKind.UNKNOWN for word in shared)
    lexicon = Lexicon(languages_of_names(words) if is_foreign else ())
    kept |= {word for word in shared if lexicon.kind(word) is WordKind.PLAIN}
    return {word for word in kept if not _may_be_in_a_name(word)}


def _may_be_in_a_name(word: str) -> bool:
    """Return whether an ordinary word may be a particle, initials or a short name such as `An`."""
    return word.lower() in own_words("particles") or (len(word) < _SHORTEST_WORD and not word.islower())


def _spans(cell: str, kept: Collection[str]) -> Iterator[Span]:
    staying = [word for word in _FREE_WORD.finditer(cell) if word[0] in kept]
    edges = [edge for word in (*staying, *_PERIOD.finditer(cell)) for edge in word.span()]
    edges.sort()
    for start, end in zip([0, *edges[1::2]], [*edges[::2], len(cell)], strict=True):
        for part in _PART.finditer(cell, start, end):
            yield Span(*part.span(), _kind(part[0]))


def _kind(text: str) -> str:
    """Return the classification that the text would most likely have in a column of its own."""
    if not _NAME.fullmatch(text):
        whole = (span for span in find_values(text) if (span.start, span.end) == (0, len(text)))
        return next((span.classification for span in whole), "FREE_TEXT")
    if " " in text:
        return "FULL_NAME"
    is_given = fold(text) in dictionaries.first_names() and fold(text) not in dictionaries.last_names()
    return "FIRST_NAME" if is_given else "LAST_NAME"
