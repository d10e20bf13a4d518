"""Named pipelines of events in Dagster."""

import json

import dagster as dg
import pyarrow.parquet as pq
import pytest

from catalog_pipeline import build_definitions
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.orchestration.home import dagster_home
from catalog_pipeline_tests.support import places_holding

ORDERS = "id,email,total\n1,ivo@example.org,250\n2,una@example.org,20\n3,eli@example.org,120\n"
CHAIN = {
    "archive": {"input": "out/*.jsonl", "output": "out/archive.parquet", "schedule": "0 * * * *"},
    "large": {"input": "in/orders*.csv", "where": "total > 100", "output": "out/large.jsonl"},
}


def test_pipelines_run_in_order_with_edges_from_the_dataset_to_the_last_output(project):
    project.configure(pipelines=CHAIN)
    project.write({"orders.csv": ORDERS})
    result = project.command("run", "--json")
    assert (result.code, [each["passed"] for each in result.json["pipelines"]]) == (0, [2, 2])
    assert pq.read_table(project.root / "out/archive.parquet")["id"].to_pylist() == [1, 3]

    definitions = build_definitions(project.file)
    graph = definitions.resolve_asset_graph()
    key, line = dg.AssetKey(["archive", "archive_output"]), []
    for _ in range(3):
        [key] = graph.get(key).parent_keys
        line.append(key.to_user_string())
    assert line == ["large/large_output", "large/large_input", "partners/main/orders_csv"]

    schedule = definitions.resolve_schedule_def("archive_schedule")
    context = dg.build_schedule_context(repository_def=definitions.get_repository_def())
    [request] = schedule.evaluate_tick(context).run_requests
    assert request.asset_selection == [dg.AssetKey(["archive", "archive_output"])]


def test_a_dead_letter_fails_a_check_that_names_the_field_and_no_value(project):
    schema = {"type": "object", "properties": {"total": {"type": "integer"}}}
    (project.root / "order.json").write_text(json.dumps(schema))
    (project.root / "orders.jsonl").write_text('{"total": 5}\n{"total": "planted@example.org"}\n')
    orders = {"input": {"path": "orders.jsonl", "schema": "order.json"}, "output": "out/orders.cbor"}
    project.configure(sources={}, pipelines={"orders": orders})
    result = project.command("run")
    assert (result.code, "problem: orders: 1 event(s) were rejected" in result.err) == (1, True)

    check = dg.AssetCheckKey(dg.AssetKey(["orders", "orders_output"]), "no_dead_letters")
    with dg.DagsterInstance.from_config(str(dagster_home(project.workspace))) as instance:
        found = instance.get_latest_asset_check_evaluation_record(check).evaluation
    assert (found.passed, "total: expected int64" in found.metadata["result"].text) == (False, True)
    assert places_holding("planted", project.root / "out")
    assert not places_holding("planted", project.root / ".catalog")


@pytest.mark.parametrize(
    ("large", "message"),
    [
        ({"input": "out/archive.parquet"}, "pipelines read each other's output"),
        ({"schedule": "hourly"}, r"pipelines\.large\.schedule: give a cron line"),
    ],
)
def test_a_mistake_is_named_when_the_definitions_load(project, large, message):
    project.configure(pipelines={**CHAIN, "large": CHAIN["large"] | large})
    with pytest.raises(ConfigError, match=message):
        build_definitions(project.file)
