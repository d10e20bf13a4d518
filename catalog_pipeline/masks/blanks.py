"""Tells values that hold something to mask from those that do not."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import among, buffers, matches
from catalog_pipeline.masks.layout import Layout, is_ascii_symbol
from catalog_pipeline.model.buffers import Flags, lengths_of, to_flags

# Matched exactly, since Na, Nan and Null are names.
NULL_WORDS = ["N/A", "n/a", "#N/A", "NA", "<NA>", "NULL", "null", "None", "NaN", "nan", "NaT", "\\N"]
_LONGEST = max(map(len, NULL_WORDS))
_STARTS_ONE = np.isin(np.arange(256), [ord(word[0]) for word in NULL_WORDS])  # by byte
_ZERO_AMOUNT = r"^[ +$€£¥-]*(?:[A-Z]{3} ?)?0[0.,]*[ $€£¥]*(?:[A-Z]{3}|kr|zł)?$"
# Databases write these where a date is not known.
_ZERO_DATE = (
    r"^\s*(?:0[-/.0]*|0001-01-01|1753-01-01|1899-12-30|1900-01-01|9999-12-31)"
    r"(?:[T ][0:.]+(?:Z|\+00:?0*)?)?\s*$"
)


def unchanged(before: pa.Array, after: pa.Array) -> int:
    """Count the values that hold something to mask, yet equal their masks."""
    same = pc.equal(before, after)
    if not same.true_count:
        return 0
    kept = before.filter(same)
    return int((has_content(kept) & ~is_zero_amount(kept) & ~is_zero_date(kept)).sum())


def is_zero_amount(values: pa.Array) -> Flags:
    return matches(values, _ZERO_AMOUNT)


def is_zero_date(values: pa.Array) -> Flags:
    return matches(values, _ZERO_DATE)


def has_content(values: pa.Array, punctuation_counts: bool = False) -> Flags:
    """Flag the values to mask: all but nulls, blanks, null words and, by default, mere punctuation."""
    data, offsets = buffers(values)
    found = np.diff(offsets) > 0
    if values.null_count:
        found &= to_flags(values.is_valid())
    if not found.any():
        return found
    plain = is_ascii_symbol(data.take(offsets[1:] - 1))
    if not plain.all():
        plain |= is_ascii_symbol(data.take(offsets[:-1], mode="clip"))
    if (doubtful := found & ~plain).any():
        rest = values.filter(doubtful)
        found[doubtful] = (
            lengths_of(pc.utf8_trim_whitespace(rest) if punctuation_counts else Layout(rest).symbols) > 0
        )
    return found & ~is_null_word(values)


def is_null_word(values: pa.Array) -> Flags:
    data, offsets = buffers(values)
    found = np.diff(offsets) <= _LONGEST
    if len(data) and found.any():
        found &= _STARTS_ONE.take(data.take(offsets[:-1], mode="clip"))
    if found.any():
        found[found] = among(values.filter(found), NULL_WORDS)
    return found
