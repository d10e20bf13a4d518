"""Runs work that may hang, such as a request to a remote store, in the background."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Start the work in a daemon thread. An executor's thread would keep the process from ending."""
    answer: Future[Result] = Future()

    def run() -> None:
        try:
            answer.set_result(work())
        except Exception as error:  # noqa: BLE001 - whoever waits reports it
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return answer
