"""Tells the values that are harmless under any label that names nothing personal, such as `8` or `true`."""

import re
from functools import lru_cache

from catalog_pipeline.detect.labels import could_be, kinds_suggested
from catalog_pipeline.detect.shapes import rival
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind, is_keyword

_LONGEST = 40
# A small or round number, or a locale.
_FIGURE = re.compile(r"-?\d{1,3}(?:00+)?(?:[.,]\d\d?)?%?|[a-z]{2}_[A-Z]{2}")
_FEW_WORDS = re.compile(r"[A-Za-z]+(?:[ ,/_-][A-Za-z]+){0,2}")
_WORD = re.compile("[A-Za-z]+")


def is_plain_value(label: str, value: str) -> bool:
    """Return whether a value is a flag, a small number or a keyword, and its label makes no more of it."""
    if len(value) > _LONGEST:
        return False
    if _is_flag(value):
        return not any(could_be(kind, value) for kind in kinds_suggested(label))
    # A setting's key takes any ordinary word. Under a phrase, such a word may tell of a person.
    is_plain = _FIGURE.fullmatch(value) or _has_plain_words(value, keywords_only=" " in label)
    return bool(is_plain) and not kinds_suggested(label)


@lru_cache(maxsize=4096)
def _is_flag(value: str) -> bool:
    return rival("flag").matches(value)


@lru_cache(maxsize=4096)
def _has_plain_words(value: str, keywords_only: bool) -> bool:
    return bool(_FEW_WORDS.fullmatch(value)) and all(
        is_keyword(word) or (not keywords_only and len(word) > 1 and Lexicon().kind(word) is WordKind.PLAIN)
        for word in _WORD.findall(value)
    )
