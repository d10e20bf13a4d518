"""Batches of typed events, and the events that are rejected."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.types import EventType


class InvalidEventError(InputError):
    """One event does not fit its schema, or would not survive a conversion. The reason quotes no value."""

    def __init__(self, path: FieldPath, reason: str) -> None:
        super().__init__(f"{show_path(path)}: {reason}" if path else reason)
        self.path, self.reason = path, reason


@dataclass(frozen=True)
class Reject:
    position: int  # of the record in its input, from 1
    error: InvalidEventError
    # The event, so that nothing is lost: its bytes where they are known, or else its value.
    payload: Any


# Takes an event that cannot go on. It may raise, to stop everything.
OnReject = Callable[[Reject], None]


@dataclass(frozen=True)
class Originals:
    """The events of a batch in their format's own form, which says more than their typed values."""

    positions: Sequence[int]
    held: Any  # a list, or an Arrow table or batch with a row for each

    def at(self, positions: Sequence[int]) -> Any:
        """Return those at some of the positions, as a list or a table."""
        if len(positions) == len(self.positions):
            return self.held
        rows = np.searchsorted(self.positions, positions)
        if isinstance(self.held, list):
            return [self.held[row] for row in rows]
        try:
            return self.held.take(rows)
        except pa.ArrowNotImplementedError:  # for views of text or bytes, which only a batch has
            runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
            return pa.concat_batches([self.held.slice(run[0] if len(run) else 0, len(run)) for run in runs])


class Events(ABC):
    """Valid events of one type. Trees of values and Arrow columns are two views; each is made on demand.

    A root that is no record is the one column `#value`.
    """

    type: EventType
    positions: Sequence[int]  # of each event in its input, from 1
    originals: Originals | None = None  # of the batch as it was read, if its reader was asked to keep them

    def __len__(self) -> int:
        return len(self.positions)

    @abstractmethod
    def values(self) -> list[Any]:
        """Return each event as a Python value, of the types that `Kind` lists."""

    @abstractmethod
    def table(self, names: Sequence[str] | None = None) -> pa.Table:
        """Return the named members of the root, or all of them, as columns.

        An absent member is null, an enum is text and `any` is JSON text. A column of microseconds lacks any
        finer digits, so a writer must look for those in `values`.
        """

    @abstractmethod
    def where(self, keep: pa.Array) -> "Events":
        """Return the events whose flag is true."""
