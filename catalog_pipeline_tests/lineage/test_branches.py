"""Where the branches of a schema disagree on whether a field is personal, any yes wins."""

import json

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

from catalog_pipeline.lineage.sync import evaluate
from catalog_pipeline.store.migrations.versions import v010_exact_search
from catalog_pipeline_tests.support import run_command, write
from catalog_pipeline_tests.views.sample import found

MAPPING = {
    "column_mappings": {
        "custom_tags": [
            {"key": "Copied", "expression": ".pii"},
            {"key": "PII", "expression": '.level == "secret"'},
        ]
    }
}


def avro(branches):
    records = [
        {"type": "record", "name": f"R{at}", "fields": [{"name": "ref", "type": "string", **notes}]}
        for at, notes in enumerate(branches)
    ]
    return json.dumps({"type": "record", "name": "Order", "fields": [{"name": "payer", "type": records}]})


def json_schema(keyword):
    def schema(branches):
        objects = [{"properties": {"ref": {"type": "string", **notes}}} for notes in branches]
        payer = {keyword: objects}
        return json.dumps(
            {"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"payer": payer}}
        )

    return schema


def xsd(branches):
    notes = [" ".join(f'n:{key}="{str(value).lower()}"' for key, value in each.items()) for each in branches]
    choices = "".join(
        f'<sequence><element name="k{at}" type="int"/><element name="ref" type="string" {each}/></sequence>'
        for at, each in enumerate(notes)
    )
    return f"""<schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:n="urn:notes">
      <element name="order"><complexType><sequence><element name="id" type="int"/>
        <element name="payer"><complexType><choice>{choices}</choice></complexType></element>
      </sequence></complexType></element></schema>"""


SCHEMAS = {
    "union.avsc": avro,
    "choice.xsd": xsd,
    **{f"{keyword}.json": json_schema(keyword) for keyword in ("oneOf", "anyOf", "allOf")},
}


@pytest.fixture
def column_tags(tmp_path, capsys):
    def read(name, text, mapping=MAPPING):
        write(tmp_path, {name: text, "mapping.json": json.dumps(mapping)})
        result = run_command(capsys, "mappings", "test", tmp_path / "mapping.json", tmp_path / name).json
        assert result["issues"] == []
        tags = result["dataset"]["facets"]["tags"]["tags"]
        return {(tag["field"], tag["key"]): tag["value"] for tag in tags}

    return read


@pytest.mark.parametrize("name", SCHEMAS)
@pytest.mark.parametrize("step", [1, -1])
def test_a_mapping_hears_the_yes_of_any_branch(column_tags, name, step):
    branches = [{"pii": False, "level": "open"}, {}, {"pii": "yes", "level": "secret"}][::step]
    tags = column_tags(name, SCHEMAS[name](branches))
    assert (tags["payer.ref", "Copied"], tags["payer.ref", "PII"]) == ("yes", "true")
    assert tags["payer", "PII"] == "false"


def test_a_yes_among_the_values_of_one_expression_wins(column_tags):
    schema = json.dumps({"properties": {"ref": {"oneOf": [{"private": False}, {"private": True}]}}})
    mapping = {"column_mappings": {"custom_tags": [{"key": "PII", "expression": ".oneOf[]?.private"}]}}
    assert column_tags("s.json", schema, mapping) == {("ref", "PII"): "true"}


@pytest.mark.parametrize(("of_group", "of_field"), [("true", "false"), ("false", "true")])
def test_a_oneof_speaks_for_its_fields(column_tags, of_group, of_field):
    schema = f"""syntax = "proto3";
      import "google/protobuf/descriptor.proto";
      message Order {{
        oneof payer {{ option (Group.pii) = {of_group}; string ref = 1 [(pii) = {of_field}];
                      string firm = 2; }}
        optional string depot = 3;
      }}
      message Group {{ extend google.protobuf.OneofOptions {{ bool pii = 50001; }} }}
      extend google.protobuf.FieldOptions {{ bool pii = 50001; }}"""
    tags = column_tags("s.proto", schema)
    assert [tags.get((path, "Copied")) for path in ("ref", "firm", "depot")] == ["true", of_group, None]


@pytest.mark.parametrize("yes", [{"pii": True}, {"pii": "Yes"}, {"x-PII": 1}, {"catalog": {"pii": "y"}}])
def test_a_file_is_masked_by_the_yes_of_any_branch(project, yes):
    no = {"pii": False, "catalog": {"pii": False}}
    files = {}
    for name, branches in (("early", [yes, no]), ("late", [no, yes])):
        ref = {"oneOf": [{"type": "string", **notes} for notes in branches]}
        schema = {"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"ref": ref}}
        files |= {f"{name}.schema.json": json.dumps(schema), f"{name}.jsonl": '{"ref": "plum"}\n'}
    project.run(files)
    for name in ("early", "late"):
        assert json.loads((project.masked / f"{name}.jsonl").read_text())["ref"] != "plum"


@pytest.mark.both_databases
def test_an_upgrade_reads_again_the_subjects_whose_no_may_hide_a_yes(project, monkeypatch):
    write(project.root / "registry", {"hidden.avsc": avro([{"pii": False}, {"pii": True}])})
    write(project.root / "registry", {"plain.avsc": avro([{"pii": False}]), "silent.avsc": avro([{}])})
    project.configure(registries={"events": {"type": "folder", "path": "registry"}})
    with monkeypatch.context() as patch:  # as release 0.1 read them: the first branch wins
        patch.setattr("catalog_pipeline.schemas.shapes.merged", lambda first, second: first or second)
        evaluate(project.workspace, "events", 0)
    assert found(project, pii=True) == []

    with (
        project.workspace.store.changing("test", "upgrade") as catalog,
        Operations.context(MigrationContext.configure(catalog.connection)),
    ):
        v010_exact_search.fetch_doubtful_subjects_again()
    outcome, changed = evaluate(project.workspace, "events", 0)
    assert (outcome["evaluated"], [each.name for each in changed]) == (2, ["hidden"])
    assert found(project, pii=True) == ["payer.ref"]
