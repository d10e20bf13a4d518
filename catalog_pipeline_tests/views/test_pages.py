"""A dataset's page, its history, and the overview."""

import json

import pytest
from pydantic import TypeAdapter

from catalog_pipeline import views
from catalog_pipeline.access.errors import NotFoundError
from catalog_pipeline.catalog.outcomes import CRAWL, PIPELINE
from catalog_pipeline.events.pipelines.runner import run_pipeline
from catalog_pipeline.lineage.file_runs import failure_told, start_run
from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.outbox import Outbox
from catalog_pipeline.views import page_models
from catalog_pipeline_tests.lineage.registry import mapping, record
from catalog_pipeline_tests.support import PEOPLE, fields, write
from catalog_pipeline_tests.views import sample
from catalog_pipeline_tests.views.sample import BOTH, PEOPLE_ID, amounts

TARGETS = {"test": {"path": "masked"}, "vendor": {"path": "vendor", "masks": {"EMAIL": "redact"}}}

events, shop = sample.events, sample.shop


def page(project, id=PEOPLE_ID):
    found = views.dataset_page(project.workspace, BOTH, id)
    return TypeAdapter(page_models.DatasetPage).validate_python(found, strict=True)


def overview(project, platforms=BOTH):
    found = views.overview(project.workspace, platforms)
    return TypeAdapter(page_models.Overview).validate_python(found, strict=True)


def failures(project, platforms=BOTH):
    return [(each["kind"], each["place"]) for each in overview(project, platforms)["failures"]]


def test_a_page_has_each_targets_mask_and_no_personal_value(project):
    project.configure(masking={"targets": TARGETS})
    project.run({"people.csv": PEOPLE})
    shown = page(project)
    email = fields(shown)["email"]
    assert (email["classification"], email["metrics"]["count"], bool(email["evidence"])) == ("EMAIL", 2, True)
    assert email["masks"]["vendor"]["mask"] == "redact" != email["masks"]["test"]["mask"]
    assert "example.org" not in json.dumps(shown)
    test, vendor = shown["copies"]
    assert (test["state"], test["files"], test["records"], vendor["state"]) == ("current", 1, 2, "missing")
    assert vendor["columns"][1] == {"source": "email", "copy": "email", "action": "mask", "mask": "redact"}


def test_a_withdrawn_copy_is_missing_until_it_is_made_again(project):
    project.run({"people.csv": PEOPLE})
    project.command("review", "set", "people", "plan", "--pii", "--by", "maria")
    shown = page(project)
    assert (shown["copies"][0]["state"], shown["copies"][0]["columns"][2]["action"]) == ("missing", "mask")
    assert fields(shown)["plan"]["decided"]["pii"].startswith("set by maria")
    assert "plus" not in json.dumps(shown)
    project.mask()
    assert (page(project)["copies"][0]["state"], overview(project)["masked"][0]["masked_fields"]) == (
        "current",
        2,
    )


def test_a_page_tells_what_the_copy_holds_and_not_what_the_configuration_wants(project):
    project.run({"people.csv": PEOPLE})
    project.configure(
        masking={"targets": {"test": {"path": "masked", "fields": {"people": {"plan": "redact"}}}}}
    )
    shown = page(project)
    [copy] = shown["copies"]
    assert (copy["state"], copy["exposed"], copy["columns"][2]["action"]) == ("outdated", 1, "check")
    assert fields(shown)["plan"]["exposed_in"] == ["test"]
    (project.masked / "people.csv").unlink()
    assert (page(project)["copies"][0]["records"], overview(project)["masked"][0]["files"]) == (0, 0)


def test_fields_stand_under_their_record(project):
    project.crawl({"visits.jsonl": '{"place": {"floor": 1}, "kind": "a"}\n{"place": {"wing": "b"}}\n'})
    shown = page(project, "partners/main/visits.jsonl")["fields"]
    assert [(each["name"], each["depth"]) for each in shown] == [
        ("place", 0),
        ("floor", 1),
        ("wing", 1),
        ("kind", 0),
    ]


@pytest.mark.both_databases
def test_references_show_at_both_ends(project):
    project.crawl({"customers.csv": PEOPLE, "orders.csv": "customer_id,total\n1,5\n1,6\n2,7\n"})
    customers, orders = (f"partners/main/{name}.csv" for name in ("customers", "orders"))
    link = {"dataset": orders, "field": "customer_id", "to_dataset": customers, "to_field": "id"}
    assert page(project, orders)["references"] == page(project, customers)["referenced_by"] == [link]


def test_a_subjects_page_has_what_its_mapping_gives(project, shop):
    shown = page(project, "events/orders")
    assert (shown["summary"]["owners"], shown["documentation"]) == (["billing@example.org"], "Placed orders")
    assert (shown["tags"], shown["custom_tags"], shown["copies"]) == (["gdpr"], {"Domain": "Sales"}, [])
    assert shown["resources"] == ["https://wiki.example.org/orders"]
    assert (fields(shown)["slot"]["pii"], fields(shown)["slot"]["tags"]["PII"]) == (True, "true")
    assert [(issue["kind"], issue["name"]) for issue in shown["issues"]] == [("check", "declared_pii")]


def test_a_hidden_dataset_is_like_one_that_does_not_exist(project, shop):
    workspace = project.workspace
    uses = [
        *(views.dataset_page, views.history, views.openlineage),
        lambda workspace, platforms, id: views.diff(workspace, platforms, id, 1),
        lambda workspace, platforms, id: views.issues(workspace, platforms, dataset=id),
        lambda workspace, platforms, id: views.review_queue(workspace, platforms, dataset=id),
    ]
    for use in uses:
        assert use(workspace, ["partners"], PEOPLE_ID)
        for id in (
            "events/orders",
            "events:orders",
            "partners/*",
            "people",
            PEOPLE_ID.upper(),
            "partners/\0\ud800",
        ):
            with pytest.raises(NotFoundError, match=r"^there is no such dataset$"):
                use(workspace, ["partners"], id)


def test_history_tells_what_changed_and_why(project, shop):
    project.command("review", "set", "people", "plan", "--pii", "--by", "maria")
    shop.set_mapping(mapping(ownership='"finance"'))
    shop.evaluate()
    workspace = project.workspace
    review, _ = views.history(workspace, BOTH, PEOPLE_ID)
    assert (review["version"], review["author"], review["reason"]) == (2, "maria", "review")
    remapped, _ = views.history(workspace, BOTH, "events/parcels")
    assert (remapped["reason"], remapped["lineage_version"]) == ("mapping version 2", 2)
    assert "The owner “finance” was added." in remapped["changes"]
    change = {"field": "plan", "what": "pii", "before": False, "after": True}
    assert change in views.diff(workspace, BOTH, PEOPLE_ID, 1)["changes"]
    with pytest.raises(NotFoundError, match="choose from 1 to 2"):
        views.diff(workspace, BOTH, PEOPLE_ID, 0)


def test_a_dataset_as_openlineage_is_that_of_its_event(project, events):
    events.configure(openlineage={"transport": {"type": "console"}})
    events.register("orders", record("id"))
    events.evaluate()
    project.crawl({"people.csv": PEOPLE})
    with project.workspace.store.reading() as catalog:
        subject, file = (
            e.event["dataset"] for e in Outbox(catalog.connection).entries(9) if "dataset" in e.event
        )
    del subject["facets"]["lifecycleStateChange"]
    assert views.openlineage(project.workspace, BOTH, "events/orders") == subject
    assert views.openlineage(project.workspace, BOTH, PEOPLE_ID) == file


@pytest.mark.both_databases
def test_issues_are_paged_across_datasets(project, events):
    for name in "abc":
        events.register(name, record("x", "y", "z"))
    events.set_mapping(mapping(columns={"Unit": ".notes.unit"}))
    events.evaluate()
    pages = [views.issues(project.workspace, BOTH, offset, 4) for offset in (0, 4, 8, 10**30)]
    listed = [issue["dataset"][-1] + issue["field"] for each in pages for issue in each["items"]]
    assert listed == [name + path for name in "abc" for path in "xyz"]
    assert [(each["total"], each["has_more"]) for each in pages] == [(9, True)] * 2 + [(9, False)] * 2
    assert views.issues(project.workspace, BOTH, 1, dataset="events/b")["items"] == pages[1]["items"][:2]


