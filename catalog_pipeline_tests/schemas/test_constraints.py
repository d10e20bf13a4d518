"""Events are held to all of their JSON Schema, not only to its types."""

import json
from unittest.mock import patch

import pytest
from jsonschema import Draft202012Validator

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.json.codec import JsonLinesCodec
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.schemas.languages import event_type
from catalog_pipeline_tests.formats.values import Read, written

DRAFT4 = "http://json-schema.org/draft-04/schema#"


def schema_of(document, **references):
    others = {f"{name}.json": schema_of(each) for name, each in references.items()}
    return Schema(Language.JSON, json.dumps(document), others)


def holding(member, **more):
    return {"type": "object", "properties": {"v": member}, **more}


def reasons(document, *values, **references):
    schema = schema_of(document, **references)
    data = "\n".join(map(json.dumps, values)).encode()
    return Read(JsonLinesCodec, data, event_type(schema), schema).reasons


@pytest.mark.parametrize(
    ("member", "good", "bad", "reason"),
    [
        ({"type": "integer", "minimum": 1}, 1, 0, "v: fails the schema's 'minimum'"),
        ({"type": "number", "multipleOf": 0.01}, 19.99, 0.005, "v: fails the schema's 'multipleOf'"),
        ({"type": "number", "format": "float", "maximum": 0.1}, 0.1, 0.2, "v: fails the schema's 'maximum'"),
        ({"type": "string", "pattern": "^[A-Z]+$"}, "AB", "Ivo", "v: fails the schema's 'pattern'"),
        ({"type": "integer", "enum": [1, 2]}, 2, 3, "v: fails the schema's 'enum'"),
        ({"type": "string"}, "", None, "v: is null, which the schema does not allow"),
        ({"type": "string", "nullable": True, "minLength": 1}, None, "", "v: fails the schema's 'minLength'"),
        ({"type": ["string", "integer"]}, 1, True, "v: fails the schema's 'type'"),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, 0.5, 1, "v: fails the schema's 'oneOf'"),
        (
            {"type": "array", "items": holding({"const": 1})},
            [{"v": 1}],
            [{"v": 2}],
            "v.v: fails the schema's 'const'",
        ),
        (
            {"type": "object", "additionalProperties": {"type": "integer", "minimum": 1}},
            {"Ivo": 1},
            {"Ivo": 0},
            "v.#value: fails the schema's 'minimum'",
        ),
        (
            holding({"type": ["string", "null"]}, required=["v"]),
            {"v": None},
            {},
            "v.v: is required, but absent",
        ),
        (
            {"type": "string", "format": "date-time", "pattern": r"\.000Z$"},
            "2026-03-01T12:00:00.000Z",
            "2026-03-01T12:00:00Z",
            "v: fails the schema's 'pattern'",
        ),
        ({"$ref": "#"}, {"v": {}}, {"v": 1}, "v: fails the schema's 'type'"),
    ],
)
def test_the_field_and_keyword_are_named(member, good, bad, reason):
    assert reasons(holding(member), {"v": good}, {}, {"v": bad}) == [f"3: {reason}"]


def test_drafts_references_and_a_schema_of_the_whole_file():
    failed = ["2: v: fails the schema's 'minimum'"]
    values = {"v": 2}, {"v": 0}
    old = {"type": "integer", "minimum": 0, "exclusiveMinimum": True}
    assert reasons({"$schema": DRAFT4, **holding(old)}, *values) == reasons(holding(old), *values) == failed
    positive = {"type": "integer", "minimum": 1}
    assert reasons(holding({"$ref": "count.json"}), *values, count=positive) == failed
    assert reasons({"type": "array", "items": holding(positive)}, *values) == failed
    items = {"$id": "https://example.org/a.json", "type": "array", "items": {"$ref": "#/$defs/row"}}
    assert reasons({**items, "$defs": {"row": holding(positive)}}, *values) == failed


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ({"type": "string", "pattern": "("}, "the pattern"),
        ({"type": "string", "minLength": "1"}, "wrong kind"),
    ],
)
def test_a_fault_of_the_schema_stops_the_reading(member, cause):
    with pytest.raises(InputError, match=cause):
        reasons(holding(member), {"v": "Ivo"})


def test_a_recursive_schema_holds_down_to_the_limit_of_nesting():
    schema = holding({"anyOf": [{"$ref": "#"}, {"type": "integer", "minimum": 1}]})
    good, bad = 1, 0
    for _ in range(100):
        good, bad = {"v": good}, {"v": bad}
    assert [each[:2] for each in reasons(schema, good, bad, {"v": good})] == ["2:", "3:"]


def test_nothing_is_fetched():
    with patch("socket.socket", side_effect=AssertionError):
        for reference in ("https://example.org/a.json", "https://example.org/a.json#/$defs/b"):
            assert reasons(holding({"$ref": reference}), {"v": 1}, {"v": None}) == []


def test_a_member_that_is_allowed_but_not_listed_does_not_vanish():
    schema = schema_of(holding({"type": "integer"}))
    codec = JsonLinesCodec(event_type(schema), schema, ReadOptions(lambda _: False))
    assert codec.encode(codec.decode(b'{"v": 1, "w": 2}')) == b'{"v":1,"w":2}'
    assert reasons(holding({"type": "integer"}, additionalProperties=False), {"v": 1, "w": 2}) == [
        "1: w: is not in the schema, so it would be lost"
    ]


def test_what_is_written_is_valid():
    document = holding({"type": "array", "items": holding({"type": "integer", "minimum": 1})})
    schema, rejects = schema_of(document), []
    values = [{"v": None}, {"v": [{"v": None}, {"v": 1}]}, {"v": [{"v": 0}]}]
    lines = written(JsonLinesCodec, event_type(schema), values, schema, rejects).splitlines()
    assert lines == [b"{}", b'{"v":[{},{"v":1}]}']
    assert all(Draft202012Validator(document).is_valid(json.loads(line)) for line in lines)
    assert [each.position for each in rejects] == [3]
    assert values[1] == {"v": [{"v": None}, {"v": 1}]}
