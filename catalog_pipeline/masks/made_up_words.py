"""Words that stand in where a script has no list, or a list has nothing short enough."""

import hashlib
import unicodedata
from functools import cache

import numpy as np

from catalog_pipeline.masks.scripts import LATIN, Writing, can_hold

_PER_LENGTH, _LONGEST = 150, 6
_FEWEST_LETTERS, _MOST_LETTERS = 6, 32
_CONSONANTS_AND_VOWELS = {
    LATIN: ("bcdfghjklmnprstvwz", "aeiou"),
    "CYRILLIC": ("бвгджзклмнпрстфхчш", "аеиоу"),
    "GREEK": ("βγδζθκλμνπρτφχ", "αεηιο"),
}


def made_up_words(writing: Writing, entries: list[str]) -> list[str]:
    """Return single letters and short words that a writing can hold. They are always the same."""
    alphabets = _alphabets(writing, entries)
    words = list("".join(alphabets))
    for length in range(2, _LONGEST + 1):
        noise = np.frombuffer(hashlib.shake_128(bytes(length)).digest(2 * length * _PER_LENGTH), "<u2")
        columns = [
            np.array(list(letters))[numbers % len(letters)].tolist()
            for letters, numbers in zip(alphabets * length, noise.reshape(length, -1), strict=False)
        ]
        words += map("".join, zip(*columns, strict=True))
    return [word.capitalize() for word in words]


def _alphabets(writing: Writing, entries: list[str]) -> tuple[str, ...]:
    """Return the letters for each place in turn. Those that entries begin with are in everyday use."""
    if writing.script in _CONSONANTS_AND_VOWELS:
        return _CONSONANTS_AND_VOWELS[writing.script]
    letters = "".join(sorted({entry[0].lower()[0] for entry in entries if entry[0].isalpha()}))
    if len(letters) < _FEWEST_LETTERS:
        letters = _first_letters(writing)
    return (letters,) if len(letters) > 1 else _CONSONANTS_AND_VOWELS[LATIN]


@cache
def _first_letters(writing: Writing) -> str:
    """Return the letters with which a script begins in Unicode, and so its shortest in bytes."""
    letters = ""
    for character in map(chr, range(0x20000)):
        if len(letters) == _MOST_LETTERS or (letters and len(character.encode()) > len(letters[0].encode())):
            break
        is_own = unicodedata.name(character, "").startswith(writing.script)
        if is_own and unicodedata.category(character) in ("Ll", "Lo") and can_hold(writing, character):
            letters += character
    return letters
