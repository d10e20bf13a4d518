# mypy: allow-untyped-calls
"""Sends a run's batches to workers, and again if one dies."""

import logging
import time
from contextlib import suppress
from typing import Any

import dagster as dg
from dagster._core.events import EngineEventData
from dagster._core.execution.plan.objects import StepFailureData, UserFailureData
from dagster_celery.core_execution_loop import DELEGATE_MARKER

from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.locks import is_held
from catalog_pipeline.orchestration.workers import steps
from catalog_pipeline.orchestration.workers.broker import DONE, OUTAGES, WAITING, Broker
from catalog_pipeline.runs.execution import broker_url, fingerprint
from catalog_pipeline.workspace.workspace import Workspace

_MOST_DEATHS = 3  # more are the batch's doing: it may need more memory than there is
_LOOK_SECONDS = 3


class Sender:
    def __init__(self, workspace: Workspace, context: Any) -> None:
        self.workspace, self.context = workspace, context
        self.broker = Broker(broker_url(workspace))
        self.tags: dict[str | None, dict[str, str]] = {}  # of the steps that were sent
        self._fingerprint = fingerprint(workspace)
        self._asked = self._answered = time.monotonic()
        self._has_warned = False

    def submit(
        self, _app: Any, context: Any, step: Any, _queue: str, _priority: int, known: Any
    ) -> "_Result":
        if steps.WORK_TAG in step.tags:
            self.tags[step.key] = step.tags
            order = {"run": context.run_id, "step": step.key, "known": dg.serialize_value(known)}
            return _Sent(self, step, {**order, "fingerprint": self._fingerprint})
        dg.DagsterEvent.engine_event(
            context.for_step(step),
            "This step is no batch, and stays in the run's own process.",
            EngineEventData(marker_end=DELEGATE_MARKER),
        )
        job, run = context.job.get_definition(), context.dagster_run
        self._answered -= time.monotonic()  # this is no time spent waiting for a worker
        events = steps.execute_step(job, context.instance, run, step.key, known, run.run_config)
        self._answered += time.monotonic()
        return _Result(events)

    def saw_worker(self) -> None:
        self._asked = self._answered = time.monotonic()

    def why_deserted(self) -> str | None:
        """Once no worker has answered for longer than the workspace allows."""
        if time.monotonic() - self._asked < _LOOK_SECONDS:
            return None
        if self.broker.has_worker():
            self.saw_worker()
            return None
        patience = self.workspace.config.execution.wait_for_worker_seconds
        message = f"no worker answers on {self.broker.name}: start one with `catalog-pipeline worker`"
        if not self._has_warned:
            self.context.log.warning(message)
            logging.getLogger(__name__).warning("warning: %s. Waiting up to %d s", message, patience)
        self._asked, self._has_warned = time.monotonic(), True
        return message if self._asked - self._answered > patience else None


class _Result:
    """What dagster-celery asks of a task's result."""

    def __init__(self, events: list[str] | None) -> None:
        self._events = events

    def ready(self) -> bool:
        return self._events is not None

    def get(self) -> list[str] | None:
        return self._events

    def revoke(self) -> None:
        """Workers drop the steps of a run that has ended."""
        self._events = self._events or []


class _Sent(_Result):
    """A step that is neither done, nor locked by a worker, nor in the queue, is sent again."""

    def __init__(self, sender: Sender, step: Any, order: Json) -> None:
        super().__init__(None)
        self._sender, self._broker, self._step, self._order = sender, sender.broker, step, order
        self._id = f"{order['run']}/{step.key}"
        self._looked, self._deaths = time.monotonic(), 0
        with suppress(*OUTAGES):
            self._broker.send(self._id, order)

    def ready(self) -> bool:
        if self._events is None:
            with suppress(*OUTAGES):  # Redis may come back, even empty
                self._follow()
        if self._events is None and (reason := self._sender.why_deserted()):
            self._fail(reason)
        return super().ready()

    def _follow(self) -> None:
        state, result = self._broker.state(self._id)
        if state == DONE and result:
            self._sender.saw_worker()
            self._events = result.get("events")
            if "refusal" in result:
                self._fail(result["refusal"])
        elif time.monotonic() - self._looked >= _LOOK_SECONDS:
            self._looked = time.monotonic()
            if state != WAITING or self._broker.is_queue_empty():
                self._look_for_worker(state)

    def _look_for_worker(self, state: str) -> None:
        if is_held(self._sender.workspace.store, steps.step_lock(self._id)):
            self._sender.saw_worker()
        elif self._broker.state(self._id)[0] == state:  # or else it has just moved on
            self._deaths += state != WAITING
            if self._deaths == _MOST_DEATHS:
                self._fail(f"{_MOST_DEATHS} workers died on one batch: see whether they ran out of memory")
                return
            if state != WAITING:
                self._sender.context.for_step(self._step).log.warning("Its worker died: it is sent again.")
            self._broker.send(self._id, self._order)

    def _fail(self, message: str) -> None:
        failure = StepFailureData(None, UserFailureData("intentional-failure", message))
        event = dg.DagsterEvent.step_failure_event(
            self._sender.context.for_step(self._step), failure, message
        )
        self._events = [dg.serialize_value(event)]
