"""The inferred type fits every value, and changes none."""

import math
import re
from datetime import UTC, datetime
from decimal import Decimal
from itertools import product

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.types import Kind
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.inference.columns import column_fit
from catalog_pipeline.schemas.inference.trees import infer_type
from catalog_pipeline_tests.formats.values import array, of, record


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (1, 2, of("int64")),
        (1, 2.5, of("float64")),
        (1, 12345678901234567890, of("decimal", precision=20, scale=0)),
        (2**53 + 1, 0.5, of("decimal", precision=33, scale=17)),
        (2**53 + 1, 1e-300, of("decimal")),
        (100, Decimal("0.12345678901234567891"), of("decimal", precision=23, scale=20)),
        (math.nan, 2**53 + 1, of("any")),
        (1, True, of("any")),
        (1, "1", of("any")),
        ("2026-03-01T12:00:00Z", None, of("string", nullable=True)),
        (None, None, of("string", nullable=True)),
        ([], [], array(of("string"))),
        ([], [1, None], array(of("int64", nullable=True))),
        ({}, {}, of("map", item=of("string"))),
        ({}, {"a": 1}, record(a=of("int64", nullable=True))),
        (datetime(2026, 3, 1), datetime(2026, 3, 2), of("timestamp", zoned=False)),
        (datetime(2026, 3, 1), datetime(2026, 3, 2, tzinfo=UTC), of("any")),
    ],
)
def test_the_last_value_counts_too(first, last, expected):
    assert infer_type({"v": value} for value in [first] * 600 + [last]) == record(v=expected)


def test_a_late_key_that_is_data_makes_a_map_of_all_the_keys():
    values = [{"v": {"a": {"n": 1}, "b": {"n": 2, "m": []}}}] * 600 + [{"v": {"i@example.org": {"n": 0.5}}}]
    entry = record(n=of("float64"), m=of("array", item=of("string"), nullable=True))
    assert infer_type(values, lambda path, key: "@" in key) == record(v=of("map", item=entry))


def test_too_many_fields():
    with pytest.raises(InputError, match="more than 10,000 fields"):
        infer_type({f"k{number}": 1} for number in range(10**9))


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.sampled_from(["", "7"])
TREES = st.recursive(
    SCALARS | st.decimals(allow_nan=False, allow_infinity=False) | st.binary(max_size=2) | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab@"), inner),
    max_leaves=8,
)


def spelled(value):
    """A float stands for its shortest spelling, and a boolean for no number."""
    if isinstance(value, dict | list):
        return [(k, spelled(v)) for k, v in (value.items() if isinstance(value, dict) else enumerate(value))]
    return Decimal(str(value)) if type(value) in (int, float, Decimal) else repr(value)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(TREES, max_size=4))
def test_every_value_fits_unchanged(values):
    conform = conformer(infer_type(values, lambda path, key: key == "@"))
    assert spelled(list(map(conform, values))) == spelled(values)


def test_only_plainly_spelled_numbers_in_a_column_are_decimals():
    spellings = ("".join(each) for size in range(1, 5) for each in product("-.07x", repeat=size))
    for text in spellings:
        fit = column_fit(pa.array(["x", *["1.5"] * 20, text])[1:], {})
        is_plain = bool(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text)) and text != "-0"
        assert (Kind.DECIMAL in fit.kinds) == is_plain, text
