import json
import pickle
import statistics

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.stats.profile import QUANTILES, VALUE_BEARING, Profile, without_values


def metrics(kind, values, batch=1000, reveal=True, **spelling):
    profile = Profile(FieldType(kind), spelling, reveal=reveal)
    for start in range(0, len(values) + 1, batch):
        profile.add(pa.array(values[start : start + batch], pa.string()))
    return json.loads(json.dumps(profile.metrics(), allow_nan=False))


@pytest.mark.parametrize("batch", [70, 5000])
def test_numbers_agree_with_pandas(batch):
    numbers = pd.Series(np.random.default_rng(1).lognormal(3, 1, 3000).round(1))
    found = metrics("decimal", [*map(str, numbers), None, "N/A", "oops"], batch)
    assert (found["count"], found["nulls"], found["misfits"], found["estimated"]) == (3003, 2, 1, [])
    assert (found["min"], found["max"], found["distinct"]) == (
        numbers.min(),
        numbers.max(),
        numbers.nunique() + 1,
    )
    assert [found["mean"], found["stddev"], found["median"]] == pytest.approx(
        numbers.agg(["mean", "std", "median"]).tolist()
    )
    assert list(found["quantiles"].values()) == pytest.approx(
        numbers.quantile(list(QUANTILES.values())).tolist()
    )
    counts, edges = np.histogram(numbers)
    assert found["histogram"] == {"edges": edges.tolist(), "counts": counts.tolist()}
    assert "values" not in found


def test_text():
    assert metrics("string", ["NA", "Zoë", "NA", None, ""], 2) == {
        "count": 5,
        "nulls": 1,
        "null_share": 0.2,
        "distinct": 3,
        "uniqueness": 0.75,
        "min_length": 0,
        "max_length": 3,
        "mean_length": 1.75,
        "misfits": 0,
        "min": "",
        "max": "Zoë",
        "values": {"NA": 2, "": 1, "Zoë": 1},
        "estimated": [],
    }
    assert metrics("string", ["x" * 5000])["max"] == "x" * 100


@pytest.mark.parametrize(
    ("kind", "values", "spelling", "expected"),
    [
        ("integer", ["9007199254740993", "9007199254740992", "1.5"], {}, (2**53, 2**53 + 1, 1)),
        ("integer", ["12,345,678,901,234,567,891", "-1"], {}, (-1, 12345678901234567891, 0)),
        ("decimal", ["1.234,5", " 3,10"], {"decimal_comma": True}, (3.1, 1234.5, 0)),
        ("date", ["4/7/88", "23/07/1988", "31/2/88"], {"day_first": True}, ("1988-07-04", "1988-07-23", 1)),
        ("timestamp", ["2024-01-01T10:00:00+02:00"], {}, ("2024-01-01T08:00:00", "2024-01-01T08:00:00", 0)),
        ("time", ["1:05 PM", "09:30", "x"], {}, ("09:30:00", "13:05:00", 1)),
    ],
)  # fmt: skip
def test_extremes_and_misfits(kind, values, spelling, expected):
    found = metrics(kind, values, **spelling)
    assert (found["min"], found["max"], found["misfits"]) == expected


def test_booleans_in_any_letter_case_are_two_values():
    found = metrics("boolean", ["TRUE", "true", "No", "maybe"])
    assert (found["values"], found["misfits"]) == ({"true": 2, "false": 1, "maybe": 1}, 1)


def test_a_small_spread_of_large_numbers_keeps_its_digits():
    numbers = [10**15 + n % 7 for n in range(500)]
    assert metrics("integer", list(map(str, numbers)), 33)["stddev"] == pytest.approx(
        statistics.stdev(numbers)
    )


def test_a_personal_field_shows_and_keeps_no_value():
    values = ["4111111111111111", "5500000000000004"]
    shown, hidden = metrics("integer", values), metrics("integer", values, reveal=False)
    assert set(shown) - set(hidden) == VALUE_BEARING
    assert hidden.items() <= shown.items()
    profile = Profile(FieldType.STRING, {}, reveal=False)
    profile.add(pa.array(values))
    assert b"41111111" not in pickle.dumps(profile)


def test_many_values_are_estimated_in_bounded_memory():
    profile = Profile(FieldType.INTEGER, {})
    for start in [*range(0, 500_000, 50_000)] * 2:
        profile.add(pa.array(np.arange(start, start + 50_000)).cast(pa.string()))
    found = profile.metrics()
    assert found["estimated"] == ["distinct", "uniqueness", "median", "quantiles", "histogram"]
    assert found["distinct"] == pytest.approx(500_000, rel=0.01)
    assert found["median"] == pytest.approx(250_000, rel=0.001)
    assert found["histogram"]["counts"] == pytest.approx([100_000] * 10, rel=0.01)
    assert sum(found["histogram"]["counts"]) == found["count"]
    assert len(pickle.dumps(profile)) < 3 << 20


AWKWARD = ["1e308", "-1e308", "5e-324", "nan", "inf", "9" * 400, "9" * 30, "0", ""]
AWKWARD += ["9999-12-31T23:59:59-10:00", "0001-01-01", "00:10+05:00"]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.sampled_from(FieldType),
    st.lists(st.none() | st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=6),
)
def test_any_column_gives_json(kind, values):
    found = metrics(kind, values, 4)
    assert found["count"] == len(values) >= found["nulls"] + found["misfits"]


@pytest.mark.parametrize("kind", ["integer", "decimal", "float"])
@pytest.mark.parametrize("odd", ["007", "9" * 308, "9" * 309, "1.5", "12a", " 12 ", "N/A", "", "٣"])
def test_hiding_a_field_of_numbers_changes_none_of_its_other_metrics(kind, odd):
    values = ["4111111111111111", "12", "12", None, odd]
    assert metrics(kind, values, reveal=False) == without_values(metrics(kind, values))
