"""How a table is read for events: nothing of it is lost, and a user can state what is guessed."""

import json
from pathlib import Path

import pytest

from catalog_pipeline import convert, read_events
from catalog_pipeline_tests.events.samples import avsc, jsonl, lines
from catalog_pipeline_tests.support import run_command

DATE = {"type": "int", "logicalType": "date"}


def converted(text, **options):
    Path("in.csv").write_text(text)
    warnings = convert("in.csv", "out.jsonl", **options)["warnings"]
    return lines("out.jsonl"), " ".join(warnings)


@pytest.mark.parametrize(
    "rows",
    [
        [{"a": "x", "n": 1, "b": "y"}, {"a": "Total", "n": 5, "b": None}],
        [{"a": "7", "n": 1, "b": "y"}, {"a": "Total", "n": 5, "b": None}],
        [{"a": "sum", "n": None}, {"a": "Source: mine", "n": None}, {"a": "x", "n": None}],
        [{"a": "\x02\x03\x04\x05" * 5, "b": "\x00\x07"}] * 2,
    ],
)
def test_our_own_table_reads_back_whole(rows):
    convert(jsonl("rows.jsonl", rows), "table.csv")
    assert [event.value for event in read_events("table.csv")] == rows


def test_totals_are_an_event_where_the_first_column_holds_words():
    events, warnings = converted("item,n,note\nbolt,1,x\nTotal,2.5,\n")
    assert events == [{"item": "bolt", "n": 1, "note": "x"}, {"item": "Total", "n": 2.5, "note": None}]
    assert "read as events" in warnings
    assert len(converted("item,n,note\nbolt,1,x\nTotal,1,\n", read={"footer_rows": 1})[0]) == 1


@pytest.mark.parametrize(
    "text", ["id,n,note\n7,1,x\nTotal,1,\n", "id,n,note\na,1,x\n\nTotal,1,\n", "id,n,note\na,1,x\n(1 row)\n"]
)
def test_what_cannot_be_a_row_is_a_footer(text):
    events, warnings = converted(text)
    assert len(events) == 1
    assert "read as a footer" in warnings


def test_a_repeated_header_is_not_left_out_silently():
    events, warnings = converted("id,n\n1,2\nid,n\n3,4\n")
    assert events == [{"id": 1, "n": 2}, {"id": 3, "n": 4}]
    assert "1 row(s) repeat the header" in warnings


def test_the_command_takes_settings(capsys):
    Path("in.csv").write_text("04/07/1988;1.234\n")
    settings = ["header=false", "delimiter=;", "day_first=true", "decimal_comma=TRUE", "skip_rows=0"]
    options = ["--schema", avsc("s.avsc", on=DATE, fee="double"), *(f"--read={each}" for each in settings)]
    result = run_command(capsys, "convert", "in.csv", "out.jsonl", *options)
    assert (result.code, result.err) == (0, "")
    assert lines("out.jsonl") == [{"on": "1988-07-04", "fee": 1234}]
    fields = run_command(capsys, "stats", "in.csv", "--json", *options).json["reports"][0]["fields"]
    assert fields[1]["metrics"]["max"] == 1234


def test_records_can_be_named():
    document = {"meta": {"n": 2}, "data": [{"a": 1}, {"a": 2}]}
    Path("in.json").write_text(json.dumps(document))
    assert [event.value for event in read_events("in.json", read={"records": ""})] == [document]
    assert [event.value for event in read_events("in.json", read={"records": "data"})] == document["data"]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("header", "KEY=VALUE"),
        ("heder=true", "header"),
        ("header=2", "true or false"),
        ("skip_rows=-1", "0 or"),
    ],
)
def test_a_wrong_setting_is_a_wrong_call(capsys, setting, cause):
    result = run_command(capsys, "convert", jsonl("in.jsonl", [{"a": 1}]), "out.csv", "--read", setting)
    assert result.code == 2
    assert cause in result.err
