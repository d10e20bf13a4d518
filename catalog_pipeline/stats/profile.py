"""A field's quality metrics, gathered batch by batch in bounded memory."""

import math
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import Ints, bytes_of, lengths_of, to_flags
from catalog_pipeline.model.dates import parse_timestamps
from catalog_pipeline.model.fields import NUMERIC, TEMPORAL, FieldType
from catalog_pipeline.model.spellings import plain_numbers, to_booleans, to_numbers, to_times, trimmed
from catalog_pipeline.stats.hashes import hash_values
from catalog_pipeline.stats.sketches import Distinct, Distribution, Floats, Moments

VALUE_BEARING = frozenset({"min", "max", "mean", "stddev", "median", "quantiles", "histogram", "values"})

MAX_VALUES = 50  # a field with more distinct values has no value set
MAX_TEXT = 100  # characters of a value that a metric shows
HISTOGRAM_BINS = 10
QUANTILES = {"p01": 0.01, "p05": 0.05, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p95": 0.95, "p99": 0.99}

_PROBED = 1024
_PARSED = (*NUMERIC, *TEMPORAL, FieldType.BOOLEAN)


def without_values(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Return the metrics that a personal field may show."""
    kept = {name: value for name, value in metrics.items() if name not in VALUE_BEARING}
    if "estimated" in kept:
        kept["estimated"] = [name for name in kept["estimated"] if name not in VALUE_BEARING]
    return kept


class Profile:
    """The running metrics of one field.

    In a field of numbers, dates or booleans, padding is ignored and words such as N/A are nulls. In text they
    are values: NA may be Namibia. A metric that has nothing to go on is left out.
    """

    def __init__(
        self, type: FieldType, spelling: Mapping[str, Any], reveal: bool = True, most_values: int = MAX_VALUES
    ) -> None:
        self._most_values = most_values
        self._type = type
        self._spelling = spelling
        self._reveal = reveal and type is not FieldType.BYTES
        self._count = self._present = self._misfits = self._characters = 0
        self._lengths: list[int] = []  # the least and the greatest, as in `_extremes`
        self._extremes: list[Any] = []
        self._distinct = Distinct()
        self._moments = Moments()
        self._distribution = Distribution()
        self._values: Counter[str] | None = Counter() if self._reveal else None

    @property
    def ceiling(self) -> int:
        return self._distinct.ceiling

    def add(self, values: pa.Array, ceiling: int = 0) -> None:
        """Measure a batch. To save work, pass the `ceiling` of a profile that this one will merge into."""
        self._count += len(values)
        texts, weights = _weighed(values.drop_null())
        if self._type in _PARSED:
            texts, weights = _valid(trimmed(texts), weights)
        if not len(texts):
            return
        self._present += int(weights.sum())
        lengths = _lengths(texts)
        self._characters += int((lengths * weights).sum())
        self._lengths = _widened(self._lengths, int(lengths.min()), int(lengths.max()))

        if self._type in NUMERIC and not self._reveal and _are_finite_digits(texts):
            self._distinct.add(hash_values(texts), ceiling)
            return  # all fit, and no metric needs their values
        parsed = self._parsed(texts)
        if self._type is FieldType.BOOLEAN:
            texts = pc.coalesce(parsed, texts)
        self._distinct.add(hash_values(texts), ceiling)
        self._add_values(texts, weights)
        fitting, fitting_weights = _valid(parsed, weights)
        self._misfits += int(weights.sum() - fitting_weights.sum())
        if not self._reveal or not len(fitting):
            return
        if self._type in NUMERIC:
            self._moments.add(fitting.to_numpy(), fitting_weights)
            self._distribution.add(fitting.to_numpy(), fitting_weights)
        if self._type is not FieldType.BOOLEAN:
            self._extremes = _widened(self._extremes, *self._extremes_of(parsed, texts))

    def merge(self, other: "Profile") -> None:
        """Take in a profile of further values of the same field, such as another process made."""
        self._count += other._count
        if not other._present:
            return
        self._present += other._present
        self._misfits += other._misfits
        self._characters += other._characters
        self._lengths = _widened(self._lengths, *other._lengths)
        if other._extremes:
            self._extremes = _widened(self._extremes, *other._extremes)
        self._distinct.merge(other._distinct)
        self._moments.merge(other._moments)
        self._distribution.merge(other._distribution)
        self._count_values(other._values.items() if other._values else None)

    def metrics(self) -> dict[str, Any]:
        nulls, distinct = self._count - self._present, min(self._distinct.count(), self._present)
        found: dict[str, Any] = {"count": self._count, "nulls": nulls}
        if self._count:
            found["null_share"] = nulls / self._count
        found["distinct"] = distinct
        if self._present:
            found["uniqueness"] = distinct / self._present
            found["min_length"], found["max_length"] = self._lengths
            found["mean_length"] = self._characters / self._present
        found["misfits"] = self._misfits
        if self._extremes:
            found["min"], found["max"] = map(self._shown, self._extremes)
        if self._extremes and self._type in NUMERIC:
            found |= self._number_metrics()
        if self._values:
            found["values"] = dict(sorted(self._values.items(), key=lambda item: (-item[1], item[0])))
        found["estimated"] = [
            *(["distinct", "uniqueness"] if self._distinct.estimated else []),
            *(["median", "quantiles", "histogram"] if self._distribution.estimated else []),
        ]
        return found

    def _parsed(self, texts: pa.Array) -> pa.Array:
        """Parse texts as the field's type, with null where one does not fit."""
        if self._type in NUMERIC:
            numbers = to_numbers(texts, self._spelling)
            if self._type is not FieldType.INTEGER:
                return numbers
            is_whole = pc.equal(pc.floor(numbers), numbers)
            return pc.if_else(is_whole, numbers, None) if is_whole.false_count else numbers
        if self._type is FieldType.TIME:
            return to_times(texts)
        if self._type in TEMPORAL:
            return parse_timestamps(texts, bool(self._spelling.get("day_first")))
        return to_booleans(texts) if self._type is FieldType.BOOLEAN else texts

    def _add_values(self, texts: pa.Array, weights: Floats) -> None:
        is_wanted = self._values is not None and self._lengths[1] <= MAX_TEXT
        if is_wanted and len(texts[: 4 * self._most_values + 1].unique()) <= self._most_values:
            self._count_values(zip(texts.to_pylist(), map(int, weights.tolist()), strict=True))
        else:
            self._values = None

    def _count_values(self, counts: Iterable[tuple[str, int]] | None) -> None:
        if self._values is not None and counts is not None:
            for text, count in counts:
                self._values[text] += count
        if counts is None or len(self._values or ()) > self._most_values:
            self._values = None

    def _extremes_of(self, parsed: pa.Array, texts: pa.Array) -> list[Any]:
        extremes = list(pc.min_max(parsed).as_py().values())
        if self._type is not FieldType.INTEGER:
            return [value[:MAX_TEXT] if isinstance(value, str) else value for value in extremes]
        if max(map(abs, extremes)) < 2**53:
            return [int(value) for value in extremes]
        # A float has lost digits, so the texts that it stands for decide.
        tied = pc.unique(texts.filter(pc.is_in(parsed, pa.array(extremes))))
        plain = plain_numbers(tied, bool(self._spelling.get("decimal_comma")))
        return [int(Decimal(text)) for text in pc.coalesce(plain, tied).to_pylist()]

    def _shown(self, value: Any) -> Any:
        if self._type is FieldType.DATE:
            value = value.date()
        return value.isoformat() if self._type in TEMPORAL else value

    def _number_metrics(self) -> dict[str, Any]:
        moments = {"mean": self._moments.mean(), "stddev": self._moments.stddev()}
        quantiles = dict(zip(QUANTILES, self._distribution.quantiles(list(QUANTILES.values())), strict=True))
        low, high = map(float, self._extremes)
        shares = np.linspace(0, 1, (HISTOGRAM_BINS if low < high else 1) + 1)
        wide = not math.isfinite(high - low)
        edges = low * (1 - shares) + high * shares if wide else np.linspace(low, high, len(shares))
        return {
            **{name: value for name, value in moments.items() if math.isfinite(value)},
            "median": quantiles["p50"],
            "quantiles": quantiles,
            "histogram": {"edges": edges.tolist(), "counts": self._distribution.histogram(edges)},
        }


def _weighed(values: pa.Array) -> tuple[pa.Array, Floats]:
    """Return the distinct values with their counts, or all with a count of 1 if few repeat."""
    if len(values) > _PROBED and len(values[:_PROBED].unique()) > 0.92 * _PROBED:
        return values, np.ones(len(values))
    distinct, counts = pc.value_counts(values).flatten()
    return distinct, counts.to_numpy().astype(np.float64)


def _lengths(texts: pa.Array) -> Ints:
    is_ascii = bytes_of(texts).max(initial=0) < 0x80
    return lengths_of(texts) if is_ascii else np.asarray(pc.utf8_length(texts))


def _are_finite_digits(texts: pa.Array) -> bool:
    data = bytes_of(texts)
    are_digits = data.min() >= ord("0") and data.max() <= ord("9")
    return bool(are_digits and lengths_of(texts).max() <= sys.float_info.max_10_exp)


def _valid(values: pa.Array, weights: Floats) -> tuple[pa.Array, Floats]:
    if not values.null_count:
        return values, weights
    return values.drop_null(), weights[to_flags(values.is_valid())]


def _widened(bounds: list[Any], *values: Any) -> list[Any]:
    return [min([*bounds, *values]), max([*bounds, *values])]
