"""`convert` from and to workbooks."""

import json
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from catalog_pipeline_tests.formats.workbooks import HEADER, PEOPLE, by_openpyxl
from catalog_pipeline_tests.support import run_command, write


def events(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_a_sheet_is_read_with_its_types_and_without_its_title(capsys):
    table = [["code", "count", "day", "open", "note"]]
    table += [[str(n), n, date(2026, 3, n), n > 1, 'a "b",\nc'] for n in (1, 2)]
    write(".", {"in.xlsx": by_openpyxl({"Cover": [HEADER, *PEOPLE], "Stock": [["Stock list"], [], *table]})})
    assert "2 sheets have data" in run_command(capsys, "convert", "in.xlsx", "first.jsonl").err
    assert [event["last_name"] for event in events("first.jsonl")] == [person[2] for person in PEOPLE]
    assert run_command(capsys, "convert", "in.xlsx", "out.jsonl", "--read", "sheet=stock").code == 0
    assert events("out.jsonl")[1] == {
        "code": "2",
        "count": 2,
        "day": "2026-03-02",
        "open": True,
        "note": table[1][4],
    }
    assert "`sheet`" in run_command(capsys, "convert", "in.xlsx", "no.jsonl", "--read", "sheet=3").err


def test_events_become_typed_cells_and_come_back(capsys):
    columns = {
        "text": ["=1+1", " 007\r_x0041_", ""],
        "whole": [1, 2**53 + 1, None],
        "ratio": [0.1, float("inf"), None],
        "price": [Decimal("3.10"), Decimal("1234567890123456.78"), None],
        "flag": [True, False, None],
        "day": [date(2026, 3, 1), date(1850, 1, 1), None],
        "at": [datetime(2026, 3, 1, 9, 30), datetime(2026, 3, 1, 9, 30, 0, 1), None],
        "clock": [time(9, 30), time(0), None],
        "tags": [["a"], [], None],
    }
    pq.write_table(pa.table(columns), "in.parquet")
    for pair in ("in.parquet", "out.xlsx"), ("out.xlsx", "back.jsonl"), ("in.parquet", "direct.jsonl"):
        assert run_command(capsys, "convert", *pair).code == 0
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.data_type for cell in sheet[2]] == list("snnnbddds")
    assert [cell.value for cell in sheet[2]][:6] == ["=1+1", 1, 0.1, 3.1, True, datetime(2026, 3, 1)]
    assert (sheet["B3"].value, sheet["F3"].value) == (str(2**53 + 1), "1850-01-01")
    assert events("back.jsonl") == events("direct.jsonl")


def test_a_text_that_no_cell_holds_is_not_cut(capsys):
    write(".", {"in.jsonl": "".join(json.dumps({"text": "<" * size}) + "\n" for size in (32_767, 32_768))})
    assert "32,767 characters" in run_command(capsys, "convert", "in.jsonl", "out.xlsx").err
