"""Puts a workspace's definitions together. No source or registry is touched here."""

import warnings
from itertools import starmap

import dagster as dg

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.orchestration.assets import SourceAssets
from catalog_pipeline.orchestration.automation import arrival_sensor, schedule
from catalog_pipeline.orchestration.checks import node_checks
from catalog_pipeline.orchestration.jobs import WHOLE_PIPELINE, build_jobs
from catalog_pipeline.orchestration.lineage import lineage_asset, lineage_job
from catalog_pipeline.orchestration.nodes import MOST_NODES, node_specs
from catalog_pipeline.orchestration.observing import delivery_sensor, registry_sensor
from catalog_pipeline.orchestration.pipelines import input_nodes, pipeline_assets
from catalog_pipeline.orchestration.spool import spool_resource
from catalog_pipeline.orchestration.subjects import registry_nodes
from catalog_pipeline.workspace.lineage.subjects import LINEAGE
from catalog_pipeline.workspace.platforms import Platform, load_platforms
from catalog_pipeline.workspace.workspace import Workspace


def build_definitions(workspace: Workspace) -> dg.Definitions:
    platforms = load_platforms(workspace)
    cataloged = {platform: _datasets(platform) for platform in platforms}
    with_nodes = [dataset for found in cataloged.values() if len(found) <= MOST_NODES for dataset in found]
    return dg.Definitions.merge(
        pipeline_definitions(workspace, platforms, Progress()),
        *starmap(_nodes, cataloged.items()),
        *(registry_nodes(workspace, name) for name in workspace.config.registries),
        dg.Definitions(assets=list(input_nodes(workspace, with_nodes))),
    )


def pipeline_definitions(
    workspace: Workspace, platforms: list[Platform], progress: Progress
) -> dg.Definitions:
    warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)
    sources = [SourceAssets(platform, progress) for platform in platforms]
    assets = [asset for source in sources for asset in source.discovery()]
    if targets := list(workspace.config.masking.targets):
        of_files = [source for source in sources if not source.platform.config.kafka]
        assets += [source.masked(dg.StaticPartitionsDefinition(targets)) for source in of_files]
    jobs = build_jobs(platforms)
    sensors = [arrival_sensor(platform, jobs[WHOLE_PIPELINE]) for platform in platforms]
    if workspace.config.registries:
        assets.append(lineage_asset(workspace))
        jobs[LINEAGE] = lineage_job()
        sensors.append(registry_sensor(workspace, jobs[LINEAGE]))
    if workspace.config.openlineage.enabled:
        sensors.append(delivery_sensor(workspace))
    definitions = dg.Definitions(
        assets=assets,
        jobs=jobs.values(),
        schedules=[
            schedule(platform, jobs[WHOLE_PIPELINE]) for platform in platforms if platform.config.schedule
        ],
        sensors=sensors,
        resources={"io_manager": spool_resource(workspace)},
        # A process for each step would cost seconds of imports, and could not read the spool.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(definitions, pipeline_assets(workspace, progress))


def _datasets(platform: Platform) -> list[Dataset]:
    if not platform.workspace.has_store:
        return []
    with platform.workspace.store.reading() as catalog:
        return list(catalog.datasets(platform.name).values())


def _nodes(platform: Platform, datasets: list[Dataset]) -> dg.Definitions:
    return dg.Definitions(
        assets=list(node_specs(platform, datasets)), asset_checks=node_checks(platform, datasets)
    )
