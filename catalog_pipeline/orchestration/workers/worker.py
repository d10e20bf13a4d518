"""A worker: it loads the workspace once, then forks the processes that take batches."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import dagster as dg
from celery import signals
from dagster._core.events import EngineEventData
from dagster_celery.core_execution_loop import DELEGATE_MARKER

from catalog_pipeline.crawl.platform import load_platforms
from catalog_pipeline.model.errors import BusyError, CatalogError, ConfigError, StoreError, safe_message
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.definitions import pipeline_definitions
from catalog_pipeline.orchestration.home import QUIET
from catalog_pipeline.orchestration.jobs import WHOLE_PIPELINE
from catalog_pipeline.orchestration.locks import is_held
from catalog_pipeline.orchestration.workers import steps
from catalog_pipeline.orchestration.workers.broker import DONE, QUEUE, STARTED, TASK, Broker
from catalog_pipeline.runs.execution import broker_url, difference, fingerprint
from catalog_pipeline.workspace.workspace import Workspace

_SWEEP_SECONDS = 10
_LOCK_SECONDS = 2  # the run takes a step's lock for a moment, to see whether it is free


class Worker:
    def __init__(self, workspace: Workspace, instance: dg.DagsterInstance, name: str | None) -> None:
        self.name = f"{name or os.getpid()}@{socket.gethostname()}"
        self._store, self._file = workspace.store, Path(str(workspace.file))
        self._instance, self._broker = instance, Broker(broker_url(workspace))
        self._broker.check()
        self._log = os.fdopen(os.dup(2), "w", buffering=1)
        self._load(workspace)

    def serve(self, processes: int | None, on_ready: Callable[[str], None]) -> int:
        """Until it is stopped. Gives the exit status."""

        def ready(sender: Any, **_: Any) -> None:
            sender.timer.call_repeatedly(_SWEEP_SECONDS, self._sweep)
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
        """The job alone, with no node for any dataset. Steps have the same keys in every job."""
        platforms = load_platforms(workspace)
        definitions = pipeline_definitions(workspace, platforms, Progress())
        self._job = definitions.resolve_job_def(WHOLE_PIPELINE) if platforms else None
        self._fingerprint = fingerprint(workspace)

    def _take(self, id: str, order: Json) -> None:
        """A step may come twice. Whoever holds its lock does it, unless it is done."""
        try:
            with self._store.lock(steps.step_lock(id), wait=_LOCK_SECONDS):
                if self._broker.state(id)[0] != DONE:
                    self._broker.note(id, STARTED)
                    print(f"{id}: started", file=self._log)
                    self._broker.note(id, DONE, self._answer(id, order))
        except BusyError:
            return
        except dg.DagsterExecutionInterruptedError:  # the signal went to this process too
            print(f"{id}: interrupted, and left for another worker", file=self._log)
        except StoreError as error:
            self._broker.note(id, DONE, self._refusal(id, error))
        self._sweep()

    def _answer(self, id: str, order: Json) -> Json:
        try:
            events = self._execute(order)
        except Exception as error:  # noqa: BLE001 - Celery would log its text
            return self._refusal(id, error)
        print(f"{id}: ended", file=self._log)
        return {"events": events}

    def _execute(self, order: Json) -> list[str]:
        if not is_held(self._store, steps.run_lock(order["run"])):
            raise CatalogError("the run has ended or lost its database, or `store` names another one here")
        if order["fingerprint"] != self._fingerprint:
            self._load(Workspace(self._file))  # it may have been edited since
        if cause := difference(order["fingerprint"], self._fingerprint):
            raise ConfigError(cause)
        run = self._instance.get_run_by_id(order["run"])
        if run is None or self._job is None:
            raise ConfigError("it does not know the run: its dagster.yaml names another database")
        data = EngineEventData({"worker": self.name}, marker_end=DELEGATE_MARKER)
        self._instance.report_engine_event(f"On the worker {self.name}.", run, data, step_key=order["step"])
        known = dg.deserialize_value(order["known"])
        return steps.execute_step(self._job, self._instance, run, order["step"], known, QUIET)

    def _refusal(self, id: str, error: Exception) -> Json:
        print(f"{id}: {safe_message(error)}", file=self._log)
        return {"refusal": f"the worker {self.name}: {safe_message(error)}"}

    def _sweep(self) -> None:
        with suppress(StoreError):
            steps.sweep(self._store)


def _silence(**_: Any) -> None:
    """A worker's output is kept as a log, and a library or a flow may print a cell."""
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
