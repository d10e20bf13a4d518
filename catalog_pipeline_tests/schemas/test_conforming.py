"""A value is given in its type's form, or refused: it is never changed to fit."""

import json
import math
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.json_values import json_dumper, json_view, parse_json, unchanged
from catalog_pipeline_tests.formats.values import array, of, record, typed_values

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
NOON_MS = 1_772_366_400_000
TENTH = 0.10000000149011612
MONEY = of("decimal", precision=5, scale=2)
LOCAL = of("timestamp", zoned=False)
QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def refusal(type, value, **options):
    with pytest.raises(InvalidEventError) as caught:
        conformer(of(type) if isinstance(type, str) else type, **options)(value)
    return str(caught.value)


def assert_gives(type, value, expected, **options):
    made = conformer(of(type) if isinstance(type, str) else type, **options)(value)
    assert repr(made) == repr(expected)


@pytest.mark.parametrize(
    ("type", "value", "expected"),
    [
        ("int32", 7.0, 7),
        ("int64", 2.0**62, 2**62),
        ("float64", 2**53, 2.0**53),
        ("float64", Decimal("0.10000000000000001"), 0.1),
        ("float64", "-Infinity", -math.inf),
        ("float32", 0.1, TENTH),
        ("float32", 0.100000001, TENTH),
        ("float32", TENTH, TENTH),
        ("bytes", "3q2+7w==", b"\xde\xad\xbe\xef"),
        ("bytes", "3q2-7w", b"\xde\xad\xbe\xef"),
        ("timestamp", "2026-03-01T14:00:00+02:00", NOON),
        ("timestamp", "2026-03-01t12:00:00.000000000z", NOON),
        ("timestamp", "2026-03-01 12:00", NOON),
        ("timestamp", "2026-03-01 13:00:00 +0100", NOON),
        ("timestamp", NOON_MS, NOON),
        ("timestamp", NOON_MS + 0.25, NOON.replace(microsecond=250)),
        (LOCAL, NOON, datetime(2026, 3, 1, 12)),
        ("date", "2026-03-01", date(2026, 3, 1)),
        ("time", "12:30:00.5", time(12, 30, 0, 500_000)),
        (MONEY, 3.1, Decimal("3.1")),
        (MONEY, "999.9900", Decimal("999.99")),
        ("any", [2**70, (1,)], [Decimal(2**70), [1]]),
    ],
)
def test_the_conventions_of_json(type, value, expected):
    assert_gives(type, value, expected)


@pytest.mark.parametrize(
    ("type", "value", "reason"),
    [
        ("int64", True, "expected int64, found boolean"),
        ("boolean", 1, "expected boolean, found an integer"),
        ("float64", False, "found boolean"),
        ("int32", 2**31, "out of the range"),
        ("int64", 1e300, "out of the range"),
        ("int64", 1.5, "a fraction"),
        ("int64", math.nan, "not a finite number"),
        ("int64", Decimal("1e999999999"), "more than 1000 digits"),
        ("float64", 2**53 + 1, "more digits than float64"),
        ("float64", Decimal("3.14159265358979323846"), "more digits than float64"),
        ("float64", Decimal("1e-400"), "more digits than float64"),
        ("float32", 16_777_217, "more digits than float32"),
        ("float32", 0.123456789, "more digits than float32"),
        ("float32", 1e39, "out of the range"),
        ("bytes", "not base64!", "not base64"),
        ("timestamp", "2026-03-01T12:00:00.0000000001Z", "beyond nanoseconds"),
        ("timestamp", "2026-03-01+02:00", "ISO 8601"),
        ("timestamp", "2026-02-30T00:00:00Z", "ISO 8601"),
        ("timestamp", "20260301", "ISO 8601"),
        ("timestamp", "0001-01-01T00:00:00+01:00", "outside the years"),
        ("timestamp", NOON_MS * 10**6, "outside the years"),
        ("timestamp", True, "found boolean"),
        (LOCAL, "2026-03-01T12:00:00+02:00", "an offset"),
        (MONEY, 1.005, "after the point"),
        (MONEY, 1000, "before the point"),
        (of("enum", symbols=("A",)), "a", "none of the enum's symbols"),
        ("string", None, "required"),
        ("any", {1: 2}, "a key that is not text"),
        ("any", [object()], "the class object"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"text": True}, {"convert": True}])
def test_what_would_change_is_refused(type, value, reason, options):
    assert reason in refusal(type, value, **options)


