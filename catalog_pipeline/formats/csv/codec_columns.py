"""Reads a column of cells as values of a type, in any spelling that a scan understands."""

from collections.abc import Callable, Iterable, Mapping
from threading import Lock
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.arrow.times import time_texts
from catalog_pipeline.model.dates import parse_timestamps
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.spellings import DATES, NUMBERS, plain_numbers, to_booleans, to_times, trimmed
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.casts import cast_exactly, without_empty
from catalog_pipeline.schemas.conformer import below, conformer
from catalog_pipeline.schemas.json_values import TOO_DEEP, parse_json

_INTEGERS = (Kind.INT32, Kind.INT64)
_FRACTIONS = (Kind.FLOAT32, Kind.FLOAT64, Kind.DECIMAL)
_MOMENTS = (Kind.DATE, Kind.TIMESTAMP, Kind.TIME)
# The lenient parser would drop these parts without a word.
_NANOSECONDS = r"[.,]\d{6}0*[1-9]"
_OFFSET = r"\d:\d\d\D*[-+]\d\d(:?\d\d)?$"


def keeps_empty(type: EventType) -> bool:
    """Say whether `""` is a value of this type. For the others it is null."""
    return type.kind in (Kind.STRING, Kind.BYTES) or "" in type.symbols


class ColumnReader:
    """Converts one column. `survey` gives all of it again, for a spelling that could mean two things."""

    def __init__(
        self,
        name: str,
        type: EventType,
        settings: Mapping[str, Any],
        survey: Callable[[], Iterable[pa.Array]],
        warn: Callable[[str], None],
    ) -> None:
        self._name, self._type, self._survey, self._warn = name, type, survey, warn
        self._conform = conformer(type, text=True)
        self._ambiguity = DATES if type.kind in _MOMENTS else NUMBERS
        self._choice: bool | None = settings.get(self._ambiguity.setting)
        self._point_is_usual = settings.get("delimiter") in (",", "", None)
        self._lock = Lock()

    def read(self, texts: pa.Array, errors: dict[int, InvalidEventError]) -> pa.Array | list[Any]:
        """Return the values in Arrow's form, or else in Python's, and add each bad row to `errors`."""
        if not keeps_empty(self._type):
            texts = without_empty(texts)
        elif texts.null_count and not self._type.nullable:
            texts = texts.fill_null("")
        if self._type.kind is Kind.STRING:
            return texts
        if not self._may_group_by_points(texts) and (values := self._cast(texts)) is not None:
            return values
        texts = self._respelled(texts)
        if (values := self._cast(texts)) is not None:
            return values
        return [self._value(text, row, errors) for row, text in enumerate(texts.to_pylist())]

    def _cast(self, texts: pa.Array) -> pa.Array | None:
        return None if texts.null_count and not self._type.nullable else cast_exactly(texts, self._type)

    def _value(self, text: str | None, row: int, errors: dict[int, InvalidEventError]) -> Any:
        try:
            if self._type.kind is not Kind.ANY:
                return self._conform(text)
            if (value := text and any_value(text)) is None and not self._type.nullable:
                raise InvalidEventError((), "is required, but null")
            return self._conform(value)
        except InvalidEventError as error:
            errors.setdefault(row, below(self._name, error))
            return None

    def _may_group_by_points(self, texts: pa.Array) -> bool:
        """Say whether points group thousands, as Arrow would read 1.234 as a little more than one."""
        if self._type.kind not in _FRACTIONS or self._choice is False:
            return False
        return bool(pc.match_substring(texts, ".").true_count) and self._decided()

    def _respelled(self, texts: pa.Array) -> pa.Array:
        """Return the texts as a program writes them. What is not understood stays, to be refused."""
        kind = self._type.kind
        if kind not in (*_INTEGERS, *_FRACTIONS, *_MOMENTS, Kind.BOOLEAN):
            return texts
        present = trimmed(texts)
        if kind in (Kind.FLOAT32, Kind.FLOAT64):
            present = pc.if_else(pc.equal(texts, "NaN"), texts, present)
        if kind is Kind.BOOLEAN:
            return pc.coalesce(to_booleans(present), present)
        if kind in _MOMENTS:
            return pc.coalesce(self._moments(present), present)
        has_separators = pc.match_substring_regex(present, "[.,]").true_count
        return pc.coalesce(plain_numbers(present, bool(has_separators) and self._decided()), present)

    def _moments(self, texts: pa.Array) -> pa.Array:
        kind = self._type.kind
        exact = _NANOSECONDS if kind is Kind.TIMESTAMP and self._type.zoned else f"{_NANOSECONDS}|{_OFFSET}"
        texts = pc.if_else(pc.match_substring_regex(texts, exact), None, texts)
        if kind is Kind.TIME:
            return time_texts(to_times(texts))
        moments = parse_timestamps(texts, day_first=False)
        if not moments.equals(by_day := parse_timestamps(texts, day_first=True)) and self._decided():
            moments = by_day
        if kind is Kind.DATE:
            return pc.replace_substring(time_texts(moments), "T00:00:00", "")
        return time_texts(moments.cast(pa.timestamp("us", "UTC" if self._type.zoned else None)))

    def _decided(self) -> bool:
        """Say whether the day comes first, or a comma marks decimals. It is decided once for the column."""
        with self._lock:
            if self._choice is None:
                self._choice = self._decide()
            return self._choice

    def _decide(self) -> bool:
        doubtful = self._ambiguity is DATES or not self._point_is_usual
        for texts in map(trimmed, self._survey()):
            usual, other = (self._ambiguity.flags_readable(texts, each).true_count for each in (False, True))
            if usual != other:
                return bool(other > usual)
            doubtful = doubtful or bool(pc.match_substring(texts, ",").true_count)
        if doubtful:
            self._warn(f"{show_path((self._name,))}: {self._ambiguity.warning}")
        return False


def any_value(text: str) -> Any:
    """Return the value in a cell of mixed values, which holds JSON or else plain text."""
    try:
        return parse_json(text)
    except InvalidEventError as error:
        if error.reason == TOO_DEEP:
            raise
        return text
