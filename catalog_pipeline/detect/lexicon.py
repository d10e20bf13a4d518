"""Looks words up for `Screen`, which decides whether a description or comment may be published."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.rulebook import entries, rules
from catalog_pipeline.detect.text_search import find_assigned, find_labelled, find_values
from catalog_pipeline.model.dates import MONTH_NAMES
from catalog_pipeline.model.screen import Screen, Word

_ENDINGS = ("s", "es", "ed", "ing", "ly", "able", "ment", "ments", "ion", "ions", "ation", "ations")
_PREFIXES = ("", "un", "re", "non", "pre", "sub")
_SHORTEST_STEM = 3
_LONGEST_CODE = 3


@lru_cache(maxsize=20_000)
def look_up(word: str) -> Word:
    """Return what a word is. Terms come first, so that most texts load no dictionary of names."""
    is_month = word.lower() in MONTH_NAMES  # before folding, which makes "Marco" of "março"
    if word in _listed("lower_case_terms") or (word := fold(word)) in _listed("terms"):
        return Word.TERM
    if is_month or word in _listed("weekdays"):
        return Word.MONTH if word in dictionaries.first_names() else Word.TERM
    if word in _listed("surnames"):
        return Word.SURNAME
    stems = set(_stems(word))
    is_term = not stems.isdisjoint(_listed("terms"))
    is_everyday = is_term or any(
        stem in _listed("everyday") or dictionaries.is_ordinary(stem) for stem in stems
    )
    if word in dictionaries.first_names():
        return Word.GIVEN_NAME if word in _listed("everyday") or dictionaries.is_ordinary(word) else Word.NAME
    if word in dictionaries.last_names():
        return Word.SURNAME if is_everyday else Word.NAME
    return Word.TERM if is_term else Word.COMMON if is_everyday else Word.UNKNOWN


def is_name(word: str) -> bool:
    """Return whether a word is a given or family name, and no everyday word, short code or place."""
    if not (word.istitle() or len(word) > _LONGEST_CODE) or look_up(word) is not Word.NAME:
        return False
    return fold(word) not in dictionaries.cities() and fold(word) not in dictionaries.regions()


def _finds_personal(text: str) -> bool:
    return any(chain(find_values(text), find_labelled(text), find_assigned(text)))


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(entries(rules("lexicon")[name]))


def _stems(word: str) -> Iterator[str]:
    """Yield the word, and each word that it could be an English form of."""
    yield word
    for rest in {word.removeprefix(prefix) for prefix in _PREFIXES}:
        forms = [rest]
        for stem in (rest.removesuffix(ending) for ending in _ENDINGS if rest.endswith(ending)):
            forms += [stem, stem + "e"]
            forms += [stem[:-1] + "y"] if stem.endswith("i") else []
            forms += [stem[:-1]] if stem[-1:] == stem[-2:-1] else []
        yield from (form for form in forms if len(form) >= _SHORTEST_STEM)


SCREEN = Screen(look_up, _finds_personal)
