"""Says whether a word is an ordinary one, a name or a place, in the languages of the text around it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import islice, repeat

from catalog_pipeline.detect import dictionaries, word_lists
from catalog_pipeline.detect.folded_text import LETTERS, fold
from catalog_pipeline.detect.languages import guess_languages
from catalog_pipeline.detect.word_lists import ENGLISH, own_words
from catalog_pipeline.model.dates import MONTH_NAMES

_WORD = re.compile(LETTERS)
_TEXTS_READ = 1_000
_CHARACTERS_READ = 2_000
_MOST_LANGUAGES = 3
_LEAST_SHARE = 0.1
_LEAST_FOREIGN = 0.1
_MOSTLY_FOREIGN = 0.5
_WHOLLY_FOREIGN = 0.6
_CONVINCING_SHARE = 0.7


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
        """Return the lexicon of English and of the languages that a fair share of these texts are in.

        A language's list takes seconds to load, so it is asked only if that share suggests the language.
        """
        sample = [_Wording(_WORD.findall(text[:_CHARACTERS_READ])) for text in islice(texts, _TEXTS_READ)]
        votes = Counter(language for text in sample for language in text.guesses)
        least = len(sample) * _LEAST_SHARE
        languages = []
        for language, _ in votes.most_common(_MOST_LANGUAGES):
            voters = [text for text in sample if language in text.guesses]
            if (
                len(voters) >= least
                and len(sure := {text for text in voters if text.known_in(language)}) >= least
            ):
                languages.append(language)
                sample = [text for text in sample if text not in sure]
        return cls(tuple(sorted(languages)))

    def kind(self, word: str) -> WordKind:
        """Return what a word is, whatever its case."""
        return _kind(word.lower(), self.languages)


class _Wording:
    """The words of one text that English does not know, and the languages that the text suggests."""

    def __init__(self, words: Sequence[str]) -> None:
        self.foreign = list(filter(_is_foreign, words))
        # Names are foreign in any language, so the words in lower case count most.
        self.unknown = sum(map(str.islower, self.foreign))
        self.share = self.unknown / max(sum(map(str.islower, words)), 1)
        self.guesses: list[str] = []
        if len(self.foreign) > _LEAST_FOREIGN * len(words):
            self.guesses = guess_languages(words, least_hints=1 if self.share >= _MOSTLY_FOREIGN else 2)

    def known_in(self, language: str) -> int:
        kinds = list(map(_kind, map(str.lower, self.foreign), repeat((language,))))
        return kinds.count(WordKind.PLAIN)


def language_of(words: Sequence[str], fallbacks: Sequence[str] = ()) -> tuple[str, ...]:
    """Return the language of one text, as a tuple that is empty for English or an unknown language.

    The `fallbacks` are tried on a text that gives no hint of its language, such as "pedido cancelado".
    """
    text = _Wording(words)
    needed = dict.fromkeys(text.guesses, 1)  # how many of the foreign words each language must know
    if text.share >= _WHOLLY_FOREIGN and len(text.foreign) > 1:
        needed |= {language: 2 for language in fallbacks if language not in needed}
    best: tuple[str, ...] = ()
    most = 0
    for language, least in needed.items():
        if (known := text.known_in(language)) >= max(least, most + 1):
            best, most = (language,), known
        if best and most >= _CONVINCING_SHARE * (text.unknown or len(text.foreign)):
            break
    return best


def is_keyword(word: str) -> bool:
    """Return whether a word is a common English one in lower case, and no name. No large list is loaded."""
    keywords = own_words("terms")
    return word in keywords or (word.endswith("s") and len(word) > 4 and word[:-1] in keywords)


def is_month(word: str) -> bool:
    return word.lower() in _months()


@lru_cache(maxsize=100_000)
def _is_foreign(word: str) -> bool:
    return word.isalpha() and _kind(word.lower(), ()) is WordKind.UNKNOWN


@lru_cache(maxsize=200_000)
def _kind(word: str, languages: tuple[str, ...]) -> WordKind:
    if word in own_words("terms"):
        return WordKind.PLAIN
    word = unicodedata.normalize("NFC", word)
    folded = fold(word)
    is_name = folded in dictionaries.first_names() or folded in dictionaries.last_names()
    if is_month(word) or folded in own_words("weekdays"):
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
def _months() -> frozenset[str]:
    return frozenset(MONTH_NAMES)
