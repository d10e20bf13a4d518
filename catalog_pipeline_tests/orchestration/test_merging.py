"""Our definitions inside another Dagster project, and as a code location of their own."""

import importlib
import re
import sys
from pathlib import Path

import dagster as dg
import pytest
from dagster._core.workspace.autodiscovery import loadable_targets_from_loaded_module

import catalog_pipeline
from catalog_pipeline import build_definitions
from catalog_pipeline.orchestration.instance import open_instance
from catalog_pipeline_tests.support import PEOPLE, copies, places_holding, rows

# Forked steps are processes of their own, like Dagster's usual ones, but import little.
HOST = """
    import dagster as dg
    from catalog_pipeline.definitions import defs

    def everything():
        host = dg.Definitions(jobs=[dg.define_asset_job("everything")])
        return dg.Definitions.merge(host, defs).resolve_job_def("everything")
"""
PRELOADED = ["catalog_pipeline.orchestration.definitions"]
FORKED = {"multiprocess": {"start_method": {"forkserver": {"preload_modules": PRELOADED}}}}


class Shelf(dg.IOManager):
    def __init__(self):
        self.values = {}

    def handle_output(self, context, obj):
        self.values[context.step_key] = obj

    def load_input(self, context):
        return self.values[context.upstream_output.step_key]


@pytest.fixture
def imported(project, monkeypatch):
    monkeypatch.setenv("CATALOG_PIPELINE_CONFIG", str(project.file))
    yield importlib.import_module("catalog_pipeline.definitions")
    del sys.modules["catalog_pipeline.definitions"]


def test_nothing_private_of_dagster_is_imported():
    """A host project chooses the version of Dagster, and only its public names are stable."""
    private = re.compile(r"^\s*(?:from|import) dagster\w*(?:\.\w+)*(?:\.| import )_", re.MULTILINE)
    modules = Path(catalog_pipeline.__file__).parent.rglob("*.py")
    assert [module.name for module in modules if private.search(module.read_text())] == []


def test_a_host_keeps_its_io_manager_and_executor_and_gets_none_of_our_values(project):
    @dg.asset
    def numbers():
        return [1, 2, 3]

    @dg.asset
    def total(numbers):
        return sum(numbers)

    project.write({"people.csv": PEOPLE})
    shelf, executor = Shelf(), dg.multiprocess_executor
    host = dg.Definitions(assets=[numbers, total], resources={"io_manager": shelf}, executor=executor)
    merged = dg.Definitions.merge(host, build_definitions(project.file))
    ad_hoc = merged.resolve_implicit_global_asset_job_def()
    assert ad_hoc.executor_def is executor
    assert merged.resolve_job_def("discovery").executor_def is dg.in_process_executor
    assert ad_hoc.execute_in_process().success  # with no partition, which means all targets
    assert (shelf.values, copies(project.masked)) == ({"numbers": [1, 2, 3], "total": 6}, ["people.csv"])


@pytest.mark.parametrize("execution", [{}, {"broker": "redis://127.0.0.1:6379/0"}], ids=["alone", "workers"])
def test_each_asset_can_be_launched_ad_hoc(project, execution):
    project.configure(registries={"shop": {"type": "folder", "path": "shop"}}, execution=execution)
    ad_hoc = build_definitions(project.file).resolve_implicit_global_asset_job_def()
    keys = ad_hoc.asset_layer.asset_graph.materializable_asset_keys
    assert len(keys) == 7
    for key in keys:  # the webserver and the daemon take this snapshot before they launch a run
        assert ad_hoc.get_subset(asset_selection={key}).get_job_snapshot().node_names


def test_as_a_code_location_of_its_own_ad_hoc_runs_stay_in_one_process(imported):
    [loaded] = loadable_targets_from_loaded_module(imported)
    assert (
        loaded.target_definition().resolve_implicit_global_asset_job_def().executor_def
        is dg.in_process_executor
    )
    assert imported.defs.executor is None


def test_our_assets_work_with_a_process_for_each_step(project, imported):
    project.write({"people.csv": PEOPLE})
    project.write_module("host", HOST)
    job = dg.build_reconstructable_job(
        "host", "everything", reconstructor_working_directory=str(project.root)
    )
    with (
        open_instance(project.workspace) as instance,
        dg.execute_job(job, instance, run_config={"execution": {"config": FORKED}}) as result,
    ):
        assert result.success
        snapshot = instance.get_latest_materialization_event(dg.AssetKey(["partners", "data_snapshot"]))
    assert snapshot.asset_materialization.metadata["records_read"].value == 2
    email = rows(project.input / "people.csv")[0]["email"]
    assert len(rows(project.masked / "people.csv")) == 2
    assert places_holding(email, project.masked, project.root / ".catalog") == []
    assert not list((project.root / ".catalog" / "spool").iterdir())
