from datetime import date, datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.model.dates import has_time, parse_timestamps


def column(*values):
    return pa.array(values, pa.string())


def parse(*values, day_first=False):
    return parse_timestamps(column(*values), day_first).to_pylist()


@pytest.mark.parametrize(
    "text",
    [
        *("1988-07-04", "1988/7/4", "1988.07.04", "1988. 7. 4.", "1988年7月4日", " 1988-07-04 "),
        *("07/04/1988", "7-4-88", "04.07.1988", "4.7.1988", "04.07.88"),
        *("4 July 1988", "04-JUL-88", "04JUL1988", "July 4, 1988", "Jul. 4th, 1988", "1988-Jul-04"),
        *("Monday, July 4, 1988", "4. Juli 1988", "4 de julio de 1988", "4 juillet 1988"),
    ],
)
def test_spellings_of_a_day(text):
    assert parse(text) == [datetime(1988, 7, 4)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1988-07-04T13:05", datetime(1988, 7, 4, 13, 5)),
        ("1988-07-04 13:05:09.25", datetime(1988, 7, 4, 13, 5, 9, 250000)),
        ("1988-07-04T13:05:09.123456789Z", datetime(1988, 7, 4, 13, 5, 9, 123456)),
        ("1988-07-04T01:05:09+02:00", datetime(1988, 7, 3, 23, 5, 9)),
        ("1988-07-04 13:05:09-0530", datetime(1988, 7, 4, 18, 35, 9)),
        ("7/4/1988 12:05 AM", datetime(1988, 7, 4, 0, 5)),
        ("7/4/1988 1:05:09 pm", datetime(1988, 7, 4, 13, 5, 9)),
        ("Mon, 04 Jul 1988 13:05:09 GMT", datetime(1988, 7, 4, 13, 5, 9)),
        ("04/Jul/1988:13:05:09 +0100", datetime(1988, 7, 4, 12, 5, 9)),
    ],
)
def test_times_alone_and_among_other_text(text, expected):
    assert parse(text) == [expected]
    assert parse(text, "soon", None) == [expected, None, None]


@pytest.mark.parametrize(
    "text",
    [
        *("", "soon", "19880704", "1988", "1.2.10", "12.50", "May 2020", "4 Foo 1988", "1988-07/04"),
        *("1988-02-30", "1900-02-29", "13/13/1988", "0000-01-01", "1988-07-04T24:00", "1988-07-04T10"),
        *("123-45-6789", "10.1.2.3", "1 2 1988", "7/4/198"),
    ],
)
def test_what_is_no_date_is_null(text):
    assert parse(text) == [None]


def test_order_of_day_and_month():
    assert parse("04/07/1988", "07/23/1988", day_first=True) == [datetime(1988, 7, 4), None]


def test_has_time():
    assert has_time(column("1988-07-04", "1988-07-04 00:00"))
    assert not has_time(column("1988-07-04", None))
    assert not has_time(column())


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(st.lists(st.dates(date(1000, 1, 1))), st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%b %d, %Y"]))
def test_agrees_with_strftime(days, spelling):
    parsed = parse(*(day.strftime(spelling) for day in days), day_first=True)
    assert [moment.date() for moment in parsed] == days
