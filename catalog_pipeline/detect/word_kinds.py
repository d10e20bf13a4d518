"""Says whether a word is an ordinary one, a name or a place, in the languages of the text around it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import islice

from catalog_pipeline.detect import dictionaries, word_lists
from catalog_pipeline.detect.folded_text import LETTERS, fold
from catalog_pipeline.detect.languages import ENGLISH, languages_of
from catalog_pipeline.detect.rulebook import entries, rules
from catalog_pipeline.model.dates import MONTH_NAMES

_WORD = re.compile(LETTERS)
_TEXTS_READ = 1_000
_CHARACTERS_READ = 2_000
_MOST_LANGUAGES = 3
_LEAST_SHARE = 0.1


class WordKind(Enum):
    PLAIN = auto()  # It is an ordinary word and no name, such as "invoice".
    AMBIGUOUS = auto()  # It is an ordinary word and the name of a person or town, such as "bill".
    NAME = auto()
    PLACE = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Lexicon:
    """The words of English and of a few other languages. All languages together would hold most names."""

    languages: tuple[str, ...] = ()

    @classmethod
    def of_texts(cls, texts: Iterable[str]) -> "Lexicon":
        """Return the lexicon of English and of the languages that a fair share of these texts are in."""
        votes: Counter[str] = Counter()
        count = 0
        for text in islice(texts, _TEXTS_READ):
            count += 1
            votes.update(languages_of(filter(str.islower, _WORD.findall(text[:_CHARACTERS_READ]))))
        least = max(count * _LEAST_SHARE, max(votes.values(), default=0) / 3)
        return cls(tuple(sorted(name for name, n in votes.most_common(_MOST_LANGUAGES) if n >= least)))

    def kind(self, word: str) -> WordKind:
        """Return what a word is, whatever its case."""
        return _kind(word.lower(), self.languages)


def is_keyword(word: str) -> bool:
    """Return whether a word is a common English one in lower case, and no name. No large list is loaded."""
    keywords = _listed("terms")
    return word in keywords or (word.endswith("s") and len(word) > 4 and word[:-1] in keywords)


@lru_cache(maxsize=200_000)
def _kind(word: str, languages: tuple[str, ...]) -> WordKind:
    if word in _listed("terms"):
        return WordKind.PLAIN
    folded = fold(word)
    is_name = folded in dictionaries.first_names() or folded in dictionaries.last_names()
    if word in MONTH_NAMES or folded in _listed("weekdays"):
        return WordKind.AMBIGUOUS if is_name else WordKind.PLAIN
    spoken = (ENGLISH, *languages)
    if any(word in word_lists.stop_words(language) for language in spoken):
        return WordKind.AMBIGUOUS if is_name else WordKind.PLAIN
    listing = [language for language in spoken if word_lists.is_listed(word, language)]
    is_place = folded in dictionaries.cities() or folded in dictionaries.regions()
    if is_name or is_place or word.title() in word_lists.lemmas(ENGLISH):
        if any(_is_more_than_a_name(word, language) for language in listing):
            return WordKind.AMBIGUOUS
        return WordKind.NAME if is_name else WordKind.PLACE if is_place else WordKind.UNKNOWN
    is_plain = listing or any(word_lists.is_compound(word, language) for language in languages)
    return WordKind.PLAIN if is_plain else WordKind.UNKNOWN


def _is_more_than_a_name(word: str, language: str) -> bool:
    """Return whether a list's entry is an ordinary word. The lists also hold names in lower case."""
    if language == ENGLISH:
        return dictionaries.is_ordinary(word) or word_lists.is_inflected(word)
    return fold(word) not in dictionaries.first_names_in(language)


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(entries(rules("lexicon")[name]))
