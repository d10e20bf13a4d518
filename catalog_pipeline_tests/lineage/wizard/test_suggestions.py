"""Suggested mappings. Each is also run, to see that it finds what it promises."""

import json
from unittest import mock

import pytest

from catalog_pipeline.lineage.sync import evaluate
from catalog_pipeline.lineage.wizard.suggestions import suggest
from catalog_pipeline.lineage.wizard.trials import try_mapping
from catalog_pipeline_tests.support import write

WIKI = "https://wiki.example.org/orders"
OPTIONS = """syntax = "proto3"; package acme; import "google/protobuf/descriptor.proto";
option java_package = "org.example"; option (team) = "billing";
message Notes { repeated string labels = 1; }
extend google.protobuf.FileOptions { string team = 50001; }
extend google.protobuf.MessageOptions { Notes notes = 50001; string type = 50002; }
extend google.protobuf.FieldOptions { bool pii = 50001; }
// An order.
message Order {
  option (notes) = {labels: ["gdpr"]}; option (type) = "fact";
  string id = 1 [(pii) = false, deprecated = true]; string email = 2 [(pii) = true];
}"""


def avro(annotations=None, *fields):
    members = [{"name": f"f{at}", "type": "string", **each} for at, each in enumerate(fields or [{}])]
    return {"type": "record", "name": "Event", "namespace": "shop", "fields": members, **(annotations or {})}


class Suggested:
    def __init__(self, project, schemas, kind="avro", suffix="avsc"):
        texts = [each if isinstance(each, str) else json.dumps(each) for each in schemas]
        write(project.root / "shop", {f"s{at}.{suffix}": text for at, text in enumerate(texts)})
        project.configure(registries={"shop": {"type": "folder", "path": "shop"}})
        self.place = project.workspace, "shop", kind
        self.found = suggest(*self.place)

    def part(self, name, detail="expression"):
        return {each["key"]: each[detail] for each in self.found[name]}

    def gives(self, at):
        """What the recommended mapping makes of a schema. It must raise no issue there."""
        trial = try_mapping(*self.place, self.found["mapping"], f"s{at}", sample=0)
        assert trial["issues"] == []
        facets = trial["dataset"]["facets"]
        tags = facets.get("tags", {}).get("tags", ())
        return {
            "owners": [each["name"] for each in facets.get("ownership", {}).get("owners", ())],
            "documentation": facets.get("documentation", {}).get("description"),
            "resources": [r["url"] for r in facets.get("catalogPipeline_resources", {}).get("resources", ())],
            "tags": {f"{tag.get('field', '')} {tag['key']}".strip(): tag["value"] for tag in tags},
        }


def test_each_operation_and_tag_is_found_inside_an_object(project):
    notes = {"owner": "billing", "labels": ["gdpr"], "summary": "Orders", "wiki": WIKI, "costCentre": 41}
    field = {"meta": {"retention": "2 years", "isPii": True}}
    found = Suggested(project, [avro({"meta": notes}, field)])
    assert found.gives(0) == {
        "owners": ["billing"],
        "documentation": "Orders",
        "resources": [WIKI],
        "tags": {"gdpr": "true", "Cost centre": "41", "f0 PII": "true", "f0 Retention": "2 years"},
    }
    assert list(found.part("column_tags")) == ["PII", "Retention"]
    assert found.part("ops", "example")["add_ownership"] == "billing"


@pytest.mark.parametrize(
    ("annotations", "key", "expected"),
    [
        ({"x-owner": "billing"}, "owners", ["billing"]),
        ({'say "hi" \\(1)': {"ownedBy": "billing"}}, "owners", ["billing"]),
        ({"owners": [{"name": "ana"}, {"name": "bo"}]}, "owners", ["ana", "bo"]),
        ({"owner": {"type": "group", "name": "billing"}}, "owners", ["billing"]),
        ({"author": "ana", "owner": "billing"}, "owners", ["billing"]),
        ({"verantwortlich": "ana@example.org"}, "owners", ["ana@example.org"]),
        ({"owner_type": "group", "team_id": 7}, "owners", []),
        ({"tags": "gdpr, gold"}, "tags", {"gdpr": "true", "gold": "true"}),
        ({"etiquetas": ["gdpr"]}, "tags", {"gdpr": "true"}),
        ({"labels": {"env": "prod"}}, "tags", {"Env": "prod"}),
        ({"tags": ["a"], "regions": ["eu", "us"]}, "tags", {"a": "true", "Regions": "eu, us"}),
        ({"a": {"zone": "eu"}, "b": {"zone": "us"}}, "tags", {"Zone": "eu", "B zone": "us"}),
        (
            {"zweck": "Ein Ereignis je Bestellung im Laden"},
            "documentation",
            "Ein Ereignis je Bestellung im Laden",
        ),
        ({"doc": "Orders", "docs": WIKI}, "documentation", "Orders"),
        ({"links": [{"url": WIKI}], "repo": f"{WIKI}.git"}, "resources", [WIKI, f"{WIKI}.git"]),
    ],
)
def test_by_the_name_of_a_key_or_the_shape_of_its_value(project, annotations, key, expected):
    assert Suggested(project, [avro(annotations)]).gives(0)[key] == expected


