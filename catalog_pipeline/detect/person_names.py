"""Tells people's names from other words."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from catalog_pipeline.detect import dictionaries
from catalog_pipeline.detect.findings import Span
from catalog_pipeline.detect.folded_text import LETTERS, fold
from catalog_pipeline.detect.rulebook import listed
from catalog_pipeline.detect.vocabulary import is_label_word, split_name
from catalog_pipeline.model.lazy_patterns import lazy_pattern

# The given and the family name each earn 2 points if listed, 1 if also an everyday word (Bill, Price),
# 0 if unknown and -2 if only an everyday word. A title earns 2.
LIKELY, SURE, CERTAIN = 2, 3, 4
_MOST_OF_A_LIST = 0.6

_WORD = lazy_pattern(rf"{LETTERS}(?:['’-]{LETTERS})*")
_NAME = lazy_pattern(rf"{_WORD.pattern}(?:(?:\.? |(?<=[A-Z])\.|,) *{_WORD.pattern}){{1,6}}\.?")
_ASIDES = lazy_pattern(r' \(.*?\)| ".*?"|(?<=[a-z]{2})\d{1,3}\b')
_UNSPACED_NAME = lazy_pattern("[\u4e00-\u9fff\uac00-\ud7af]{2,5}")
_WORD_IN_TEXT = lazy_pattern(rf"(?:[OD]['’]|Ma?c(?=[A-Z]))?(?:[A-Z][^\W\d_A-Z]+|{LETTERS})")
_DECORATION = lazy_pattern(r"\.\w{2,4}$|[^\w .'’-]|\d+| - ")
_TICKET_NAME = lazy_pattern(r"[A-Z' -]{2,}/[A-Z' -]{2,}")
_BETWEEN_NAMES = lazy_pattern(r"[ _.-]?|, |\.? [A-Z]\.? | (?:van|von|de|da|di|del)(?: der| den| la)? ")


@lru_cache(maxsize=4096)
def name_points(text: str) -> int:
    """Score how much the whole text looks like a person's full name."""
    if not text.isascii() and _UNSPACED_NAME.fullmatch(text):
        return _unspaced_points(text)
    text = _ASIDES.sub("", text)
    if not _NAME.fullmatch(text):
        return 0
    words = _WORD.findall(text)
    titled = any(fold(word) in listed("titles") for word in words[: 2 if "," in text else 1])
    words = [word for word in words if fold(word) not in _trimmings()]
    folded = [fold(word) for word in words]
    mixed_case = len({word[0].islower() for word in words}) > 1
    if not 2 - titled <= len(words) <= 5 or mixed_case or listed("organisations").intersection(folded[1:]):
        return 0
    points = 2 * titled + (
        _points(folded) if len(words) > 1 else _worth(folded[0], dictionaries.last_names())
    )
    if points < (SURE if text.islower() else LIKELY):
        return 0
    return 0 if _is_place(text) else points


def is_full_name(text: str) -> bool:
    """Return whether a text, with nothing else to go by, is a name rather than a label."""
    words = re.split(r"[ _.]+", text)
    written_as_name = " " in text and not text.islower()
    # Ruled out first, so that most labels load no dictionary.
    if any(is_label_word(fold(word)) for word in (words[-1:] if written_as_name else words)):
        return False
    if not written_as_name and len(words) > 1 and min(map(len, words)) < 3 and text.isascii():
        return False
    return name_points(text if " " in text else " ".join(words)) >= (SURE if written_as_name else CERTAIN)


def is_certain_name(text: str) -> bool:
    """Return whether a text is a listed given and family name, neither of which is an everyday word."""
    words = text.split()
    # Ruled out first, so that most texts load no dictionary.
    if words[-1].islower() or any(is_label_word(fold(word)) for word in words):
        return False
    return name_points(text) >= CERTAIN


def is_name_list(text: str) -> bool:
    """Return whether words divided by semicolons are mostly people's names, and not also places or things."""
    words = [fold(word) for word in text.split("; ")]
    if len(words) > 1 and all(" " in each for each in words):
        # Beside a listed full name, another needs only to be free of everyday words.
        first, *others = text.split("; ")
        return is_full_name(first) and not any(map(_has_everyday_word, others))
    if len(words) < 3 or not all(map(_WORD.fullmatch, words)):
        return False
    # Ruled out first, so that most labels load no dictionary.
    long = [word for word in words if len(word) > 2 and word not in listed("languages")]
    unusual = [word for word in long if not any(map(is_label_word, split_name(word)))]
    if len(unusual) < max(3, _MOST_OF_A_LIST * len(words)):
        return False
    lists = dictionaries.first_names(), dictionaries.last_names()
    names = [
        word for word in unusual if any(_worth(word, each) == 2 for each in lists) and not _is_place(word)
    ]
    return len(names) >= _MOST_OF_A_LIST * len(words)


