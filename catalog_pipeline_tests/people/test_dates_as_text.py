"""Dates that a schema declares as text are searched no more, and no less, than those of a CSV file."""

from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import catalog_pipeline
from catalog_pipeline.crawl.survey import Survey
from catalog_pipeline_tests.people.crowd import column, crowd

PEOPLE = [{"email": each["email"], "last_name": each["last_name"]} for each in crowd(40)]
DAYS = [f"{1950 + n}-{n % 12 + 1:02}-{n % 15 + 13}" for n in range(40)]


def masked(config=None, **columns):
    more = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    records = [person | own for person, own in zip(PEOPLE, more, strict=True)]
    pq.write_table(pa.Table.from_pylist(records), "people.parquet")
    assert not catalog_pipeline.mask("people.parquet", "out", key="k" * 32, config=config)["problems"]
    return pq.read_table("out/people.parquet").to_pylist()


@pytest.mark.parametrize("time", ["", "T08:15:00Z", " 08:15:00.25+01:00"])
def test_they_need_no_survey(time):
    moments = [day + time for day in DAYS]
    with mock.patch.object(Survey, "__init__", side_effect=AssertionError("surveyed")):
        assert column(masked(shipped=moments), "shipped") == moments


def test_a_known_birth_date_among_them_is_found():
    got = masked(birth_date=DAYS, x=DAYS)
    assert column(got, "x") == column(got, "birth_date") != DAYS


def test_a_known_value_among_them_is_found():
    got = masked(shipped=[f"by {PEOPLE[0]['last_name']}", *DAYS[1:]])
    assert column(got, "shipped") == [f"by {got[0]['last_name']}", *DAYS[1:]]


def test_a_known_number_after_a_time_is_found():
    numbers = [f"219-{n + 11}-{4821 + 37 * n}" for n in range(40)]
    got = masked(ssn=numbers, shipped=[f"{DAYS[0]} 08:15:00+{numbers[0]}", *DAYS[1:]])
    assert numbers[0] not in got[0]["shipped"]


def test_a_known_id_that_looks_like_a_date_is_found():
    Path("catalog.yaml").write_text("classification: {custom: {CASE: {name_pattern: case_no}}}")
    cases = [f"2024{day[4:]}" for day in DAYS]
    got = masked("catalog.yaml", case_no=cases, x=cases)
    assert column(got, "x") == column(got, "case_no") != cases
