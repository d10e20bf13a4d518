"""Tells whether a text has a street address among its other words."""

import re
from functools import cache

from catalog_pipeline.detect.folded_text import words_of
from catalog_pipeline.detect.rulebook import entries, listed, rules

_HOUSE_NUMBER = re.compile(r"(?<![\w.,/-])\d{1,5}[a-zA-Z]?(?![\w/-]|[.,]\d)")
_REACH = 4  # words
_SHORTEST_COMPOUND = 7


def has_address(text: str) -> bool:
    """Return whether a number stands beside a street's name, as in `Lindenweg 5` or `12 rue Haute`."""
    for number in _HOUSE_NUMBER.finditer(text):
        before, after = text[: number.start()].split()[-_REACH:], text[number.end() :].split()[:_REACH]
        if any(map(_is_street_compound, before[-1:])) or _name_a_street(before) or _name_a_street(after):
            return True
    return False


def _is_street_compound(word: str) -> bool:
    folded = "".join(words_of(word))
    return word.istitle() and len(folded) >= _SHORTEST_COMPOUND and folded.endswith(_sure("street_endings"))


def _name_a_street(words: list[str]) -> bool:
    """Return whether a word for a street stands among the words, with a name before or after it."""
    streets = [word for word in words if "".join(words_of(word)) in _sure("streets")]
    return bool(streets) and any(word.istitle() and word not in streets for word in words)


@cache
def _sure(name: str) -> tuple[str, ...]:
    return tuple(listed(name).difference(entries(rules("prose")["doubtful_streets"])))
