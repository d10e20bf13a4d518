"""A source of topics in Dagster."""

import dagster as dg

from catalog_pipeline import build_definitions
from catalog_pipeline_tests.orchestration.test_automation import launch, tick
from catalog_pipeline_tests.sources.topics.broker import running


def test_a_new_topic_starts_a_crawl_and_becomes_a_node_with_a_failed_check(project):
    with running(project) as kafka, dg.DagsterInstance.ephemeral() as instance:
        kafka.send("orders", {"email": "ivo@example.org"})
        kafka.configure(sources={"partners": {"kafka": "main", "topics": "*"}, "files": {"path": "in"}})
        [request] = tick(project, instance)
        assert launch(project, instance, request)
        kafka.send("orders", {"email": "una@example.org"})
        assert not tick(project, instance)
        kafka.create("clicks")
        assert tick(project, instance)

        node = dg.AssetKey(["partners", "main", "orders_kafka"])
        keys = build_definitions(project.file).resolve_all_asset_keys()
        assert [key for key in keys if key.path[:2] == node.path[:2]] == [node]
        check = dg.AssetCheckKey(node, "declared_pii")
        found = instance.event_log_storage.get_latest_asset_check_execution_by_key([check])[check].evaluation
        assert (found.passed, "email (EMAIL)" in found.metadata["result"].value) == (False, True)