def is_decorated_name(text: str) -> bool:
    """Return whether a name stands alone between marks, as in a path, a file name or `Una Brandl (1000)`."""
    parts = [text.replace("/", " ")] if _TICKET_NAME.fullmatch(text) else _DECORATION.split(text)
    for part in parts if parts != [text] else ():
        words = re.findall(r"[^ _.-]+", part)
        # Ruled out first, so that codes and most paths load no dictionary.
        unusual = sum(len(word) > 2 and not is_label_word(fold(word)) for word in words)
        if unusual > 1 and name_points(" ".join(words)) >= (CERTAIN if part.islower() else SURE):
            return True
    return False


def find_names(text: str) -> Iterator[Span]:
    """Yield adjacent words that make a name. They need capitals in a sentence, but not in a file name."""
    sentence = " " in text
    before = None
    for word in _WORD_IN_TEXT.finditer(text):
        if len(word[0]) < 2 or (sentence and word[0][0].islower()):
            continue
        if before and _BETWEEN_NAMES.fullmatch(text, before.end(), word.start()):
            gap = text[before.end() : word.start()]
            if _is_pair(before[0], word[0], CERTAIN if word[0].islower() or gap in ("", ", ") else SURE):
                yield Span(before.start(), _end_of_name(text, word.end()), "FULL_NAME")
        elif before and text[before.end() : word.start()] == ". " and fold(before[0]) in listed("titles"):
            yield Span(before.start(), _end_of_name(text, word.end()), "FULL_NAME")
        before = word


def is_no_name(word: str) -> bool:
    """Return whether a folded word is an everyday one that nobody is called."""
    return max(_worth(word, dictionaries.first_names()), _worth(word, dictionaries.last_names())) < 0


def _has_everyday_word(text: str) -> bool:
    return any(is_label_word(word) or dictionaries.is_ordinary(word) for word in fold(text).split())


def _is_pair(first: str, second: str, needed: int) -> bool:
    # Ruled out first, so that most file names load no dictionary.
    if not _file_suffixes().isdisjoint((first, second)):
        return False
    labels = [word for word in map(fold, (first, second)) if is_label_word(word)]
    if len(labels) == 2 or (needed == CERTAIN and not listed("titles").issuperset(labels)):
        return False
    return name_points(f"{first} {second}") >= needed


def _end_of_name(text: str, end: int) -> int:
    """Take in a further family name, as in `Anna Maria Zwetschke` or `Una Brandl-Okoro`."""
    more = _WORD_IN_TEXT.match(text, end + 1) if text[end : end + 1] in (" ", "-") else None
    return more.end() if more and more[0].istitle() and not dictionaries.is_ordinary(fold(more[0])) else end


@cache
def _file_suffixes() -> frozenset[str]:
    return listed("file_suffixes") | listed("more_file_suffixes")


@cache
def _trimmings() -> frozenset[str]:
    return listed("titles") | listed("suffixes") | listed("particles")


def _points(words: list[str]) -> int:
    if any(map(is_no_name, words)):
        return 0
    first, last = dictionaries.first_names(), dictionaries.last_names()
    forward = _worth(words[0], first) + max(_worth(word, last) for word in words[1:])
    backward = _worth(words[0], last) + _worth(words[1], first)
    two_given = _worth(words[0], first) + min(_worth(words[-1], first), 1)
    return max(forward, two_given, backward if backward >= SURE else 0)


def _worth(word: str, names: frozenset[str]) -> int:
    if len(word) == 1 and word.isascii():
        return 0
    known = word in names or ("-" in word and any(part in names for part in word.split("-")))
    if dictionaries.is_ordinary(word):
        return 1 if known else -2
    return 2 if known else 0


def _unspaced_points(text: str) -> int:
    """Score a Chinese, Japanese or Korean name, which starts with a family name of one or two characters."""
    if is_label_word(text):
        return 0
    given = [text[cut:] for cut in (1, 2) if text[:cut] in dictionaries.last_names() and text[cut:]]
    if any(name in dictionaries.first_names() for name in given):
        return CERTAIN
    return LIKELY if any(len(name) <= 2 for name in given) else 0


def _is_place(text: str) -> bool:
    place = fold(text).replace("-", " ").replace(".", "")
    return place in dictionaries.cities() or place in dictionaries.regions()
