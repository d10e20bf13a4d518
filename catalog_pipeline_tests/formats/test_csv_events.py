import csv
import io
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_pipeline.formats.csv import reader
from catalog_pipeline.formats.csv.codec import CsvCodec
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.schemas.languages import event_type
from catalog_pipeline_tests.formats.table_events import (
    SEEDED,
    inferred,
    maybe,
    of,
    options,
    read,
    record,
    sifted,
    values_of,
    written,
)


def codec_of(type, **settings):
    return CsvCodec(type, None, options(**settings))


def column(cells, delimiter=";"):
    return "".join(f"{at or 'id'}{delimiter}{cell}\n" for at, cell in enumerate(["value", *cells])).encode()


def values(codec, content):
    return [each["value"] for each in read(codec, content)]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 20_000)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "-7", "", '""', "9007199254740993"], [0, -7, None, None, 9007199254740993]),
        (["1.5", "12", "55.0", "0.30000000000000004", "1e-07"], [1.5, 12.0, 55.0, 0.1 + 0.2, 1e-07]),
        (["3.10", "-4.25"], [Decimal("3.10"), Decimal("-4.25")]),
        (["0.12345678901234567891"], [Decimal("0.12345678901234567891")]),
        (["true", "FALSE"], [True, False]),
        (["2026-03-01"], [date(2026, 3, 1)]),
        (["2026-03-01 09:30:00.25"], [datetime(2026, 3, 1, 9, 30, 0, 250000)]),
        (["2026-03-01T09:30:00Z"], [datetime(2026, 3, 1, 9, 30, tzinfo=UTC)]),
    ],
)
def test_a_column_is_typed_where_nothing_is_lost(cells, expected):
    assert repr(values(inferred(CsvCodec, column(cells)), column(cells))) == repr(expected)


@pytest.mark.parametrize(
    "cells",
    [
        "00417 417",
        "12345678901234567890 1",
        "+15550100 +15550101",
        "3.9 3.10",
        "12E45 1",
        "0x1F 1",
        "-0 1",
        "1.0e999 1.5",
        "9007199254740993 1.5 2.25",
        "1 N/A",
        "1 true",
        "04/07/1988 05/07/1988",
        "07/23/1988 23/07/1988",
        "1.2.2020 1.3.2020",
        "12.345.678 23.456.789",
        "2026-02-30 2026-03-01",
        "0000-01-01 2026-03-01",
        "2026-03-01T09:30:00+02:00",
        "2026-03-01T09:30:00.123456789Z",
        "2026-03-01T09:30:00Z 2026-03-01T09:30:00",
    ],
)
def test_any_other_column_stays_text(cells):
    content = column(cells.split())
    assert values(inferred(CsvCodec, content, header=True), content) == cells.split()


@pytest.mark.parametrize(("late", "kind"), [("pending", "string"), ("007", "string"), ("1.5", "float64")])
def test_the_last_rows_have_a_say(small_blocks, late, kind):
    content = column([*map(str, range(9000)), late, "1"])
    codec = inferred(CsvCodec, content)
    assert codec.type.members["value"].kind == kind
    assert [each["id"] for each in read(codec, content)] == list(range(1, 9003))


CLEAN = "site,town,fee\n00417,Köln,3.10\n00418,Graz,4.25\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", " ; ").encode("cp1252"),
        f"Fees by site\n\n{CLEAN},,\n\nGenerated on Monday\n".encode(),
        CLEAN.replace("\n", ",,\n").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(content):
    clean = inferred(CsvCodec, CLEAN.encode())
    assert inferred(CsvCodec, content).type == clean.type
    assert read(codec_of(clean.type), content) == read(clean, CLEAN.encode())


def test_without_a_header_the_first_row_is_an_event():
    content = b"ivo@example.org,Ivo Brandl\nuna@example.org,Una Brandl\n"
    assert read(inferred(CsvCodec, content), content)[0] == {
        "column1": "ivo@example.org",
        "column2": "Ivo Brandl",
    }
    assert [each["name"] for each in read(codec_of(record(mail="string", name="string")), content)] == [
        "Ivo Brandl",
        "Una Brandl",
    ]


def test_columns_match_by_name():
    codec = codec_of(record(id="int32", Town="string", note=maybe("string")))
    assert sifted(codec, b"TOWN, Id,extra\nGraz,1,\n,2,\nLinz,3,x\nWels,,\nSteyr,five,\n") == (
        [{"id": 1, "Town": "Graz", "note": None}, {"id": 2, "Town": "", "note": None}],
        [
            (3, "extra: is not in the schema, so it would be lost"),
            (4, "id: is required, but null"),
            (5, "id: expected int32, found text that is no number"),
        ],
    )
    assert codec.warnings == ["the header has no column for these fields, so they are null: note"]
    with pytest.raises(InputError, match="required fields: id"):
        read(codec, b"town,key\nGraz,1\n")


