"""Draws a category by the person and not by the value, so that counting undoes nothing."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Numbers, among
from catalog_pipeline.masks.blanks import has_content
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.rules import MaskRule
from catalog_pipeline.masks.settings import ONE_TO_ONE
from catalog_pipeline.model.buffers import Flags
from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.fields import CATEGORIES, Field, FieldType

# An enum of anything else, such as names, lists values that must not stay.
_DRAWN_AS_ENUMS = ("", "AGE", "CITY", "SALARY")
_STEPS = 1 << 32


class Shares(NamedTuple):
    """The values that may be drawn, and how often each occurs."""

    values: pa.Array
    counts: Numbers

    @classmethod
    def even(cls, values: pa.Array) -> "Shares":
        return cls(values, np.ones(len(values), np.int64))

    def only(self, chosen: Flags) -> "Shares":
        return Shares(self.values.filter(chosen), self.counts[chosen])

    def with_spares(self, values: pa.Array) -> "Shares":
        """Add the values that are missing, with no share. They serve a list that needs more."""
        spares = values.filter(pc.invert(pc.is_in(values, self.values)))
        return Shares(pa.concat_arrays([self.values, spares]), np.pad(self.counts, (0, len(spares))))

    def draw(self, words: Numbers, among: Flags | bool = True) -> Numbers:
        """Return the place of a value for each pseudorandom word. Similar shares give mostly the same."""
        ends = np.cumsum(self.counts * among)
        return np.searchsorted(ends / ends[-1], below(words, _STEPS) / _STEPS, side="right")


def is_answer(values: pa.Array) -> Flags:
    """Flag the values to mask in a category, where `None` and `+` are answers like any other."""
    return has_content(values, punctuation_counts=True) | among(values, ["None"])


def listed_values(field: Field) -> Shares:
    """Return the values that a schema lists for a field. They say nothing of who has them."""
    return Shares.even(pa.array(Constraints.of(field).enum or field.get("symbols") or (), pa.string()))


def is_category(field: Field, rule: MaskRule) -> bool:
    """Return whether a field's mask is drawn from its own values. A key must keep them apart instead."""
    name = rule.classification_of(field)
    is_listed = field.type == FieldType.ENUM and name in _DRAWN_AS_ENUMS
    is_flag = field.type == FieldType.BOOLEAN and name is not None
    return (name in CATEGORIES or is_listed or is_flag) and not field.get(ONE_TO_ONE)
