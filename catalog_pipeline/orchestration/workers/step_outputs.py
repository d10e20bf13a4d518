"""The spool that a run shares with its workers: encrypted rows in the catalog's database."""

from collections.abc import Iterator
from functools import lru_cache, partial

import dagster as dg

from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.locks import is_held
from catalog_pipeline.orchestration.step_outputs import StepOutputs, local_step_outputs
from catalog_pipeline.orchestration.workers import steps
from catalog_pipeline.runs.execution import shared_key
from catalog_pipeline.store.step_outputs import StepOutputRows
from catalog_pipeline.workspace.workspace import Workspace


def shared_step_outputs_resource(workspace: Workspace) -> dg.IOManagerDefinition:
    """Return the IO manager. It has no config, so no address or secret is stored with a run."""

    def step_outputs(context: dg.InitResourceContext) -> Iterator[StepOutputs]:
        if context.run and uses_workers(workspace, context.run.run_id):
            yield guarded(shared_step_outputs)(workspace, context.run.run_id)
        else:
            with local_step_outputs(workspace) as opened:
                yield opened

    description = "Encrypted rows in the catalog's database, removed when the run ends."
    # Dagster takes a generator here, as for any resource, though its annotation does not say so.
    return dg.IOManagerDefinition(step_outputs, description=description)  # type: ignore[arg-type]


@lru_cache(maxsize=8)  # the answer must not change halfway through a run
@guarded
def uses_workers(workspace: Workspace, run_id: str) -> bool:
    """Tell whether our executor conducts the run. Under any other, each step does its work itself."""
    return is_held(workspace.store, steps.run_lock(run_id))


@lru_cache(maxsize=8)  # each step asks anew, and those in the run's process share its `runs`
def shared_step_outputs(workspace: Workspace, run_id: str) -> StepOutputs:
    rows, key = StepOutputRows(workspace.store.database), shared_key(workspace).derive(f"spool {run_id}")
    return StepOutputs(key, partial(rows.write, run_id), partial(rows.read, run_id))
