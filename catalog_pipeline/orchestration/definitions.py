"""Puts a workspace's definitions together. No source or registry is touched here."""

import warnings
from collections.abc import Sequence
from itertools import starmap
from typing import NamedTuple

import dagster as dg

from catalog_pipeline.crawl.platform import Platform, load_platforms
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.orchestration.assets import SourceAssets
from catalog_pipeline.orchestration.automation import arrival_sensor, schedule
from catalog_pipeline.orchestration.jobs import build_jobs, source_job
from catalog_pipeline.orchestration.lineage import lineage_asset, lineage_job, mappings_asset
from catalog_pipeline.orchestration.masked import MaskedAsset
from catalog_pipeline.orchestration.node_definitions import node_definitions
from catalog_pipeline.orchestration.nodes import dataset_nodes
from catalog_pipeline.orchestration.pipelines import pipeline_assets
from catalog_pipeline.orchestration.sensors import delivery_sensor, registry_sensor, withdrawal_sensor
from catalog_pipeline.orchestration.step_outputs import STEP_OUTPUTS, step_outputs_resource
from catalog_pipeline.orchestration.subjects import registry_nodes
from catalog_pipeline.runs.execution import check_extras
from catalog_pipeline.workspace.workspace import Workspace


class _Mode(NamedTuple):
    source: type[SourceAssets]
    masked: type[MaskedAsset]
    step_outputs: dg.IOManagerDefinition
    executor: dg.ExecutorDefinition


def build_definitions(workspace: Workspace, read_targets: bool = True) -> dg.Definitions:
    """Return all definitions. Without `read_targets`, the nodes of copies do not describe their files."""
    platforms = load_platforms(workspace)
    originals = [node for platform in platforms for node in dataset_nodes(platform)]
    with_nodes = [dataset for node in originals if not node.is_schema for dataset in node.live]
    return dg.Definitions.merge(
        pipeline_definitions(workspace, platforms, Progress(), with_nodes),
        node_definitions(platforms, originals, read_targets),
        *(registry_nodes(workspace, name) for name in workspace.config.registries),
    )


def pipeline_definitions(
    workspace: Workspace, platforms: list[Platform], progress: Progress, with_nodes: Sequence[Dataset] = ()
) -> dg.Definitions:
    warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)
    mode = _mode(workspace)
    sources = [mode.source(platform, progress) for platform in platforms]
    assets = [asset for source in sources for asset in source.discovery()]
    assets += [mode.masked(source).build() for source in sources if source.platform.copy_targets]
    source_jobs = {platform: source_job(platform, mode.executor) for platform in platforms}
    jobs = [*build_jobs(platforms, mode.executor), *source_jobs.values()]
    sensors = list(starmap(arrival_sensor, source_jobs.items()))
    if any(platform.copy_targets for platform in platforms):
        sensors.append(withdrawal_sensor(workspace, platforms))
    if workspace.config.registries:
        assets += [mappings_asset(workspace), lineage_asset(workspace)]
        jobs.append(job := lineage_job())
        sensors.append(registry_sensor(workspace, job))
    if workspace.config.openlineage.enabled:
        sensors.append(delivery_sensor(workspace))
    definitions = dg.Definitions(
        assets=assets,
        jobs=jobs,
        schedules=[
            schedule(platform, job) for platform, job in source_jobs.items() if platform.config.schedule
        ],
        sensors=sensors,
        resources={STEP_OUTPUTS: mode.step_outputs},
    )
    return dg.Definitions.merge(definitions, pipeline_assets(workspace, progress, with_nodes))


def own_executor(workspace: Workspace) -> dg.ExecutorDefinition:
    """Return the executor of the sources' jobs."""
    return _mode(workspace).executor


def _mode(workspace: Workspace) -> _Mode:
    if workspace.config.execution.broker is None:
        # A process for each step would cost seconds of imports, and could not read the spool.
        return _Mode(SourceAssets, MaskedAsset, step_outputs_resource(workspace), dg.in_process_executor)
    check_extras()
    from catalog_pipeline.orchestration.workers.assets import BatchedMasked, BatchedSource
    from catalog_pipeline.orchestration.workers.executor import workers_executor
    from catalog_pipeline.orchestration.workers.step_outputs import shared_step_outputs_resource

    return _Mode(
        BatchedSource, BatchedMasked, shared_step_outputs_resource(workspace), workers_executor(workspace)
    )
