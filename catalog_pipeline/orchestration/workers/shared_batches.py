"""The batches that a step shares with workers, and their results, as encrypted rows in the catalog."""

from contextlib import suppress
from functools import partial

from catalog_pipeline.model.errors import StoreError
from catalog_pipeline.orchestration.locks import is_held
from catalog_pipeline.orchestration.step_outputs import StepOutputs
from catalog_pipeline.runs.execution import shared_key
from catalog_pipeline.store.catalog import Store
from catalog_pipeline.store.step_outputs import StepOutputRows
from catalog_pipeline.workspace.workspace import Workspace


def shared_batches(workspace: Workspace, dispatch: str) -> StepOutputs:
    rows, key = StepOutputRows(workspace.store.database), shared_key(workspace).derive(f"batches {dispatch}")
    return StepOutputs(key, partial(rows.write, dispatch), partial(rows.read, dispatch))


def result_name(task: str) -> str:
    return f"result of {task}"


def dispatch_lock(dispatch: str) -> str:
    """Return the name of the lock that a step holds while it waits for its batches."""
    return f"dispatch {dispatch}"


def task_lock(task: str) -> str:
    """Return the name of the lock that a worker holds while it is on a batch."""
    return f"task {task}"


def sweep(store: Store) -> None:
    """Remove the rows that no step waits for. If the database is away, a worker removes them later."""
    rows = StepOutputRows(store.database)
    with suppress(StoreError):
        for dispatch in rows.runs():
            if not is_held(store, dispatch_lock(dispatch)):
                rows.remove(dispatch)
