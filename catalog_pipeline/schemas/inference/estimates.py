"""The type by which the catalog describes a column of text, in which a few values may not fit."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.dates import has_time, parse_timestamps
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.spellings import BOOLEAN_WORDS, DATES, NUMBERS, Ambiguity, to_times, trimmed

MISFIT_SHARE = 0.025
_FEWEST_WITH_A_MISFIT = 8
_MOST_FLAG_WORDS = 16

# Digits that a number would not keep: a leading zero, a dialling code's plus, more than a decimal holds.
_CODE = r"^[-+]?0\d|^\+[\d ]{7,}$|^\d{39,}$"
# Alone in a column, these are phone numbers, ids or IP addresses sooner than millions.
_IN_BLOCKS = r"^\d+([. ]\d+){2,}$"
# Cheap tests that spare most columns the full parser.
_LIKE_NUMBER = r"^[-+−]?[.,]?\d[^-:/]*([eE]-\d+)?$"
_LIKE_TIME = r"^\d\d?:\d\d"
_LIKE_DATE = (
    r"^\s*(\D{3,11} )?(\d{4}\D+\d\d?\D+\d\d?|\d\d?\D+\d\d?\D+(\d\d|\d{4})"
    r"|\d{1,4}\D{3,20}\d{1,4}|\D{3,11}\d\d?\D{1,4}\d{2,4})(\D|$)"
)


@dataclass(frozen=True)
class Estimate:
    type: FieldType | None  # None where there is no value
    spelling: dict[str, Any] = field(default_factory=dict)  # `day_first`, `decimal_comma`, where they apply
    warning: str | None = None


class _Texts:
    """A column's distinct values, each weighed by how often it occurs."""

    def __init__(self, values: pa.Array, settings: dict[str, Any]) -> None:
        self.total, self._settings = len(values), settings
        self.distinct, self._counts = pc.value_counts(values).flatten()

    def weight(self, chosen: pa.Array) -> int:
        return int(self._counts.filter(chosen).to_numpy().sum())

    def nearly_all(self, chosen: pa.Array) -> bool:
        allowed = max(self.total * MISFIT_SHARE, self.total >= _FEWEST_WITH_A_MISFIT)
        return self.total - self.weight(chosen) <= allowed

    def vote(self, ambiguity: Ambiguity) -> tuple[bool | None, pa.Array]:
        """Return the choice that reads more values, else the stated one or None, and the values it reads."""
        usual, other = (ambiguity.flags_readable(self.distinct, choice) for choice in (False, True))
        lead = self.weight(other) - self.weight(usual)
        choice = lead > 0 if lead else self._settings.get(ambiguity.setting)
        return choice, other if choice else usual

    def matching(self, pattern: str) -> pa.Array:
        return pc.match_substring_regex(self.distinct, pattern)


def estimate_type(values: pa.Array, settings: dict[str, Any] | None = None) -> Estimate:
    """Return a column's type. The settings `day_first` and `decimal_comma` decide where its values do not."""
    present = trimmed(values).drop_null()
    # A long column is text if so many values at its head are neither numbers, dates nor flags.
    head = present[: int(len(present) * MISFIT_SHARE * 2)]
    if len(head) > _MOST_FLAG_WORDS and _is_plain_text(head):
        return Estimate(FieldType.STRING)
    if not len(present):
        return Estimate(None)
    texts = _Texts(present, settings or {})
    found = _as_number(texts) or _as_boolean(texts)
    return found or _as_date(texts) or Estimate(FieldType.STRING)


def _is_plain_text(values: pa.Array) -> bool:
    typed = pc.match_substring_regex(values, f"{_LIKE_NUMBER}|{_LIKE_TIME}|{_LIKE_DATE}").true_count
    return bool(typed < len(values) / 3 and pc.count_distinct(values).as_py() > _MOST_FLAG_WORDS)


def _as_boolean(texts: _Texts) -> Estimate | None:
    if len(texts.distinct) > _MOST_FLAG_WORDS:
        return None
    words = set(pc.ascii_lower(texts.distinct).to_pylist())
    # A lone F or NO may be a gender or a country, so only true and false count without their opposite.
    known = {"true", "false"}.union(*(pair for pair in BOOLEAN_WORDS.items() if words.issuperset(pair)))
    return Estimate(FieldType.BOOLEAN) if words <= known else None


def _as_number(texts: _Texts) -> Estimate | None:
    if not pc.ascii_is_decimal(texts.distinct).false_count:  # digits alone need none of the other patterns
        return None if texts.matching(_CODE).true_count else Estimate(FieldType.INTEGER)
    if not texts.nearly_all(texts.matching(_LIKE_NUMBER)):
        return None
    decimal_comma, fits = texts.vote(NUMBERS)
    if not texts.nearly_all(fits):
        return None
    numbers = texts.distinct.filter(fits)

    def having(pattern: str) -> int:
        return int(pc.match_substring_regex(numbers, pattern).true_count)

    if having(_CODE) or having(_IN_BLOCKS) == len(numbers):
        return None
    if having("[eE]"):
        kind = FieldType.FLOAT
    else:
        kind = FieldType.DECIMAL if having("," if decimal_comma else r"\.") else FieldType.INTEGER
    if decimal_comma:
        return Estimate(kind, {NUMBERS.setting: True})
    return Estimate(kind, warning=NUMBERS.warning if decimal_comma is None and having("[.,]") else None)


def _as_date(texts: _Texts) -> Estimate | None:
    distinct = texts.distinct
    if texts.nearly_all(texts.matching(_LIKE_TIME)):
        return Estimate(FieldType.TIME) if texts.nearly_all(to_times(distinct).is_valid()) else None
    if not texts.nearly_all(texts.matching(_LIKE_DATE)):
        return None
    day_first, fits = texts.vote(DATES)
    if not texts.nearly_all(fits):
        return None
    kind = FieldType.TIMESTAMP if has_time(distinct.filter(fits)) else FieldType.DATE
    if day_first is not None:
        return Estimate(kind, {DATES.setting: day_first})
    is_ambiguous = not parse_timestamps(distinct).equals(parse_timestamps(distinct, day_first=True))
    return Estimate(kind, warning=DATES.warning if is_ambiguous else None)
