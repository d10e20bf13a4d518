"""Runs the whole pipeline once, in this process."""

import dagster as dg

from catalog_pipeline.model.progress import Progress
from catalog_pipeline.orchestration.building import pipeline_definitions
from catalog_pipeline.orchestration.home import dagster_home
from catalog_pipeline.orchestration.jobs import WHOLE_PIPELINE, run_tags
from catalog_pipeline.workspace.platforms import Platform
from catalog_pipeline.workspace.workspace import Workspace


def run_pipeline(workspace: Workspace, platforms: list[Platform], progress: Progress) -> list[str]:
    """Gives the message of each step that failed."""
    job = pipeline_definitions(workspace, platforms, progress).resolve_job_def(WHOLE_PIPELINE)
    with dg.DagsterInstance.from_config(str(dagster_home(workspace))) as instance:
        result = job.execute_in_process(
            instance=instance,
            tags=run_tags(workspace),
            raise_on_error=False,
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        )
    failures = [_message(event) for event in result.get_step_failure_events()]
    return failures or ([] if result.success else ["the run failed: see its log in Dagster"])


def _message(event: dg.DagsterEvent) -> str:
    failure = event.step_failure_data.user_failure_data
    return failure.description if failure and failure.description else f"the step {event.step_key} failed"
