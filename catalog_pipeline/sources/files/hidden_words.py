"""The words of names that are known to be personal, and that are therefore shown as labels."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from catalog_pipeline.detect.findings import Span
from catalog_pipeline.detect.folded_text import UNSPACED, fold

PERSONAL = "PERSONAL"  # stands for the classification of a personal field that has none

_MOST_WORDS = 12
# A label, a number, a character of a script without spaces, or a run of letters with their accents.
_PIECE = re.compile(
    rf"(?P<label><[A-Za-z_]+(?:-\d+)?>)|\d+|[{UNSPACED}]"
    rf"|(?:(?![{UNSPACED}])[^\W\d_]|[\u0300-\u036f\u0900-\u0dff])++"
)
_BETWEEN_NAMES = re.compile(r"[-_., +]{0,2}")


class NameWord(NamedTuple):
    start: int
    end: int
    text: str


def words_in(name: str) -> list[NameWord]:
    """Cut a name into words and numbers, also at the humps of `camelCase`. Labels are left out."""
    words = []
    for piece in (each for each in _PIECE.finditer(name) if not each["label"]):
        start, end = piece.span()
        humps = (at for at in range(start + 1, end) if name[at - 1].islower() and name[at].isupper())
        words += [NameWord(first, last, name[first:last]) for first, last in pairwise([start, *humps, end])]
    return words


@dataclass(frozen=True)
class HiddenWords:
    """Words and runs of words, whatever their case and separators.

    Each is held as a hash with its classification. The hashes have no key, so they are only stored sealed.
    """

    kinds: Mapping[bytes, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.kinds)

    def __or__(self, more: "HiddenWords") -> "HiddenWords":
        """Return the words of both. A word keeps its first classification, so that names stay the same."""
        return HiddenWords({**more.kinds, **self.kinds})

    @classmethod
    def of(cls, texts: Iterable[tuple[str, str]]) -> "HiddenWords":
        """Hash these texts, each given with its classification."""
        return cls({_digest(words_in(text)): kind for text, kind in sorted(texts)})

    def spans(self, name: str) -> list[Span]:
        """Return the hidden stretches of a name, in order. Names that stand side by side are one."""
        spans: list[Span] = []
        for span in self._runs(name) if self.kinds else ():
            last = spans[-1] if spans else None
            if last and span.start < last.end:
                spans[-1] = last._replace(end=max(last.end, span.end))
            elif last and _are_one_name(name, last, span):
                spans[-1] = Span(last.start, span.end, "FULL_NAME")
            else:
                spans.append(span)
        return spans

    def labelled(self, text: str) -> str:
        """Return a text with a label, such as `<LAST_NAME>`, in place of each hidden stretch."""
        for start, end, kind in reversed(self.spans(text)):
            text = f"{text[:start]}<{kind}>{text[end:]}"
        return text

    def _runs(self, name: str) -> Iterator[Span]:
        """Yield the longest hidden run that begins at each word."""
        words = words_in(name)
        for at, first in enumerate(words):
            for end in range(min(at + _MOST_WORDS, len(words)), at, -1):
                kind = self.kinds.get(_digest(words[at:end]))
                if kind and not {"/", "<"} & set(name[first.start : words[end - 1].end]):
                    yield Span(first.start, words[end - 1].end, kind)
                    break


def _are_one_name(name: str, left: Span, right: Span) -> bool:
    are_names = left.classification.endswith("_NAME") and right.classification.endswith("_NAME")
    return are_names and bool(_BETWEEN_NAMES.fullmatch(name, left.end, right.start))


def _digest(words: Iterable[NameWord]) -> bytes:
    spelling = fold("".join(word.text for word in words))
    return hashlib.blake2b(spelling.encode(errors="replace"), digest_size=12).digest()
