"""Decides which cells of a kept column could hold a known value at all."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect.word_kinds import is_keyword
from catalog_pipeline.model.buffers import Flags, bytes_of, lengths_of, to_arrow, to_flags
from catalog_pipeline.model.fields import NUMERIC, TEMPORAL, Field, FieldType
from catalog_pipeline.people.candidates import SHORTEST_NUMBER
from catalog_pipeline.people.personal_values import NAMES, NEVER_KNOWN

# The values of these classifications are no numbers, or none as short as a local phone number.
_NO_SHORT_NUMBERS = (*NAMES, *NEVER_KNOWN, "EMAIL", "CITY", "PHONE", "SSN", "CREDIT_CARD", "IBAN")
_FRACTIONS = ("SALARY", "LATITUDE", "LONGITUDE")
_LOCAL_PHONE_DIGITS, _LONGEST_COUNTER = 7, 8
_FIGURE = r"^[\d\s:.,/+-]*(?:[TEe][\d:.,+-]+Z?)?$"
_WHOLE = r"^\d{4,}(?:[.,]0)?$|.{14}"
_ISO_TIME = r"\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d(?::?\d\d)?)?"
_ISO_DATE = rf"^\d{{4}}-(?:0[1-9]|1[0-2])-[0-3]\d(?:[T ]{_ISO_TIME})?$"
_FLAGS = ("true", "false", "yes", "no")
_MOST_KEYWORDS = 32
_MARKS = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Scope:
    """The kinds of figure that a source's personal fields hold, and that are thus worth looking up."""

    short_numbers: bool = False
    fractions: bool = False
    dates: bool = False

    @classmethod
    def of(cls, personal: Iterable[Field]) -> "Scope":
        kinds = {node.classification for node in personal}
        return cls(
            bool(kinds - {*_NO_SHORT_NUMBERS}), not kinds.isdisjoint(_FRACTIONS), "DATE_OF_BIRTH" in kinds
        )

    def searchable(self, values: pa.Array, node: Field | None) -> pa.Array | None:
        """Return a column with null for its harmless figures and keywords, or None if that is all."""
        is_wanted = lengths_of(values) > 1
        if node and node.type in (*NUMERIC, *TEMPORAL):
            is_wanted &= self._are_telling_figures(values, node) | ~_are_figures(values)
        if is_wanted.any():
            is_wanted &= ~_are_keywords(values)
        if is_wanted.any() and not (self.dates or self.short_numbers):  # an id may look like a date
            is_wanted &= ~_are_dates(values)
        if not is_wanted.any():
            return None
        return values if is_wanted.all() else pc.if_else(to_arrow(is_wanted), values, None)

    def _are_telling_figures(self, values: pa.Array, node: Field) -> Flags:
        """Flag the values of a field of numbers or dates that are long enough to be someone's."""
        lengths = lengths_of(values)
        if node.type in TEMPORAL:
            return np.full(len(values), self.dates)
        if node.get("counter"):
            return lengths > _LONGEST_COUNTER
        is_long: Flags = lengths >= (SHORTEST_NUMBER if self.short_numbers else _LOCAL_PHONE_DIGITS)
        if node.type != FieldType.INTEGER and not self.fractions and is_long.any():
            # A column of whole numbers with gaps is often written as fractions.
            is_long[is_long] = to_flags(pc.match_substring_regex(values.filter(to_arrow(is_long)), _WHOLE))
        return is_long


def _are_figures(values: pa.Array) -> Flags:
    if bytes_of(values).max(initial=0) <= ord(":"):
        return lengths_of(values) > 0
    return _matches(values, _FIGURE)


def _are_dates(values: pa.Array) -> Flags:
    """Flag the ISO dates and timestamps, which a schema often declares as text."""
    if (lengths_of(values) == len("2024-01-31")).all():
        with suppress(pa.ArrowInvalid):  # a cast is several times as fast as the pattern
            values[:16].cast(pa.date32())  # failing is slow on a whole column
            return to_flags(values.cast(pa.date32()).is_valid())
    return _matches(values, _ISO_DATE)


def _matches(values: pa.Array, pattern: str) -> Flags:
    return to_flags(pc.match_substring_regex(values, pattern))


def _are_keywords(values: pa.Array) -> Flags:
    """Flag the values of a short code list that are made of common lower-case words, or are flags."""
    if len(firsts := pc.unique(values[: 4 * _MOST_KEYWORDS])) > _MOST_KEYWORDS:
        return np.zeros(len(values), bool)
    texts = firsts if len(values) <= 4 * _MOST_KEYWORDS else pc.unique(values)
    texts = texts.drop_null() if texts.null_count else texts
    keywords = [
        text
        for text in texts[:_MOST_KEYWORDS].to_pylist()
        if text.lower() in _FLAGS or all(map(is_keyword, filter(None, _MARKS.split(text))))
    ]
    if len(keywords) == len(texts):
        return np.ones(len(values), bool)
    return to_flags(pc.is_in(values, pa.array(keywords, pa.string())))
