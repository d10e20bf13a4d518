"""Stands in for the letters of a mask that a file's encoding lacks.

An identifier's mask draws on a whole Unicode block, of which a code page may have only a part.
"""

from collections import defaultdict
from functools import cache
from unicodedata import ucd_3_2_0  # frozen, so that a newer Python writes the same copies

from catalog_pipeline.model.errors import InputError

_BLOCK = 128


def with_stand_ins(text: str, encoding: str) -> str:
    """Replace each letter that the encoding lacks with one of its kind that it has, always the same."""
    return text.translate({ord(each): _stand_in(each, encoding) for each in lacking(text, encoding)})


def lacking(text: str, encoding: str) -> set[str]:
    return {character for character in set(text) if not character.encode(encoding, "ignore")}


def _stand_in(character: str, encoding: str) -> str:
    for kind in _kinds(character):
        if letters := _letters(encoding).get(kind):
            return letters[ord(character) % len(letters)]
    raise InputError(f"a mask has a character that the file's encoding, {encoding}, lacks")


def _kinds(character: str) -> list[str]:
    """Return the kinds of a letter, digit or mark: its block and category, and without case its size."""
    category = ucd_3_2_0.category(character)
    if category[0] in "PZ" or (category[0] == "S" and category != "Sk"):
        return []
    block = f"{category} in block {ord(character) // _BLOCK}"
    return [block] if category in ("Lu", "Ll") else [block, f"{len(character.encode())} bytes"]


@cache
def _letters(encoding: str) -> dict[str, list[str]]:
    """Return the characters of each kind that the encoding has."""
    everything = "".join(map(chr, (*range(0xA0, 0xD800), *range(0xF900, 0xFFF0))))
    letters = defaultdict(list)
    for character in sorted(set(everything.encode(encoding, "ignore").decode(encoding))):
        for kind in _kinds(character):
            letters[kind].append(character)
    return letters
