"""Guesses which languages a text is in, from its function words and its letters."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain, pairwise

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.rulebook import rules
from catalog_pipeline.detect.word_lists import ENGLISH, GERMAN, own_words, stop_words

_LONGEST_SHARED_WORD = 4
_MOST_GUESSES = 3
_MOST_GUESSES_BY_NAMES = 2
_LEAST_HINTS_IN_ENGLISH = 4


def guess_languages(words: Sequence[str], least_hints: int) -> list[str]:
    """Return the languages other than English that the words of a text suggest most."""
    particles = _particles()
    # A particle before a capital, as in "Rue de la Paix", is part of a name, and so is "Le" in "Le Havre".
    telling = [word for word, after in pairwise([*words, ""]) if not (word in particles and after.istitle())]
    scores = Counter(chain.from_iterable(map(_hints, telling)))
    if words[0].istitle():
        scores.update(_function_words().get(words[0].lower(), ()))
    english = scores.pop(ENGLISH, 0)
    best = max(scores.values(), default=0)
    if best < least_hints or (best <= english and best < max(_LEAST_HINTS_IN_ENGLISH, english * 2 / 3)):
        return []
    return [language for language in known_languages() if scores.get(language) == best][:_MOST_GUESSES]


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
    return ENGLISH not in _function_words().get(word.lower(), (ENGLISH,))


@cache
def known_languages() -> dict[str, frozenset[str]]:
    """Return the languages beside English whose words are known, each with its letters beyond ASCII."""
    return {language: frozenset(letters) for language, letters in rules("lexicon")["languages"].items()}


@lru_cache(maxsize=100_000)
def _hints(word: str) -> tuple[str, ...]:
    """Return the languages that a word suggests."""
    if languages := _function_words().get(word):
        return languages
    if word.isascii() or not word.islower():
        return (ENGLISH,) if len(word) > _LONGEST_SHARED_WORD and word in own_words("terms") else ()
    if fold(word) in dictionaries.first_names() or fold(word) in dictionaries.last_names():
        return ()
    special = {letter for letter in word if not letter.isascii()}
    return tuple(language for language, letters in known_languages().items() if special <= letters)


@cache
def _function_words() -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for language in (ENGLISH, *known_languages()):
        for word in stop_words(language):
            # One letter is too common a word, and "ben" may be a name.
            if len(word) == 2 or (len(word) > 2 and word not in dictionaries.first_names_in(ENGLISH)):
                found[word] = (*found.get(word, ()), language)
    return found


@cache
def _particles() -> frozenset[str]:
    """Return the particles of names, but for the German ones, which stand before any noun."""
    return own_words("particles") - stop_words(GERMAN)
