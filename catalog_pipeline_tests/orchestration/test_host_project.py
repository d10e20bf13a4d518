"""Workspaces inside a team's own Dagster project, added from Python or from a `defs.yaml`."""

import importlib
import sys
from pathlib import Path

import dagster as dg
import pytest

import catalog_pipeline
from catalog_pipeline import ConfigError, build_definitions
from catalog_pipeline.web.console.renderer import dataset_link
from catalog_pipeline_tests.orchestration.registries import mapping, schema
from catalog_pipeline_tests.support import PEOPLE, Project, places_holding, rows, write
from catalog_pipeline_tests.web.console import parsed, sign_in
from catalog_pipeline_tests.web.serving import serving

COPY = "partners/main/test/people_csv_masked"
COMPONENT = "type: catalog_pipeline.CatalogPipelineComponent\nattributes: {}\n"


def key(path):
    return dg.AssetKey.from_user_string(path)


def latest(instance, path):
    metadata = instance.get_latest_materialization_event(key(path)).asset_materialization.metadata
    return {name: each.value for name, each in metadata.items()}


def with_everything(root, capsys):
    """Return a project that has each kind of definition, under the same names as any other such project."""
    project = Project(root, capsys)
    project.write({"people.csv": PEOPLE})
    write(root, {"shop/orders.avsc": schema(), "shop.json": mapping()})
    project.configure(
        {"schedule": "0 6 * * *"},
        registries={"shop": {"type": "folder", "path": "shop", "mappings": {"avro": "shop.json"}}},
        pipelines={"all": {"input": "in/people.csv", "output": "all.jsonl", "schedule": "0 7 * * *"}},
    )
    return project


def names(definitions):
    repository, graph = definitions.get_repository_def(), definitions.resolve_asset_graph()
    named = [*definitions.jobs, *repository.schedule_defs, *repository.sensor_defs]
    ops = [each.node_def for each in graph.assets_defs if each.is_executable]
    return {each.name for each in [*named, *ops]} | {*graph.all_group_names, *definitions.resources}


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


def test_two_workspaces_with_the_same_names_share_nothing(tmp_path, capsys, instance, monkeypatch):
    eu, us = (with_everything(tmp_path / name, capsys) for name in ("eu", "us"))
    us.run()
    monkeypatch.setenv("CATALOG_PIPELINE_CONSOLE_URL", "https://us.example")
    monkeypatch.setenv("CATALOG_PIPELINE_CONSOLE_URL_TEAM_A_EU", "https://eu.example")

    def both():
        return dg.Definitions.merge(build_definitions(eu.root, "team-a/eu"), build_definitions(us.file))

    for job, options in (
        ("discovery_and_masking", {}),
        ("lineage", {"partition_key": "shop"}),
        ("pipelines", {}),
    ):
        both().resolve_job_def(f"team_a__eu__{job}").execute_in_process(instance=instance, **options)
    merged, prefixed = both(), build_definitions(eu.root, ["team-a", "eu"])
    dg.Definitions.validate_loadable(merged)
    assert [name for name in names(prefixed) if not name.startswith(("team_a__eu__", "team__a__eu__"))] == []
    graph = prefixed.resolve_asset_graph()
    assert {tuple(each.path[:2]) for each in graph.get_all_asset_keys()} == {("team-a", "eu")}
    # Every event went to a node of the workspace that ran, and the sensor agrees with the runs.
    assert {key(f"team-a/eu/{COPY}"), key("team-a/eu/shop/subjects/orders")} < {*instance.get_asset_keys()}
    assert {*instance.get_asset_keys()} <= graph.get_all_asset_keys()
    sensor = merged.resolve_sensor_def("team_a__eu__datasets_or_copies_changed")
    assert not sensor(dg.build_sensor_context(instance)).asset_events

    nodes = merged.resolve_asset_graph()
    links = [nodes.get(key(prefix + COPY)).metadata["console"].value for prefix in ("team-a/eu/", "")]
    assert [link.split("/")[2] for link in links] == ["eu.example", "us.example"]
    with serving(eu, dagster_url="https://dagster.example") as server:
        page = parsed(sign_in(server).get(dataset_link(eu.datasets()["people"].id)))
    assert "https://dagster.example/assets/team-a/eu/partners/main/people_csv" in page.xpath("//@href")


