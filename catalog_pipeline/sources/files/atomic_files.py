"""Writes files so that they appear at their final path whole, or not at all."""

import fcntl
import io
import os
import shutil
import stat
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, BinaryIO

from catalog_pipeline.model.errors import ConfigError, safe_message
from catalog_pipeline.sources.files.paths import AnyPath, RemotePath

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_EAGER_BYTES = 16 << 20
_SYNCS_AT_ONCE = 16
_LONE = ".catalog-pipeline-{}.part"  # hidden, so that no crawl or wildcard takes it for data
_LOCKING_SECONDS = 60  # between making a file and locking it, at most


def scratch_folder() -> Path:
    """Return the private folder in which files wait for their upload."""
    folder = Path(tempfile.gettempdir(), f"catalog-pipeline-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
        raise ConfigError(f"{folder} is not this user's private folder: remove it, or set TMPDIR")
    return folder


@contextmanager
def published(final: AnyPath, private: bool = False, append: bool = False) -> Iterator[Path]:
    """Yield a locked file to fill, which takes the place of `final` if all goes well.

    With `append`, it starts as a copy of `final`, if that exists.
    """
    folder = scratch_folder() if isinstance(final, RemotePath) else final.parent
    path = folder / _LONE.format(uuid.uuid4().hex)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        sweep(folder)
        holder = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
    except OSError as error:
        raise ConfigError(f"cannot write {final}: {safe_message(error)}") from None
    try:
        with suppress(OSError):  # where a file system has no locks, nothing is swept either
            fcntl.flock(holder, fcntl.LOCK_SH)
        if append and final.exists():
            with final.open("rb") as earlier, path.open("wb") as copy:
                shutil.copyfileobj(earlier, copy)
        yield path
        publish(path, final)
    finally:
        path.unlink(missing_ok=True)
        os.close(holder)


def sweep(folder: Path) -> None:
    """Remove the files that killed processes were about to publish, which may hold personal data."""
    for path in folder.glob(_LONE.format("*")):
        with suppress(OSError), path.open("rb+") as file:
            status = os.fstat(file.fileno())
            if status.st_size or time.time() - status.st_mtime > _LOCKING_SECONDS:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a new path in the folder, and remove the file unless it was published."""
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / uuid.uuid4().hex
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def removed_on_failure(paths: Iterable[Path]) -> Iterator[None]:
    """Remove these files at once if the block fails, as they may have filled the disk."""
    try:
        yield
    except BaseException:
        for path in paths:
            path.unlink(missing_ok=True)
        raise


def open_staged(path: Path) -> BinaryIO:
    return io.BufferedWriter(_EagerFile(path))


class _EagerFile(io.FileIO):
    """A file that syncs in the background while it is written, so that the last sync is quick."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w")
        self._synced = 0
        self._aside = ThreadPoolExecutor(1)  # its thread starts with the first sync, so after any fork
        self._syncs: list[Future[None]] = []

    def write(self, data: "ReadableBuffer") -> int:
        written = super().write(data)
        if self.tell() - self._synced >= _EAGER_BYTES and (not self._syncs or self._syncs[-1].done()):
            self._synced = self.tell()
            self._syncs.append(self._aside.submit(os.fsync, self.fileno()))
        return written

    def close(self) -> None:
        self._aside.shutdown()
        super().close()
        while self._syncs:
            self._syncs.pop().result()  # the system reports a failed write only once


def sync(path: Path) -> None:
    """Flush a file's bytes, or a folder's names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_all(paths: Iterable[Path]) -> None:
    """Flush many files at once, which lets the file system commit them together."""
    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:
        list(threads.map(sync, paths))


def publish(staged_file: Path, final: AnyPath, staging: AnyPath | None = None) -> None:
    """Move a file into place. A store that must rename uploads to `staging`, or beside `final`."""
    if isinstance(final, RemotePath):
        folder = staging if isinstance(staging, RemotePath) else final.parent
        final.site.store.put(staged_file, final.path, folder.path)
        return
    sync(staged_file)  # or a power cut could leave the new name on a partial file
    move(staged_file, final)


def move(synced_file: Path, final: Path) -> None:
    try:
        synced_file.replace(final)
    except (FileNotFoundError, NotADirectoryError):
        final.parent.mkdir(parents=True, exist_ok=True)
        synced_file.replace(final)


def remove(top: AnyPath, file: str) -> None:
    """Remove a file, and the folders below `top` that this leaves empty."""
    (top / file).unlink(missing_ok=True)
    with suppress(OSError):
        for folder in PurePosixPath(file).parents[:-1]:
            (top / str(folder)).rmdir()
