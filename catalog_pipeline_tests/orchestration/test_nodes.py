"""What the nodes of datasets and copies say, after runs and after changes outside any run."""

import shutil
import socket

import dagster as dg
import pytest

from catalog_pipeline import build_definitions
from catalog_pipeline.masking.batches import masking_turn
from catalog_pipeline.orchestration import node_definitions
from catalog_pipeline.orchestration.jobs import run_tags
from catalog_pipeline.orchestration.locks import reporting
from catalog_pipeline_tests.orchestration.registries import check
from catalog_pipeline_tests.support import PEOPLE, copies

ORIGINAL, COPY = "partners/main/people_csv", "partners/main/test/people_csv_masked"


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


def run(project, instance):
    job = build_definitions(project.file).resolve_job_def("discovery_and_masking")
    return job.execute_in_process(instance=instance, tags=run_tags(project.workspace))


def tick(project, instance, sensor="datasets_or_copies_changed"):
    """Reload, and do what the daemon does with one tick."""
    definitions = build_definitions(project.file)
    context = dg.build_sensor_context(instance=instance, definitions=definitions)
    result = definitions.resolve_sensor_def(sensor).evaluate_tick(context)
    for event in result.asset_events:
        instance.report_runless_asset_event(event)
    return result


def node(project, path):
    return build_definitions(project.file).resolve_asset_graph().get(dg.AssetKey(path.split("/")))


def masks(project):
    return {
        each.name: each.tags["mask"] for each in node(project, COPY).metadata["dagster/column_schema"].columns
    }


def shown(instance, path):
    event = instance.get_latest_materialization_event(dg.AssetKey(path.split("/")))
    return {name: entry.value for name, entry in event.asset_materialization.metadata.items()}


def test_a_node_that_turns_out_to_be_named_after_a_person_is_wiped(project, instance):
    project.write({"statement_Brandlosk.csv": "n\n1\n"})
    run(project, instance)
    assert shown(instance, "partners/main/statement_Brandlosk_csv")["files"] == 1
    project.write({"people.csv": "last_name,email\nBrandlosk,ivo@example.org\n"})
    run(project, instance)
    labels = [key.path[-1] for key in instance.get_asset_keys() if "statement" in key.path[-1]]
    assert [label.startswith("statement__LAST_NAME") for label in labels] == [True, True]


def test_a_copy_is_described_as_it_lies_until_it_is_made_again(project, instance):
    project.write({"people.csv": PEOPLE})
    run(project, instance)
    assert not tick(project, instance).asset_events
    project.configure(
        masking={"targets": {"test": {"path": "masked", "fields": {"people": {"plan": "redact"}}}}}
    )

    stale = "Stale: plan must be masked, but is in the clear in partners/people.csv."
    assert masks(project) == {"id": "none", "email": "default", "plan": "none"}
    assert node(project, COPY).description.startswith(stale)
    assert len(tick(project, instance).asset_events) == 1
    assert check(instance, COPY, "up_to_date") == (False, stale)

    run(project, instance)
    assert (masks(project)["plan"], check(instance, COPY, "up_to_date")[0]) == ("redact", True)
    assert node(project, COPY).description == "2 rows in 1 file, with 2 fields masked, in the target `test`."


def test_another_mask_makes_a_copy_stale_too(project, instance):
    project.run({"people.csv": PEOPLE})
    project.configure(masking={"masks": {"EMAIL": "redact"}})
    tick(project, instance)
    passed, message = check(instance, COPY, "up_to_date")
    assert (passed, message[:6], masks(project)["email"]) == (False, "Stale:", "default")


@pytest.mark.parametrize("how", ["deleted", "withdrawn", "pruned"])
def test_a_copy_that_is_gone_shows_no_rows(project, instance, how):
    project.write({"people.csv": PEOPLE, "fees.csv": "fee\n1\n"})
    run(project, instance)
    assert (shown(instance, COPY)["dagster/row_count"], shown(instance, COPY)["written"]) == (2, 1)
    if how == "deleted":
        (project.masked / "people.csv").unlink()
    elif how == "withdrawn":
        assert project.command("review", "set", "people", "plan", "--pii").code == 0
    else:
        (project.input / "people.csv").unlink()
        project.configure(masking={"targets": {"test": {"path": "masked", "prune": True}}})
        project.run()
    assert copies(project.masked) == ["fees.csv"]

    tick(project, instance)
    assert shown(instance, COPY) == {"files": 0, "failed": 0, "dagster/row_count": 0}
    assert check(instance, COPY, "up_to_date")[0] == (how == "pruned")
    found = node(project, COPY)
    assert ("No rows" in found.description, "dagster/column_schema" in found.metadata) == (True, False)
    assert not tick(project, instance).asset_events


