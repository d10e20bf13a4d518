"""Works on the next parts of a file in threads, which helps since numpy and Arrow release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

_THREADS = 2  # more would only wait for the one that cuts the file


def map_ahead(work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    """Yield the result for each part, in order. An error in reading the parts comes in its turn too."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        for future in _submitted(threads, work, parts):
            pending.append(future)
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _submitted(
    threads: ThreadPoolExecutor, work: Callable[[Part], Result], parts: Iterable[Part]
) -> Iterator[Future[Result]]:
    try:
        for part in parts:
            yield threads.submit(work, part)
    except Exception as error:  # noqa: BLE001 - the future raises it
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed
