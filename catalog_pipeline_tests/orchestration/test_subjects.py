"""The lineage asset, and the nodes of registries and subjects."""

import shutil

import dagster as dg
import pytest

from catalog_pipeline import build_definitions
from catalog_pipeline.orchestration import nodes
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline_tests.lineage.receiver import written_events
from catalog_pipeline_tests.orchestration.registries import add_registries, check, evaluate, mapping, schema
from catalog_pipeline_tests.support import write

REGISTRY, ORDERS = "shop/shop_registry", "shop/subjects/orders"


@pytest.fixture
def instance(project):
    add_registries(project, "shop")
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


def graph(project):
    definitions = build_definitions(project.file)
    dg.Definitions.validate_loadable(definitions)
    return definitions.resolve_asset_graph()


def node(project, path):
    return graph(project).get(dg.AssetKey(path.split("/")))


def test_a_subject_is_a_node_with_what_its_mapping_found(project, instance):
    annotated = schema(
        doc="Orders",
        owner=["ivo@example.org", "Zoë's team", "team:sales", "_@x", "zoë@example.org"],
        tags=["tier-1", "größe / 2"],
        links=["https://example.org/a", "ftp://example.org/b"],
    )
    write(project.root, {"shop/orders.avsc": annotated, "shop.json": mapping(Domain='"retail sales"')})
    assert evaluate(project, instance).success

    found = node(project, ORDERS)
    assert (found.description, found.kinds) == ("Orders", {"avro"})
    assert [key.to_user_string() for key in found.parent_keys] == [REGISTRY]
    assert found.owners == [
        "ivo@example.org",
        "team:Zoë's team",
        "team:sales",
        "team:_@x",
        "team:zoë@example.org",
    ]
    assert (found.tags["tier-1"], found.tags["Domain"][:13]) == ("true", "retail_sales_")
    metadata = found.metadata
    assert (metadata["tags"]["Domain"], metadata["version"]) == ("retail sales", 1)
    assert (metadata["resource 1"].url, metadata["resource 2"]) == (
        "https://example.org/a",
        "ftp://example.org/b",
    )
    tags = {column.name: column.tags for column in metadata["dagster/column_schema"].columns}
    assert tags == {
        "id": {"PII": "false"},
        "email": {"PII": "true", "pii": "true", "classification": "EMAIL"},
    }


def test_a_backfill_evaluates_everything_and_adds_no_version_or_event(project, instance):
    evaluate(project, instance)
    again = evaluate(project, instance)
    [materialization] = again.asset_materializations_for_node("registries__lineage")
    assert [materialization.metadata[name].value for name in ("evaluated", "new_versions")] == [1, 0]
    assert (again.get_asset_check_evaluations(), len(written_events(project))) == ([], 1)


def test_a_new_version_brings_its_checks_even_where_their_results_stay(project, instance):
    write(project.root, {"shop/refunds.avsc": schema()})
    evaluate(project, instance)
    write(project.root, {"shop/orders.avsc": schema(doc="Orders")})
    evaluations = evaluate(project, instance).get_asset_check_evaluations()
    assert [each.asset_key.to_user_string() for each in evaluations] == [REGISTRY] * 3 + [ORDERS] * 2


def test_a_run_shows_the_checks_of_what_a_command_changed(project, instance):
    evaluate(project, instance)
    write(project.root, {"shop/orders.avsc": schema(owner=None)})
    project.command("subjects", "sync")
    evaluate(project, instance)
    assert not check(instance, ORDERS, "mapping_quality")[0]


def test_issues_and_undeclared_personal_fields_fail_checks_until_mended(project, instance):
    broken = schema(owner=None, fields=[{"name": "email", "type": "string", "pii": False}])
    write(project.root, {"shop/orders.avsc": broken})
    evaluate(project, instance)
    passed, message = check(instance, ORDERS, "mapping_quality")
    assert (passed, ".owner is required but null" in message) == (False, True)
    passed, message = check(instance, ORDERS, "declared_pii")
    assert (passed, "email" in message) == (False, True)
    assert check(instance, REGISTRY, "mapping_quality") == (False, "1 issue in 1 subject")

    write(project.root, {"shop/orders.avsc": schema()})
    evaluate(project, instance)
    declared = graph(project).asset_check_keys
    assert len(declared) == 5
    assert all(check(instance, key.asset_key.to_user_string(), key.name)[0] for key in declared)


