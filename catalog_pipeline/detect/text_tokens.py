"""Splits prose into words, numbers, codes and addresses, and classifies those that are no words."""

import re
from collections.abc import Iterator

from catalog_pipeline.detect.findings import Span
from catalog_pipeline.detect.word_kinds import is_month

END = "\x03"  # the token that ends a text

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0980-\u0dff"
_WORD = rf"(?:[^\W\d_{_UNSPACED}]++|[{_MARKS}])++"
_SYMBOL = rf"[^\W_{_UNSPACED}]"
_CLITIC = r"['’](?i:s|re|ve|ll|d|m)\b"
_DASH = "\\-\u2010-\u2015\u2212\uff0d"
_SEPARATOR = rf"(?:[ \u00a0\u202f./{_DASH}]|,(?=\d{{2,3}}\b)|\)[ {_DASH}]?|[ ]?\(|[ ][/{_DASH}][ ])"
_DAY = r"(?:[0-2]?\d|3[01])"
_DATE = rf"(?:\d{{4}}[-/.]{_DAY}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.](?:\d\d){{1,2}})(?![-/.]?\d)"
_TIME = r"\d\d?(?::\d\d){1,2}(?![:\d])"
_CLOCK = rf"(?:[ T]{_TIME}(?:\.\d{{1,9}})?Z?)?"

# Each repeat is bounded or possessive, so that a text costs linear time.
TOKEN = re.compile(
    rf"""(?=[\w+(@'’{END}])(
      {END} | [A-Za-zÀ-ÖØ-öø-ÿ][a-zß-öø-ÿ]*+(?=[ ,{END}]|$)  # most words, tried first for speed
    # An email address. Looking ahead for its "@" is only for speed.
    | (?=[^ @]{{1,64}}+@){_SYMBOL}(?:{_SYMBOL}|[_.%+'’-]){{0,63}}+@{_SYMBOL}++(?:[.-]{_SYMBOL}++)*+
    | (?:(?:https?|s?ftp)://|www\.|@(?=\w))[^\s<>"']*[\w/]                # a web address or a handle
    | [A-Z]{{2}}\d\d(?:[ ][A-Z\d]{{4}}){{2,7}}(?:[ ][A-Z\d]{{1,3}})?\b     # an IBAN in groups
    | {_DATE}{_CLOCK} | {_TIME}
    | (?i:[\da-f]{{1,4}}+(?:::?[\da-f]{{1,4}}){{2,7}})\b                   # an IPv6 or MAC address
    | [+(]{{0,2}}\d++(?:{_SEPARATOR}(?!{_TIME})\d++(?!{_WORD})){{0,20}}+(?:x\d++)?(?!-?{_SYMBOL})  # a number
    | \d{{1,3}}(?=-[a-z]{{3}})                                             # a count, as in "3-day"
    | (?:{_WORD}-?){{0,4}}+\d{_SYMBOL}*+(?:-{_SYMBOL}++)*+                 # a code
    | {_CLITIC} | (?:[cdjlmnstCJLNS]|[Qq]u|[dn]ell|[Aa]ll|[Uu]n)['’](?!s\b)\b  # as in "Una's", "l'eau"
    | {_WORD}(?:(?!{_CLITIC})['’-]{_WORD})*+
    | [{_UNSPACED}]++
    | [^\W_]
    )""",
    re.X,
)
UNSPACED = re.compile(f"[{_UNSPACED}]")
_SPELLED_DATE = re.compile(
    r"\b(?:\d\d?(?:st|nd|rd|th|er|\.)?[ -](?:de |of )?(\w{3,10})\.?,?[ -](?:de )?"
    r"|(\w{3,10})\.? \d\d?(?:st|nd|rd|th)?,? )\d{4}\b"
)

_NO_WORD = re.compile(r"[\d@./:]")
_HARMLESS = re.compile(
    rf"{_TIME}|\d{{1,3}}[.,]\d\d?|\d{{1,3}}(?:st|nd|rd|th|er|[ap]m|[xhmg]|min|[kmg][gmbl])|[QH]\d"
)
_LAYOUTS = re.compile(
    rf"""(?P<URL>(?:www\.|\w++://).*)
    | (?P<EMAIL>.+@.+)
    | (?P<SOCIAL_HANDLE>@.+)
    | (?P<DATE_OF_BIRTH>{_DATE}{_CLOCK})
    | (?P<IP_ADDRESS>\d{{1,3}}(?:\.\d{{1,3}}){{3}}|(?=.*::|(?:\w++:){{7}})[\w:]+)
    | (?P<IBAN>[A-Z]{{2}}\d\d[A-Z\d ]{{11,40}})
    | (?P<SSN>\d{{3}}[ {_DASH}]\d\d[ {_DASH}]\d{{4}})
    | (?P<CREDIT_CARD>[2-6]\d{{3}}(?:\W?\d){{10,15}})
    | (?P<PHONE>(?=(?:\D*+\d){{7}})(?:[+(0].{{,24}}|\d{{10}}|\d{{1,4}}(?:\W+\d{{2,8}}){{1,4}}(?:x\d+)?))
    | (?P<NUMBER>[\W\d]+)""",
    re.X,
)


def is_word(token: str) -> bool:
    return token.isalpha() or not _NO_WORD.search(token)


def is_harmless(token: str) -> bool:
    """Return whether a token is a time, a small price or a measure."""
    return bool(_HARMLESS.fullmatch(token))


def classify_value(token: str) -> str:
    """Return the classification of a token that is no word."""
    layout = _LAYOUTS.fullmatch(token)
    return (layout and layout.lastgroup) or "CODE"


def find_spelled_dates(text: str) -> Iterator[Span]:
    """Yield the dates that name their month, such as "4 July 1988"."""
    for date in _SPELLED_DATE.finditer(text):
        if is_month(date[1] or date[2]):
            yield Span(*date.span(), "DATE_OF_BIRTH")
