"""A read-only volume for any other file system that fsspec knows."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, BinaryIO

import fsspec

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.sources.files.volumes import remote
from catalog_pipeline.sources.files.volumes.base import Children, Entry, Kind
from catalog_pipeline.sources.files.volumes.remote import RemoteVolume

_KINDS: dict[str, Kind] = {"file": "file", "directory": "folder", "link": "link"}


class OtherVolume(RemoteVolume):
    def stat(self, path: str) -> Entry:
        return _entry(self._ask(lambda fs: fs.info(self._inner(path))))

    def tree(self, folder: str) -> Children:
        return lambda path: [*map(_entry, self._ask(lambda fs: fs.ls(self._inner(path), detail=True)))]

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        with self._ask(lambda fs: fs.open(self._inner(path), "rb")) as stream:
            yield stream

    def _connect(self) -> Any:
        site = self.site
        try:
            fs, self._root = fsspec.url_to_fs(site.text, **self._options | remote.UNCACHED)
        except (ImportError, ValueError):
            raise ConfigError(
                f"cannot read {site.url.scheme}:// locations: fsspec does not know them, or lacks their "
                "package. Built in are s3, az, gs, sftp, http and https"
            ) from None
        return fs

    def _cause(self, error: Exception) -> str | None:
        causes = (
            (FileNotFoundError, remote.MISSING),
            (PermissionError, remote.DENIED),
            (TimeoutError, remote.SILENT),
            (ConnectionError, remote.AWAY),
        )
        return next((cause for kind, cause in causes if isinstance(error, kind)), None)

    def _inner(self, path: str) -> str:
        """Return the path as the file system spells it."""
        below = posixpath.relpath(path, self.site.path)
        return str(self._root if below == "." else posixpath.normpath(posixpath.join(self._root, below)))


def _entry(found: dict[str, Any]) -> Entry:
    written = found.get("mtime", found.get("created"))
    modified = written.timestamp() if isinstance(written, datetime) else written
    stamp = f"{found['size']}:{modified}" if modified else None
    name = posixpath.basename(found["name"].rstrip("/"))
    return Entry(name, _KINDS.get(found["type"], "other"), found["size"] or 0, modified, stamp)