@pytest.mark.parametrize(
    ("type", "cells", "expected"),
    [
        ("date", ["04/07/1988", "23/07/1988", "n/a"], [date(1988, 7, 4), date(1988, 7, 23), None]),
        ("date", ["4 July 1988", "1988-07-04 00:00:00"], [date(1988, 7, 4)] * 2),
        (
            "timestamp",
            ["7/23/1988 2:05 PM", "1988-07-23T16:05:00+02:00"],
            [datetime(1988, 7, 23, 14, 5, tzinfo=UTC)] * 2,
        ),
        ("timestamp", ["1500"], [datetime(1970, 1, 1, 0, 0, 1, 500000, UTC)]),
        ("time", ["2:05 PM", "14:05:00"], [time(14, 5)] * 2),
        ("boolean", ["Yes", "nein", "1"], [True, False, True]),
        ("float64", ["1.234", "1.234,5", "NULL"], [1234.0, 1234.5, None]),
        ("int64", ["1,234,567", "+5", "7.0"], [1234567, 5, 7]),
        (of("decimal", precision=6, scale=2), ["3,10", "1 200,00"], [Decimal("3.10"), Decimal("1200.00")]),
        ("any", ["1", '"""1"""', "one", '"[1]"'], [1, "1", "one", [1]]),
    ],
)
def test_a_schema_reads_peoples_spellings(type, cells, expected):
    codec = codec_of(record(id="int32", value=maybe(type)))
    assert (values(codec, column(cells)), codec.warnings) == (expected, [])


@pytest.mark.parametrize(
    ("type", "cell"),
    [
        ("int32", "2147483648"),
        ("int64", "0xFFFFFFFFFFFFFFFF"),
        ("int64", "1.5"),
        ("float64", "9007199254740993"),
        ("float64", "1e-999"),
        ("float32", "16777217"),
        (of("decimal", precision=4, scale=2), "0.125"),
        ("date", "1988-07-04 10:00:00"),
        ("timestamp", "1988-07-04T10:00:00.1234567891Z"),
        (of("timestamp", zoned=False), "1988-07-04T10:00:00+02:00"),
        (of("enum", symbols=("ON",)), "OFF"),
        (of("array", item=of("int32")), "[" * 5000),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_cell_that_would_change_is_rejected(type, cell):
    found, ((position, message),) = sifted(
        codec_of(record(id="int32", value=maybe(type))), column(["", cell])
    )
    assert (len(found), position, message.partition(":")[0]) == (1, 2, "value")
    assert cell not in message


def test_the_order_of_day_and_month_holds_for_the_whole_file(small_blocks):
    type, cells = record(id="int32", value="date"), ["04/07/1988"] * 4000
    assert set(values(codec_of(type), column([*cells, "23/07/1988"]))) == {
        date(1988, 7, 4),
        date(1988, 7, 23),
    }
    codec = codec_of(type)
    assert values(codec, column(cells[:1])) == [date(1988, 4, 7)]
    assert codec.warnings[0].startswith("value: the order of day and month is ambiguous")
    assert values(codec_of(type, day_first=True), column(cells[:1])) == [date(1988, 7, 4)]


def test_a_json_schemas_limits_apply():
    document = {
        "type": "object",
        "properties": {"id": {"type": "integer"}, "value": {"type": "integer", "minimum": 1}},
    }
    schema = Schema(Language.JSON, json.dumps(document))
    assert sifted(CsvCodec(event_type(schema), schema, options()), column(["1", "0", ""])) == (
        [{"id": 1, "value": 1}, {"id": 3}],
        [(2, "value: fails the schema's 'minimum'")],
    )


def test_pythons_reader_sees_the_conventions():
    type = record(
        text="string", raw="bytes", at="timestamp", ratio="float64", tags=of("array", item=of("string"))
    )
    value = {
        "text": 'a\t"b"\n',
        "raw": b"\xff",
        "at": datetime(2026, 3, 1, tzinfo=UTC),
        "ratio": 2.0,
        "tags": ["x"],
    }
    content = written(codec_of(type, delimiter="\t"), [value]).decode()
    assert list(csv.reader(io.StringIO(content, newline=""), delimiter="\t")) == [
        list(type.members),
        ['a\t"b"\n', "/w==", "2026-03-01T00:00:00Z", "2.0", '["x"]'],
    ]


@pytest.mark.parametrize("kinds", [["string"], ["int32"], ["string", "string"], ["string", "boolean"]])
@SEEDED
@given(st.data())
def test_nulls_and_empty_text_survive_in_narrow_tables(kinds, data):
    type = record(**{name: maybe(kind) for name, kind in zip("ab", kinds, strict=False)})
    events = [dict.fromkeys(type.members), *data.draw(st.lists(values_of(type), max_size=4))]
    events += [{name: "" if each.kind == "string" else None for name, each in type.members.items()}]
    assert read(codec_of(type), written(codec_of(type), events)) == events


def test_a_row_is_never_taken_for_a_header_or_for_nulls():
    codec = codec_of(record(a=maybe("string"), b=maybe("string")))
    assert read(codec, written(codec, [{"a": "a", "b": "b"}])) == [{"a": "a", "b": "b"}]
    with pytest.raises(InvalidEventError, match=r"^a: .*row of nulls"):
        codec.encode({"a": "\\N", "b": None})


ROW = record(id="int32", name=maybe("string"))


@pytest.mark.parametrize(
    "payload", [b'7,"a,b"', b'7,"a,b"\r\n', b'\xef\xbb\xbfNAME,id\n"a,b",7\n', b"id;name\n7;a,b"]
)
def test_a_payload_is_a_row_with_or_without_a_header(payload):
    assert codec_of(ROW).decode(payload) == {"id": 7, "name": "a,b"}


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"7", "1 cells"),
        (b"7,a,b", "3 cells"),
        (b'7,"a', "never closed"),
        (b"7,a\n8,b", "one row"),
        (b"7,\xff", "UTF-8"),
        (b"", "id: is required"),
    ],
)
def test_a_bad_payload_is_refused(payload, reason):
    with pytest.raises(InvalidEventError, match=reason):
        codec_of(ROW).decode(payload)
