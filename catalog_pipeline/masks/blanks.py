"""Tells values that hold something to mask from those that do not: blanks, null words and sentinels.

A sentinel stands where a value is missing, such as `unknown` for a city or 999 for an age. What counts as
one depends on the classification, since it must never be somebody's value.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Numbers, among, buffers, matches
from catalog_pipeline.masks.geometries import is_blank_geometry
from catalog_pipeline.masks.layout import Layout, is_ascii_symbol
from catalog_pipeline.model.buffers import Flags, lengths_of, to_arrow, to_flags

# Matched exactly, since Na, Nan and Null are names.
NULL_WORDS = ["N/A", "n/a", "#N/A", "NA", "<NA>", "NULL", "null", "None", "NaN", "nan", "NaT", "\\N"]

# These are nobody's name or address, in any letter case.
_PHRASES = (
    *("unknown", "(unknown)", "<unknown>", "not known", "not provided", "not available", "not applicable"),
    *("not specified", "not stated", "not given", "not set", "unspecified", "undefined"),
    *("(null)", "<null>", "[null]", "(none)", "<none>", "<nil>", "(blank)", "(empty)", "n/a", "n.a."),
    *("unbekannt", "inconnu", "desconocido", "sconosciuto", "desconhecido", "onbekend"),
)
# Where a number or a date is expected, the words that could be names are sentinels too.
_WORDS = (*_PHRASES, "missing", "nil", "none", "null", "na", "nan", "tbd", "infinity", "-infinity")

_ZERO = r"[-+]?0+(?:[.,]0+)?"
_ZERO_AMOUNT = r"[ +$€£¥-]*(?:[A-Z]{3} ?)?0[0.,]*[ $€£¥]*(?:[A-Z]{3}|kr|zł)?"
_NO_AMOUNT = rf"{_ZERO_AMOUNT}|-(?:1|999+)(?:[.,]0+)?"
_NO_AGE = r"(?:0|-1|-9+|999+)(?:[.,]0+)?"
_NO_PLACE = rf"(?i:(?:SRID=\d+;)?POINT ?)?[(\[]?{_ZERO}(?:[,;/ ] *{_ZERO})?[)\]]?|-?999+(?:[.,]0+)?"
# The first and last days that databases and spreadsheets have. 1970-01-01 is a birthday like any other.
_FIRST, _LAST = ("0?1", "(?:0?1|jan[a-z]*)"), ("3[01]", "(?:12|dec[a-z]*)")
_NO_DAYS = ((*_FIRST, "(?:0001|1753|1900|9999)"), (*_LAST, "(?:1899|2999|4712|9999)"))
_NO_DAY = "|".join(
    "[-/., ]{1,2}".join(order) + "|" + "".join(order).replace("0?", "0")
    for day, month, year in _NO_DAYS
    for order in ((year, month, day), (day, month, year), (month, day, year))
)
_NO_DATE = (
    rf"(?i)(?:0[-/.0]*|-1|9999[-/.9]*|99[-/.]99[-/.]9+|{_NO_DAY})(?:[T ]\d\d?:[\d:.]+ ?(?:[ap]m)?{{zone}})?"
    r"|1970-01-01[T ]00:00:01(?:\.0+)?{zone}"
).replace("{zone}", r"(?:Z|UTC|[-+][\d:]+)?")

_NAMED = ("FULL_NAME", "FIRST_NAME", "MIDDLE_NAME", "LAST_NAME", "STREET_ADDRESS", "CITY", "FREE_TEXT")
# The words and the pattern of each classification's sentinels. A login or a password may be any text.
_SENTINELS: dict[str, tuple[tuple[str, ...], str | None]] = {
    **dict.fromkeys(_NAMED, (_PHRASES, None)),
    "EMAIL": (_WORDS, None),
    "POSTAL_CODE": (_WORDS, "00000?"),
    "AGE": (_WORDS, _NO_AGE),
    "SALARY": (_WORDS, _NO_AMOUNT),
    **dict.fromkeys(("LATITUDE", "LONGITUDE"), (_WORDS, _NO_PLACE)),
    "DATE_OF_BIRTH": (_WORDS, _NO_DATE),
}


def unchanged(before: pa.Array, after: pa.Array) -> int:
    """Count the values that equal their masks, and are neither blank nor any classification's sentinel."""
    same = pc.equal(before, after)
    if not same.true_count:
        return 0
    kept = before.filter(same)
    kept = kept.filter(has_content(kept) & ~is_blank_geometry(kept))
    for classification in _SENTINELS:
        kept = kept.filter(~is_sentinel(kept, classification))
    return len(kept)


def is_sentinel(values: pa.Array, classification: str | None) -> Flags:
    """Flag the values that stand for a missing one of this classification."""
    if classification not in _SENTINELS:
        return np.zeros(len(values), np.bool_)
    words, pattern = _SENTINELS[classification]
    found = _may_be_among(values, words)
    if found.any():
        found[found] = among(pc.ascii_lower(values.filter(to_arrow(found))), list(words))
    return found | matches(values, rf"^\s*(?:{pattern})\s*$") if pattern else found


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
    found = _may_be_among(values, tuple(NULL_WORDS))
    if found.any():
        found[found] = among(values.filter(to_arrow(found)), NULL_WORDS)
    return found


def _may_be_among(values: pa.Array, words: tuple[str, ...]) -> Flags:
    """Flag the values that have the length and, in either case, the first letter of one of the words."""
    data, offsets = buffers(values)
    sizes = np.diff(offsets)
    table = _starts_and_sizes(words)
    found = sizes < len(table)
    if len(data) and found.any():
        found &= table.ravel().take(sizes << 8 | data.take(offsets[:-1], mode="clip"), mode="clip")
    return found


@cache
def _starts_and_sizes(words: Sequence[str]) -> Numbers:
    table = np.zeros((max(map(len, words)) + 1, 256), np.bool_)
    for word in words:
        table[len(word), [ord(word[0].lower()), ord(word[0].upper())]] = True
    return table
