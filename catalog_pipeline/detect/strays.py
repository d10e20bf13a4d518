"""Finds emails, IBANs, SSNs and cards in whole columns, at little cost where there are none."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from catalog_pipeline.detect.findings import Span, without_overlaps
from catalog_pipeline.detect.identifiers import CARD_ISSUERS, IBAN_COUNTRIES, find_emails, find_ibans
from catalog_pipeline.model.buffers import bytes_of, lengths_of, offsets_of, to_arrow

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_SSN_LAYOUT = (3, 2, 4)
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
_FIXED_SPACE = "[\xa0\u2007\u2009\u202f]"
_FIXED_SPACE_ENDS = b"\xa0\x87\x89\xaf"
_FIXED_SPACE_IN_DIGITS = r"\d\d(?:\xc2\xa0|\xe2\x80[\x87\x89\xaf])[\dA-Z]{2}"  # in UTF-8
_LUHN_CHANCE = 0.1
_LUHN_DOUBLED = np.array([0, 2, 4, 6, 8, 1, 3, 5, 7, 9], np.uint8)


@dataclass
class Strays:
    found: dict[int, list[Span]] = field(default_factory=dict)  # by row; positions count characters
    cards: int = 0  # valid card numbers
    card_lookalikes: int = 0  # digit runs of a card's length, valid or not


def find_strays(values: pa.Array, cards: bool = True) -> Strays:
    """The personal values in a text column. With `cards` off, card numbers are only counted."""
    strays = Strays()
    if values.null_count == len(values):
        return strays
    data = bytes_of(values)
    highest = data.max() if len(data) else 0
    if highest > 127 and _holds_any(data, _FIXED_SPACE_ENDS) and _anywhere(data, _FIXED_SPACE_IN_DIGITS):
        values = pc.replace_substring_regex(values, _FIXED_SPACE, " ")  # which moves no character
        data = bytes_of(values)
    if highest > ord("9") and _holds_any(data, b"@%"):
        _search(strays, values, np.arange(len(values)), r"(?:@|%40)[^@\s]+\.", find_emails)
    long = lengths_of(values) >= _SSN_LENGTH
    if long.any() and _anywhere(data, f"{_ANY_DIGITS}|{_ANY_IBAN}"):
        rows = np.flatnonzero(long)
        texts = _take(values, rows)
        if highest > ord("9"):
            _search(strays, texts, rows, _MAYBE_IBAN, find_ibans)
        if not _is_digit(data).all():
            maybe = _matching(texts, _MAYBE_DIGITS)
            rows, texts = rows[maybe], _take(texts, maybe)
        if len(rows):
            _search_digits(strays, texts, rows, cards)
    strays.found = {row: without_overlaps(spans) for row, spans in sorted(strays.found.items())}
    return strays


def cards_by_chance(cards: int, lookalikes: int) -> bool:
    """Whether this many valid cards are to be expected among so many ordinary ids of a card's length."""
    expected = lookalikes * _LUHN_CHANCE
    spread = math.sqrt(expected * (1 - _LUHN_CHANCE))
    # It takes a few invalid numbers to show that there are such ids at all.
    return cards == 0 or (lookalikes - cards >= 3 and cards <= expected + 4 * spread)


def holds_any(values: pa.Array, marks: bytes) -> bool:
    """Whether any of these bytes is in a text column: far quicker to tell than a pattern is to search for."""
    return _holds_any(bytes_of(values), marks)


def _holds_any(data: NDArray[np.uint8], marks: bytes) -> bool:
    return any((data == mark).any() for mark in marks)


def _anywhere(data: NDArray[np.uint8], pattern: str) -> bool:
    """One search of all values run together, which costs far less than a search of each."""
    if not _is_digit(data).any():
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


def _is_digit(data: NDArray[np.uint8]) -> Flags:
    return data - np.uint8(ord("0")) < 10


def _is_letter(data: NDArray[np.uint8]) -> Flags:
    return (data | np.uint8(32)) - np.uint8(ord("a")) < 26


