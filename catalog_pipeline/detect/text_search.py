"""Finds personal values inside a string, and tells whether a string is one."""

import re
from collections.abc import Iterator
from functools import lru_cache

from catalog_pipeline.detect.findings import Span
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.identifiers import find_emails, find_ibans, is_iban
from catalog_pipeline.detect.person_names import find_names, is_full_name, is_name_list
from catalog_pipeline.detect.plain_characters import plain
from catalog_pipeline.detect.rulebook import BUILT_IN, Classification
from catalog_pipeline.detect.samples import is_placeholder
from catalog_pipeline.detect.shapes import rival, self_evident, shapes
from catalog_pipeline.detect.vocabulary import Claim
from catalog_pipeline.detect.word_kinds import is_keyword
from catalog_pipeline.model.lazy_patterns import lazy_pattern

_LONGEST_VALUE = 320  # an email address
_DIGIT = lazy_pattern(r"\d")
_NUMBERED_LABEL = lazy_pattern(r"[^\W\d]+\d{1,4}")
# What may follow a label: a number with its separators, or, after a colon or equals sign, any word.
_LABELLED = lazy_pattern(
    r"(?<![\w/.-])[A-Z]{0,3}\d[\w/.-]{1,40}(?: \d{2,6}\b){0,4}(?<![/.-])|(?:(?<=[:=])|(?<=[:=] ))[^\s,;&]{3,}"
)
_LABEL_REACH = 40
# `'dob': '…'`, `password=…`, `user[dob]=…`, `:ssn => "…"`, `<dob>…<` and PHP's `"dob";s:10:"…"`.
ASSIGNMENT = r"""\\?["'\]]?(?: ?(?:=>|[:=]) ?|>|;s:\d+:)"""
_BARE_WORD = r"""[^\s"'\\,;&|<>(){}\[\]]"""
_ASSIGNED = lazy_pattern(
    rf"""(?<![\w-])(?P<label>[^\W\d][\w-]{{1,40}}+(?: \w{{2,20}}+){{0,2}}?){ASSIGNMENT}"""
    r"""(?=(?:\[?\\?["'])?(?P<value>(?<=["'>])[^"'\\<]{1,200}(?:(?<=\w)'\w[^"'\\<]{0,100})?"""
    rf"""|(?:Bearer |Basic )?{_BARE_WORD}{{1,200}}))"""
)
# The further words of a value without quotes, as in `name=Ivo Brandl`, up to the next label.
_MORE_WORDS = lazy_pattern(r"(?: (?![a-z])[\w.'’-]{1,40}+(?! ?[:=])){1,5}")
_TELLING_SHAPE = 0.6
_ALSO_NAMES = {"ordinary", "region"}


@lru_cache(maxsize=20_000)
def looks_personal(text: str) -> bool:
    """Return whether a text is itself a personal value, rather than a label."""
    text = plain(text).strip()
    if len(text) > _LONGEST_VALUE or _NUMBERED_LABEL.fullmatch(text):
        return False
    if "@" in text and any(find_emails(text)):
        return True
    if not _DIGIT.search(text):
        if " & " in text:
            from catalog_pipeline.detect.unlisted_names import is_roll

            return is_roll(text) or is_name_list(text)
        return is_full_name(text) or is_name_list(text)
    return any(shape.matches(text) for shape in self_evident()) or (len(text) >= 15 and is_iban(text))


def find_values(text: str) -> Iterator[Span]:
    """Yield the values that their layout or checksum proves, and names from the dictionaries."""
    text = plain(text)
    yield from find_emails(text)
    yield from find_names(text)
    if _DIGIT.search(text):
        yield from find_ibans(text)
        for shape in self_evident():
            for match in shape.within_text.finditer(text):
                if shape.matches(match[0]):
                    yield Span(*match.span(), shape.classification)


def find_labelled(text: str) -> Iterator[Span]:
    """Yield the values that only the words before them reveal, as in `born 4/7/88`."""
    text = plain(text)
    for value in _LABELLED.finditer(text):
        before = text[max(value.start() - _LABEL_REACH, 0) : value.start()]
        words = re.sub(r"(?: is| was| on)?[ :=#.]*$", "", before, count=1)
        label = re.split(r"[^\w ]|\d", words)[-1].split()
        name = next(filter(None, (_surely(" ".join(label[-size:]), value[0]) for size in (1, 2, 3))), None)
        if name:
            yield Span(*value.span(), name)


def find_assigned(text: str) -> Iterator[Span]:
    """Yield the personal values of a record that was written out as text."""
    text = plain(text)
    for match in _ASSIGNED.finditer(text):
        start, end = match.span("value")
        more = _MORE_WORDS.match(text, end)
        for stop in (more.end(), end) if more else (end,):
            if name := classify_assigned(match["label"], text[start:stop]):
                yield Span(start, stop, name)
                break


def classify_assigned(label: str, value: str) -> str | None:
    """Return the classification of a value that its label calls personal."""
    (rule, sure), value = _named_by(label), plain(value)
    # In the query of a URL, a plus stands for a space.
    fits = rule and any(_is_value_of(rule, each, sure) for each in {value, value.replace("+", " ")})
    return rule.name if rule and fits else None


def is_personal_label(label: str) -> bool:
    return _named_by(label)[0] is not None


@lru_cache(maxsize=4096)
def _named_by(label: str) -> tuple[Classification | None, bool]:
    """Return the classification that a label or its last word names, and whether it does so surely."""
    for words in (label, label.rpartition(" ")[2]):
        header = read_name(words)
        for name, (claim, _) in sorted(header.claims.items(), key=lambda each: -each[1][0]):
            if claim >= Claim.MAYBE and not BUILT_IN[name].faint and header.owner not in ("site", "thing"):
                return BUILT_IN[name], claim >= Claim.QUALIFIED
    return None, False


def _is_value_of(rule: Classification, value: str, sure: bool) -> bool:
    if is_placeholder(value) or not any(map(str.isalnum, value)) or (len(value) == 1 and value.isascii()):
        return False
    # `password: required` is no password, but whatever has a digit may be one.
    is_odd = _DIGIT.search(value) or (rule.name == "USERNAME" and not is_keyword(value.lower()))
    if not (rule.fitting if sure and is_odd else rule.typically).fullmatch(value):
        return False
    if not sure:
        return any(s.score >= _TELLING_SHAPE and s.matches(value) for s in shapes().get(rule.name, ()))
    # A column of ordinary words holds no names, but `surname: Baker` is one.
    rivals = set(rule.unless) - _ALSO_NAMES if value[0].isupper() else rule.unless
    return not any(rival(kind).matches(value) for kind in rivals)


def _surely(label: str, value: str) -> str | None:
    for name, (claim, _) in read_name(label).claims.items():
        rule = BUILT_IN[name]
        sure = claim == Claim.SURE and not (rule.place or rule.shared)
        if sure and rule.typically.fullmatch(value) and _is_value_of(rule, value, sure):
            return name
    return None
