"""Lets the processes that read one file tell each other what they have found out about its blocks."""

from typing import Any, Generic, TypeVar, cast

from catalog_pipeline.model.buffers import shared_zeros

Note = TypeVar("Note", bound=tuple[int, ...])

_MOST_NOTED = 1 << 16  # blocks; every process works out any further ones


class SharedNotes(Generic[Note]):
    """A named tuple of positive integers for each block. Processes that are forked from here share them."""

    def __init__(self, kind: type[Note]) -> None:
        self._kind = cast(Any, kind)
        self._noted = shared_zeros(_MOST_NOTED * len(self._kind._fields)).reshape(_MOST_NOTED, -1)

    def note(self, number: int, note: Note) -> None:
        self._noted[number : number + 1] = note

    def get(self, number: int) -> Note | None:
        found = self._noted[number : number + 1].ravel().tolist()
        # No lock is needed: a note that is only half written still holds a zero.
        return self._kind(*found) if found and all(found) else None
