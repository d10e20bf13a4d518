"""Finds emails, IBANs, SSNs, cards, phones and names in whole columns, cheaply where there are none."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catalog_pipeline.detect.checks import find_check
from catalog_pipeline.detect.digit_runs import (
    SSN_LAYOUT,
    DigitRuns,
    Numbers,
    is_digit,
    valid_cards,
    valid_ssns,
)
from catalog_pipeline.detect.findings import Span, without_overlaps
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.identifiers import IBAN_COUNTRIES, find_emails, find_ibans
from catalog_pipeline.detect.person_names import is_certain_name
from catalog_pipeline.detect.plain_characters import with_plain_numbers
from catalog_pipeline.detect.vocabulary import is_label_word
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind
from catalog_pipeline.model.buffers import bytes_of, lengths_of, offsets_of, to_arrow
from catalog_pipeline.model.lazy_patterns import lazy_pattern
from catalog_pipeline.model.segments import holds_segments

_SSN_LENGTH = 11  # also the shortest of the values that are made of digits
_CARD_LAYOUTS = (
    *((length,) for length in range(13, 20)),
    *((4, 4, 4, 4), (4, 4, 4, 4, 3), (4, 4, 4, 3), (4, 6, 5), (4, 6, 4)),
)
_GROUPED = r"\d{4}[ -]\d{4,6}[ -]\d{4}|\d{3}[ -]\d\d[ -]\d{4}"
_ANY_DIGITS = rf"\d{{13}}|{_GROUPED}"
_MAYBE_DIGITS = rf"(?:^|[^\w.]|(?:^|\D)\.)\d{{13}}|{_GROUPED}"
_ANY_IBAN = rf"(?i:(?:{IBAN_COUNTRIES})\d\d(?:[ -]?[A-Z0-9]){{11}})"
_MAYBE_IBAN = rf"(?:^|[^A-Za-z0-9]|(?i:IBAN)){_ANY_IBAN}"
_LUHN_CHANCE = 0.1
_MAYBE_PHONE = r"\+\d[\d ().-]{8}|\(\d{3}\) ?\d{3}[ .-]\d{4}"
_PHONE = lazy_pattern(
    r"(?<![\w+.,)/-])(?:\+[1-9](?:[ ().-]{0,2}\d){8,14}|\([2-9]\d\d\) ?\d{3}[ .-]\d{4})(?!\w|[.,:/-]\d)"
)
_SIGNED_NUMBER = lazy_pattern(r"\+\d+(?:\.\d+)?|\+\d{1,3}(?:[ .]\d{3})+")
_COORDINATES = lazy_pattern(r"\+\d{1,3}\.\d{4,}[ -]+\d{1,3}\.\d+")
_MAYBE_SEGMENT = r"(?:^|[\s\v~'])[A-Z][A-Z0-9]{1,2}[|*+]"
_TAGGED = r"^\s*[A-Z][A-Z0-9]{1,2}[|*+]"
_NAME_LIKE = (WordKind.NAME, WordKind.UNKNOWN)
_RARE = 0.1
_FEWEST_TO_STAND_OUT = 5


@dataclass
class Strays:
    found: dict[int, list[Span]] = field(default_factory=dict)  # by row; positions count characters
    cards: int = 0  # valid card numbers
    card_lookalikes: int = 0  # digit runs of a card's length, valid or not


def find_strays(values: pa.Array, cards: bool = True) -> Strays:
    """Find the personal values in a text column. With `cards` off, card numbers are only counted."""
    strays = Strays()
    if values.null_count == len(values):
        return strays
    data = bytes_of(values)
    highest = data.max() if len(data) else 0
    if highest > 127:
        values = with_plain_numbers(values)
        data = bytes_of(values)
    if highest > ord("9"):
        _search_marked(strays, values, data)
    long = lengths_of(values) >= _SSN_LENGTH
    if long.any() and _anywhere(data, f"{_ANY_DIGITS}|{_ANY_IBAN}|{_MAYBE_PHONE}"):
        rows = np.flatnonzero(long)
        texts = _take(values, rows)
        if highest > ord("9"):
            _search(strays, texts, rows, _MAYBE_IBAN, find_ibans)
        if _holds_any(data, b"+("):
            _search(strays, texts, rows, _MAYBE_PHONE, partial(_find_phones, in_text=highest > ord("9")))
        if not is_digit(data).all():
            maybe = _matching(texts, _MAYBE_DIGITS)
            rows, texts = rows[maybe], _take(texts, maybe)
        if len(rows):
            _search_digits(strays, texts, rows, cards)
    if highest > ord("9") and len(rows := _rare_capitalised(values, data)):
        _search(strays, _take(values, rows), rows, r"^[\pL'’.,-]+( [\pL'’.-]+){1,3}$", _find_name)
    strays.found = {row: without_overlaps(spans) for row, spans in sorted(strays.found.items())}
    return strays


def cards_by_chance(cards: int, lookalikes: int) -> bool:
    """Return whether chance explains this many valid cards among so many ids of a card's length."""
    expected = lookalikes * _LUHN_CHANCE
    spread = math.sqrt(expected * (1 - _LUHN_CHANCE))
    # It takes a few invalid numbers to show that there are such ids at all.
    return cards == 0 or (lookalikes - cards >= 3 and cards <= expected + 4 * spread)


