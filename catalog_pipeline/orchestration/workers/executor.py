# mypy: allow-untyped-calls
"""dagster-celery's executor, with our way to send a step and to notice that its worker died.

Its own task would carry the sender's paths and Dagster settings through Redis, have each worker load
every node, and wait for ever for a worker that was killed.
"""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.errors import raise_execution_interrupts
from dagster._core.execution.api import execute_run
from dagster_celery.core_execution_loop import core_celery_execution_loop
from dagster_celery.executor import CeleryExecutor

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.lineage.file_runs import tell_failure
from catalog_pipeline.masking.batches import MASKING, masking_turn
from catalog_pipeline.model.errors import CatalogError, StoreError
from catalog_pipeline.orchestration.guard import StepFailure, failure_message, guarded
from catalog_pipeline.orchestration.home import QUIET
from catalog_pipeline.orchestration.instance import check_instance
from catalog_pipeline.orchestration.workers import steps
from catalog_pipeline.orchestration.workers.broker import Broker, executor_options
from catalog_pipeline.orchestration.workers.sender import Sender
from catalog_pipeline.orchestration.workers.step_outputs import shared_step_outputs
from catalog_pipeline.runs.execution import broker_url, check_execution
from catalog_pipeline.workspace.workspace import Workspace


def workers_executor(workspace: Workspace) -> dg.ExecutorDefinition:
    """Return the executor. It has no config, so no address or secret is stored with a run."""
    return dg.ExecutorDefinition("celery", executor_creation_fn=guarded(lambda _: WorkersExecutor(workspace)))


def execute_with_workers(
    workspace: Workspace, job: dg.JobDefinition, instance: dg.DagsterInstance, **options: Any
) -> dg.JobExecutionResult:
    """`execute_in_process` would put its own executor in the place of ours."""
    Broker(broker_url(workspace)).check()
    run = instance.create_run_for_job(job, run_config=QUIET, **options)
    return execute_run(InMemoryJob(job), run, instance)


class WorkersExecutor(CeleryExecutor):
    """Only batches go to workers. The other steps are light, or write to this machine."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(**executor_options(broker_url(workspace)))
        self._workspace = workspace

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        try:
            with ExitStack() as held:
                sender = self._begin(held, plan_context, execution_plan)
                for event in core_celery_execution_loop(plan_context, execution_plan, sender.submit):
                    if event.is_step_failure and (tags := sender.tags.get(event.step_key)):
                        self._tell(plan_context.run_id, tags, failure_message(event))
                    yield event
            return
        except CatalogError as error:
            message = str(error)
        raise StepFailure(message)  # outside the handler: Dagster stores the whole chain of exceptions

    def _begin(self, held: ExitStack, context: Any, plan: Any) -> Sender:
        workspace = self._workspace
        check_execution(workspace)
        check_instance(workspace, context.instance)
        sender = Sender(workspace, context)
        work = [step.tags for step in plan.steps if steps.WORK_TAG in step.tags]
        if work:
            sender.broker.check()
        steps.sweep(workspace.store)
        held.callback(self._sweep)
        held.enter_context(workspace.store.lock(steps.run_lock(context.run_id)))
        # All at the start and in one order, so that no two runs wait for each other.
        with raise_execution_interrupts():
            for source in sorted(
                {tags[steps.SOURCE_TAG] for tags in work if tags[steps.WORK_TAG] == MASKING}
            ):
                held.enter_context(masking_turn(workspace, source))
        return sender

    def _sweep(self) -> None:
        with suppress(StoreError):  # a worker will, once the database is back
            steps.sweep(self._workspace.store)

    def _tell(self, run_id: str, tags: dict[str, str], failure: str) -> None:
        """A batch that failed ends the crawl or the maskings that it is part of."""
        platform = Platform(self._workspace, tags[steps.SOURCE_TAG])
        for run in shared_step_outputs(self._workspace, run_id).runs.values():
            if run.job.startswith(f"{platform.name}.{tags[steps.WORK_TAG]}"):
                tell_failure(platform, run, failure)
