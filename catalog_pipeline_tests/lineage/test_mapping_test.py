"""`mappings test`: the document, the facets and the issues."""

import json
from pathlib import Path

import pytest

from catalog_pipeline.lineage.jq import programs
from catalog_pipeline_tests.lineage.registry import mapping, noted, record
from catalog_pipeline_tests.lineage.spec import validate_facets
from catalog_pipeline_tests.support import run_command


@pytest.fixture
def attempt(capsys):
    def run(document, schema=None, name="event.avsc"):
        for file, content in (("mapping.json", document), (name, schema or record("id"))):
            Path(file).write_text(content if isinstance(content, str) else json.dumps(content))
        return run_command(capsys, "mappings", "test", "mapping.json", name)

    return run


def tags(result):
    found = result.json["dataset"]["facets"].get("tags", {"tags": []})["tags"]
    return {(tag["field"], tag["key"]) if "field" in tag else tag["key"]: tag["value"] for tag in found}


def kinds(result):
    return {issue["mapping"]: issue["kind"] for issue in result.json["issues"]}


def test_the_public_example(shared, capsys):
    folder = shared / "mapping-example"
    result = run_command(capsys, "mappings", "test", folder / "mapping.json", folder / "customer-event.avsc")
    facets = result.json["dataset"]["facets"]
    assert (result.code, result.json["issues"]) == (0, [])
    validate_facets(shared, facets)
    for name, body in json.loads((folder / "expected-facets.json").read_bytes()).items():
        assert {key: value for key, value in facets[name].items() if key[0] != "_"} == body


def test_the_dataset_and_an_issue(attempt):
    schema = record(noted("id", pii=False), "email", who="ops", what="Orders", see="https://example.org/o")
    document = mapping(
        columns={"PII": ".notes.pii"},
        ownership=".notes.who",
        documentation=".notes.what",
        resources=".notes.see",
    )
    result = attempt("\ufeff" + json.dumps(document), schema)
    dataset, facets = result.json["dataset"], result.json["dataset"]["facets"]
    assert (result.code, dataset["namespace"], dataset["name"]) == (1, "local", "event")
    assert facets["ownership"]["owners"] == [{"name": "ops"}]
    assert facets["documentation"]["description"] == "Orders"
    assert facets["catalogPipeline_resources"]["resources"][0]["url"] == "https://example.org/o"
    assert [field["name"] for field in facets["schema"]["fields"]] == ["id", "email"]
    assert tags(result) == {("id", "PII"): "false"}
    assert result.json["issues"] == [
        {
            "kind": "missing",
            "mapping": "PII",
            "field": "email",
            "message": ".notes.pii is required but absent",
        }
    ]


NOTES = {
    "none": None,
    "no": False,
    "zero": 0,
    "rate": 1.5,
    "long": 10**21 + 1,
    "blank": " ",
    "empty": [],
    "tier": "tier-10",
}
ISSUES = {
    ".notes.absent": "missing",
    ".notes.none.deeper": "missing",
    ".notes.blank": "missing",
    "empty": "missing",
    '.notes.absent | contains("a", "b")': "missing",
    ".notes.absent | ascii_downcase": "missing",
    ".notes.absent[]": "missing",
    ".notes | .x-absent? | ascii_downcase": "missing",
    '.["notes"].empty[0] | ascii_downcase': "missing",
    ".notes.none": "null",
    '.notes.none | contains("a", "b")': "null",
    ".notes.none | ascii_downcase": "null",
    "nil": "null",
    "({} | .a)?": "null",
    ".notes": "malformed",
    "[1]": "malformed",
    "1, 2": "malformed",
    '.notes.tier | contains("tier-1", "tier-2")': "rejected",
    ".notes.tier | to-long": "error",
    ".notes.absent | length > 0 or .notes.tier | to-long": "error",
    "error(null)": "error",
    '1, error("late")': "error",
}


@pytest.mark.parametrize("required", [True, False])
def test_the_kinds_of_issue(attempt, required):
    result = attempt(mapping({text: text for text in ISSUES}, required=required), record("id", **NOTES))
    expected = {text: kind for text, kind in ISSUES.items() if required or kind not in ("missing", "null")}
    assert (kinds(result), tags(result)) == (expected, {})


def test_values_are_written_as_text(attempt):
    result = attempt(
        mapping({key: f".notes.{key}" for key in ("no", "zero", "rate", "long")}), record(**NOTES)
    )
    assert tags(result) == {"no": "false", "zero": "0", "rate": "1.5", "long": "1000000000000000000001"}
    assert result.code == 0


def test_operations_check_their_shapes_and_keep_what_is_right(attempt):
    links = '["https://example.org/a", "see the wiki", "javascript://x/%0Aalert(1)"]'
    result = attempt(mapping(tags='"a", ["b", "a", 3]', ownership="[]", documentation="7", resources=links))
    assert kinds(result) == {
        **dict.fromkeys(("add_tags", "add_documentation", "add_resources"), "malformed"),
        "add_ownership": "missing",
    }
    assert tags(result) == {"a": "true", "b": "true"}
    assert len(result.json["dataset"]["facets"]["catalogPipeline_resources"]["resources"]) == 1


def test_a_rejected_list_names_only_the_items_that_are_no_option(attempt):
    result = attempt(mapping(tags='.notes.tags | contains("a", "b")'), record(tags=["a", "z"]))
    assert result.json["issues"][0]["message"].endswith(' does not allow "z"')