def test_a_refused_mapping_and_a_missing_folder_show_on_the_registry(project, instance):
    evaluate(project, instance)
    write(project.root, {"shop.json": "{"})
    assert evaluate(project, instance).success
    passed, message = check(instance, REGISTRY, "mappings_accepted")
    assert (passed, "shop.json" in message) == (False, True)

    shutil.rmtree(project.root / "shop")
    assert not evaluate(project, instance).success
    assert (check(instance, REGISTRY, "reachable")[0], node(project, ORDERS).owners) == (
        False,
        ["team:sales"],
    )


def test_a_removed_subject_is_marked_so(project, instance):
    write(project.root, {"shop/refunds.avsc": schema()})
    evaluate(project, instance)
    (project.root / "shop" / "orders.avsc").unlink()
    evaluate(project, instance)
    found = node(project, ORDERS)
    assert (found.tags["removed"], found.description[:8], found.check_keys) == ("true", "Removed:", set())
    assert (
        instance.get_latest_materialization_event(found.key).asset_materialization.metadata["removed"].value
    )
    assert node(project, REGISTRY).description == "1 subject."
    assert node(project, REGISTRY).metadata["dagster/uri"] == str(project.root / "shop")


def test_checks_can_be_executed_in_the_ui(project, instance):
    evaluate(project, instance)
    job = dg.Definitions(jobs=[dg.define_asset_job("checks", dg.AssetSelection.all_asset_checks())])
    job = dg.Definitions.merge(build_definitions(project.file), job).resolve_job_def("checks")
    evaluations = job.execute_in_process(instance=instance).get_asset_check_evaluations()
    assert [evaluation.passed for evaluation in evaluations] == [True] * 5


def test_any_subject_has_a_valid_key_of_its_own_with_checks(project, instance):
    names = [
        "acme.pay-value",
        "acme_pay_value",
        "Orders",
        "geo/v1/place",
        ":.eu:März",
        "顧客",
        "x" * 200,
        "class",
    ]
    write(project.root / "shop", {f"{name}.avsc": schema() for name in names} | {"broken.avsc": "{"})
    assert evaluate(project, instance).success
    found = graph(project)
    keys = {check.asset_key for check in found.asset_check_keys if check.name == "declared_pii"}
    assert {found.get(key).metadata["subject"] for key in keys} == {*names, "orders", "broken"}


def test_past_the_limit_the_registry_stands_for_its_subjects_and_none_is_read(project, instance, monkeypatch):
    monkeypatch.setattr(nodes, "MOST_NODES", 1)
    write(project.root, {"shop/refunds.avsc": schema()})
    result = evaluate(project, instance)
    assert {event.asset_key.to_user_string() for event in result.get_asset_materialization_events()} == {
        "registries/mappings",
        "registries/lineage",
        REGISTRY,
    }
    monkeypatch.delattr(Catalog, "datasets")
    assert len(graph(project).get_all_asset_keys()) == 3
    assert node(project, REGISTRY).description.startswith("2 subjects. Too many to draw")


def test_run_needs_no_source_and_one_failing_registry_stops_no_other(project):
    add_registries(project, "gone", "shop")
    shutil.rmtree(project.root / "gone")
    write(project.root, {"shop/refunds.avsc": schema(owner=None)})
    result = project.command("run")
    assert (result.code, "error: gone: the folder cannot be listed" in result.err) == (1, True)
    assert [line.split()[0] for line in result.out.splitlines()[3:] if line] == ["orders", "refunds"]
    assert "shop/refunds: add_ownership: .owner is required but null" in result.err
    assert not (project.root / "masked").exists()