def test_conventions_side_by_side_are_joined(project):
    schemas = [
        avro({"meta": {"owner": "billing", "description": "Orders", "domain": "sales"}}, {"pii": False}),
        avro({"x-team": "stock", "doc": "Parcels", "x-domain": "depot", "meta": "none"}, {"x-pii": True}),
    ]
    found = Suggested(project, schemas)
    assert found.part("ops") == {
        "add_ownership": '.meta.owner? // .["x-team"]',
        "add_documentation": ".meta.description? // .doc",
    }
    assert found.gives(0)["tags"] == {"Domain": "sales", "f0 PII": "false"}
    assert found.gives(1)["owners"] == ["stock"]
    assert found.gives(1)["tags"].items() >= {"Domain": "depot", "f0 PII": "true"}.items()


def test_an_owner_may_be_a_name_here_and_an_object_there(project):
    found = Suggested(project, [avro({"owner": "billing"}), avro({"owner": {"name": "stock"}})])
    assert [found.gives(at)["owners"] for at in (0, 1)] == [["billing"], ["stock"]]


def test_shares_decide_what_is_required_and_recommended(project):
    having = {"domain": 39, "tier": 20, "zone": 2}
    schemas = [avro({key: "a" for key, count in having.items() if at < count}) for at in range(40)]
    found = Suggested(project, [*schemas, "{ not a schema"])
    assert (found.found["subjects"], found.found["examined"]) == (41, 40)
    assert found.part("custom_tags", "share") == {"Domain": 0.975, "Tier": 0.5, "Zone": 0.05}
    tags = found.found["mapping"]["mappings"]["custom_tags"]
    assert {tag["key"]: tag["is_required"] for tag in tags} == {"Domain": True, "Tier": False}
    evaluate(project.workspace, "shop", 0)
    assert suggest(*found.place) == found.found | {"schemas_at": mock.ANY}


@pytest.mark.parametrize(
    ("personal", "other", "expected"),
    [
        ({"confluent:tags": ["PII", "eu"]}, {"confluent:tags": ["eu"]}, {"f0 PII": "true"}),
        ({"class": "pii"}, {"class": "public"}, {"f0 PII": "true"}),
        ({"type": {"type": "string", "pii": "yes"}}, {}, {"f0 PII": "yes"}),
        ({"personalData": True}, {"personalData": False}, {"f0 PII": "true", "f1 PII": "false"}),
        ({"non_pii": False}, {"non_pii": True}, {}),
        ({"pii": "email"}, {}, {}),
    ],
)
def test_only_a_yes_or_no_becomes_the_pii_tag(project, personal, other, expected):
    tags = Suggested(project, [avro({}, personal, other, {})]).gives(0)["tags"]
    assert {key: value for key, value in tags.items() if key.partition(" ")[2] == "PII"} == expected


def test_a_languages_own_keywords_and_sample_values_are_never_suggested(project):
    day = {
        "type": {"type": "int", "logicalType": "date", "connect.version": 1},
        "default": 0,
        "aliases": ["a"],
    }
    found = Suggested(
        project, [avro({"connect.name": "a.B"}, day, {"example": "una@example.org"}), '"string"']
    )
    assert [found.found[part] for part in ("ops", "custom_tags", "column_tags")] == [[], [], []]


def test_json_schema(project):
    owner = {"type": "string", "format": "email", "examples": ["una@example.org"], "x-pii": True}
    schema = {"$id": WIKI, "title": "Order", "x-owner": "billing", "properties": {"owner": owner}}
    found = Suggested(project, [{**schema, "required": ["owner"]}], "json", "json")
    assert found.part("ops") == {"add_ownership": '.["x-owner"]', "add_documentation": ".title"}
    assert found.gives(0)["tags"] == {"owner PII": "true"}


def test_protobuf_options_of_files_messages_and_fields(project):
    assert Suggested(project, [OPTIONS], "protobuf", "proto").gives(0) == {
        "owners": ["billing"],
        "documentation": "An order.",
        "resources": [],
        "tags": {"gdpr": "true", "Type": "fact", "id PII": "false", "email PII": "true"},
    }


def test_the_command_prints_a_table_or_a_mapping_to_set(project):
    Suggested(project, [avro({"x-owner": "billing"})])
    assert '.["x-owner"]' in project.command("mappings", "suggest", "shop", "avro").out
    assert "No annotations in 0 of 0" in project.command("mappings", "suggest", "shop", "json").out
    write(
        project.root, {"made.json": project.command("mappings", "suggest", "shop", "avro", "--mapping").out}
    )
    assert project.command("mappings", "set", "shop", "avro", project.root / "made.json").code == 0
    assert project.command("mappings", "suggest", "shpo", "avro").code == 2


def test_the_published_example_is_suggested_much_as_it_was_written(project, shared):
    folder = shared / "mapping-example"
    found = Suggested(project, [(folder / "customer-event.avsc").read_text()])
    written = json.loads((folder / "mapping.json").read_text())
    assert found.part("ops") == {name: op["expression"] for name, op in written["mappings"]["ops"].items()}
    columns = written["column_mappings"]["custom_tags"]
    assert found.part("column_tags") == {tag["key"]: tag["expression"] for tag in columns}
