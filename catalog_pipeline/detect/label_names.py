"""Decides which of a table's labels may become the names of fields, and so stand in the catalog."""

import re
from collections.abc import Mapping
from functools import cache

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.folded_text import LETTERS, fold
from catalog_pipeline.detect.labels import LONGEST_LABEL
from catalog_pipeline.detect.text_search import find_labelled, find_values, looks_personal
from catalog_pipeline.detect.vocabulary import is_label_word
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind, is_keyword

_WORD = re.compile(LETTERS)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SHORTEST_NAME = 3
_LEAST_ROWS, _LEAST_SPREAD = 3, 0.2  # of a label that is used for many records, and so is nobody's own
# A code such as LOINC's 72514-3 has this many digits. A rarely used label may have a few.
_MOST_DIGITS, _FEW_DIGITS = 6, 3


def publishable(counts: Mapping[str, int]) -> list[str]:
    """Return the labels that hold nothing personal, in their order. `counts` gives their rows."""
    least = max(_LEAST_ROWS, _LEAST_SPREAD * max(counts.values(), default=0))
    words = _Words(list(counts))

    def may_stand(label: str, is_widespread: bool) -> bool:
        digits = _MOST_DIGITS if counts[label] >= _LEAST_ROWS else _FEW_DIGITS
        own = _WORD.findall(_HUMP.sub(" ", label))
        return _is_harmless(label, digits) and all(words.may_stand(word, is_widespread) for word in own)

    # Unknown words are jargon among labels that are mostly known, but may be logins among others.
    vouched = {label for label in counts if may_stand(label, False)}
    has_jargon = 2 * len(vouched) >= len(counts)
    widespread = (label for label in counts if counts[label] >= least and (has_jargon or " " in label))
    vouched.update(label for label in widespread if may_stand(label, True))
    return [label for label in counts if label in vouched]


def _is_harmless(label: str, most_digits: int) -> bool:
    # These marks start the names of the fields that have none of their own.
    if not 0 < len(label) <= LONGEST_LABEL or label[0] in "#@$" or not label.isprintable():
        return False
    if sum(map(str.isdigit, label)) > most_digits or looks_personal(label):
        return False
    return not any(find_values(label)) and not any(find_labelled(label))


class _Words:
    """Vouches for the words of labels. It loads their languages' word lists only if it must."""

    def __init__(self, labels: list[str]) -> None:
        self._lexicon = cache(lambda: Lexicon.of_texts(labels))

    def may_stand(self, word: str, is_widespread: bool) -> bool:
        folded = fold(word)
        if len(word) < _SHORTEST_NAME or _is_term(folded):
            return True
        if folded not in dictionaries.first_names() and folded not in dictionaries.last_names():
            is_code = len(word) == _SHORTEST_NAME and not word.istitle()
            return (
                is_widespread
                or is_code
                or (not word.istitle() and _is_compound(folded))
                or self._lexicon().kind(word) is WordKind.PLAIN
            )
        if dictionaries.is_ordinary(folded):
            return True
        kind = self._lexicon().kind(word)
        return kind is WordKind.PLAIN or (kind is WordKind.AMBIGUOUS and is_widespread)


def _is_term(word: str) -> bool:
    return is_keyword(word) or is_label_word(word)


def _is_compound(word: str) -> bool:
    """Return whether a word is ordinary ones that were run together, as `minpasswordlength` is."""
    ends = [0]
    for end in range(_SHORTEST_NAME, len(word) + 1):
        if any(_is_part(word[start:end]) for start in ends if end - start >= _SHORTEST_NAME):
            ends.append(end)
    return ends[-1] == len(word)


def _is_part(word: str) -> bool:
    """Return whether a word may be a part of a compound. Short rare words would spell many a surname."""
    return _is_term(word) or (len(word) > _SHORTEST_NAME and Lexicon().kind(word) is WordKind.PLAIN)
