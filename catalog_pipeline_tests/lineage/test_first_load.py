"""Helper processes make the rows of many new subjects, and the catalog is the same as without them."""

import json

import pytest
from sqlalchemy import delete, select

from catalog_pipeline.lineage import first_load, sync
from catalog_pipeline.lineage.jq import programs
from catalog_pipeline.lineage.recorder import Recorder
from catalog_pipeline.store.transfer import all_tables
from catalog_pipeline.views.index import index_entry, update_index
from catalog_pipeline_tests.lineage.registry import Events, mapping, noted, record
from catalog_pipeline_tests.registries.server import RegistryServer

SCHEMAS = {
    "orders": record("id", noted("email", meaning="Où écrire\0"), owner="Billing"),
    "people": record(noted("home", record("city", "phone") | {"name": "Home"}, meaning="where"), "iban"),
    "broken": {"type": "nothing"},
    "refunds": record(noted("total", "long", meaning=2**70), owner="Billing"),
    "visits": record("ip_address"),
}
_UNLIKE = ("id", "at", "revision", "event")  # from one run to the next


@pytest.fixture
def events(project, monkeypatch):
    monkeypatch.setattr(sync, "_BATCH", 2)
    monkeypatch.setattr(first_load, "PROCESSES", 2)
    monkeypatch.setattr(first_load, "LEAST_SHARED", 1)
    with RegistryServer() as server:
        for name, schema in SCHEMAS.items():
            server.register(name, json.dumps(schema))
        server.register("notes", {"type": "object", "properties": {"ssn": {"type": "string"}}}, "JSON")
        events = Events(project, server)
        events.write_mapping(
            mapping(columns={"Meaning": ".notes.meaning"}, ownership=".notes.owner | ascii_downcase")
        )
        events.configure({"avro": "mapping.json"}, classification={"exclude": ["iban"]})
        yield events


def load(events, index=index_entry):
    """Return the outcome of a first load and all that it stored, and leave the catalog empty."""
    workspace = events.project.workspace
    outcome, changed = sync.evaluate(workspace, "events", 0, index=index)
    update_index(workspace, ["events"])
    stored = {
        "changed": sorted(changed.keys),
        "sent": sorted(repr(each["dataset"]) for each in events.events()),
    }
    with workspace.store.changing("test", "starting again") as catalog:
        for table in reversed(all_tables().sorted_tables):
            if table.name not in ("revisions", "mappings", "audit"):
                rows = catalog.connection.execute(select(table)).mappings()
                stored[table.name] = sorted(
                    repr([row[key] for key in row if key not in _UNLIKE]) for row in rows
                )
            if "dataset" in table.c or table.name in ("datasets", "outbox", "tallies", "endings"):
                catalog.connection.execute(delete(table))
    return outcome, stored


@pytest.mark.slow
@pytest.mark.both_databases
def test_helpers_store_what_one_process_would(events, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(sync, "read_subject", None)  # nothing is left to this process
        shared = load(events)
    assert shared[0]["evaluated"] == shared[0]["new_versions"] == len(shared[1]["summaries"]) == 6

    monkeypatch.setattr(first_load, "PROCESSES", 1)
    assert load(events, index=None) == shared


def test_what_a_broken_helper_leaves_is_stored_all_the_same(events, monkeypatch):
    monkeypatch.setattr(first_load, "__name__", "catalog_pipeline.missing")
    outcome = events.evaluate()
    assert (outcome["evaluated"], outcome["new_versions"], events.pending()) == (6, 6, None)


@pytest.mark.slow
def test_a_helper_that_prints_as_it_starts_is_passed_over(events, monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Initialized', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert events.evaluate()["new_versions"] == 6


@pytest.mark.slow
def test_subjects_that_another_run_stored_meanwhile_get_no_second_version(events, monkeypatch):
    record_new = Recorder.record_new

    def overtaken(recorder, draft):
        monkeypatch.undo()
        events.evaluate()
        return record_new(recorder, draft)

    monkeypatch.setattr(first_load, "_MOST_HELPERS", 1)
    monkeypatch.setattr(Recorder, "record_new", overtaken)
    assert events.evaluate()["new_versions"] == 0
    assert len(events.events()) == 6


@pytest.mark.slow
def test_an_expression_is_stopped_as_often_as_in_one_process(events, monkeypatch):
    monkeypatch.setattr(programs, "_MOST_STOPS", 1)
    events.write_mapping(mapping(custom={"Padding": '"x" * 300000'}))  # more than a result may hold
    assert events.evaluate()["evaluated"] == 6
    assert sum("it was not run" in str(events.show(name)) for name in SCHEMAS) == 3
