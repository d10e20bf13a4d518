"""Keeps exceptions' text out of Dagster's event log."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from dagster import DagsterEvent, Failure

from catalog_pipeline.model.errors import safe_message

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class StepFailure(Failure):
    """A failure whose text quotes no value."""


def guarded(work: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    @wraps(work)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            return work(*args, **kwargs)
        except StepFailure:
            raise  # from a guard further in
        except Exception as error:  # noqa: BLE001 - any of them may quote a cell
            message = safe_message(error)
        # Outside the handler: Dagster stores the whole chain of exceptions, hidden ones too.
        raise StepFailure(message)

    return run


def failure_message(event: DagsterEvent) -> str:
    """Return why a step or a run failed. Only what a guard wrote is known to be safe."""
    if event.is_run_failure:
        return "the run failed: see its log in Dagster"
    failure = event.step_failure_data.user_failure_data
    return failure.description if failure and failure.description else f"the step {event.step_key} failed"
