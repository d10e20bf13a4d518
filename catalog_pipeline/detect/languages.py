"""Tells which languages a text is in, by its function words and its letters."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from catalog_pipeline.detect.rulebook import rules
from catalog_pipeline.detect.word_lists import stop_words

ENGLISH = "en"
_MOST_LANGUAGES = 2


def languages_of(words: Iterable[str]) -> tuple[str, ...]:
    """Return the languages other than English that the lower-case words of one text are in."""
    scores: Counter[str] = Counter()
    for word in words:
        scores.update(hints(word))
    english = scores.pop(ENGLISH, 0)
    best = max(scores.values(), default=0)
    if best <= english:
        return ()
    return tuple(language for language in _letters() if scores[language] == best)[:_MOST_LANGUAGES]


def hints(word: str) -> tuple[str, ...]:
    """Return the languages that a lower-case word suggests."""
    if (languages := _function_words().get(word)) or word.isascii():
        return languages or ()
    special = {letter for letter in word if not letter.isascii()}
    return tuple(language for language, letters in _letters().items() if special <= letters)


@cache
def _letters() -> dict[str, frozenset[str]]:
    return {language: frozenset(letters) for language, letters in rules("lexicon")["languages"].items()}


@cache
def _function_words() -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for language in (ENGLISH, *_letters()):
        for word in stop_words(language):
            if len(word) > 1:
                found[word] = (*found.get(word, ()), language)
    return found
