"""Reads numbers, booleans, times and the words for "no value" as people spell them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import bytes_of, lengths_of, offsets_of
from catalog_pipeline.model.dates import parse_timestamps

NULL_WORDS = ("", "-", "na", "n/a", "n.a.", "#n/a", "nan", "nil", "none", "null", "(null)", "\\n")
BOOLEAN_WORDS = {
    "true": "false",
    "yes": "no",
    "y": "n",
    "t": "f",
    "wahr": "falsch",
    "ja": "nein",
    "vrai": "faux",
    "oui": "non",
    "verdadero": "falso",
}
_SPACERS = " '’\u00a0\u202f"


def trimmed(values: pa.Array) -> pa.Array:
    """Return the values without padding, and null where one is a word for no value."""
    if _are_bare_figures(values.drop_null()):
        return values
    values = pc.utf8_trim_whitespace(values)
    absent = pc.is_in(pc.ascii_lower(values), pa.array(NULL_WORDS))
    return pc.if_else(absent, None, values) if absent.true_count else values


def _are_bare_figures(values: pa.Array) -> bool:
    """Return whether each value starts with a sign or a digit and ends with a digit."""
    if not lengths_of(values).all():
        return False
    data, offsets = bytes_of(values), offsets_of(values) - offsets_of(values)[0]
    firsts, lasts = data.take(offsets[:-1]), data.take(offsets[1:] - 1)
    return bool(
        ((firsts >= ord("+")) & (firsts <= ord("9")) & (lasts >= ord("0")) & (lasts <= ord("9"))).all()
    )


def is_number(texts: pa.Array, decimal_comma: bool) -> pa.Array:
    point, group = (",", r"\.") if decimal_comma else (r"\.", ",")
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" * (not decimal_comma)
    whole = rf"\d+|[1-9]\d{{0,2}}(({group}\d{{3}})+|([{_SPACERS}]\d{{3}})+){lakhs}"
    return pc.match_substring_regex(
        texts, rf"^[-+−]?(({whole})({point}\d+)?|{point}\d+)([eE][-+]?\d{{1,3}})?$"
    )


def plain_numbers(texts: pa.Array, decimal_comma: bool) -> pa.Array:
    """Return trimmed texts as a program writes numbers, and null where one is no number."""
    texts = pc.if_else(is_number(texts, decimal_comma), texts, None)
    texts = pc.replace_substring(texts, "." if decimal_comma else ",", "")
    if decimal_comma:
        texts = pc.replace_substring(texts, ",", ".")
    if pc.match_substring_regex(texts, f"[{_SPACERS}−]").true_count:
        texts = pc.replace_substring(pc.replace_substring_regex(texts, f"[{_SPACERS}]", ""), "−", "-")
    return texts


def to_numbers(values: pa.Array, spelling: Mapping[str, Any]) -> pa.Array:
    """Return the values as float64, and null where one is no finite number."""
    decimal_comma = bool(spelling.get("decimal_comma"))
    numbers = None
    if not decimal_comma:
        with suppress(pa.ArrowInvalid):
            values[:16].cast(pa.float64())  # failing is slow on a whole column
            numbers = values.cast(pa.float64())
    if numbers is None:
        numbers = plain_numbers(pc.utf8_trim_whitespace(values), decimal_comma).cast(pa.float64())
    finite = pc.is_finite(numbers)
    return pc.if_else(finite, numbers, None) if finite.false_count else numbers


def to_booleans(texts: pa.Array) -> pa.Array:
    """Return `true` or `false` for each trimmed text, and null where one is neither."""
    words = [*BOOLEAN_WORDS, "1", *BOOLEAN_WORDS.values(), "0"]
    found = pc.index_in(pc.ascii_lower(texts), pa.array(words))
    return pc.if_else(pc.less(found, len(words) // 2), "true", "false")


def to_times(texts: pa.Array) -> pa.Array:
    """Return trimmed texts as times of day, in UTC if they give a zone, and null where one is no time."""
    return parse_timestamps(pc.binary_join_element_wise("2000-01-02", texts, "T")).cast(pa.time64("us"))


def _is_date(texts: pa.Array, day_first: bool) -> pa.Array:
    return parse_timestamps(texts, day_first).is_valid()


class Ambiguity(NamedTuple):
    """Two ways to read the same texts, and the setting that chooses between them."""

    setting: str
    flags_readable: Callable[[pa.Array, bool], pa.Array]  # under one value of the setting
    doubt: str

    @property
    def warning(self) -> str:
        return f"{self.doubt}; set `{self.setting}` if that is wrong"


NUMBERS = Ambiguity(
    "decimal_comma",
    is_number,
    "it is ambiguous whether the separator in these numbers marks decimals or thousands; "
    "a point is read as decimals and a comma as thousands",
)
DATES = Ambiguity("day_first", _is_date, "the order of day and month is ambiguous; the month is read first")