def test_a_sensor_does_not_wait_for_the_run_of_another_workspace(tmp_path, capsys, instance):
    eu, us = (build_definitions(with_everything(tmp_path / name, capsys).root, name) for name in ("eu", "us"))
    for definitions, prefix in ((eu, "eu"), (us, "us")):
        sensor = definitions.resolve_sensor_def(f"{prefix}__partners_files_arrived")
        request = sensor(dg.build_sensor_context(instance))
        assert isinstance(request, dg.RunRequest)
        instance.create_run_for_job(definitions.resolve_job_def(sensor.job_name), tags=request.tags)
        assert "under way" in sensor(dg.build_sensor_context(instance)).skip_message


def test_an_asset_that_depends_on_a_copy_runs_after_it_and_finds_it_by_its_uri(project, instance):
    @dg.asset(deps=[key(f"eu/{COPY}")])
    def a_report(context):
        return dg.MaterializeResult(
            metadata=rows(Path(latest(context.instance, f"eu/{COPY}")["dagster/uri"]))[0]
        )

    project.crawl({"people.csv": PEOPLE})
    host = dg.Definitions([a_report], jobs=[dg.define_asset_job("everything")])
    job = dg.Definitions.merge(host, build_definitions(project.file, "eu")).resolve_job_def("everything")
    job.execute_in_process(instance=instance)
    assert latest(instance, "a_report") == rows(project.masked / "people.csv")[0]
    assert places_holding(rows(project.input / "people.csv")[0]["email"], project.masked) == []


def test_each_target_has_its_own_figures(project, instance):
    project.configure(masking={"targets": {name: {"path": name} for name in ("test", "vendor")}})
    project.run({"people.csv": PEOPLE, "broken.json": "{"})
    project.crawl({"fees.csv": "fee\n1\n"})
    both = {"dagster/asset_partition_range_start": "test", "dagster/asset_partition_range_end": "vendor"}
    result = build_definitions(project.file).resolve_job_def("masking").execute_in_process(tags=both)
    shown = {
        each.partition: [
            each.metadata[name].value for name in ("failed", "written", "records", "dagster/uri")
        ]
        for each in result.asset_materializations_for_node("partners__masked")
        if each.partition
    }
    assert shown == {
        "test": [1, 1, 3, str(project.root / "test/partners")],
        "vendor": [1, 2, 3, str(project.root / "vendor/partners")],
    }


def test_a_component_finds_its_config_beside_defs_yaml_or_in_the_project(tmp_path, capsys, monkeypatch):
    Project(tmp_path / "team/defs/eu", capsys)
    Project(tmp_path / "workspaces/us", capsys)
    files = {
        "team/__init__.py": "",
        "team/defs/__init__.py": "",
        "team/defs/eu/defs.yaml": COMPONENT.format("{key_prefix: eu}"),
        "team/defs/us/defs.yaml": COMPONENT.format("{config: workspaces/us/catalog.yaml, key_prefix: [us]}"),
        "pyproject.toml": '[tool.dg]\ndirectory_type = "project"\n[tool.dg.project]\nroot_module = "team"\n',
    }
    monkeypatch.syspath_prepend(write(tmp_path, files))
    importlib.import_module("team.defs")
    graph = dg.load_from_defs_folder(path_within_project=tmp_path / "team").resolve_asset_graph()
    del sys.modules["team"], sys.modules["team.defs"]
    assert "CatalogPipelineComponent" in dir(catalog_pipeline)  # where `dg check defs` looks
    assert [graph.get(key(f"{name}/partners/metadata")).metadata["dagster/uri"] for name in ("eu", "us")] == [
        str(tmp_path / "team/defs/eu/in"),
        str(tmp_path / "workspaces/us/in"),
    ]


@pytest.mark.parametrize("prefix", ["two words", "eu/", ["süd"]])
def test_a_prefix_that_dagster_would_refuse_is_explained(project, prefix):
    with pytest.raises(ConfigError, match="key_prefix"):
        build_definitions(project.file, prefix)


def test_a_module_of_one_workspace_never_stands_in_for_anothers(tmp_path, capsys):
    eu, us = (Project(tmp_path / name, capsys) for name in ("eu", "us"))
    eu.write_module("regional_masks", "REGION = 'eu'")
    us.write_module("regional_masks", "REGION = 'us'")
    build_definitions(eu.root, "eu")
    with pytest.raises(ConfigError, match=r"us/regional_masks\.py has the same name as .*eu/"):
        build_definitions(us.root, "us")
