"""The remote volumes that are read in ranges and can be written: S3, Azure Blob, GCS and SFTP."""

import io
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from catalog_pipeline.model.errors import ChangedError, InputError
from catalog_pipeline.sources.files.blocks import BlockFile
from catalog_pipeline.sources.files.cache import Cache
from catalog_pipeline.sources.files.sites import Site
from catalog_pipeline.sources.files.volumes.base import Entry
from catalog_pipeline.sources.files.volumes.remote import RemoteVolume

_BLOCK_BYTES = 128 << 10


class StoreVolume(RemoteVolume):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        # A crawl opens a file several times. Only a read that fetches more asks whether it has changed.
        self._blocks, self._seen = Cache(), dict[str, Entry]()

    @abstractmethod
    def _stat(self, path: str) -> Entry: ...

    @abstractmethod
    def read(self, path: str, start: int, size: int) -> bytes: ...

    @abstractmethod
    def put(self, file: Path, path: str, staging: str) -> None:
        """Replace the file at `path` in one step. A store that must rename uploads to `staging` first."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """Remove a file, if it is there."""

    def remove_folder(self, path: str) -> None:
        """Remove an empty folder, or raise OSError. Most stores have no folders."""

    def stat(self, path: str) -> Entry:
        self._seen.pop(path, None)
        entry = self._seen[path] = self._stat(path)
        return entry

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        """Open a file. A failed read is raised again at the end, since a format may swallow it."""
        file = RangedFile(self, path, self._seen.get(path) or self.stat(path), self._blocks)
        try:
            with io.BufferedReader(file, _BLOCK_BYTES) as stream:
                yield stream
        except Exception:
            file.check()
            raise
        file.check()

    def digest(self, path: str) -> bytes | None:
        entry = self._seen.get(path) or self.stat(path)
        return f"{entry.size}:{entry.checksum}".encode() if entry.checksum else None


class RangedFile(BlockFile):
    def __init__(self, volume: StoreVolume, path: str, entry: Entry, blocks: Cache) -> None:
        super().__init__(blocks, (path, entry.stamp), _BLOCK_BYTES)
        self._volume, self._path, self._entry = volume, path, entry
        self._has_fetched = False
        self._failure: Exception | None = None

    def check(self) -> None:
        if self._failure:
            with suppress(OSError):  # a range past the end of a file that has shrunk is refused
                self._compare()
            raise self._failure from None
        if self._has_fetched:
            self._compare()

    def _compare(self) -> None:
        if self._volume.stat(self._path).stamp != self._entry.stamp:
            raise ChangedError from None

    def _size(self) -> int:
        return self._entry.size

    def _fetch(self, number: int, count: int) -> bytes:
        start = number * _BLOCK_BYTES
        size = min(count * _BLOCK_BYTES, self._entry.size - start)
        if size <= 0:
            return b""
        self._has_fetched = True
        try:
            data = self._volume.read(self._path, start, size)
            if len(data) != size:
                raise ChangedError
        except (InputError, OSError) as error:
            self._failure = error
            raise
        return self._remember_all(number, data)
