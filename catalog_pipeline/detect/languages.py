"""Guesses which languages a text is in, from its function words and its letters."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.rulebook import rules
from catalog_pipeline.detect.word_lists import ENGLISH, GERMAN, own_words, stop_words
from catalog_pipeline.detect.word_table import Integers, WordTable
from catalog_pipeline.model.buffers import Flags

_LONGEST_SHARED_WORD = 4
_MOST_GUESSES = 3
_MOST_GUESSES_BY_NAMES = 2
_LEAST_HINTS_IN_ENGLISH = 4
_ENGLISH_BIT = 1


def guess_languages(words: WordTable, asked: Flags, least_hints: Integers) -> dict[str, Flags]:
    """Return the languages other than English that the asked texts suggest most, each with its texts."""
    if not asked.any():
        return {}
    scores = _count_hints(words.within(asked))
    english, others = scores[0], scores[1:]
    best = others.max(axis=0)
    outweighs_english = (best > english) | (best >= np.maximum(_LEAST_HINTS_IN_ENGLISH, english * 2 / 3))
    guesses = (others == best) & (best >= least_hints) & outweighs_english
    guesses &= guesses.cumsum(axis=0) <= _MOST_GUESSES
    return {
        language: texts for language, texts in zip(known_languages(), guesses, strict=True) if texts.any()
    }


def languages_of_names(words: Sequence[str]) -> tuple[str, ...]:
    """Return the likeliest languages of words without grammar, by their letters and the names among them."""
    scores: Counter[str] = Counter()
    for word in dict.fromkeys(map(str.lower, words)):
        folded, special = fold(word), {letter for letter in word if not letter.isascii()}
        for language, letters in known_languages().items():
            lists = dictionaries.first_names_in(language), dictionaries.last_names_in(language)
            if special <= letters:
                scores[language] += bool(special) + any(folded in names for names in lists)
    return tuple(language for language, score in scores.most_common(_MOST_GUESSES_BY_NAMES) if score)


def is_foreign_function_word(word: str) -> bool:
    return not _function_words().get(word.lower(), _ENGLISH_BIT) & _ENGLISH_BIT


@cache
def known_languages() -> dict[str, frozenset[str]]:
    """Return the languages beside English whose words are known, each with its letters beyond ASCII."""
    return {language: frozenset(letters) for language, letters in rules("lexicon")["languages"].items()}


def _count_hints(words: WordTable) -> Integers:
    """Return a row for English and for each known language, with the number of its hints in each text."""
    is_title, is_first = words.flag(str.istitle), np.diff(words.owners, prepend=-1) != 0
    # A particle before a capital, as in "Rue de la Paix", is part of a name, and so is "Le" in "Le Havre".
    in_name = words.flag(_particles().__contains__) & np.roll(is_title & ~is_first, -1)
    openers = words.only(is_title & is_first)
    hints = np.append(words.ask(_hints) * ~in_name, openers.ask(_hints_of_opener))
    telling = np.flatnonzero(hints)
    hints, owners = hints[telling], np.append(words.owners, openers.owners)[telling]
    return np.array(
        [np.bincount(owners[hints & bit != 0], minlength=words.text_count) for bit in _bits().values()]
    )


def _hints(word: str) -> int:
    """Return the bits of the languages that a word suggests."""
    if languages := _function_words().get(word):
        return languages
    if word.isascii() or not word.islower():
        return _ENGLISH_BIT if len(word) > _LONGEST_SHARED_WORD and word in own_words("terms") else 0
    return _hints_of_letters(word)


def _hints_of_opener(word: str) -> int:
    return _function_words().get(word.lower(), 0)


@lru_cache(maxsize=100_000)
def _hints_of_letters(word: str) -> int:
    if fold(word) in dictionaries.first_names() or fold(word) in dictionaries.last_names():
        return 0
    special = {letter for letter in word if not letter.isascii()}
    return sum(_bits()[language] for language, letters in known_languages().items() if special <= letters)


@cache
def _bits() -> dict[str, int]:
    """Return a bit for each language, so that a set of languages is a number that fits an array."""
    return {language: _ENGLISH_BIT << at for at, language in enumerate((ENGLISH, *known_languages()))}


@cache
def _function_words() -> dict[str, int]:
    """Return each function word with the bits of its languages."""
    found: dict[str, int] = {}
    for language, bit in _bits().items():
        for word in stop_words(language):
            # One letter is too common a word, and "ben" may be a name.
            if len(word) == 2 or (len(word) > 2 and word not in dictionaries.first_names_in(ENGLISH)):
                found[word] = found.get(word, 0) | bit
    return found


@cache
def _particles() -> frozenset[str]:
    """Return the particles of names, but for the German ones, which stand before any noun."""
    return own_words("particles") - stop_words(GERMAN)
