"""Avro schemas as field trees."""

import pytest

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.schemas.avro import avro_fields


def record(name="Row", /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def tree(schema):
    return {show_path(field.path): field for field in avro_fields(schema)}


def test_types():
    schema = record(
        born={"type": "int", "logicalType": "date"},
        fee={"type": "bytes", "logicalType": "decimal", "precision": 4},
        odd={"type": "bytes", "logicalType": "decimal"},
        alias=["null", "string"],
        either=["int", "string"],
        homes={"type": "array", "items": record("Home", city="string")},
        work="Home",
        seen={"type": "map", "values": "long"},
    )
    assert [(path, f.type, f.repeated, f.nullable) for path, f in tree(schema).items()] == [
        ("born", "date", False, False),
        ("fee", "decimal", False, False),
        ("odd", "bytes", False, False),
        ("alias", "string", False, True),
        ("either", "mixed", False, False),
        ("homes", "record", True, False),
        ("homes.city", "string", True, False),
        ("work", "record", False, False),
        ("work.city", "string", False, False),
        ("seen", "map", False, False),
        ("seen.#key", "string", True, False),
        ("seen.#value", "integer", True, False),
    ]


def test_descriptions_annotations_and_symbols():
    schema = record(plan={"type": "enum", "name": "Plan", "symbols": ["A", "B"], "doc": "General", "tier": 1})
    schema["fields"][0] |= {"doc": "Chosen plan", "default": "A", "data_catalog": {"pii": True}}
    assert {name: each.value for name, each in tree(schema)["plan"].properties.items()} == {
        "description": "Chosen plan",
        "annotations": {"tier": 1, "data_catalog": {"pii": True}},
        "symbols": ["A", "B"],
        "constraints": {"enum": ["A", "B"]},
    }


def test_recursion_is_cut():
    staff = record("acme.Staff", mail="string", boss=["null", "Staff"], firm="Firm")
    fields = tree(record("Firm", head=staff) | {"namespace": "acme"})
    assert {path: field.get("recursive") for path, field in fields.items()} == {
        "head": None,
        "head.mail": None,
        "head.boss": "head",
        "head.firm": "",
    }


def test_roots_that_are_no_record():
    assert list(tree("string")) == ["#value"]
    assert list(tree({"type": "array", "items": record(n="int")})) == ["n"]
    assert list(tree([record("A", a="int", n="int"), record("B", n="int")])) == ["a", "n"]


@pytest.mark.parametrize(
    "schema",
    [
        None,
        {},
        "Unknown",
        {"type": "record", "name": "R"},
        {"type": "array"},
        record(a=record()),
        record(a=3),
    ],
)
def test_a_bad_schema_is_refused(schema):
    with pytest.raises(InputError, match="not a valid Avro schema"):
        avro_fields(schema)


@pytest.mark.parametrize(("levels", "message"), [(40, "more than 10,000 fields"), (2000, "nested more than")])
def test_a_schema_that_explodes_is_refused(levels, message):
    schema = record("T0", n="int")
    for level in range(levels):
        schema = record(f"T{level + 1}", left=schema, right=f"T{level}")
    with pytest.raises(InputError, match=message):
        avro_fields(schema)
