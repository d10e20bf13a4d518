"""Text as the index holds it. What is stored and what is sought pass through the same functions."""

import re
from collections.abc import Iterable, Iterator

# The kinds of labels, and of tallies.
SOURCE, OWNER, TAG, CLASSIFICATION, PII, WHY = "source", "owner", "tag", "classification", "pii", "why"
CUSTOM_TAG, PROSE, BRIEF = "custom", "prose", "brief"  # the last two count a custom tag's uses by length
PERSONAL, TOTAL, ISSUES, REFERS = "personal", "total", "issues", "refers"

_WORD = re.compile(r"[^\W_]+")
_PART = 16  # so many characters of a word are looked up
LONGEST_LABEL = 200  # PostgreSQL limits the size of a key
_LONGEST_VALUE, _MOST_SPACES = 80, 3  # more is a sentence


def storable(text: str) -> str:
    """Return the text without NULs and lone surrogates, which databases refuse."""
    return text if text.isprintable() else text.replace("\0", " ").encode(errors="replace").decode()


def folded(text: str) -> str:
    if text.isprintable():
        return text.casefold()
    return storable(text).casefold().replace("\n", " ").replace("\t", " ")


def custom_tag(key: str, value: str = "") -> str:
    """Return a custom tag in folded form. The tab sets it apart from every plain tag."""
    return f"{folded(key)}\t{folded(value)}"


def lines(texts: Iterable[str]) -> str:
    """Join folded texts with a line break on both sides of each, so that a whole one can be sought."""
    return "\n".join(["", *texts, ""])


def label(kind: str, value: object = "") -> str:
    """Return a term that is matched whole. Its colon keeps it apart from every word."""
    return f"{kind}:{folded(str(value))}"[:LONGEST_LABEL]


def is_word(term: str) -> bool:
    return ":" not in term


def is_prose(text: str) -> bool:
    return len(text) > _LONGEST_VALUE or text.count(" ") > _MOST_SPACES


def is_listable(text: str) -> bool:
    return len(text) <= LONGEST_LABEL


def values_of(key: str) -> str:
    """Return the kind of the tallies of a custom tag's values."""
    return f"{CUSTOM_TAG}={folded(key)}"


def words(text: str) -> list[str]:
    """Return the words of folded text, each between spaces. A long one comes in overlapping pieces."""
    pieces = set(text.replace("_", " ").split())
    whole = set(filter(str.isalnum, pieces))  # most need no pattern
    found = [f" {word} " for word in whole.union(_WORD.findall(" ".join(pieces - whole)))]
    if max(map(len, found), default=0) <= 2 * _PART:
        return found
    return [word[at : at + 2 * _PART] for word in found for at in range(0, max(len(word) - _PART, 1), _PART)]


def endings_of(word: str) -> set[str]:
    return {word[start : start + _PART] for start in range(len(word))} - {" "}


def parts(sought: str) -> Iterator[str]:
    """Yield what to look up among the words' endings, to find text that holds `sought`."""
    for found in _WORD.finditer(sought):
        yield (" " * (found.start() > 0) + found[0] + " " * (found.end() < len(sought)))[:_PART]
