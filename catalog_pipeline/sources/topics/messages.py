"""A message of a topic."""

from collections.abc import Sequence
from typing import NamedTuple

Headers = Sequence[tuple[str, bytes | None]]


class Message(NamedTuple):
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None  # None is a tombstone
    headers: Headers = ()
    timestamp: int = 0  # in milliseconds; 0 where there is none

    @property
    def size(self) -> int:
        return len(self.key or b"") + len(self.value or b"") + sum(len(v or b"") for _, v in self.headers)
