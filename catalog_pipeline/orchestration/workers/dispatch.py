"""Sends a step's batches to workers, sends a dead worker's batch again, and waits for the results."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar
from uuid import uuid4

import dagster as dg

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.model.errors import CatalogError, StorageError
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.locks import is_held
from catalog_pipeline.orchestration.workers.broker import DONE, OUTAGES, WAITING, Broker
from catalog_pipeline.orchestration.workers.shared_batches import (
    dispatch_lock,
    result_name,
    shared_batches,
    sweep,
    task_lock,
)
from catalog_pipeline.runs.execution import broker_url, fingerprint
from catalog_pipeline.views.asset_names import slug
from catalog_pipeline.workspace.workspace import Workspace

Batch = TypeVar("Batch")
Result = TypeVar("Result")

_MOST_DEATHS = 3  # after so many, the batch is at fault: it may need more memory than there is
_POLL_SECONDS = 0.2
_LOOK_SECONDS = 3


def on_workers(
    context: dg.OpExecutionContext,
    platform: Platform,
    work: Callable[[Platform, Batch, Progress], Result],
    batches: Sequence[Batch],
) -> list[Result]:
    """Have workers call `work` on each batch, and return the results in the order of the batches."""
    workspace, id = platform.workspace, uuid4().hex
    if not batches:
        return []
    shared, name = shared_batches(workspace, id), f"{slug(platform.name)}__{work.__name__}"
    tasks = {f"{id}/{name}[{number:04}]": batch for number, batch in enumerate(batches, 1)}
    try:
        with workspace.store.lock(dispatch_lock(id)) as lock:
            dispatch = _Dispatch(context, workspace, id)
            for task, batch in tasks.items():
                shared.put(task, (work, platform.name, batch))
                dispatch.send(task)
            dispatch.wait(lock.check)
            return [shared.get(result_name(task)) for task in tasks]
    finally:
        sweep(workspace.store)


class _Dispatch:
    def __init__(self, context: dg.OpExecutionContext, workspace: Workspace, id: str) -> None:
        self._log, self._workspace = context.log, workspace
        self._broker = Broker(broker_url(workspace))
        self._broker.check()
        self._order = {"run": context.run_id, "dispatch": id, "fingerprint": fingerprint(workspace)}
        self._states: dict[str, str] = {}  # of the tasks that have not ended
        self._deaths: Counter[str] = Counter()
        self._failures: list[CatalogError] = []
        self._looked = self._saw_worker = time.monotonic()
        self._has_warned = False

    def send(self, task: str) -> None:
        self._states[task] = WAITING
        with suppress(*OUTAGES):  # it is sent again once Redis is back
            self._broker.send(task, self._order)

    def wait(self, check_lock: Callable[[], None]) -> None:
        """Return when all tasks have ended. A failure is raised only then, when no worker still writes."""
        while self._states:
            time.sleep(_POLL_SECONDS)
            with suppress(*OUTAGES):
                self._read_states()
            if self._states and time.monotonic() - self._looked >= _LOOK_SECONDS:
                check_lock()
                with suppress(*OUTAGES):
                    self._resend_lost_tasks()
                self._require_worker()
                self._looked = time.monotonic()
        if self._failures:
            raise self._failures[0]

    def _read_states(self) -> None:
        for task in list(self._states):
            self._states[task], answer = self._broker.state(task)
            if self._states[task] == DONE and answer:
                self._end(task, answer)

    def _end(self, task: str, answer: Json) -> None:
        del self._states[task]
        self._saw_worker = time.monotonic()
        self._log.info(f"On the worker {answer['worker']}, {_label(task)} has ended.")
        if "failure" in answer:
            self._failures.append(
                (StorageError if answer.get("is_outage") else CatalogError)(answer["failure"])
            )

    def _resend_lost_tasks(self) -> None:
        """Send each task again that is neither done, nor locked by a worker, nor in the queue."""
        is_queue_empty = self._broker.is_queue_empty()
        for task, state in list(self._states.items()):
            if state == WAITING and not is_queue_empty:
                continue
            if is_held(self._workspace.store, task_lock(task)):
                self._saw_worker = time.monotonic()
            elif self._broker.state(task)[0] == state:  # or else it has just moved on
                self._resend(task, has_started=state != WAITING)

    def _resend(self, task: str, has_started: bool) -> None:
        self._deaths[task] += has_started
        if self._deaths[task] == _MOST_DEATHS:
            del self._states[task]
            message = f"{_MOST_DEATHS} workers died on one batch: see whether they ran out of memory"
            self._failures.append(CatalogError(message))
            return
        if has_started:
            self._log.warning(f"Its worker died, so {_label(task)} is sent again.")
        self.send(task)

    def _require_worker(self) -> None:
        """Warn when no worker answers, and fail once none has for longer than the workspace allows."""
        if self._saw_worker > self._looked:
            return
        if self._broker.has_worker():
            self._saw_worker = time.monotonic()
            return
        patience = self._workspace.config.execution.wait_for_worker_seconds
        message = f"no worker answers on {self._broker.name}: start one with `catalog-pipeline worker`"
        if not self._has_warned:
            self._has_warned = True
            self._log.warning(message)
            logging.getLogger(__name__).warning("warning: %s. Waiting up to %d s", message, patience)
        if time.monotonic() - self._saw_worker > patience:
            raise CatalogError(message)


def _label(task: str) -> str:
    return task.partition("/")[2]
