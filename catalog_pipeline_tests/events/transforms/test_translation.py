"""Events that differ from their schema, or from the output's, in ways that lose nothing."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import cbor2
import fastavro
import pytest

from catalog_pipeline import Payloads, convert, read_events, statistics
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.events.samples import avsc, jsonl, lines

OPEN = {
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "who": {"type": "object", "properties": {"mail": {"type": "string"}}},
    },
    "required": ["id"],
}
FURTHER = [{"id": 1, "extra": [1, {"k": None}], "who": {"mail": "a", "tel": "b"}}, {"id": 2}]


def saved(name, document):
    Path(name).write_text(json.dumps(document))
    return name


def avro(name):
    with Path(name).open("rb") as stream:
        return list(fastavro.reader(stream))


@pytest.mark.parametrize("option", ["schema", "to_schema"])
def test_avro_defaults_stand_in_for_absent_fields(option):
    fields = [
        {"name": "id", "type": "long"},
        {"name": "plan", "type": ["string", "null"], "default": "free"},
        {"name": "raw", "type": "bytes", "default": "\u00ff"},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}, "default": 5},
    ]
    schema = saved("s.avsc", {"type": "record", "name": "Row", "fields": fields})
    jsonl("in.jsonl", [{"id": 1}, {"id": 2, "plan": None}])
    convert("in.jsonl", "out.avro", **{option: schema})
    rest = {"raw": b"\xff", "at": datetime(1970, 1, 1, 0, 0, 0, 5, UTC)}
    assert avro("out.avro") == [{"id": 1, "plan": "free", **rest}, {"id": 2, "plan": None, **rest}]
    convert("out.avro", "out.parquet")
    assert [event.value for event in read_events("out.parquet")] == avro("out.avro")


def test_a_default_of_the_wrong_type_is_none():
    fields = [{"name": "id", "type": "long"}, {"name": "n", "type": "int", "default": "many"}]
    schema = saved("s.avsc", {"type": "record", "name": "Row", "fields": fields})
    with pytest.raises(InputError, match="n: is required"):
        convert(jsonl("in.jsonl", [{"id": 1}]), "out.avro", to_schema=schema)


@pytest.mark.parametrize("suffix", ["jsonl", "json", "cbor", "msgpack"])
def test_members_that_a_schema_only_allows_are_carried(suffix):
    jsonl("in.jsonl", [*FURTHER, {"id": 3}, {"a": 1, "b": 2}])
    report = convert(
        "in.jsonl", f"out.{suffix}", schema=saved("s.json", OPEN), where="who.mail = 'a' OR id = 2"
    )
    assert [(each["field"], each["first"]) for each in report["reasons"]] == [("id", 4)]
    assert [event.value for event in read_events(f"out.{suffix}")] == FURTHER


def test_further_members_are_spelled_as_any_value_is():
    Path("in.cbor").write_bytes(cbor2.dumps({"id": 1, "raw": b"x", "fee": Decimal("1.5")}))
    convert("in.cbor", "out.jsonl", schema=saved("s.json", OPEN))
    assert lines("out.jsonl") == [{"id": 1, "raw": "eA==", "fee": 1.5}]


@pytest.mark.parametrize("suffix", ["avro", "parquet", "csv", "xml", "pb"])
def test_they_would_not_survive_in_a_format_of_fixed_fields(suffix):
    with pytest.raises(InputError, match=r"would not survive.*extra"):
        convert(jsonl("in.jsonl", FURTHER), f"out.{suffix}", schema=saved("s.json", OPEN))


def test_nor_in_its_single_payloads():
    with pytest.raises(InputError, match="extra"):
        Payloads(schema=saved("s.json", OPEN), format="csv").encode(FURTHER[0])


@pytest.mark.parametrize("further", [False, {"type": "string"}])
def test_a_schema_may_limit_them(further):
    schema = saved("s.json", OPEN | {"additionalProperties": further})
    assert convert(jsonl("in.jsonl", FURTHER), "out.jsonl", schema=schema)["rejected"] == 1


def test_they_pass_no_mask(monkeypatch):
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", "k" * 32)
    jsonl("in.jsonl", [{"id": 1, "who": {"mail": "a", "tel": "555 0100"}}])
    report = convert("in.jsonl", "out.jsonl", schema=saved("s.json", OPEN), transform=[{"mask": "who"}])
    assert (report["passed"], report["reasons"][0]["field"]) == (0, "who.tel")
    convert("in.jsonl", "out.csv", schema="s.json", transform=[{"extract": ["who.mail"]}])
    assert Path("out.csv").read_text() == "mail\na\n"


def test_an_open_target_takes_no_field_that_the_input_lists_and_it_does_not():
    jsonl("in.jsonl", [{"id": 1}, {"id": 2, "salary": 9}])
    with pytest.raises(InputError, match="salary: is not in the target's schema"):
        convert("in.jsonl", "out.jsonl", to_schema=saved("s.json", OPEN))


def test_an_error_names_no_personal_key():
    jsonl("in.jsonl", [{"id": 1, "ivo_brandl": 1}])
    with pytest.raises(InputError, match="its name may be personal"):
        convert("in.jsonl", "out.avro", schema=saved("s.json", OPEN))


def test_names_match_across_spellings_where_that_is_clear():
    schema = avsc("t.avsc", user_id="long", first_name="string")
    convert(jsonl("in.jsonl", [{"userId": 1, "First Name": "a"}]), "out.avro", to_schema=schema)
    assert avro("out.avro") == [{"user_id": 1, "first_name": "a"}]
    jsonl("in.jsonl", [{"userId": 1, "UserID": 2, "first_name": "a"}])
    with pytest.raises(InputError, match="userId: is not in the target's schema"):
        convert("in.jsonl", "out.avro", to_schema=schema)


def test_a_field_stays_personal_under_another_spelling():
    field = {"name": "xRef", "type": "long", "pii": True}
    schema = saved("s.avsc", {"type": "record", "name": "Row", "fields": [field]})
    steps = [{"translate": avsc("t.avsc", x_ref="long")}]
    report = statistics(jsonl("in.jsonl", [{"xRef": 1}]), schema=schema, transform=steps)["reports"][0]
    assert [(each["path"], each["withheld"]) for each in report["fields"]] == [("x_ref", True)]


def test_xml_is_read_toward_the_target():
    Path("in.xml").write_text(
        '<rows><row id="1"><flag>TRUE</flag><tag>4</tag></row><row id="2"><flag>false</flag></row></rows>'
    )
    schema = avsc("t.avsc", id="int", flag="string", tag={"type": "array", "items": "string"})
    convert("in.xml", "out.avro", to_schema=schema)
    assert avro("out.avro") == [
        {"id": 1, "flag": "TRUE", "tag": ["4"]},
        {"id": 2, "flag": "false", "tag": []},
    ]
