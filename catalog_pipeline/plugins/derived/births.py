"""Finds the ages, years, months and days that follow from a birth date."""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.amounts import Amounts, Floats
from catalog_pipeline.model.birthdays import PARTS, YEAR, ages_on, part_of, read_dates
from catalog_pipeline.model.derivations import Derivation, Derivations, Kind
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.plugins.derived.sample import Sample

_BIRTH = "DATE_OF_BIRTH"
_MOST_BIRTHS, _MOST_NUMBERS, _MOST_DATES = 8, 64, 16
_OLDEST = 125
# The share of the rows in which a rule must hold, and the distinct values that those rows must have.
_FOR_CLASSIFIED, _FOR_OTHERS = (0.3, 1), (0.9, 5)


def find_births(sample: Sample) -> Derivations:
    births = [node for node in sample.fields if node.classification == _BIRTH and sample.is_masked(node)]
    numbers = [node for node in sample.fields if _may_follow(sample, node)] if births else []
    best: dict[FieldPath, tuple[float, Derivation]] = {}
    for birth in births[:_MOST_BIRTHS]:
        if np.isnan(_dates(birth, sample.batch.column(birth.path).drop_null()[:100])).all():
            continue
        dates = [node for node in sample.fields if _is_date(node)]
        dates = sample.closest(birth, dates, _MOST_DATES)
        for node in sample.closest(birth, numbers, _MOST_NUMBERS):
            least_share, least_values = _FOR_CLASSIFIED if node.classification == "AGE" else _FOR_OTHERS
            if node.classification == _BIRTH:
                least_share, least_values = _FOR_OTHERS[0], 1
            for rule, values, expected in _rules(sample, node, birth, dates):
                holding = values[values == expected]
                share = len(holding) / max(int(np.isfinite(values + expected).sum()), 1)
                is_enough = share >= least_share and len(np.unique(holding)) >= least_values
                if is_enough and len(holding) > best.get(node.path, (0,))[0]:
                    best[node.path] = len(holding), rule
    return {path: rule for path, (_, rule) in best.items()}


def _may_follow(sample: Sample, node: Field) -> bool:
    return node.classification in (None, "AGE", _BIRTH) and sample.has_numbers(node) and not node.get("key")


def _is_date(node: Field) -> bool:
    return node.type in (FieldType.DATE, FieldType.TIMESTAMP) and node.classification != _BIRTH


def _dates(node: Field, texts: pa.Array) -> Floats:
    return read_dates(texts, bool(node.get("day_first")))


def _rules(
    sample: Sample, node: Field, birth: Field, dates: list[Field]
) -> Iterator[tuple[Derivation, Floats, Floats]]:
    """Yield each rule that could give the field, with the field's values and those of the rule."""
    texts, birth_texts = sample.beside(node, [birth])
    values, born = Amounts.read(texts, bool(node.get("decimal_comma"))).numbers, _dates(birth, birth_texts)
    is_whole_date = not (Amounts.read(birth_texts).numbers < YEAR).any()
    for part in PARTS if is_whole_date and node.classification != "AGE" else ():
        padded = {"padded": True} if pc.starts_with(texts, "0").true_count else {}
        yield Derivation(Kind.DATE_PART, (birth.path,), {"part": part, **padded}), values, part_of(born, part)
    known = (values >= 0) & (values <= _OLDEST) & (values % 1 == 0) & ~np.isnan(born)
    if node.classification == _BIRTH or not known.any():
        return
    for other, days in zip(dates, sample.beside(node, dates)[1:], strict=True):
        for options in ({}, {"by_year": True}):
            expected = ages_on(_dates(other, days), born, **options)
            yield Derivation(Kind.AGE, (birth.path, other.path), options), values, expected
    day = _as_of(born[known] + values[known] * YEAR)
    expected = ages_on(float(f"{day:%Y%m%d}"), born)
    yield Derivation(Kind.AGE, (birth.path,), {"as_of": day.isoformat()}), values, expected


def _as_of(birthdays: Floats) -> date:
    """Return a day that lies within a year after the most of these, the last birthdays that the ages count.

    Of several such days, the turn of a year or month is likeliest.
    """
    birthdays = np.sort(birthdays)
    middle = min(max(int(np.median(birthdays)) // YEAR, 1000), 9000)
    days = [date(middle - 1, 1, 1) + timedelta(count) for count in range(3 * 366)]
    numbers = np.array([day.year * YEAR + day.month * 100 + day.day for day in days])
    counts = birthdays.searchsorted(numbers, "right") - birthdays.searchsorted(numbers - YEAR, "right")
    best = [day for day, count in zip(days, counts == counts.max(), strict=True) if count]
    turns = [day for day in best if (day.month, day.day) in ((1, 1), (12, 31))]
    return (turns or [day for day in best if day.day == 1] or best[len(best) // 2 :])[0]
