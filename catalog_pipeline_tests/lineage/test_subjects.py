"""A registry's subjects in the catalog: versions, history, events and reviews."""

import csv
import io

import pytest

from catalog_pipeline.lineage import sync as subjects
from catalog_pipeline.lineage.jq import programs
from catalog_pipeline.lineage.recorder import Recorder
from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline.store.outbox import Outbox
from catalog_pipeline_tests.lineage.registry import Events, mapping, noted, record
from catalog_pipeline_tests.lineage.spec import validate_event
from catalog_pipeline_tests.registries.server import RegistryServer
from catalog_pipeline_tests.support import PEOPLE, fields

BASIC = mapping(tags=".notes.tags", ownership=".notes.owner", required=False)
BY_TAG = mapping(columns={"Is PII": ".notes.private"}, required=False)
ORDERS = record("id", "email", owner="billing", tags=["gdpr"])


@pytest.fixture
def events(project):
    with RegistryServer() as server:
        yield Events(project, server)


@pytest.fixture
def orders(events):
    events.register("orders", ORDERS)
    events.set_mapping(BASIC)
    events.evaluate()
    return events


def versions(events):
    return [event["dataset"]["facets"]["version"]["datasetVersion"] for event in events.events()]


def failed_checks(subject):
    return {check["name"]: check["message"] for check in subject["checks"] if not check["passed"]}


def found(events, *arguments):
    return [each["path"] for each in events.command("search", *arguments, "--json").json["fields"]]


@pytest.mark.both_databases
def test_a_version_for_each_change_of_schema_or_mapping(orders):
    orders.register("orders", record("id", "email", "total", tags=["gdpr", "tier-1"]))
    assert orders.pending() == "schemas changed"
    orders.evaluate()
    orders.set_mapping(mapping({"Name": ".name"}, {"Kind": ".type"}))
    assert orders.pending() == "a mapping changed"
    orders.evaluate()

    _, second, third = orders.history()
    assert (second["reason"], third["reason"]) == ("schema version 2", "mapping version 2")
    assert set(second["changes"]) == {
        "The tag “tier-1” was added.",
        "The owner “billing” was removed.",
        "The field total was added.",
    }
    assert {
        "The tag “gdpr” was removed.",
        "The tag Name was set to “Event”.",
        "The tag Kind of id was set to “string”.",
    } < set(third["changes"])
    assert "The tag “tier-1” was added." in orders.command("diff", "orders", 1, 2).out
    assert versions(orders) == ["1", "2", "3"]
    assert orders.events()[1]["dataset"]["facets"]["ownership"]["_deleted"] is True
    assert "ownership" not in orders.events()[2]["dataset"]["facets"]


def test_no_version_otherwise(orders):
    assert "unchanged" in orders.set_mapping({"mappings": {"ops": BASIC["mappings"]["ops"]}}).out
    orders.set_mapping(mapping(tags=".title"), "json")
    assert orders.pending() is None
    outcome = orders.evaluate(everything=True)
    assert (outcome["evaluated"], outcome["new_versions"]) == (1, 0)
    assert len(orders.history()) == 1

    orders.command("review", "set", "orders", "id", "--pii")
    orders.evaluate(everything=True)
    assert [entry["lineage_version"] for entry in orders.history()] == [1, 1]
    assert versions(orders) == ["1"]


def test_both_changing_at_once_is_one_version(orders):
    orders.register("orders", record("id"))
    orders.set_mapping(BY_TAG)
    orders.evaluate()
    assert orders.history()[-1]["reason"] == "schema version 2, mapping version 2"
    assert versions(orders) == ["1", "2"]


@pytest.mark.both_databases
def test_two_runs_at_once_add_one_version(orders, monkeypatch):
    orders.register("orders", record("id"))
    orders.register("refunds", record("id"))
    record_batch = Recorder.record

    def overtaken(recorder, updates):
        monkeypatch.undo()
        orders.evaluate()
        record_batch(recorder, updates)

    monkeypatch.setattr(Recorder, "record", overtaken)
    assert orders.evaluate()["new_versions"] == 0
    assert versions(orders) == ["1", "2", "1"]


