"""Keeps exceptions' text out of Dagster's event log."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from dagster import Failure

from catalog_pipeline.model.errors import safe_message

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class StepFailure(Failure):
    """Its text quotes no value."""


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
