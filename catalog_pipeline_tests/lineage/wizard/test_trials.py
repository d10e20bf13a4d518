"""Trying a mapping on a registry's subjects."""

import threading

import pytest

from catalog_pipeline.lineage.wizard import trials, unsynced
from catalog_pipeline.lineage.wizard.trials import try_mapping
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline_tests.lineage.registry import Events, mapping, noted, record
from catalog_pipeline_tests.registries.server import RegistryServer

OWNED = mapping(ownership=".notes.owner", columns={"PII": ".notes.pii"})


@pytest.fixture
def events(project):
    with RegistryServer() as server:
        events = Events(project, server)
        events.register("orders", record(noted("email", pii=True), owner="billing", tier="gold"))
        events.register("parcels", record("id", "weight", owner="stock"))
        events.register("visits", record("id"))
        events.register("tickets", {"type": "object"}, "JSON")
        yield events


def tried(events, document=OWNED, **options):
    return try_mapping(events.project.workspace, "events", "avro", document, **options)


@pytest.mark.parametrize("is_synced", [False, True])
def test_a_trial_foretells_the_run_and_stores_nothing(events, is_synced):
    if is_synced:
        events.evaluate()
        events.server.fail(".", 500)
    database = events.project.workspace.make_state() / "catalog.db"
    events.events()  # makes the file
    before = database.read_bytes()
    trial = tried(events, subject="parcels")
    assert database.read_bytes() == before

    counts = ("subjects", "examined", "is_estimate", "changed", "with_issues", "new_versions")
    assert [trial[name] for name in counts] == [3, 3, False, 2, 2, 3]
    common = [(issue["mapping"], issue["subjects"]) for issue in trial["common_issues"]]
    assert common == [("PII", 2), ("add_ownership", 1)]

    events.server.faults.clear()
    events.set_mapping(OWNED)
    events.evaluate()
    assert trial["dataset"] == events.command("subjects", "openlineage", "parcels").json
    listed = events.command("subjects", "issues", "parcels", "--json").json["issues"]
    assert [{"dataset": "events/parcels", **issue} for issue in trial["issues"]] == listed


def test_only_subjects_whose_facets_would_differ_count_as_changed(events):
    events.set_mapping(OWNED)
    events.evaluate()
    same = tried(events)
    assert (same["changed"], same["new_versions"], same["had_issues"]) == (0, 0, 2)
    assert same["dataset"]["facets"]["version"]["datasetVersion"] == "1"
    more = mapping({"Tier": ".notes.tier"}, {"PII": ".notes.pii"}, required=False, ownership=".notes.owner")
    assert [tried(events, more)[name] for name in ("changed", "new_versions", "with_issues")] == [1, 3, 0]


@pytest.mark.parametrize("limit", [{"sample": 10}, {"seconds": 0}])
def test_counts_from_a_sample_are_scaled_and_called_estimates(events, limit):
    for number in range(27):
        events.register(f"more{number}", record("id"))
    trial = tried(events, mapping({"Zone": ".notes.zone"}), **limit)
    assert [trial[name] for name in ("subjects", "examined", "is_estimate")] == [30, 10, True]
    assert trial["with_issues"] == trial["common_issues"][0]["subjects"] == 30


def test_expressions_that_pass_a_limit_end_the_trial_early(events, monkeypatch):
    monkeypatch.setattr(trials, "COUNTING_SECONDS", 0)
    trial = tried(events, mapping({"Huge": '"x" * 1000000'}), seconds=0)
    assert "used up the preview's time" in trial["issues"][0]["message"]
    assert (trial["examined"], trial["is_estimate"]) == (0, True)


def test_a_registry_that_was_never_synced_is_not_asked_at_every_trial(events):
    workspace = events.project.workspace
    first = try_mapping(workspace, "events", "avro", OWNED)
    events.server.fail(".", 500)
    assert try_mapping(workspace, "events", "avro", OWNED) == first
    with pytest.raises(RegistryError):
        tried(events)


def test_a_trial_follows_the_registry_past_the_last_sync(events):
    events.set_mapping(OWNED)
    events.evaluate()
    events.register("orders", record("id", owner="finance"))
    events.register("parcels", '{"type": "record"}')
    events.register("returns", record("id"))
    events.server.delete("visits")
    foretold = {name: tried(events, subject=name) for name in ("orders", "parcels", "returns")}
    outcome = events.evaluate()
    for name, trial in foretold.items():
        assert trial["dataset"] == events.command("subjects", "openlineage", name).json
        assert (trial["subjects"], trial["new_versions"]) == (3, outcome["new_versions"])
        assert trial["stale_because"] is None


def test_the_catalogs_copies_stand_in_for_a_registry_that_fails_or_is_slow(events, monkeypatch):
    events.evaluate()
    events.server.fail(".", 500)
    trial = tried(events)
    assert (trial["subjects"], "500" in trial["stale_because"]) == (3, True)
    assert trial["schemas_at"] >= events.history()[-1]["at"]

    events.server.faults.clear()
    released, answer = threading.Event(), events.server.answer
    monkeypatch.setattr(events.server, "answer", lambda *request: released.wait() and answer(*request))
    monkeypatch.setattr(unsynced, "PATIENT_SECONDS", 0)
    try:
        assert tried(events)["stale_because"] == "it has not answered yet"
    finally:
        released.set()


def test_unreadable_subjects_and_unused_types(events):
    events.register("broken", '{"type": "record"}')
    [issue] = tried(events, subject="broken")["issues"]
    assert (issue["kind"], issue["mapping"]) == ("error", "schema")
    empty = try_mapping(events.project.workspace, "events", "protobuf", OWNED)
    assert (empty["subjects"], empty["dataset"], empty["is_estimate"]) == (0, None, False)


def test_mistakes_are_named(events):
    with pytest.raises(ConfigError, match="no AVRO subject 'tickets'"):
        tried(events, subject="tickets")
    with pytest.raises(ConfigError, match=r"add_tags\.expression: does not compile"):
        tried(events, mapping(tags=".a |"))
