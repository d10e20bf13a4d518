"""Runs the whole pipeline once, from this process."""

from typing import Any

import dagster as dg

from catalog_pipeline.catalog.code_location import code_location
from catalog_pipeline.catalog.outcomes import LINEAGE
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.orchestration.definitions import pipeline_definitions
from catalog_pipeline.orchestration.guard import failure_message
from catalog_pipeline.orchestration.home import QUIET
from catalog_pipeline.orchestration.instance import open_instance
from catalog_pipeline.orchestration.jobs import WHOLE_PIPELINE, WORKERS_TAG, run_tags
from catalog_pipeline.orchestration.names import Names
from catalog_pipeline.orchestration.pipelines import PIPELINES
from catalog_pipeline.orchestration.stages import REFRESH_TAG
from catalog_pipeline.runs.execution import broker_url
from catalog_pipeline.workspace.workspace import Workspace


def run_pipeline(
    workspace: Workspace, platforms: list[Platform], progress: Progress, refresh: bool = False
) -> list[str]:
    """Execute a run for the sources, one for each registry and one for the pipelines. Return the failures."""
    workspace.key_prefix = code_location(workspace).key_prefix
    names = Names(workspace)
    definitions, failures = pipeline_definitions(workspace, platforms, progress), []
    with open_instance(workspace) as instance:
        if platforms:
            tags = run_tags(workspace) | ({REFRESH_TAG: "true"} if refresh else {})
            failures += run_sources(
                workspace, definitions.resolve_job_def(names.name(WHOLE_PIPELINE)), instance, tags=tags
            )
        for name in workspace.config.registries:
            progress.start(f"Evaluating {name}", 0)
            messages = run_job(definitions.resolve_job_def(names.name(LINEAGE)), instance, partition_key=name)
            failures += [f"{name}: {message}" for message in messages]
        if workspace.config.pipelines:
            failures += run_job(definitions.resolve_job_def(names.name(PIPELINES)), instance)
    return failures


def run_sources(
    workspace: Workspace,
    job: dg.JobDefinition,
    instance: dg.DagsterInstance,
    tags: dict[str, str],
    **options: Any,
) -> list[str]:
    """Execute a job of the sources, with its batches on the workers if the workspace has any."""
    if workspace.config.execution.broker is not None:
        from catalog_pipeline.orchestration.workers.broker import Broker

        Broker(broker_url(workspace)).check()
        tags = {**tags, WORKERS_TAG: "true"}  # `execute_in_process` replaces the job's executor
    return run_job(job, instance, tags=tags, **options)


def run_job(job: dg.JobDefinition, instance: dg.DagsterInstance, **options: Any) -> list[str]:
    """Execute a job in this process, and return its failures."""
    result = job.execute_in_process(QUIET, instance, raise_on_error=False, **options)
    events = result.get_step_failure_events() or [each for each in result.all_events if each.is_run_failure]
    failures = list(dict.fromkeys(map(failure_message, events)))
    return failures or ([] if result.success else ["the run was cancelled"])
