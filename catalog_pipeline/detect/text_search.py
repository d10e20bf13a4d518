"""Finds personal values inside a string, and tells whether a string is one."""

import re
from collections.abc import Iterator
from functools import lru_cache

from catalog_pipeline.detect.findings import Span
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.identifiers import EMAIL, find_emails, find_ibans, is_iban
from catalog_pipeline.detect.person_names import find_names, is_full_name
from catalog_pipeline.detect.rulebook import BUILT_IN
from catalog_pipeline.detect.shapes import self_evident
from catalog_pipeline.detect.vocabulary import Claim

_LONGEST_VALUE = 320  # an email address
_DIGIT = re.compile(r"\d")
_NUMBERED_LABEL = re.compile(r"[^\W\d]+\d{1,4}")
# What may follow a label: a number with its separators, or, after a colon or equals sign, any word.
_LABELLED = re.compile(
    r"(?<![\w/.-])[A-Z]{0,3}\d[\w/.-]{1,40}(?: \d{2,6}\b){0,4}(?<![/.-])|(?:(?<=[:=])|(?<=[:=] ))[^\s,;&]{3,}"
)
_LABEL_REACH = 40


@lru_cache(maxsize=20_000)
def looks_personal(text: str) -> bool:
    """Whether this string is itself a personal value, rather than a label."""
    text = text.strip()
    if len(text) > _LONGEST_VALUE or _NUMBERED_LABEL.fullmatch(text):
        return False
    if "@" in text and EMAIL.search(text):
        return True
    if not _DIGIT.search(text):
        return is_full_name(text)
    return any(shape.matches(text) for shape in self_evident()) or (len(text) >= 15 and is_iban(text))


def find_values(text: str) -> Iterator[Span]:
    """Values that prove themselves by their layout or checksum, and names from the dictionaries."""
    yield from find_emails(text)
    yield from find_names(text)
    if _DIGIT.search(text):
        yield from find_ibans(text)
        for shape in self_evident():
            for match in shape.within_text.finditer(text):
                if shape.matches(match[0]):
                    yield Span(*match.span(), shape.classification)


def find_labelled(text: str) -> Iterator[Span]:
    """Values that only the words before them give away: `born 4/7/88`, `passport no. X123456`."""
    for value in _LABELLED.finditer(text):
        before = text[max(value.start() - _LABEL_REACH, 0) : value.start()]
        words = re.sub(r"(?: is| was| on)?[ :=#.]*$", "", before, count=1)
        label = re.split(r"[^\w ]|\d", words)[-1].split()
        name = next(filter(None, (_surely(" ".join(label[-size:]), value[0]) for size in (1, 2, 3))), None)
        if name:
            yield Span(*value.span(), name)


def _surely(label: str, value: str) -> str | None:
    for name, (claim, _) in read_name(label).claims.items():
        rule = BUILT_IN[name]
        if claim == Claim.SURE and not (rule.place or rule.shared) and rule.typically.fullmatch(value):
            return name
    return None
