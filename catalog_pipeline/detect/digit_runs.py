"""Finds and checks the SSNs and card numbers among the digits of many texts at once."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from catalog_pipeline.detect.findings import Span
from catalog_pipeline.detect.identifiers import CARD_ISSUERS
from catalog_pipeline.model.buffers import Flags, any_of, bytes_of, offsets_of

Numbers = NDArray[np.int64]

SSN_LAYOUT = (3, 2, 4)
_LUHN_DOUBLED = np.array([0, 2, 4, 6, 8, 1, 3, 5, 7, 9], np.uint8)


def is_digit(data: NDArray[np.uint8]) -> Flags:
    return data - np.uint8(ord("0")) < 10


def _is_letter(data: NDArray[np.uint8]) -> Flags:
    return (data | np.uint8(32)) - np.uint8(ord("a")) < 26


class DigitRuns:
    """Every run of digits in some texts, as positions in one buffer."""

    GAP = 2  # blank bytes before each text, so that a look at a run's neighbours stays in its own text

    def __init__(self, texts: pa.Array) -> None:
        spaced = pc.binary_replace_slice(texts, 0, 0, "\n" * self.GAP)
        offsets, data = offsets_of(spaced), bytes_of(spaced)
        self.offsets = offsets - offsets[0]
        self.data = np.concatenate([data, np.zeros(self.GAP, np.uint8)])
        digit = is_digit(self.data)
        edges = np.flatnonzero(digit[1:] != digit[:-1]) + 1
        self.starts, self.ends = edges[::2], edges[1::2]
        self.lengths = self.ends - self.starts

    def laid_out(self, layout: tuple[int, ...]) -> Numbers:
        """Return the starts of standalone numbers that have groups of these lengths and one separator."""
        first = np.flatnonzero(self.lengths[: max(len(self.lengths) - len(layout) + 1, 0)] == layout[0])
        if len(layout) > 1:
            first = first[any_of(self.data[self.ends[first]], " -")]
        for step, length in enumerate(layout[1:], 1):
            gap, separator = self.ends[first + step - 1], self.data[self.ends[first]]
            follows = (self.lengths[first + step] == length) & (self.starts[first + step] == gap + 1)
            first = first[follows & (self.data[gap] == separator)]
        starts, ends = self.starts[first], self.ends[first + len(layout) - 1]
        return starts[self._alone(starts, ends, after_label=layout == SSN_LAYOUT)]

    def _alone(self, starts: Numbers, ends: Numbers, after_label: bool) -> Flags:
        """Flag the numbers that are no part of a longer code. `after_label` lets one follow `ssn_`."""
        joined = np.zeros(len(starts), bool)
        hyphenated = np.ones(len(starts), bool)
        for near, far in (
            (self.data[starts - 1], self.data[starts - 2]),
            (self.data[ends], self.data[ends + 1]),
        ):
            hyphen = near == ord("-")
            underscore = (near == ord("_")) & ~(_is_letter(far) & after_label)
            joined |= _is_letter(near) | underscore | ((hyphen | (near == ord("."))) & is_digit(far))
            hyphenated &= hyphen & _is_letter(far)
        # A decimal comma follows a lone zero; after other digits a comma may as well divide a list.
        fraction = (self.data[starts - 1] == ord(",")) & (self.data[starts - 2] == ord("0"))
        joined |= hyphenated | (fraction & ~is_digit(self.data[starts - 3]))
        return ~joined

    def among_groups(self, starts: Numbers, length: int) -> Flags:
        """Flag the spaced numbers that have more groups beside them, as phone and parcel numbers do."""
        before = (self.data[starts - 1] == ord(" ")) & is_digit(self.data[starts - 2])
        after = (self.data[starts + length] == ord(" ")) & is_digit(self.data[starts + length + 1])
        among: Flags = (before | after) & (self.data[starts + SSN_LAYOUT[0]] == ord(" "))
        return among

    def digits(self, starts: Numbers, layout: tuple[int, ...]) -> NDArray[np.uint8]:
        """Return the digits of the numbers, with a row for each place and a column for each number."""
        places = np.arange(sum(layout)) + np.repeat(np.arange(len(layout)), layout)
        windows = sliding_window_view(self.data, places[-1] + 1)
        digits: NDArray[np.uint8] = windows[starts].T[places] - np.uint8(ord("0"))
        return digits

    def spans(self, starts: Numbers, layout: tuple[int, ...], name: str) -> Iterator[tuple[int, Span]]:
        texts = np.searchsorted(self.offsets, starts, "right") - 1
        for text, start in zip(texts.tolist(), starts.tolist(), strict=True):
            before = len(self.data[self.offsets[text] + self.GAP : start].tobytes().decode(errors="replace"))
            yield text, Span(before, before + sum(layout) + len(layout) - 1, name)


def _number(digits: NDArray[np.uint8]) -> Numbers:
    number = np.zeros(digits.shape[1], np.int64)
    for place in digits:
        number = number * 10 + place
    return number


def valid_ssns(digits: NDArray[np.uint8]) -> Flags:
    """Flag the valid SSNs. Areas from 900 up count too, since they are taxpayer numbers."""
    area = _number(digits[:3])
    valid: Flags = (area != 0) & (area != 666) & digits[3:5].any(axis=0) & digits[5:].any(axis=0)
    return valid


def valid_cards(digits: NDArray[np.uint8]) -> Flags:
    total = digits[::-2].sum(axis=0, dtype=np.uint8) + _LUHN_DOUBLED[digits[-2::-2]].sum(
        axis=0, dtype=np.uint8
    )
    valid: Flags = (total % 10 == 0) & _issued(len(digits))[_number(digits[:4])]
    return valid


@cache
def _issued(length: int) -> Flags:
    """Return a table that says, for each first four digits, whether cards of this length start with them."""
    table = np.zeros(10_000, bool)
    for low, high, lengths in CARD_ISSUERS:
        table[low : high + 1] |= length in lengths
    return table
