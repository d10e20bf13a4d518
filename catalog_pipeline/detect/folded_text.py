"""Folds text, so that words that differ only in case, accents or width have one spelling."""

import re
import unicodedata

# Python's \w leaves out the vowel signs of Indic scripts and Thai. The two classes overlap, so the
# repeat must not backtrack.
LETTERS = r"(?:[^\W\d_]|[\u0900-\u0e7f])++"
UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"  # for a character class: Thai, Japanese, Chinese, Korean

_ACCENTS = re.compile("[\u0300-\u036f'’]")
_STROKED = {"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_WORD = re.compile(LETTERS)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower().replace("'", "")
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    for stroked, plain in _STROKED.items():
        text = text.replace(stroked, plain)
    return unicodedata.normalize("NFC", text)


def words_of(text: str) -> list[str]:
    return _WORD.findall(fold(text))