def holds_any(values: pa.Array, marks: bytes) -> bool:
    """Return whether a text column has any of these bytes. This is far quicker than a pattern search."""
    return _holds_any(bytes_of(values), marks)


def _holds_any(data: NDArray[np.uint8], marks: bytes) -> bool:
    return any((data == mark).any() for mark in marks)


def _anywhere(data: NDArray[np.uint8], pattern: str) -> bool:
    """Return whether the values, searched as one text for speed, have a digit and match the pattern."""
    if not is_digit(data).any():
        return False
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int64)), pa.py_buffer(data)]
    return bool(len(_matching(pa.Array.from_buffers(pa.large_binary(), 1, buffers), pattern)))


def _take(values: pa.Array, rows: Numbers) -> pa.Array:
    return values if len(rows) == len(values) else values.take(to_arrow(rows))


def _matching(texts: pa.Array, pattern: str) -> Numbers:
    rows = pc.indices_nonzero(pc.match_substring_regex(texts, pattern))
    return np.frombuffer(rows.buffers()[1] or b"", np.int64, len(rows))


def _search(
    strays: Strays, texts: pa.Array, rows: Numbers, pattern: str, find: Callable[[str], Iterator[Span]]
) -> None:
    maybe = _matching(texts, pattern)
    for row, text in zip(rows[maybe].tolist(), _take(texts, maybe).to_pylist(), strict=True):
        for span in find(text):
            strays.found.setdefault(row, []).append(span)


def _find_phones(text: str, in_text: bool) -> Iterator[Span]:
    """Yield phone numbers in layouts that nothing else has. Outside prose, a signed number is not one."""
    for match in _PHONE.finditer(text):
        is_figure = _COORDINATES.match(match[0]) or (not in_text and _SIGNED_NUMBER.fullmatch(match[0]))
        if match[0][0] == "(" or (not is_figure and find_check("international_phone")(match[0])):
            yield Span(*match.span(), "PHONE")


def _rare_capitalised(values: pa.Array, data: NDArray[np.uint8]) -> Numbers:
    """Return the rows of capitalised values if they are rare, as a name is among codes but not brands."""
    count = len(values) - values.null_count
    if count < _FEWEST_TO_STAND_OUT or not _holds_any(data, b" "):
        return np.zeros(0, np.int64)
    starts = offsets_of(values)[:-1] - offsets_of(values)[0]
    first = data.take(starts, mode="clip")
    rows: Numbers = np.flatnonzero((first - np.uint8(ord("A")) < 26) | (first > 127))
    second = data.take(starts[rows] + 1, mode="clip")
    rows = rows[(lengths_of(values)[rows] > 1) & (second >= ord("a"))]
    return rows if len(rows) <= max(1, _RARE * count) else np.zeros(0, np.int64)


def _find_name(text: str) -> Iterator[Span]:
    words = text.split()
    is_unusual = len(words) > 1 and all(word.istitle() and not is_label_word(fold(word)) for word in words)
    if is_certain_name(text) or (is_unusual and all(Lexicon().kind(word) in _NAME_LIKE for word in words)):
        yield Span(0, len(text), "FULL_NAME")


def _search_marked(strays: Strays, values: pa.Array, data: NDArray[np.uint8]) -> None:
    """Search for the values that need a certain character, if the column has that character at all."""
    if _holds_any(data, b"@%"):
        _search(strays, values, np.arange(len(values)), r"(?:@|%40)[^@\s]+\.", find_emails)
    if _holds_any(data, b"|*+"):
        _search_segments(strays, values)


def _search_segments(strays: Strays, values: pa.Array) -> None:
    """Find whole cells of HL7, X12 or EDIFACT, any of whose fields may be personal.

    Beside a known segment, any cell that starts with a tag is one. Where most cells do, all of them count.
    """
    maybe = _matching(values, _MAYBE_SEGMENT)
    texts = _take(values, maybe).to_pylist()
    rows = {row for row, text in zip(maybe.tolist(), texts, strict=True) if holds_segments(text)}
    if not rows:
        return
    tagged, filled = _matching(values, _TAGGED), _matching(values, r"\S")
    for row in rows.union((filled if 2 * len(tagged) > len(filled) else tagged).tolist()):
        strays.found.setdefault(row, []).append(Span(0, len(values[row].as_py()), "FREE_TEXT"))


def _search_digits(strays: Strays, texts: pa.Array, rows: Numbers, cards: bool) -> None:
    runs = DigitRuns(texts)
    spans: list[tuple[int, Span]] = []
    if len(starts := runs.laid_out(SSN_LAYOUT)):
        ssns = valid_ssns(runs.digits(starts, SSN_LAYOUT)) & ~runs.among_groups(starts, _SSN_LENGTH)
        spans += runs.spans(starts[ssns], SSN_LAYOUT, "SSN")
    for layout in _CARD_LAYOUTS:
        starts = runs.laid_out(layout)
        if len(starts):
            valid = starts[valid_cards(runs.digits(starts, layout))]
            strays.card_lookalikes += len(starts)
            strays.cards += len(valid)
            spans += runs.spans(valid, layout, "CREDIT_CARD") if cards else ()
    for text, span in spans:
        strays.found.setdefault(int(rows[text]), []).append(span)
