"""Finds the ages, dates, and counts of years, months and days that follow from a birth date."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.amounts import Amounts, Floats
from catalog_pipeline.model.birthdays import (
    PARTS,
    UNITS,
    YEAR,
    ages_on,
    counted_in,
    days_of_months,
    part_of,
    read_dates,
)
from catalog_pipeline.model.derivations import Derivation, Derivations, Kind
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.plugins.derived.sample import Sample
from catalog_pipeline.plugins.derived.table import range_of

_BIRTH = "DATE_OF_BIRTH"
_MOST_BIRTHS, _MOST_NUMBERS, _MOST_DATES = 8, 64, 16
_OLDEST = 125
# The share of the rows in which a rule must hold, and the distinct values that those rows must have.
_FOR_CLASSIFIED, _FOR_OTHERS = (0.3, 1), (0.9, 5)

Candidate = tuple[Derivation, Floats, Floats]  # a rule, the field's values, and those that the rule gives


def find_births(sample: Sample) -> Derivations:
    births = [node for node in sample.fields if node.classification == _BIRTH and sample.is_masked(node)]
    numbers = [node for node in sample.fields if _may_follow(sample, node)] if births else []
    best: dict[FieldPath, tuple[float, Derivation]] = {}
    for birth in births[:_MOST_BIRTHS]:
        if np.isnan(_dates(birth, sample.batch.column(birth.path).drop_null()[:100])).all():
            continue
        dates = sample.closest(birth, list(filter(_is_date, sample.fields)), _MOST_DATES)
        events = [node for node in dates if node.classification != _BIRTH]
        for node in (*sample.closest(birth, numbers, _MOST_NUMBERS), *dates):
            rules = (
                _date_rules(sample, node, birth) if _is_date(node) else _rules(sample, node, birth, events)
            )
            for rule, values, expected in rules:
                least_share, least_values = _evidence_needed(node, rule)
                holding = values[values == expected]
                share = len(holding) / max(int(np.isfinite(values + expected).sum()), 1)
                is_enough = share >= least_share and len(np.unique(holding)) >= least_values
                if is_enough and len(holding) > best.get(node.path, (0,))[0]:
                    best[node.path] = len(holding), _with_range(sample, node, rule)
    return {path: rule for path, (_, rule) in best.items()}


def _evidence_needed(node: Field, rule: Derivation) -> tuple[float, int]:
    if node.classification is None or "addend" in rule.options:
        return _FOR_OTHERS
    return _FOR_CLASSIFIED if node.classification == "AGE" else (_FOR_OTHERS[0], 1)


def _with_range(sample: Sample, node: Field, rule: Derivation) -> Derivation:
    """Keep a count of years that is not personal by itself, such as a school grade, within its range."""
    if node.pii or not (rule.kind == Kind.AGE or rule.options.get("unit") == "years"):
        return rule
    return replace(rule, options={**rule.options, "range": range_of(sample.numbers(node))})


def _may_follow(sample: Sample, node: Field) -> bool:
    return node.classification in (None, "AGE", _BIRTH) and sample.has_numbers(node) and not node.get("key")


def _is_date(node: Field) -> bool:
    return node.type in (FieldType.DATE, FieldType.TIMESTAMP)


def _dates(node: Field, texts: pa.Array) -> Floats:
    return read_dates(texts, bool(node.get("day_first")))


def _date_rules(sample: Sample, node: Field, birth: Field) -> Iterator[Candidate]:
    """Yield the rules by which a date could lie a fixed number of months or days from the birth."""
    days, born = map(_dates, (node, birth), sample.beside(node, [birth]))
    for unit in ("months", "days") if node.classification in (None, _BIRTH) and not node.get("key") else ():
        values, counts = counted_in(unit, days), counted_in(unit, born)
        addend = _usual(values - counts)
        expected = days_of_months(counts + addend) if unit == "months" else counts + addend
        rule = Derivation(Kind.LATER_DATE, (birth.path,), {"unit": unit, "addend": addend})
        if addend > 0 or node.classification is None:  # of two birth dates, the later follows
            yield rule, counted_in("days", days), expected


def _rules(sample: Sample, node: Field, birth: Field, dates: list[Field]) -> Iterator[Candidate]:
    """Yield each rule that could give a number, the plainest first."""
    texts, *others = sample.beside(node, [birth, *dates])
    values, born = Amounts.read(texts, bool(node.get("decimal_comma"))).numbers, _dates(birth, others[0])
    days = {other.path: _dates(other, each) for other, each in zip(dates, others[1:], strict=True)}
    is_whole_date = not (Amounts.read(others[0]).numbers < YEAR).any()
    for part in PARTS if is_whole_date and node.classification != "AGE" else ():
        padded = {"padded": True} if pc.starts_with(texts, "0").true_count else {}
        yield Derivation(Kind.DATE_PART, (birth.path,), {"part": part, **padded}), values, part_of(born, part)
    if node.classification == _BIRTH:
        return
    if (known := (values >= 0) & (values <= _OLDEST) & (values % 1 == 0) & ~np.isnan(born)).any():
        for path, options in product(days, ({}, {"by_year": True})):
            yield (
                Derivation(Kind.AGE, (birth.path, path), options),
                values,
                ages_on(days[path], born, **options),
            )
        day = _as_of(born[known] + values[known] * YEAR)
        expected = ages_on(float(f"{day:%Y%m%d}"), born)
        yield Derivation(Kind.AGE, (birth.path,), {"as_of": day.isoformat()}), values, expected
    for unit in () if sample.is_key(node) else UNITS:
        counts = counted_in(unit, born)
        spans = {(birth.path, path): counts - counted_in(unit, each) for path, each in days.items()}
        for (sources, span), sign in product([((birth.path,), counts), *spans.items()], (1, -1)):
            expected = np.floor(sign * span)
            addend = _usual(values - expected)
            rule = Derivation(Kind.OFFSET, sources, {"unit": unit, "sign": sign, "addend": addend})
            yield rule, values, expected + addend


def _usual(differences: Floats) -> int:
    known = differences[~np.isnan(differences)]
    return round(float(np.median(known))) if len(known) else 0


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
