"""A worker: it loads the workspace once, then forks the processes that take batches."""

import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dagster as dg
from celery import signals

from catalog_pipeline.crawl.platform import Platform, load_platforms
from catalog_pipeline.model.errors import (
    BusyError,
    CatalogError,
    ConfigError,
    StorageError,
    StoreError,
    safe_message,
)
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.locks import is_held
from catalog_pipeline.orchestration.workers.broker import DONE, QUEUE, STARTED, TASK, Broker
from catalog_pipeline.orchestration.workers.shared_batches import (
    dispatch_lock,
    result_name,
    shared_batches,
    sweep,
    task_lock,
)
from catalog_pipeline.runs.execution import broker_url, difference, fingerprint
from catalog_pipeline.workspace.workspace import Workspace

_SWEEP_SECONDS = 10
_LOCK_SECONDS = 2  # the run takes a task's lock for a moment, to see whether it is free


class Worker:
    def __init__(self, workspace: Workspace, instance: dg.DagsterInstance, name: str | None) -> None:
        self.name = f"{name or os.getpid()}@{socket.gethostname()}"
        self._store, self._file = workspace.store, Path(str(workspace.file))
        self._instance, self._broker = instance, Broker(broker_url(workspace))
        self._broker.check()
        self._log = os.fdopen(os.dup(2), "w", buffering=1)
        self._load(workspace)

    def serve(self, processes: int | None, on_ready: Callable[[str], None]) -> int:
        """Take batches until the worker is stopped, and return the exit status."""

        def ready(sender: Any, **_: Any) -> None:
            sender.timer.call_repeatedly(_SWEEP_SECONDS, sweep, [self._store])
            on_ready(f"The worker {self.name} takes batches from {self._broker.name}.")

        def take(task: Any, order: Json) -> None:
            self._take(task.request.id, order)

        app = self._broker.app
        app.task(take, name=TASK, bind=True)
        signals.worker_ready.connect(ready, weak=False)
        signals.worker_process_init.connect(_silence, weak=False)
        alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
        worker = app.Worker(
            hostname=self.name, concurrency=processes, queues=[QUEUE], loglevel="WARNING", quiet=True, **alone
        )
        worker.start()
        return int(worker.exitcode or 0)

    def _load(self, workspace: Workspace) -> None:
        load_platforms(workspace)  # imports the user's flows and plugins, which the fingerprint covers
        self._workspace, self._fingerprint = workspace, fingerprint(workspace)

    def _take(self, task: str, order: Json) -> None:
        """Do a task unless it is done, or another worker holds its lock: it may have been sent twice."""
        try:
            with self._store.lock(task_lock(task), wait=_LOCK_SECONDS):
                if self._broker.state(task)[0] != DONE:
                    self._broker.note(task, STARTED)
                    print(f"{task}: started", file=self._log)
                    self._answer(task, self._execute(task, order))
        except BusyError:
            return
        except StoreError as error:
            self._answer(task, self._refusal(error))
        sweep(self._store)

    def _execute(self, task: str, order: Json) -> Json:
        """Do the batch and store its result. Return the failure, if any, in words that quote no value."""
        try:
            self._check(order)
        except Exception as error:  # noqa: BLE001 - Celery would log its text
            return self._refusal(error)
        try:
            shared = shared_batches(self._workspace, order["dispatch"])
            work, source, batch = shared.get(task)
            shared.put(result_name(task), work(Platform(self._workspace, source), batch, Progress()))
        except Exception as error:  # noqa: BLE001 - its text may quote a cell
            return {"failure": safe_message(error), "is_outage": isinstance(error, StorageError)}
        return {}

    def _check(self, order: Json) -> None:
        if not is_held(self._store, dispatch_lock(order["dispatch"])):
            raise CatalogError("the run has ended or lost its database, or `store` names another one here")
        if order["fingerprint"] != self._fingerprint:
            self._load(Workspace(self._file))  # it may have been edited since
        if cause := difference(order["fingerprint"], self._fingerprint):
            raise ConfigError(cause)
        if self._instance.get_run_by_id(order["run"]) is None:
            raise ConfigError("it does not know the run: its dagster.yaml names another database")

    def _refusal(self, error: Exception) -> Json:
        return {"failure": f"the worker {self.name}: {safe_message(error)}"}

    def _answer(self, task: str, answer: Json) -> None:
        print(f"{task}: {answer.get('failure', 'ended')}", file=self._log)
        self._broker.note(task, DONE, {"worker": self.name, **answer})


def _silence(**_: Any) -> None:
    """Drop what a pool process prints, as a library or a flow may print a cell."""
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
