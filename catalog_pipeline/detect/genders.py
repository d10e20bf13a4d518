"""Reads the gender that a word or a title states."""

from collections.abc import Sequence
from functools import cache

from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.rulebook import entries, rules

# The codes of ISO 5218.
NOT_KNOWN, MALE, FEMALE = 0, 1, 2


def is_title(text: str) -> bool:
    """Return whether a text is a title that tells a gender, as `Mrs.` does and `Dr.` does not."""
    return _look_up(text, "titles") != NOT_KNOWN


def stated_genders(values: Sequence[str]) -> list[int]:
    """Return the gender that each of a column's distinct values states."""
    # Beside H for `hombre` and no F, an M stands for `mujer`.
    letters = set(map(fold, values))
    is_spanish = "h" in letters and "f" not in letters
    return [
        FEMALE if is_spanish and fold(text) == "m" else _look_up(text, "words") or _look_up(text, "titles")
        for text in values
    ]


def _look_up(text: str, kind: str) -> int:
    word, genders = fold(text).strip(), _genders(kind)
    return genders.get(word) or genders.get(word.rstrip("."), NOT_KNOWN)


@cache
def _genders(kind: str) -> dict[str, int]:
    lists = {MALE: rules("genders")["male"], FEMALE: rules("genders")["female"]}
    return {word: gender for gender, own in lists.items() for word in entries(own[kind])}