def test_one_fields_failure_costs_only_that_field(attempt):
    schema = record(noted("a", n="1"), noted("b", n="x"), noted("c", n=None), "d")
    result = attempt(mapping(columns={"N": ".notes.n | to-long"}), schema)
    assert tags(result) == {("a", "N"): "1"}
    assert {each["field"]: each["kind"] for each in result.json["issues"]} == {
        "b": "error",
        "c": "null",
        "d": "missing",
    }


def test_columns_of_nested_and_reused_avro_types(attempt):
    place = {"type": "record", "name": "Place", "fields": [noted("city", pii=True)]}
    schema = record(noted("home", place), noted("past", {"type": "array", "items": "Place"}))
    result = attempt(mapping(columns={"PII": ".notes.pii"}, required=False), schema)
    assert tags(result) == {("home.city", "PII"): "true", ("past.city", "PII"): "true"}
    home, past = result.json["dataset"]["facets"]["schema"]["fields"]
    assert (home["fields"][0]["name"], past["type"]) == ("city", "array<record>")


def test_columns_of_a_json_schema_that_refers_to_another_file(attempt):
    Path("mail.json").write_text('{"type": "string", "x-level": "high"}')
    schema = {"properties": {"mail": {"$ref": "mail.json"}, "id": {"x-level": "low"}, "any": True}}
    result = attempt(mapping(columns={"Level": '.["x-level"]?'}, required=False), schema, "event.json")
    assert tags(result) == {("mail", "Level"): "high", ("id", "Level"): "low"}


def test_columns_of_a_protobuf_schema(attempt):
    schema = 'syntax = "proto3"; message Ping { Spot at = 1; } message Spot { string city = 1; }'
    result = attempt(mapping(columns={"Name": ".name"}), schema, "ping.proto")
    assert tags(result) == {("at", "Name"): "at", ("at.city", "Name"): "city"}


def test_a_bare_primitive_has_one_field(attempt):
    result = attempt(mapping(columns={"PII": ".pii"}, tags=".notes.tags", required=False), '"string"')
    assert len(result.json["dataset"]["facets"]["schema"]["fields"]) == 1
    assert result.json["issues"] == []


@pytest.mark.parametrize("name", ["key.avsc", "key.json"])
def test_a_bare_primitive_is_the_definition_of_its_field(attempt, name):
    result = attempt(mapping(columns={"PII": ".pii", "Kind": ".kind"}), {"type": "string", "pii": True}, name)
    assert (tags(result), kinds(result)) == ({("#value", "PII"): "true"}, {"Kind": "missing"})


def test_a_schema_that_does_not_parse_is_an_issue(attempt):
    result = attempt({}, '{"type": "nothing"}')
    assert (result.code, kinds(result)) == (1, {"schema": "error"})


@pytest.mark.parametrize("document", [{}, {"mappings": None}, {"mappings": {"ops": {"add_tags": {}}}}])
def test_every_part_may_be_empty(attempt, document):
    assert list(attempt(document).json["dataset"]["facets"]) == ["catalog", "schema", "version"]


TAG = {"key": "K", "expression": ".a"}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('{"mappings":\n', "line 2, column 1: not JSON"),
        ('{"mappings": {}, "mappings": {}}', "'mappings' is given twice"),
        ([1], "the document: must be an object"),
        ({"mapings": {}}, "did you mean 'mappings'"),
        (mapping(owner=".a"), "mappings.ops: there is no operation 'add_owner'"),
        (mapping(tags=".a |"), "mappings.ops.add_tags.expression: does not compile: it ends too early"),
        (
            mapping(columns={"K": "lenght"}),
            "custom_tags[0].expression: does not compile: lenght at character 1 is not a function",
        ),
        ({"mappings": {"custom_tags": [TAG, TAG]}}, "mappings.custom_tags[1].key: 'K' is given twice"),
        ({"mappings": {"custom_tags": TAG}}, "mappings.custom_tags: must be a list"),
        ({"mappings": {"custom_tags": [{"key": "K"}]}}, "custom_tags[0].expression: must be a text"),
        ({"mappings": {"custom_tags": [{**TAG, "is_required": "no"}]}}, "is_required: must be true or false"),
    ],
)
def test_an_invalid_mapping_is_refused_with_place_and_cause(attempt, document, message):
    result = attempt(document)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_expressions_see_no_environment_and_write_nowhere(attempt, monkeypatch):
    monkeypatch.setenv("PLANTED", "a-secret")
    outside = ("input", "[inputs]", "halt", "halt_error", '"x" | modulemeta', "input_filename")
    quiet = {"env": "[env, $ENV] | tojson", "debug": '"shout" | debug | stderr'}
    result = attempt(mapping({**quiet, **{text: text for text in outside}}))
    assert tags(result) == {"env": "[{},{}]", "debug": "shout"}
    assert (kinds(result), result.err) == (dict.fromkeys(outside, "error"), "")


@pytest.mark.parametrize(
    ("expression", "seconds", "cause"),
    [
        ("last(repeat(1))", 0.2, "out of time"),
        (".name[:1] * 1e9", 5, "out of memory"),
        (".name * 1e6", 5, "out of memory"),
        ("reduce range(20000) as $level (0; [.])", 5, "nested too deeply"),
    ],
)
def test_an_expression_past_a_limit_costs_one_issue(attempt, monkeypatch, expression, seconds, cause):
    monkeypatch.setattr(programs, "SECONDS", seconds)
    result = attempt(mapping({"Bad": expression, "Good": ".name"}, {"Name": ".name"}))
    [issue] = result.json["issues"]
    assert (issue["kind"], issue["mapping"]) == ("error", "Bad")
    assert f"{cause}; " in issue["message"]
    assert tags(result) == {"Good": "Event", ("id", "Name"): "id"}
