"""Words that stand in where a script has no list, or a list has nothing short enough."""

import hashlib
import unicodedata
from functools import cache

import numpy as np

from catalog_pipeline.masks.scripts import LATIN, Writing, script_of

_PER_LENGTH, _LONGEST = 150, 6
_FEWEST_LETTERS, _MOST_LETTERS = 6, 32
_CONSONANTS_AND_VOWELS = {
    LATIN: ("bcdfghjklmnprstvwz", "aeiou"),
    "CYRILLIC": ("бвгджзклмнпрстфхчш", "аеиоу"),
    "GREEK": ("βγδζθκλμνπρτφχ", "αεηιο"),
}


def made_up_words(writing: Writing, entries: list[str]) -> list[str]:
    """Return single letters and short words of a script. They are the same in every process."""
    alphabets = _CONSONANTS_AND_VOWELS.get(writing.script) or (_letters(writing.script, entries),)
    words = list("".join(alphabets))
    for length in range(2, _LONGEST + 1):
        noise = np.frombuffer(hashlib.shake_128(bytes(length)).digest(2 * length * _PER_LENGTH), "<u2")
        columns = [
            np.array(list(letters))[numbers % len(letters)].tolist()
            for letters, numbers in zip(alphabets * length, noise.reshape(length, -1), strict=False)
        ]
        words += map("".join, zip(*columns, strict=True))
    return [word.capitalize() for word in words]


def _letters(script: str, entries: list[str]) -> str:
    """Return the letters that entries begin with, which are in everyday use, or else the script's first."""
    firsts = sorted({entry[0].lower()[0] for entry in entries if entry[0].isalpha()})
    return "".join(firsts) if len(firsts) >= _FEWEST_LETTERS else _first_letters(script)


@cache
def _first_letters(script: str) -> str:
    """Return the letters with which a script begins in Unicode, and so its shortest in bytes."""
    letters = ""
    for character in map(chr, range(0x20000)):
        if len(letters) == _MOST_LETTERS or (letters and len(character.encode()) > len(letters[0].encode())):
            break
        is_small = unicodedata.category(character) in ("Ll", "Lo")
        if is_small and unicodedata.name(character, "").startswith(script) and script_of(character) == script:
            letters += character
    return letters
