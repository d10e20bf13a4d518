"""Remembers for a while what one pass over a small file has worked out, so that the next need not."""

import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

_MOST_BYTES = 32 << 20


class Memo:
    """Results in memory, each under a hash of all that it depends on. A full memo starts again."""

    def __init__(self) -> None:
        self._entries: dict[bytes, bytes] = {}
        self._news: dict[bytes, bytes] | None = None
        self._size = 0

    def get(self, key: bytes) -> Any:
        return pickle.loads(found) if (found := self._entries.get(key)) else None

    def put(self, key: bytes, result: Any) -> None:
        entry = {key: pickle.dumps(result)}
        self.update(entry)
        if (news := self._news) is not None:
            news.update(entry)

    @contextmanager
    def news(self) -> Iterator[dict[bytes, bytes]]:
        """Gather the entries that are put meanwhile, for the `update` of another process."""
        self._news = news = dict[bytes, bytes]()
        try:
            yield news
        finally:
            self._news = None

    def update(self, entries: Mapping[bytes, bytes]) -> None:
        if self._size > _MOST_BYTES:
            self._entries, self._size = {}, 0
        self._size += sum(len(entry) for key, entry in entries.items() if key not in self._entries)
        self._entries.update(entries)


MEMO = Memo()
