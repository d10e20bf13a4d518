"""The jobs. Their names stay the same whatever the workspace holds."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from catalog_pipeline.orchestration.assets import DISCOVERY_STAGES, MASKED
from catalog_pipeline.orchestration.names import stage_key
from catalog_pipeline.workspace.platforms import Platform
from catalog_pipeline.workspace.workspace import Workspace

WHOLE_PIPELINE = "discovery_and_masking"


def source_keys(platform: Platform, stages: Sequence[str] = (*DISCOVERY_STAGES, MASKED)) -> list[dg.AssetKey]:
    has_targets = bool(platform.workspace.config.masking.targets) and not platform.config.kafka
    return [stage_key(platform.name, stage) for stage in stages if stage != MASKED or has_targets]


def build_jobs(platforms: Sequence[Platform]) -> dict[str, Any]:
    jobs = {}
    for name, stages, description in (
        ("discovery", DISCOVERY_STAGES, "Crawls every source and updates the catalog."),
        ("masking", [MASKED], "Masks new, changed and stale files by the catalog as it stands."),
        (WHOLE_PIPELINE, [*DISCOVERY_STAGES, MASKED], "Discovery, then masking."),
    ):
        if keys := [key for platform in platforms for key in source_keys(platform, stages)]:
            jobs[name] = dg.define_asset_job(name, keys, description=description)
    return jobs


def run_tags(workspace: Workspace) -> dict[str, str]:
    """These make one run cover every target."""
    targets = list(workspace.config.masking.targets)
    if not targets:
        return {}
    return {
        "dagster/asset_partition_range_start": targets[0],
        "dagster/asset_partition_range_end": targets[-1],
    }
