"""The `mask` transform keeps events valid by their schemas."""

import json
from pathlib import Path

import fastavro
import jsonschema
import pytest

import catalog_pipeline
from catalog_pipeline_tests.support import KEY, places_holding, write

GENDERS = ["FEMALE", "MALE"]


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("CATALOG_PIPELINE_MASK_KEY", KEY)


def masked_avro(types, records, names):
    schema = {"type": "record", "name": "R", "fields": [{"name": n, "type": t} for n, t in types.items()]}
    with Path("in.avro").open("wb") as out:
        fastavro.writer(out, schema, records)
    catalog_pipeline.convert("in.avro", "out/a.avro", transform=[{"mask": names}])
    with Path("out/a.avro").open("rb") as stream:
        reader = fastavro.reader(stream)
        return {each["name"]: each["type"] for each in reader.writer_schema["fields"]}, list(reader)


def test_an_enum_stays_one_and_is_drawn_by_the_person():
    types = {"email": "string", "gender": {"type": "enum", "name": "G", "symbols": GENDERS}}
    records = [{"email": f"p{n % 40}@post.test", "gender": GENDERS[n % 2]} for n in range(80)]
    written, copy = masked_avro(types, records, ["email", "gender"])
    assert written["gender"]["symbols"] == GENDERS
    assert len({(old["gender"], new["gender"]) for old, new in zip(records, copy, strict=True)}) == 4
    assert copy[:40] == copy[40:]


def test_an_enum_of_people_becomes_text():
    types = {"agent": {"type": "enum", "name": "A", "symbols": ["IVO_BRANDL", "MARIA_OSEI"]}}
    written, _ = masked_avro(types, [{"agent": "IVO_BRANDL"}], ["agent"])
    assert written["agent"] == "string"
    assert not places_holding("BRANDL", "out")


@pytest.mark.parametrize("role", ["schema", "to_schema"])
def test_masks_meet_a_json_schema(role):
    diagnoses = {"type": "array", "uniqueItems": True, "items": {"enum": ["asthma", "flu", "gout"]}}
    properties = {
        "passport": {"type": "string", "pattern": "^[CK][0-9]{8}$"},
        "age": {"type": "integer", "minimum": 18, "maximum": 21},
        "diagnosis": diagnoses,
    }
    schema = {"type": "object", "properties": properties}
    records = [{"passport": f"C{10_000_019 + n}", "age": 20, "diagnosis": ["flu", "gout"]} for n in range(30)]
    write(".", {"a.json": json.dumps(records), "s.schema.json": json.dumps(schema)})
    options = {role: "s.schema.json", "transform": [{"mask": [*properties]}]}
    catalog_pipeline.convert("a.json", "out/a.jsonl", **options)
    copy = list(map(json.loads, Path("out/a.jsonl").read_text().splitlines()))
    jsonschema.validate(copy, {"items": schema, "minItems": 30})
    assert not places_holding(records[0]["passport"], "out")
