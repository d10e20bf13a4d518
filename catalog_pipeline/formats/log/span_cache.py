"""Remembers where the values stand in a chunk of lines, since a run reads a log several times."""

import mmap
import pickle
import zlib
from collections.abc import Callable
from hashlib import sha256
from typing import Generic, TypeVar

Spans = TypeVar("Spans")

_BYTES = 32 << 20  # enough for some hundred megabytes of lines
_LARGEST = 1 << 20
_SIZE, _HEAD = 4, 36  # an entry is its size, its checksum and its data


class SpanCache(Generic[Spans]):
    """A cache in memory that forked processes share, with no lock.

    An entry lies where its key's hash points, over whatever was there. Its checksum shows if it is whole.
    """

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, _BYTES + _HEAD + _LARGEST)

    def get(self, text: str, find: Callable[[], Spans]) -> Spans:
        """Return what `find` gives, or once gave, for a text."""
        key = sha256(text.encode(errors="surrogatepass")).digest()
        at = int.from_bytes(key) % _BYTES
        head = self._memory[at : at + _HEAD]
        data = self._memory[at + _HEAD : at + _HEAD + min(int.from_bytes(head[:_SIZE]), _LARGEST)]
        if head == _head(key, data):
            spans: Spans = pickle.loads(zlib.decompress(data))
        elif len(data := zlib.compress(pickle.dumps(spans := find()), 1)) <= _LARGEST:
            self._memory[at : at + _HEAD + len(data)] = _head(key, data) + data
        return spans


def _head(key: bytes, data: bytes) -> bytes:
    return len(data).to_bytes(_SIZE) + sha256(key + data).digest()
