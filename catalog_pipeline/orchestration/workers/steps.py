"""One step of a run, here or on a worker, and the locks that tell who is still at work."""

from typing import Any

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import create_execution_plan, execute_plan_iterator

from catalog_pipeline.orchestration.locks import is_held
from catalog_pipeline.store.catalog import Store
from catalog_pipeline.store.step_outputs import StepOutputRows

# On the ops that go to workers: the source, and `crawl` or `masking`.
SOURCE_TAG, WORK_TAG = "catalog_pipeline/source", "catalog_pipeline/work"


def execute_step(
    job: dg.JobDefinition,
    instance: dg.DagsterInstance,
    run: dg.DagsterRun,
    step: str,
    known: Any,
    config: Any,
) -> list[str]:
    """Gives its events as dagster-celery takes them. They are in Dagster's log already."""
    plan = create_execution_plan(job, config, [step], known)
    events = execute_plan_iterator(plan, InMemoryJob(job), run, instance, run_config=config)
    return [dg.serialize_value(event) for event in events]


def run_lock(run_id: str) -> str:
    return f"run {run_id}"


def step_lock(task_id: str) -> str:
    return f"step {task_id}"


def sweep(store: Store) -> None:
    """Remove from the spool all that is of runs which have ended, however they did."""
    rows = StepOutputRows(store.database)
    for run_id in rows.runs():
        if not is_held(store, run_lock(run_id)):
            rows.remove(run_id)
