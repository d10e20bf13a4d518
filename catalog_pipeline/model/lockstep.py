"""Lets many small files share the fixed cost of a call to numpy or Arrow, such as compiling a pattern.

Each file runs its ordinary code, in a greenlet of its own, until it calls a `pooled` function. Once all of
them wait, the function runs once on their columns, end to end, and each file goes on with its own part.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import wraps
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import pyarrow as pa

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])
# Takes from a result the part that belongs to some rows. None makes their file call the function by itself.
Part = Callable[[Any, slice], Any]

_MOST_VALUES = 2000  # a longer column gains too little


class _Call(NamedTuple):
    function: Callable[..., Any]
    part: Part
    values: pa.Array
    arguments: tuple[Any, ...]

    def is_like(self, other: "_Call") -> bool:
        is_same = self.function is other.function and self.values.type == other.values.type
        return is_same and self.arguments == other.arguments


_wait: ContextVar[Callable[[_Call], Any] | None] = ContextVar("wait", default=None)


def pooled(part: Part) -> Callable[[Function], Function]:
    """Mark a function of a column, whose answer for a value does not depend on the other values."""

    def decorate(function: Function) -> Function:
        @wraps(function)
        def call(values: pa.Array, *arguments: Any) -> Any:
            wait = _wait.get()
            if wait and 0 < len(values) <= _MOST_VALUES:
                answer = wait(_Call(function, part, values, arguments))
                if answer is not None:
                    return answer
            return function(values, *arguments)

        return cast(Function, call)

    return decorate


def of_rows(result: Any, rows: slice) -> Any:
    """Return the part of an array that has an item for each value."""
    return pa.concat_arrays([result[rows]]) if isinstance(result, pa.Array) else result[rows]


def of_cells(found: Any, rows: slice) -> Any:
    """Return the part of a named tuple of arrays, in which `cells` gives the value that each item is of."""
    own = np.flatnonzero((found.cells >= rows.start) & (found.cells < rows.stop))
    part = found._make(each.take(own) if isinstance(each, np.ndarray) else each for each in found)
    return part._replace(cells=part.cells - rows.start)


def in_lockstep(tasks: Iterable[Callable[[], Result]]) -> list[Result | None]:
    """Run the tasks, pooling their calls. Return their results, with None for each that raised an error."""
    from greenlet import getcurrent, greenlet

    lead, results = getcurrent(), list[Result | None]()

    def run(number: int, task: Callable[[], Result]) -> None:
        _wait.set(lead.switch)
        try:
            results[number] = task()
        except Exception:  # noqa: BLE001 - the caller meets it again
            results[number] = None

    runners, waiting = [], list[tuple[greenlet, _Call | None]]()
    try:
        for number, task in enumerate(tasks):
            results.append(None)
            runners.append(runner := greenlet(run))
            runner.gr_context = copy_context()
            waiting.append((runner, runner.switch(number, task)))
        while calls := [(runner, call) for runner, call in waiting if call]:
            waiting = [(runner, runner.switch(answer)) for runner, answer in _answered(calls)]
    finally:
        for runner in filter(None, runners):
            runner.throw()  # after an interrupt, each closes its files
    return results


@contextmanager
def alone() -> Iterator[None]:
    """Let no other task run meanwhile, as is needed around a change to what they share."""
    token = _wait.set(None)
    try:
        yield
    finally:
        _wait.reset(token)


def _answered(calls: list[tuple[Result, _Call]]) -> Iterator[tuple[Result, Any]]:
    pools: list[list[tuple[Result, _Call]]] = []
    for each in calls:
        if pool := next((pool for pool in reversed(pools) if pool[0][1].is_like(each[1])), None):
            pool.append(each)
        else:
            pools.append([each])
    for pool in pools:
        yield from zip((runner for runner, _ in pool), _answers([call for _, call in pool]), strict=True)


def _answers(calls: list[_Call]) -> list[Any]:
    (function, part, _, arguments), columns = calls[0], [call.values for call in calls]
    if len(calls) == 1:
        return [None]
    try:
        result = function(pa.concat_arrays(columns), *arguments)
    except Exception:  # noqa: BLE001 - only the file that is at fault must meet it
        return [None] * len(calls)
    return [part(result, slice(*ends)) for ends in pairwise(accumulate(map(len, columns), initial=0))]