def test_the_overview_of_an_empty_catalog(project):
    shown = overview(project)
    assert set(shown["totals"].values()) == {0}
    assert (shown["sources"][0]["last_run"], shown["masked"][0]["at"], shown["failures"]) == (None, None, [])


@pytest.mark.both_databases
def test_the_overview_tells_where_personal_data_is_and_what_is_masked(project, shop):
    project.mask()
    shown = overview(project)
    sources = [
        (s["name"], s["kind"], s["fields"], s["personal_fields"]) for s in shown["sources"] if s["last_run"]
    ]
    assert sources == [("partners", "files", 3, 1), ("events", "registry", 5, 2)]
    assert (shown["totals"]["personal_datasets"], amounts(shown["classifications"])["EMAIL"]) == (2, 2)
    assert [each["id"] for each in shown["datasets"]] == ["events/orders", PEOPLE_ID]
    assert [(m["target"], m["datasets"], m["records"], m["masked_fields"]) for m in shown["masked"]] == [
        ("test", 1, 2, 1)
    ]
    assert sum(amounts(shown["review"]).values()) == shown["totals"]["awaiting_review"] == 1


def test_the_overview_tells_of_broken_files_and_failed_checks(project):
    project.configure({"datasets": {"people": {"rules": {"unique": ["plan"]}}}})
    project.crawl({"people.csv": PEOPLE + "3,eve@example.org,plus\n", "torn.xml": "<a><b>"})
    project.write({"late.csv": "a\n1\n"})
    project.mask()
    assert [kind for kind, _ in failures(project)] == ["file", "copy", "check"]
    assert failures(project)[:2] == [("file", "torn.xml"), ("copy", "late.csv")]
    assert overview(project)["failure_count"] == 3


def test_the_overview_tells_of_a_crawl_that_broke_off_until_one_ends(project):
    project.crawl({"people.csv": PEOPLE})
    with pytest.raises(KeyError), failure_told(project.platform, start_run(project.platform, CRAWL)):
        raise KeyError("zinnober")
    assert failures(project) == [("run", "crawl")]
    assert "zinnober" not in json.dumps(overview(project))
    assert failures(project, ["events"]) == []
    project.crawl()
    assert failures(project) == []


def test_the_overview_tells_of_a_masking_that_broke_off_until_one_ends(project):
    project.crawl({"people.csv": PEOPLE})
    write(project.root, {"masked": "a file, where the folder of the copies belongs"})
    with pytest.raises((OSError, CatalogError)):
        project.mask()
    project.crawl()
    assert failures(project) == [("run", "masking for test")]
    (project.root / "masked").unlink()
    project.mask()
    assert failures(project) == []


def test_an_exact_id_reads_no_other_dataset(project, shop, monkeypatch):
    monkeypatch.delattr(Catalog, "outlines")
    for id in (PEOPLE_ID, "events/orders"):
        assert project.command("history", id).code == 0
        assert project.command("show", id).code == 0


def test_the_overview_tells_of_a_registry_while_it_fails(project, events):
    events.register("orders", record("id"))
    events.configure({"avro": events.write_mapping(mapping(ownership=".notes.owner")).name})
    events.evaluate()
    events.write_mapping({"mappings": 1})
    events.evaluate()
    events.server.fail("/", 503)
    with pytest.raises(RegistryError):
        events.evaluate()
    lasting = [("mapping", "mapping.json"), ("quality", "add_ownership")]
    assert failures(project) == [("registry", "events"), *lasting]
    events.server.faults.clear()
    events.pending()
    assert failures(project) == lasting


def test_dead_letters_show_to_whoever_sees_everything(project, events):
    events.configure(pipelines={"clean": {"input": "raw.jsonl", "output": "clean.jsonl"}})
    write(project.root, {"raw.jsonl": '{"a": 1}\n{"a": zinnober\n'})
    outcome = run_pipeline(project.workspace, "clean")
    with project.workspace.store.changing(PIPELINE, "run") as catalog:
        catalog.record_outcome("clean", PIPELINE, outcome)
    assert (failures(project), failures(project, ["partners"])) == ([("pipeline", "dead letters")], [])
    assert "zinnober" not in json.dumps(overview(project))
