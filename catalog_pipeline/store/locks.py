"""Named locks, which all processes that share a catalog respect."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from catalog_pipeline.model.errors import BusyError, StoreError

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Lock:
    name: str
    take: Callable[[], bool]  # without waiting
    is_held: Callable[[], bool]

    def acquire(self, wait: float | None) -> None:
        deadline = time.monotonic() + (math.inf if wait is None else wait)
        while not self.take():
            if time.monotonic() >= deadline:
                raise BusyError(f"another process holds the lock '{self.name}': try again when it is done")
            time.sleep(_POLL_SECONDS)

    def check(self) -> None:
        """Raise if the lock was lost, as when its connection breaks. Call it before a guarded step."""
        if not self.is_held():
            raise StoreError(f"store: the lock '{self.name}' was lost with its connection: run again")