@pytest.mark.parametrize(
    ("type", "text", "expected"),
    [
        ("int32", " +007\n", 7),
        ("float32", "1e-1", TENTH),
        ("boolean", "TRUE", True),
        ("boolean", "0", False),
        ("timestamp", str(NOON_MS), NOON),
        (of("int64", nullable=True), "", None),
        (array(of("int32")), "[1, 2]", [1, 2]),
    ],
)
def test_text_is_read_only_on_request(type, text, expected):
    assert_gives(type, text, expected, text=True)
    assert "expected" in refusal(type, text)


@pytest.mark.parametrize(
    ("type", "value", "expected"),
    [
        ("int64", "12", 12),
        ("int64", NOON, NOON_MS),
        ("string", 12, "12"),
        ("string", 2.5, "2.5"),
        ("string", True, "true"),
        ("string", NOON, "2026-03-01T12:00:00Z"),
        ("string", Decimal("3.10"), "3.10"),
        ("string", {"a": [b"hi"]}, '{"a":["aGk="]}'),
        ("date", NOON.replace(hour=0), date(2026, 3, 1)),
        (record(a=of("int32"), b=of("int32")), {"b": "2", "a": 1}, {"a": 1, "b": 2}),
    ],
)
def test_lossless_conversions(type, value, expected):
    assert_gives(type, value, expected, convert=True)


@pytest.mark.parametrize(
    ("type", "value", "reason"),
    [
        ("int64", "00417", "leading zeros"),
        ("int64", "1_000", "no number"),
        ("int64", NOON.replace(microsecond=1), "beyond milliseconds"),
        ("date", NOON, "a time of day"),
        ("bytes", "Ivo", "not base64"),
    ],
)
def test_lossy_conversions(type, value, reason):
    assert reason in refusal(type, value, convert=True)


def test_errors_name_the_field_and_no_data():
    type = record(orders=array(record(n=of("int32"))), by_user=of("map", item=of("int32"), nullable=True))
    assert refusal(type, {"orders": [{"n": "Ivo"}]}) == "orders.n: expected int32, found string"
    assert refusal(type, {"orders": [{}]}) == "orders.n: is required, but absent"
    assert refusal(type, {"orders": [], "by_user": {"ivo": None}}) == "by_user.#value: is required, but null"
    assert refusal(type, {"orders": [], "note": 1}).startswith("note: is not in the schema")
    for key in ("ivo@example.org", "Ivo Brandl", "u4155550123", "ivo"):
        assert key not in refusal(type, {"orders": [], key: 1}, is_data="ivo".__eq__)


def test_absent_stays_absent_and_the_input_is_kept():
    maybe = of("bytes", nullable=True)
    value = {"b": None, "c": "aGk="}
    assert conformer(record(a=maybe, b=maybe, c=maybe))(value) == {"b": None, "c": b"hi"}
    assert value == {"b": None, "c": "aGk="}


def test_a_circle_is_too_deep():
    circle = {}
    circle["a"] = [circle]
    assert refusal("any", circle) == "values are nested more than 100 levels deep"


def test_the_view_of_a_plain_type_does_nothing():
    assert json_view(record(a=array(of("int64")), b=EventType(Kind.STRING))) is unchanged
    view = json_view(record(f=of("float32"), g=of("float64"), t=of("timestamp")))
    assert view({"f": TENTH, "g": math.nan, "t": NOON}) == {"f": 0.1, "g": "NaN", "t": "2026-03-01T12:00:00Z"}


@QUICK
@given(typed_values())
def test_json_gives_every_value_back(typed):
    type, values = typed
    for value in values:
        assert conformer(type)(json.loads(json.dumps(json_view(type)(value), allow_nan=False))) == value
        assert conformer(type)(parse_json(json_dumper(type)(value))) == value


@QUICK
@given(st.from_regex(r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,24})?([eE]-?[0-9]{1,3})?", fullmatch=True))
def test_parsing_never_rounds(number):
    assert Decimal(str(parse_json(number.encode()))) == Decimal(number)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (b'{"a":1,"a":2}', "the same key twice"),
        (b'{"a":1,"a":"\\u003a"}', "the same key twice"),
        (b'"\\ud83d"', "not valid Unicode"),
        (b'"\xff"', "not valid Unicode"),
        (b"9" * 5000, "too many digits"),
        (b"[" * 100_000, "nested more than"),
        (b'{"a":1} Ivo', "not valid JSON: extra data$"),
    ],
    ids=range(7),
)
def test_bad_json(text, reason):
    with pytest.raises(InvalidEventError, match=reason):
        parse_json(text)
