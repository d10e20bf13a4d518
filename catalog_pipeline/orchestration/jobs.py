"""The jobs of the sources. Each names its executor, so that a project that merges them keeps its own."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.orchestration.assets import DISCOVERY_STAGES, MASKED
from catalog_pipeline.orchestration.names import Names
from catalog_pipeline.views.asset_names import slug
from catalog_pipeline.workspace.workspace import Workspace

WHOLE_PIPELINE = "discovery_and_masking"
WORKERS_TAG = "catalog_pipeline/workers"  # "true" makes a run use the workers, whatever its executor


def source_keys(platform: Platform, stages: Sequence[str] = (*DISCOVERY_STAGES, MASKED)) -> list[dg.AssetKey]:
    names = Names(platform.workspace)
    return [
        names.stage_key(platform.name, stage) for stage in stages if stage != MASKED or platform.copy_targets
    ]


def build_jobs(names: Names, platforms: Sequence[Platform], executor: dg.ExecutorDefinition) -> list[Any]:
    """Return the jobs that span all sources. Their names stay the same whatever the workspace holds."""
    jobs = []
    for name, stages, description in (
        ("discovery", DISCOVERY_STAGES, "Crawls every source and updates the catalog."),
        ("masking", [MASKED], "Masks new, changed and stale files by the catalog as it stands."),
        (WHOLE_PIPELINE, [*DISCOVERY_STAGES, MASKED], "Discovery, then masking."),
    ):
        if keys := [key for platform in platforms for key in source_keys(platform, stages)]:
            jobs.append(
                dg.define_asset_job(names.name(name), keys, description=description, executor_def=executor)
            )
    return jobs


def source_job(platform: Platform, executor: dg.ExecutorDefinition) -> Any:
    """Return the job of a source's schedule and sensor, which Dagster lists on every asset of their job."""
    return dg.define_asset_job(
        Names(platform.workspace).name(f"{slug(platform.name)}_{WHOLE_PIPELINE}"),
        source_keys(platform),
        description=f"Discovery, then masking, of {platform.name} alone.",
        executor_def=executor,
    )


def run_tags(workspace: Workspace) -> dict[str, str]:
    """Return the tags that make one run cover every target."""
    targets = list(workspace.config.masking.targets)
    if not targets:
        return {}
    return {
        "dagster/asset_partition_range_start": targets[0],
        "dagster/asset_partition_range_end": targets[-1],
    }