class _DigitRuns:
    """Every run of digits in some texts, as positions in one buffer."""

    GAP = 2  # blank bytes before each text, so that a look at a run's neighbours stays in its own text

    def __init__(self, texts: pa.Array) -> None:
        spaced = pc.binary_replace_slice(texts, 0, 0, "\n" * self.GAP)
        offsets, data = offsets_of(spaced), bytes_of(spaced)
        self.offsets = offsets - offsets[0]
        self.data = np.concatenate([data, np.zeros(self.GAP, np.uint8)])
        digit = _is_digit(self.data)
        edges = np.flatnonzero(digit[1:] != digit[:-1]) + 1
        self.starts, self.ends = edges[::2], edges[1::2]
        self.lengths = self.ends - self.starts

    def laid_out(self, layout: tuple[int, ...]) -> Numbers:
        """Where numbers start that stand alone and have groups of these lengths, with one separator."""
        first = np.flatnonzero(self.lengths[: max(len(self.lengths) - len(layout) + 1, 0)] == layout[0])
        if len(layout) > 1:
            first = first[np.isin(self.data[self.ends[first]], list(b" -"))]
        for step, length in enumerate(layout[1:], 1):
            gap, separator = self.ends[first + step - 1], self.data[self.ends[first]]
            follows = (self.lengths[first + step] == length) & (self.starts[first + step] == gap + 1)
            first = first[follows & (self.data[gap] == separator)]
        starts, ends = self.starts[first], self.ends[first + len(layout) - 1]
        return starts[self._alone(starts, ends, after_label=layout == _SSN_LAYOUT)]

    def _alone(self, starts: Numbers, ends: Numbers, after_label: bool) -> Flags:
        """`after_label` lets a word and an underscore adjoin it, where the layout is too rare for an id's."""
        joined = np.zeros(len(starts), bool)
        hyphenated = np.ones(len(starts), bool)
        for near, far in (
            (self.data[starts - 1], self.data[starts - 2]),
            (self.data[ends], self.data[ends + 1]),
        ):
            hyphen = near == ord("-")
            underscore = (near == ord("_")) & ~(_is_letter(far) & after_label)
            joined |= _is_letter(near) | underscore | ((hyphen | (near == ord("."))) & _is_digit(far))
            hyphenated &= hyphen & _is_letter(far)
        # A decimal comma follows a lone zero; after other digits a comma may as well divide a list.
        fraction = (self.data[starts - 1] == ord(",")) & (self.data[starts - 2] == ord("0"))
        joined |= hyphenated | (fraction & ~_is_digit(self.data[starts - 3]))
        return ~joined

    def among_groups(self, starts: Numbers, length: int) -> Flags:
        """Whether numbers divided by spaces go on with more such groups, as phone and parcel numbers do."""
        before = (self.data[starts - 1] == ord(" ")) & _is_digit(self.data[starts - 2])
        after = (self.data[starts + length] == ord(" ")) & _is_digit(self.data[starts + length + 1])
        among: Flags = (before | after) & (self.data[starts + _SSN_LAYOUT[0]] == ord(" "))
        return among

    def digits(self, starts: Numbers, layout: tuple[int, ...]) -> NDArray[np.uint8]:
        """A row for each place, a column for each number."""
        places = np.arange(sum(layout)) + np.repeat(np.arange(len(layout)), layout)
        windows = sliding_window_view(self.data, places[-1] + 1)
        digits: NDArray[np.uint8] = windows[starts].T[places] - np.uint8(ord("0"))
        return digits

    def spans(self, starts: Numbers, layout: tuple[int, ...], name: str) -> Iterator[tuple[int, Span]]:
        texts = np.searchsorted(self.offsets, starts, "right") - 1
        for text, start in zip(texts.tolist(), starts.tolist(), strict=True):
            before = len(self.data[self.offsets[text] + self.GAP : start].tobytes().decode(errors="replace"))
            yield text, Span(before, before + sum(layout) + len(layout) - 1, name)


def _search_digits(strays: Strays, texts: pa.Array, rows: Numbers, cards: bool) -> None:
    runs = _DigitRuns(texts)
    spans: list[tuple[int, Span]] = []
    if len(starts := runs.laid_out(_SSN_LAYOUT)):
        ssns = _valid_ssns(runs.digits(starts, _SSN_LAYOUT)) & ~runs.among_groups(starts, _SSN_LENGTH)
        spans += runs.spans(starts[ssns], _SSN_LAYOUT, "SSN")
    for layout in _CARD_LAYOUTS:
        starts = runs.laid_out(layout)
        if len(starts):
            valid = starts[_valid_cards(runs.digits(starts, layout))]
            strays.card_lookalikes += len(starts)
            strays.cards += len(valid)
            spans += runs.spans(valid, layout, "CREDIT_CARD") if cards else ()
    for text, span in spans:
        strays.found.setdefault(int(rows[text]), []).append(span)


def _number(digits: NDArray[np.uint8]) -> Numbers:
    number = np.zeros(digits.shape[1], np.int64)
    for place in digits:
        number = number * 10 + place
    return number


def _valid_ssns(digits: NDArray[np.uint8]) -> Flags:
    """No part is all zeros. Areas from 900 up stay in: they are taxpayer numbers."""
    area = _number(digits[:3])
    valid: Flags = (area != 0) & (area != 666) & digits[3:5].any(axis=0) & digits[5:].any(axis=0)
    return valid


def _valid_cards(digits: NDArray[np.uint8]) -> Flags:
    total = digits[::-2].sum(axis=0, dtype=np.uint8) + _LUHN_DOUBLED[digits[-2::-2]].sum(
        axis=0, dtype=np.uint8
    )
    valid: Flags = (total % 10 == 0) & _issued(len(digits))[_number(digits[:4])]
    return valid


@cache
def _issued(length: int) -> Flags:
    """For each first four digits, whether cards of this length start so."""
    table = np.zeros(10_000, bool)
    for low, high, lengths in CARD_ISSUERS:
        table[low : high + 1] |= length in lengths
    return table
