"""Finds all of a log's lines that cannot be vouched for.

Scrubbing takes whatever no dictionary lists for a name. So times, code, counts and the words of programs are
first blanked out, and it judges the words that are left.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from catalog_pipeline.detect.findings import Span
from catalog_pipeline.detect.log_layouts import USER_AGENT
from catalog_pipeline.detect.log_tokens import doubtful_parts, is_measured
from catalog_pipeline.detect.log_values import find_log_values
from catalog_pipeline.detect.log_words import (
    PART,
    Doubt,
    doubt_of,
    is_given_name,
    is_likely_name,
    is_name,
    log_list,
)
from catalog_pipeline.detect.rulebook import listed, rules
from catalog_pipeline.detect.scrub_spans import Finder, doubtful_spans
from catalog_pipeline.detect.text_tokens import find_spelled_dates
from catalog_pipeline.detect.token_traits import Trait, traits_of_token
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind
from catalog_pipeline.model.span_table import SpanTable

_BLANK = "~"
_MONTH = r"(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_CLASSES = "|".join(sorted(each.title() for each in log_list("classes")))
_PACKAGES = "|".join(rules("logs")["packages"].split())
_SOURCES = "py|java|kt|scala|go|rs|rb|php|[cm]?js|tsx?|cs|cc?|cpp|h|exs?|erl"
_SUFFIXES = "|".join(sorted(listed("file_suffixes") | log_list("file_suffixes")))
_VOUCHED = re.compile(
    rf"""{USER_AGENT} | \\(?:x[\dA-Fa-f]{{2}}|u[\dA-Fa-f]{{4}}|[nrt](?![a-z])) | \#0[01]\d | %[2-7][\dA-F]
    | (?<![\w.$-])(?:
      (?:\d\d?[ /-]{_MONTH}[ /-]\d{{2,4}}|{_MONTH}[ ]{{1,2}}\d\d?(?:,?[ ]\d{{4}})?
      |(?!19(?!70))\d{{1,4}}[./-]\d\d?[./-](?!19(?!70)\d\d)\d{{1,4}}|20\d{{6}})
      [ T:,_-]{{1,3}}\d\d?[:.]\d\d[:.\d]*+(?:,\d++)?                          # a time
    | (?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Z]\w++             # a time zone
    | (?<="[ ])[1-5]\d\d[ ]\d++(?![\w.-])                                  # a request's status and size
    | (?:{_PACKAGES}|[a-z]\.[a-z])(?:\.[a-z_]\w*+)++\.[A-Z][\w$.]*+        # a class with its package
    | (?:{_PACKAGES})\.(?:[a-z]\w++\.[a-z]|[A-Z])[\w$.]*+
    | (?:[a-z_]\w*+\.){{0,12}}[A-Z][A-Za-z\d]{{1,80}}(?:{_CLASSES})\b      # a class
    | at[ ][\w$./<>`]{{1,300}}(?<=[\w>])(?=[ ]?\((?:\S+:\d|Native|Unknown|\)))  # a frame of a stack
    | [\w-]++\.(?:{_SOURCES})(?::|",[ ]line[ ]\d++(?:,[ ]in[ ]\S++)?|\(\d|[ ]on[ ]line)
    | (?:(?:site|dist)-packages|node_modules|usr/(?:local/)?(?:s?bin|lib\w*+))/[\w@./+-]*+
    | (?<![^\s"(])[A-Za-z][\w-]*+/v?\d++\.\d[\w.]*+                        # a product and its version
    | (?<!\S)[a-z][\w./-]{{1,40}}+\[\d++\]:                                # a program and its process
    ) | (?<=\w\.)[a-z_]\w*+\(\)                                            # a method
    | \.(?:{_SUFFIXES})(?![\w.-])
    """,
    re.X,
)
_LETTERS = r"[\w\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]++"
_TOKEN = re.compile(rf"{_LETTERS}(?:(?:[.-]|['’](?=\w\w)(?<!n['’])){_LETTERS})*+")
_SLASHED_DATE = re.compile(r"(?<![\w/])(?:\d\d?/\d\d?/\d{4}|\d{4}/\d\d/\d\d)(?![\w/])")
_EARLY_YEAR = re.compile(r"19(?!70)\d\d\b|200\d\b")
_NO_PROSE = str.maketrans("@/+", "~~ ")  # so that a link is judged word by word
_BEFORE_PEOPLE = ("by", "for", "from", "to", "as", "of", "user")
_GOES_ON = re.compile(r" (?!(?:on|at|from|in|to|with)\b)\w|\"?[:=]")  # to a phrase's next word, or a value
_KEPT_KINDS = ("NUMBER", "AGE", "DATE_OF_BIRTH")
_LONE_NAMES = ("FIRST_NAME", "LAST_NAME", "CITY")
_LONGEST_WORD, _LONGEST_KEY, _ADDRESS_REACH = 64, 12, 4
_POSTAL_CODE = re.compile(r"[^\d~]{1,40}?\b(\d{4,5}(?:-\d{4})?)\b")


def log_spans(texts: Sequence[str], finders: Sequence[Finder] = ()) -> SpanTable:
    """Return the spans of the lines that may be personal. Those of one line depend on no other line."""
    lines = [_Line(text) for text in texts]
    # What is left of most lines is one of a few templates.
    distinct: dict[str, list[Span]] = {line.words: [] for line in lines}
    words = list(distinct)
    for row, *span in zip(*(each.tolist() for each in doubtful_spans(words)), strict=True):
        distinct[words[row]] += _as_in_logs(Span(*span), words[row])
    own = SpanTable.of((row, line.spans + distinct[line.words]) for row, line in enumerate(lines))
    return SpanTable.joined([*(SpanTable.of(enumerate(map(find, texts))) for find in finders), own])


def _as_in_logs(span: Span, text: str) -> Iterator[Span]:
    """Leave small numbers but an address's, and take a lower-case name for a login."""
    words = text[span.start : span.end]
    if span.classification in _LONE_NAMES and words.islower():
        yield span._replace(classification="USERNAME")
    elif span.classification not in _KEPT_KINDS:
        yield span
    if span.classification == "STREET_ADDRESS" and (code := _POSTAL_CODE.match(text, span.end)):
        yield Span(*code.span(1), "POSTAL_CODE")


def _early_dates(text: str) -> list[Span]:
    """Return the dates that lie long enough ago to be someone's birth."""
    if not _EARLY_YEAR.search(text):
        return []
    slashed = (Span(*found.span(), "DATE_OF_BIRTH") for found in _SLASHED_DATE.finditer(text))
    return [date for date in (*slashed, *find_spelled_dates(text)) if _EARLY_YEAR.search(text, *date[:2])]


class _Line:
    """The sure and doubtful `spans` of a line, and its `words` that are still to be judged, in place."""

    def __init__(self, text: str) -> None:
        self.spans = find_log_values(text)
        text = _VOUCHED.sub(lambda found: _BLANK * len(found[0]), text)
        self.spans += _early_dates(text)
        characters = list(text)
        for start, end, _ in self.spans:
            characters[start:end] = _BLANK * (end - start)
        self._text = text = "".join(characters)
        self._tokens = tokens = list(_TOKEN.finditer(text))
        self._has_braces = "{" in text
        streets = (at for at, token in enumerate(tokens) if _is_street(token[0]))
        self._near_street = {at + step for at in streets for step in range(-_ADDRESS_REACH, _ADDRESS_REACH)}
        for at, token in enumerate(tokens):
            characters[token.start() : token.end()] = self._shown(at)
        self.words = "".join(characters).translate(_NO_PROSE)

    def _shown(self, at: int) -> str:
        """Return a token as scrubbing is to see it: as it is, in lower case or blanked."""
        token = self._tokens[at]
        text, blank = token[0], _BLANK * len(token[0])
        if self._is_key(token):
            return blank
        if _is_word(text):
            if text.islower() and self._may_be_login(at):
                self.spans.append(Span(*token.span(), "USERNAME"))
            elif text[0].isupper() and self._leads_reversed_name(at):
                self.spans.append(Span(*token.span(), "LAST_NAME"))
            return text if self._may_be_in_name(at) else _as_ordinary(text)
        if at in self._near_street and traits_of_token(text[:_LONGEST_WORD]) & Trait.HOUSE_NUMBER:
            return text
        if doubtful_parts(text, False):
            found = doubtful_parts(text, is_measured(self._word(at - 1), self._word(at + 1)))
            self.spans += [
                Span(token.start() + start, token.start() + end, kind) for start, end, kind in found
            ]
        return blank

    def _is_key(self, token: re.Match[str]) -> bool:
        """Return whether a word labels a value. In braces, it may be a login that is a map's key."""
        text, start = token[0], token.start()
        if not self._text.startswith("=", token.end()):
            return False
        if self._has_braces and self._text.endswith(("{", ", "), 0, start):
            return False
        return len(text) <= _LONGEST_KEY and text.isalpha() and not text.istitle() and not is_name(text)

    def _may_be_login(self, at: int) -> bool:
        """Return whether a word such as "young" stands by itself, or as someone, rather than in a phrase."""
        token = self._tokens[at]
        if doubt_of(token[0]) < Doubt.SURNAME or not is_likely_name(token[0]):
            return False
        is_led = self._text.endswith(" ", 0, token.start()) and self._text[token.start() - 2].isalpha()
        goes_on = _GOES_ON.match(self._text, token.end())
        return not goes_on and (not is_led or self._word(at - 1) in _BEFORE_PEOPLE)

    def _leads_reversed_name(self, at: int) -> bool:
        """Return whether a word is the family name in the likes of "PAGE, UNA"."""
        token, given = self._tokens[at], self._word(at + 1)
        if not (given and self._text.startswith(", " + given, token.end()) and given[0].isupper()):
            return False
        return doubt_of(given) is Doubt.NAME and is_given_name(given) and is_name(token[0])

    def _may_be_in_name(self, at: int) -> bool:
        """Return whether a harmless word has a capital and stands in what may be a name or an address."""
        word = self._tokens[at][0]
        if not word[0].isupper():
            return False
        if at in self._near_street and word.istitle():
            return True
        if doubt_of(word) is Doubt.NONE and not is_name(word):
            return False
        for other in (at - 1, at + 1):
            first, second = sorted((at, other))
            if not (beside := self._word(other))[:1].isupper() or not _is_word(beside):
                continue
            if self._text[self._tokens[first].end() : self._tokens[second].start()] in (" ", "+", ". ", ", "):
                is_pair = is_given_name(self._word(first)) and is_name(self._word(second))
                if doubt_of(beside) >= Doubt.SURNAME or (is_pair and word.istitle() and beside.istitle()):
                    return True
        return False

    def _word(self, at: int) -> str:
        return self._tokens[at][0][:_LONGEST_WORD] if 0 <= at < len(self._tokens) else ""


def _is_word(token: str) -> bool:
    return len(token) <= _LONGEST_WORD and _is_short_word(token)


@lru_cache(maxsize=100_000)
def _is_short_word(token: str) -> bool:
    """Return whether a token is one word, or a name such as `O'Hara`, rather than an identifier."""
    if not token.isascii() and not re.search(r"[\d_.]", token):
        return True
    is_name_like = re.fullmatch(r"(?:Ma?c|D[aei]|L[ae]|[A-Za-z]')?[A-Z][a-z]+(?:-[A-Z][a-z]+)?", token)
    if is_name_like and max(map(doubt_of, PART.findall(token))) is Doubt.NAME:
        return True
    return token.isalpha() and bool(PART.fullmatch(token))


def _is_street(token: str) -> bool:
    return token.istitle() and _is_word(token) and bool(traits_of_token(token) & Trait.STREET)


@lru_cache(maxsize=100_000)
def _as_ordinary(word: str) -> str:
    """Return a harmless word in a form that scrubbing keeps, and any other as it is."""
    doubt, lower = doubt_of(word), word.lower()
    if len(lower) != len(word) or (traits_of_token(word) & Trait.TITLE and word.istitle()):
        return word
    if doubt is Doubt.SHORT and (len(word) < 3 or word.isupper()) and not (word.istitle() and is_name(word)):
        return _BLANK * len(word)
    if doubt > Doubt.ORDINARY:
        return word
    is_plain = Lexicon().kind(word) is WordKind.PLAIN and not traits_of_token(lower) & (
        Trait.STREET | Trait.TITLE
    )
    return lower if is_plain else _BLANK * len(word)
