"""Says whether a word is an ordinary one, a name or a place, in the languages of the text around it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache, partial
from itertools import islice, repeat

import numpy as np

from catalog_pipeline.detect import dictionaries, word_lists
from catalog_pipeline.detect.folded_text import LETTERS, fold
from catalog_pipeline.detect.languages import guess_languages
from catalog_pipeline.detect.word_lists import ENGLISH, own_words
from catalog_pipeline.detect.word_table import Integers, WordTable
from catalog_pipeline.model.buffers import Flags
from catalog_pipeline.model.dates import MONTH_NAMES

_WORD = re.compile(LETTERS)
_MONTHS = frozenset(MONTH_NAMES)
_TEXTS_READ = 1_000
_CHARACTERS_READ = 2_000
_MOST_LANGUAGES = 3
_LEAST_SHARE = 0.1
_LEAST_FOREIGN = 0.1
_MOSTLY_FOREIGN = 0.5
_WHOLLY_FOREIGN = 0.6
_LEAST_KNOWN_WITHOUT_HINTS = 2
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

        A language's list may take seconds to load, so it is asked only if that share suggests the language.
        """
        sample = [_WORD.findall(text[:_CHARACTERS_READ]) for text in islice(texts, _TEXTS_READ)]
        wording, least = _Wording(WordTable.of(sample)), len(sample) * _LEAST_SHARE
        by_votes = sorted(wording.guesses.items(), key=lambda each: (-each[1].sum(), each[1].argmax()))
        languages, undecided = [], np.ones(len(sample), bool)
        for language, voters in by_votes[:_MOST_LANGUAGES]:
            if (voters & undecided).sum() < least:
                continue
            sure = wording.known_in(language, voters & undecided) > 0
            if sure.sum() >= least:
                languages.append(language)
                undecided &= ~sure
        return cls(tuple(sorted(languages)))

    def kind(self, word: str) -> WordKind:
        """Return what a word is, whatever its case."""
        return _kind(word.lower(), self.languages)


class _Wording:
    """How many words of each text English does not know, and the languages that the texts suggest."""

    def __init__(self, words: WordTable) -> None:
        is_foreign, is_lower = words.flag(_is_foreign), words.flag(str.islower)
        self._foreign_words = words.only(is_foreign)
        self.foreign = words.count(is_foreign)
        self.latin = self._foreign_words.count(self._foreign_words.flag(lambda word: fold(word).isascii()))
        # Names are foreign in any language, so the words in lower case count most.
        self.unknown = words.count(is_foreign & is_lower)
        self.share = self.unknown / np.maximum(words.count(is_lower), 1)
        least_hints = np.where(self.share >= _MOSTLY_FOREIGN, 1, 2)
        self.guesses = guess_languages(words, self.foreign > _LEAST_FOREIGN * words.count(), least_hints)

    def known_in(self, language: str, texts: Flags) -> Integers:
        """Return how many foreign words of each flagged text are ordinary ones in a language."""
        words = self._foreign_words.within(texts)
        words = words.only(words.flag(partial(word_lists.has_word, language)))
        return words.count(words.flag(lambda word: _kind(word.lower(), (language,)) is WordKind.PLAIN))


def language_of(words: Sequence[str]) -> tuple[str, ...]:
    """Return the language of one text, as a tuple that is empty for English or an unknown language."""
    return tuple(texts_by_language(WordTable.of([words])))


def texts_by_language(words: WordTable, fallbacks: Sequence[str] = ()) -> dict[str, Flags]:
    """Return the languages other than English that the texts are in, each with its texts.

    The `fallbacks` are tried on a text in Latin letters that gives no hint, such as "pedido cancelado".
    """
    wording = _Wording(words)
    wholly_foreign = (wording.share >= _WHOLLY_FOREIGN) & (wording.latin >= _LEAST_KNOWN_WITHOUT_HINTS)
    # Each trial has a language, the texts to try it on, and how many of their foreign words it must know.
    trials = [(language, texts, 1) for language, texts in wording.guesses.items()]
    trials += [(language, wholly_foreign, _LEAST_KNOWN_WITHOUT_HINTS) for language in fallbacks]
    convincing = _CONVINCING_SHARE * np.where(wording.unknown, wording.unknown, wording.foreign)
    best, most = np.full(words.text_count, ENGLISH, object), np.zeros(words.text_count, np.int64)
    for language, texts, least in trials:
        if (undecided := texts & (most < convincing)).any():
            known = wording.known_in(language, undecided)
            is_better = (known >= least) & (known > most)
            best[is_better], most[is_better] = language, known[is_better]
    return {language: best == language for language in sorted(set(best) - {ENGLISH})}


def is_keyword(word: str) -> bool:
    """Return whether a word is a common English one in lower case, and no name. No large list is loaded."""
    keywords = own_words("terms")
    return word in keywords or (word.endswith("s") and len(word) > 4 and word[:-1] in keywords)


def is_month(word: str) -> bool:
    return word.lower() in _MONTHS


def _is_foreign(word: str) -> bool:
    return word.isalpha() and _kind(word.lower(), ()) is WordKind.UNKNOWN


@lru_cache(maxsize=200_000)
def _kind(word: str, languages: tuple[str, ...]) -> WordKind:
    if word in own_words("terms"):
        return WordKind.PLAIN
    word = unicodedata.normalize("NFC", word)
    folded = fold(word)
    is_name = folded in _names()
    if word in _MONTHS or folded in own_words("weekdays") or word in _stop_words(languages):
        return WordKind.AMBIGUOUS if is_name else WordKind.PLAIN
    listing = [language for language in (ENGLISH, *languages) if word_lists.is_listed(word, language)]
    if is_name or folded in _places():
        kind = WordKind.NAME if is_name else WordKind.PLACE
    elif not (listing or any(map(word_lists.is_compound, repeat(word), languages))):
        return WordKind.UNKNOWN
    elif word.title() in word_lists.lemmas(ENGLISH):  # It is some other proper name.
        kind = WordKind.UNKNOWN
    else:
        return WordKind.PLAIN
    return WordKind.AMBIGUOUS if any(_is_more_than_a_name(word, language) for language in listing) else kind


def _is_more_than_a_name(word: str, language: str) -> bool:
    """Return whether a list's entry is an ordinary word. The lists also hold names in lower case."""
    if language == ENGLISH:
        return dictionaries.is_ordinary(word) or word_lists.is_inflected(word)
    return fold(word) not in dictionaries.first_names_in(language)


@cache
def _stop_words(languages: tuple[str, ...]) -> frozenset[str]:
    return word_lists.stop_words(ENGLISH).union(*map(word_lists.stop_words, languages))


@cache
def _names() -> frozenset[str]:
    return dictionaries.first_names() | dictionaries.last_names()


@cache
def _places() -> frozenset[str]:
    return dictionaries.cities() | dictionaries.regions()