def test_a_removed_dataset_is_marked_and_its_copy_is_named(project, instance):
    project.write({"people.csv": PEOPLE, "fees.csv": "fee\n1\n"})
    run(project, instance)
    (project.input / "people.csv").unlink()
    result = run(project, instance)

    found = node(project, ORIGINAL)
    assert (found.tags["removed"], found.description[:8], found.check_keys) == ("true", "Removed:", set())
    assert (shown(instance, ORIGINAL)["removed"], shown(instance, ORIGINAL)["dagster/row_count"]) == (True, 0)
    assert "the original is gone: partners/people.csv" in node(project, COPY).description
    assert (shown(instance, COPY)["orphans"], shown(instance, COPY)["dagster/row_count"]) == (1, 2)
    logged = [entry.user_message for entry in instance.all_logs(result.run_id)]
    assert any(line.startswith("partners/people.csv: its original is gone") for line in logged)
    assert node(project, "partners/main/fees_csv").description == "0 of 1 field personal; 1 row in 1 file."


def test_failed_files_are_counted_and_named_with_their_causes(project, instance):
    project.write({"orders_1.json": '[{"n": 1}]'} | {f"orders_{n}.json": '[{"n": ' for n in (2, 3, 4)})
    result = run(project, instance)
    copy = "partners/main/test/orders_json_masked"
    for path, name in (("partners/catalog", "all_files_read"), (copy, "copies_verified")):
        passed, message = check(instance, path, name)
        assert not passed
        assert all(f"orders_{n}.json: " in message for n in (2, 3, 4))
        assert ("JSON" in message, "orders_1" in message) == (True, False)
    assert result.success
    assert (shown(instance, copy)["failed"], shown(instance, "partners/masked")["failed"]) == (3, 3)


def test_a_new_personal_field_is_reported_until_it_is_reviewed(project, instance):
    project.run({"people.csv": PEOPLE})
    project.write({"people.csv": "id,email,plan,last_name\n1,ivo@example.org,free,Brandt\n"})
    for _ in range(2):
        run(project, instance)
        passed, message = check(instance, ORIGINAL, "schema_drift")
        assert (passed, "last_name is new and personal" in message) == (False, True)
    assert project.command("review", "approve", "people", "last_name").code == 0
    tick(project, instance)
    assert check(instance, ORIGINAL, "schema_drift")[0]


def test_copies_have_labels_of_their_own_and_nodes_say_where_their_data_lies(project):
    project.configure(masking={"targets": {"test": {"path": "masked"}, "vendor": {"path": "out"}}})
    visits = {f"visits/city=Graz/day={day}/a.csv": "n\n1\n" for day in (1, 2)}
    project.run({"people.csv": PEOPLE, "ivo@example.org.csv": "n\n1\n", **visits})
    project.mask("vendor")
    graph = build_definitions(project.file).resolve_asset_graph()
    places = {
        key.to_user_string(): graph.get(key).metadata["dagster/uri"].removeprefix(f"{project.root}/")
        for key in graph.external_asset_keys
    }
    assert places[ORIGINAL] == "in/people.csv"
    assert places[COPY] == "masked/partners/people.csv"
    assert places["partners/main/vendor/people_csv_masked_vendor"] == "out/partners/people.csv"
    assert {"in/visits", "masked/partners/visits", "in/<EMAIL>.csv"} < {*places.values()}
    assert len({key.path[-1] for key in graph.external_asset_keys}) == len(places) == 9


def test_a_target_that_is_away_is_said_to_be_so_without_its_password(project, instance, monkeypatch):
    project.run({"people.csv": PEOPLE})
    tick(project, instance)
    monkeypatch.setattr(node_definitions, "PATIENCE_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        project.configure(masking={"targets": {"test": {"path": f"sftp://ivo:sesame@{host}/copies"}}})
        found = node(project, COPY)
        tick(project, instance)
    away = "The target could not be read: it did not answer in time."
    assert (found.description, check(instance, COPY, "up_to_date")) == (away, (False, away))
    assert found.metadata["dagster/uri"] == f"sftp://{host}/copies/partners"


def test_the_sensor_leaves_a_source_alone_while_it_is_masked(project, instance):
    project.run({"people.csv": PEOPLE})
    for lock in (masking_turn(project.workspace, "partners"), reporting(project.platform)):
        with lock:
            assert not tick(project, instance).asset_events
    assert tick(project, instance).asset_events


def test_a_pending_withdrawal_is_done_once_its_target_is_back(project, instance):
    project.run({"people.csv": PEOPLE})
    target = project.masked.parent
    shutil.move(target, project.root / "away")
    project.command("review", "set", "people", "plan", "--pii")
    assert "is pending" in tick(project, instance, "pending_withdrawals").skip_message
    shutil.move(project.root / "away", target)
    assert tick(project, instance, "pending_withdrawals").skip_message == "1 copy withdrawn"
    assert not copies(project.masked)
