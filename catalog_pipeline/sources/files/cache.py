"""An in-memory cache of downloads. A crawl opens a file many times, and must not save it to disk."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

MAX_CACHED_BYTES = 64 << 20


class Cache:
    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: Any, size: int) -> None:
        with self._lock:
            self._size += size - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = value, size
            while self._size > MAX_CACHED_BYTES:
                self._size -= self._entries.popitem(last=False)[1][1]