def test_a_version_is_not_stored_without_its_event(orders, monkeypatch):
    orders.set_mapping(BY_TAG)
    with monkeypatch.context() as patched:
        patched.setattr(Outbox, "add_packed", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            orders.evaluate()
    assert (len(orders.history()), orders.pending()) == (1, "a mapping changed")


def test_a_deleted_subject_keeps_its_history_and_may_come_back(orders):
    orders.register("refunds", record("id"))
    orders.server.delete("orders")
    assert orders.evaluate()["removed"] == 1
    assert (found(orders, "email"), orders.pending()) == ([], None)
    assert orders.history()[-1]["changes"] == ["The subject was deleted from the registry."]

    orders.register("orders", record("id", "email", owner="ops"))
    orders.evaluate()
    own = [event["dataset"]["facets"] for event in orders.events() if event["dataset"]["name"] == "orders"]
    assert [each["lifecycleStateChange"]["lifecycleStateChange"] for each in own] == [
        "CREATE",
        "DROP",
        "CREATE",
    ]
    assert (orders.show()["owners"], orders.show()["lineage_version"]) == (["ops"], 2)


def test_events_follow_the_standard(orders, shared):
    notes = {"tags": "a", "owner": "b", "text": "c", "link": "https://example.org"}
    orders.set_mapping(mapping(None, {"N": ".name"}, documentation=".notes.text", resources=".notes.link"))
    for schema in (record("id", **notes), "{", record(), None):
        orders.register("orders", schema) if schema else orders.server.delete("orders")
        orders.evaluate()
    orders.set_mapping({})
    orders.register("orders", '"long"')
    orders.evaluate()
    assert len(orders.events()) == 6
    for event in orders.events():
        validate_event(shared, event)


def test_an_unreachable_registry_deletes_nothing(orders):
    orders.server.fail("", 503)
    with pytest.raises(RegistryError):
        orders.evaluate()
    assert orders.command("subjects", "sync").code == 1
    assert not orders.show()["removed"]


def test_a_schema_that_does_not_parse_keeps_what_was_known(orders):
    orders.register("orders", '{"type": ', "JSON")
    orders.register("never", "{")
    assert orders.evaluate()["subjects_with_issues"] == 2
    subject = orders.show()
    assert (list(fields(subject)), subject["owners"], subject["format"]) == (
        ["id", "email"],
        ["billing"],
        "avro",
    )
    assert "not valid JSON" in failed_checks(subject)["mapping_quality"]
    assert orders.pending() is None

    orders.register("orders", record("id"))
    orders.evaluate()
    assert (failed_checks(orders.show()), orders.show()["lineage_version"]) == ({}, 3)


def test_an_upgrade_starts_a_run_that_reads_again_what_could_not_be_read(events, monkeypatch):
    events.register("orders", record("id"))
    with monkeypatch.context() as older:
        older.setattr("catalog_pipeline.lineage.updates.read_schema", None)
        assert events.evaluate()["issues"] == 1
    with events.project.workspace.store.changing("test", "a migration") as catalog:
        catalog.connection.exec_driver_sql("UPDATE subjects SET classifier = ''")
    assert events.pending() == "the catalog was upgraded"
    assert (events.evaluate()["issues"], events.pending()) == (0, None)


def test_a_reference_that_is_mended_clears_its_issue(events):
    events.register("orders", record(noted("at", "Place")), references=[("Place", "place", 1)])
    assert events.evaluate()["issues"] == 1
    events.register("place", {**record("city"), "name": "Place"})
    assert events.evaluate()["issues"] == 0
    assert (list(fields(events.show())), events.show()["lineage_version"]) == (["at.city"], 1)


def test_issues_are_stored_by_field_and_clear_when_mended(orders):
    orders.set_mapping(mapping(columns={"PII": ".notes.pii"}))
    orders.evaluate()
    issues = orders.command("subjects", "issues", "--json").json["issues"]
    assert [(each["dataset"], each["field"]) for each in issues] == [
        ("events/orders", f) for f in ("id", "email")
    ]
    assert "is required but absent" in orders.command("show", "orders").out

    orders.register("orders", record(noted("id", pii=False), noted("email", pii=True)))
    assert orders.evaluate()["issues"] == 0
    assert "An issue was cleared at id: .notes.pii is required but absent." in orders.history()[-1]["changes"]


@pytest.mark.both_databases
def test_awkward_names_and_texts_keep_their_own_identities(events):
    names = [
        "Pay",
        "pay",
        "acme.pay",
        "acme_pay",
        "geo/v1/pay.proto",
        "main/pay.avro",
        ":.eu:pay",
        "p*y",
        "Ünï",
    ]
    for number, name in enumerate(names):
        events.register(name, record(f"f{number}"))
    events.register("odd", '{"type": "string", "doc": "\\ud800 \\u0000", "n": 100000000000000000000001}')
    events.set_mapping(mapping({"N": ".n", "Doc": ".doc"}, required=False))
    assert events.evaluate()["issues"] == 0
    assert [list(fields(events.show(name))) for name in names] == [[f"f{n}"] for n in range(len(names))]
    assert events.show("odd")["custom_tags"]["N"] == "100000000000000000000001"

    events.register("pay", {"properties": {"id": {"type": "integer"}}}, "JSON")
    events.evaluate()
    assert "The schema type changed from AVRO to JSON." in events.history("events/pay")[1]["changes"]
    assert events.command("history", "PAY").code == 2


def test_subjects_and_files_share_the_commands(orders):
    orders.project.crawl({"people.csv": PEOPLE})
    orders.set_mapping(mapping({"Domain": '"sales"'}, {"Role": '"the " + .name'}, ownership=".notes.owner"))
    orders.evaluate()
    assert found(orders, "--classification", "email") == ["email", "email"]
    assert found(orders, "--owner", "BILLING") == found(orders, "--tag", "domain=Sales") == ["id", "email"]
    assert found(orders, "--tag", "Role=the id") == found(orders, "billing", "the", "id") == ["id"]
    assert found(orders, "--owner", "nobody") == found(orders, "--tag", "Domain=other") == []
    exported = next(csv.DictReader(io.StringIO(orders.command("export", "--format", "csv").out)))
    assert (exported["owners"], exported["tags"]) == ("billing", "Domain=sales; Role=the id")
    assert [plan["dataset"] for plan in orders.command("preview", "--json").json["plans"]] == [
        "partners/main/people.csv"
    ]
    assert "events/orders" in orders.command("subjects", "list").out
    sent = orders.events()[-1]["dataset"]
    del sent["facets"]["lifecycleStateChange"]
    assert orders.command("subjects", "openlineage", "orders").json == sent
    assert orders.command("subjects", "openlineage", "people").code == 2


def test_a_personal_field_declared_otherwise_is_flagged(events):
    own = {"name": "phone", "type": "string", "pii": False}
    events.register("orders", record(noted("email", private=False), own, noted("total", private=False)))
    events.evaluate()
    assert failed_checks(events.show())["declared_pii"].endswith(": phone (PHONE)")

    events.set_mapping(BY_TAG)
    events.evaluate()
    assert failed_checks(events.show())["declared_pii"].endswith(": email (EMAIL), phone (PHONE)")
    listed = events.command("review", "list", "--json").json["fields"]
    assert [each["path"] for each in listed if "pii: false" in each["why"]] == ["email", "phone"]

    events.command("review", "set", "orders", "email", "phone", "--no-pii")
    events.register("orders", record(noted("email", private=False), own))
    events.evaluate()
    assert failed_checks(events.show()) == {}
    events.command("revert", "orders", 2)
    assert "declared_pii" in failed_checks(events.show())


def test_a_declaration_inside_a_teams_own_annotation_needs_no_mapping(events):
    events.register("orders", record(noted("email", pii=False), noted("x9", gdpr={"isPii": True}), "total"))
    events.evaluate()
    assert failed_checks(events.show())["declared_pii"].endswith(": email (EMAIL)")
    assert found(events, "--pii") == ["email", "x9"]


def test_a_declared_field_is_personal_for_as_long_as_it_is_declared(events):
    inner = {"type": "record", "name": "Inner", "fields": [noted("x1")]}
    events.register("orders", record(noted("x9", private="yes"), noted("box", inner, private=True), "total"))
    events.set_mapping(BY_TAG)
    events.evaluate()
    assert (found(events, "--pii"), found(events, "--no-pii")) == (["x9", "box.x1"], ["total"])
    assert fields(events.show())["box.x1"]["properties"]["declared_pii"] is True

    events.command("review", "set", "orders", "x9", "--no-pii")
    assert found(events, "--pii") == ["box.x1"]
    events.command("mappings", "delete", "events", "avro")
    events.evaluate()
    assert events.history()[-1]["reason"] == "mapping deleted"
    events.command("review", "clear", "orders", "x9")
    assert found(events, "--no-pii") == ["x9", "box.x1", "total"]


def test_new_classification_rules_reach_stored_subjects(orders):
    orders.configure(classification={"custom": {"BADGE": {"name_pattern": "^id$"}}})
    orders.evaluate()
    assert (fields(orders.show())["id"]["classification"], versions(orders)) == ("BADGE", ["1"])


def test_an_expression_that_always_loops_is_given_up(events, monkeypatch):
    monkeypatch.setattr(programs, "SECONDS", 0.1)
    monkeypatch.setattr(programs, "_MOST_STOPS", 3)
    monkeypatch.setattr(subjects, "_BATCH", 4)
    for number in range(10):
        events.register(f"s{number}", record("id", owner=f"team {number}"))
    events.set_mapping(mapping(tags="last(repeat(1))", ownership=".notes.owner"))
    assert events.evaluate()["issues"] == 10
    listed = events.command("subjects", "list", "--json").json["subjects"]
    assert [each["owners"] for each in listed] == [[f"team {number}"] for number in range(10)]
    assert sum("out of time" in each["issues"][0]["message"] for each in listed) == 3


def test_an_expression_that_is_slow_but_never_stopped_is_given_up(events, monkeypatch):
    monkeypatch.setattr(programs, "SECONDS", 0.4)
    monkeypatch.setattr(programs, "_MOST_STOPS", 0.5)
    for number in range(100):
        events.register(f"s{number:02}", record("id", owner="ops"))
    events.set_mapping(mapping(tags="last(range(2e5)) | tostring", ownership=".notes.owner"))
    events.evaluate()
    first, *_, last = listed = events.command("subjects", "list", "--json").json["subjects"]
    assert (first["tags"], last["tags"]) == (["199999"], [])
    assert "not run" in last["issues"][0]["message"]
    assert all(each["owners"] == ["ops"] for each in listed)


def test_values_that_a_backfill_recovers_are_sent_under_the_same_version(events, monkeypatch):
    events.register("orders", ORDERS)
    events.set_mapping(mapping(ownership=".notes.owner | ascii_downcase"))
    with monkeypatch.context() as patch:
        patch.setattr(programs, "_MOST_STOPS", 0)
        events.evaluate()
    events.evaluate(everything=True)
    assert versions(events) == ["1", "1"]
    assert events.events()[-1]["dataset"]["facets"]["ownership"]["owners"] == [{"name": "billing"}]


def test_a_schema_on_which_an_expression_loops_costs_only_its_own_value(events, monkeypatch):
    monkeypatch.setattr(programs, "SECONDS", 0.1)
    for name in ("a", "b", "c"):
        events.register(name, record("id", tag=name))
    events.set_mapping(mapping(tags='.notes.tag | until(. != "b"; .)'))
    assert events.evaluate()["issues"] == 1
    assert [events.show(name)["tags"] for name in "abc"] == [["a"], [], ["c"]]


def test_the_file_of_catalog_yaml_wins_and_an_invalid_one_changes_nothing(orders):
    orders.configure({"avro": "mapping.json"})
    orders.write_mapping(mapping(ownership='"file"'))
    assert orders.command("subjects", "sync").code == 0
    for refused in (orders.set_mapping(BASIC), orders.command("mappings", "delete", "events", "avro")):
        assert (refused.code, "mapping.json, and wins" in refused.err) == (2, True)

    orders.write_mapping(mapping(ownership=".a |"))
    assert orders.pending() == "a mapping file was refused"
    result = orders.command("subjects", "sync")
    assert (result.code, "add_ownership.expression" in result.err) == (1, True)
    assert (orders.pending(), orders.show()["owners"]) == (None, ["file"])

    orders.write_mapping(mapping(ownership='"file"'))
    assert orders.pending() == "a mapping file was mended"
    assert orders.evaluate()["new_versions"] == 0

    orders.configure()
    orders.evaluate()
    assert orders.show()["owners"] == []


def test_a_file_takes_over_a_mapping_that_means_the_same(orders):
    orders.write_mapping(BASIC)
    orders.configure({"avro": "mapping.json"})
    assert (orders.evaluate()["new_versions"], orders.pending()) == (0, None)
    orders.configure()
    orders.evaluate()
    assert orders.history()[-1]["reason"] == "mapping deleted"


@pytest.mark.both_databases
def test_mappings_keep_their_versions(orders):
    assert orders.set_mapping(mapping(tags="(")).code == 2
    orders.set_mapping(mapping({"Domain": ".d"}, tags=".t"))
    [listed] = orders.command("mappings", "list", "--json").json["mappings"]
    assert (listed["type"], listed["version"]) == ("AVRO", 2)
    orders.command("mappings", "delete", "events", "avro")
    history = orders.command("mappings", "history", "events", "avro", "--json").json["versions"]
    assert [each["changes"] for each in history[1:]] == [
        ["add_tags changed", "add_ownership removed", "custom tag Domain added"],
        ["deleted"],
    ]
    assert orders.command("mappings", "show", "events", "avro", "--version", 1).json == BASIC
    for wrong in (("show", "events", "avro"), ("delete", "events", "json"), ("list", "evens")):
        assert orders.command("mappings", *wrong).code == 2
