"""The hashes of a file's values beside those of their masks. They go to disk once they are many."""

import os
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.stats.hashes import Hashes

Pairs = Hashes  # two rows: the hashes of masks, and those of their originals

_MOST_HELD = 1 << 20  # pairs
_BUCKETS = 256


class HashPairs:
    """A temporary store. A hash without a key would confirm a guess, so its file is encrypted."""

    def __init__(self) -> None:
        self._held: dict[FieldPath, list[Pairs]] = defaultdict(list)
        self._count = 0
        # By field and bucket: where each piece starts in the file, and its size.
        self._pieces: dict[FieldPath, dict[int, list[tuple[int, int]]]] = {}
        self._file: IO[bytes] | None = None
        self._key = os.urandom(32)

    def add(self, path: FieldPath, pairs: Pairs) -> None:
        self._held[path].append(pairs)
        self._count += pairs.shape[1]
        if self._count > _MOST_HELD:
            self._spill()

    def drop(self, path: FieldPath) -> None:
        self._count -= sum(pairs.shape[1] for pairs in self._held.pop(path, ()))
        self._pieces.pop(path, None)

    def blocks(self, path: FieldPath) -> Iterator[Pairs]:
        """Yield a field's pairs, so that all that have one mask are in one block."""
        if path in self._pieces:
            self._spill()
            for pieces in self._pieces[path].values():
                yield np.hstack([self._read(start, size) for start, size in pieces])
        elif path in self._held:
            yield np.hstack(self._held[path])

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the store
            weakref.finalize(self, self._file.close)
        file = self._file
        while self._held:
            path, held = self._held.popitem()
            pairs, pieces = np.hstack(held), self._pieces.setdefault(path, defaultdict(list))
            buckets = pairs[0].astype(np.uint8)
            ends = np.cumsum(np.bincount(buckets, minlength=_BUCKETS))
            for bucket, rows in enumerate(np.split(np.argsort(buckets, kind="stable"), ends[:-1])):
                start, data = file.tell(), pairs.take(rows, axis=1).tobytes()
                pieces[bucket].append((start, len(data)))
                file.write(self._crypt(start, data))
        file.flush()
        self._count = 0

    def _read(self, start: int, size: int) -> Pairs:
        assert self._file
        data = self._crypt(start, os.pread(self._file.fileno(), size, start))
        return np.frombuffer(data, np.uint64).reshape(2, -1)

    def _crypt(self, start: int, data: bytes) -> bytes:
        return Cipher(algorithms.AES(self._key), modes.CTR(start.to_bytes(16))).encryptor().update(data)
