"""Finds the titles that stand before a name in a text and would tell the real person's gender."""

import re
from collections.abc import Iterator
from functools import lru_cache

from catalog_pipeline.detect.genders import is_title

_REACH = 40  # characters before the name
_WORD = r"(?<![\w.@-])(?P<title>(?P<word>[^\W\d](?:[\w-]|\.(?=ra))*\.?)[ \xa0]*"
_BEFORE_NAME = _WORD + r")(?:\b(?:Dr|Prof)\b\.? *|\b[A-Z]\. *)*$"
_BEFORE_TITLE = _WORD + r"(?:[&/]|\b(?:and|or|und|et|y|en?)) *)$"  # as in `Mr and Mrs`
# These are titles only with one capital, since they are words or abbreviations too.
_AMBIGUOUS = {"bay", "dame", "don", "dona", "hr", "lady", "lord", "m", "master", "miss", "mw", "pan", "sig"}


def titles_before(text: str, earliest: int, name: int) -> Iterator[tuple[int, int]]:
    """Yield the span of each such title with the space after it. `name` is where the name starts."""
    start = max(earliest, name - _REACH)
    for first, last in _titles_ending(text[start:name]):
        yield start + first, start + last


@lru_cache(maxsize=4096)
def _titles_ending(text: str) -> list[tuple[int, int]]:
    found, pattern = [], _BEFORE_NAME
    while match := next(
        (each for each in re.finditer(f"(?={pattern})", text) if _is_title(each["word"])), None
    ):
        found.append(match.span("title"))
        text, pattern = text[: match.start()], _BEFORE_TITLE
    return found


def _is_title(word: str) -> bool:
    return is_title(word) and (word.istitle() or word.lower().rstrip(".") not in _AMBIGUOUS)
