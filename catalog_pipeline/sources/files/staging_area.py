"""The folder where files wait until they are whole, and the lock under which leftovers are removed."""

import fcntl
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Protocol

from catalog_pipeline.model.errors import ConfigError, safe_message
from catalog_pipeline.sources.files.atomic_files import publish, scratch_folder, staged, sweep
from catalog_pipeline.sources.files.paths import AnyPath, RemotePath

_STAGING = ".staging"


class Lock(Protocol):
    def check(self) -> None:
        """Raise an error if the lock was lost."""


TakeLock = Callable[[bool], AbstractContextManager[Lock]]  # its argument says whether the lock is shared


class Staging:
    def __init__(self, records: AnyPath, take_lock: TakeLock | None) -> None:
        """Stage under `records`. Without `take_lock`, a remote folder is locked only on this machine."""
        self._records, self._take_lock = records, take_lock
        self._lock: Lock | None = None

    @contextmanager
    def locked(self, shared: bool) -> Iterator[None]:
        """Hold the lock. Whoever holds it alone removes what killed runs have staged."""
        with ExitStack() as stack:
            if self._take_lock:
                self._lock = stack.enter_context(self._take_lock(shared))
                stack.callback(setattr, self, "_lock", None)
            file = stack.enter_context(self._lock_file())
            if shared and isinstance(self._records, RemotePath):
                with suppress(BlockingIOError):  # a worker's machine never holds the whole lock alone
                    self._sweep_here(file, fcntl.LOCK_NB)
            if shared:
                fcntl.flock(file, fcntl.LOCK_SH)
            else:
                self._sweep_here(file)
                self._sweep_store()
            yield

    def check_lock(self) -> None:
        if self._lock:
            self._lock.check()

    def file(self) -> AbstractContextManager[Path]:
        return staged(self._here / _STAGING)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        (self._here / _STAGING).mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._here / _STAGING) as folder:
            yield Path(folder)

    def publish(self, file: Path, final: AnyPath) -> None:
        self.check_lock()
        publish(file, final, self._records / _STAGING)

    @cached_property
    def _here(self) -> Path:
        records = self._records
        if isinstance(records, Path):
            return records
        return scratch_folder() / hashlib.sha256(ascii(records.identity).encode()).hexdigest()[:16]

    def _lock_file(self) -> BinaryIO:
        try:
            self._here.mkdir(parents=True, exist_ok=True)
            return (self._here / ".lock").open("a+b")
        except OSError as error:
            raise ConfigError(f"cannot write to {self._here.parent}: {safe_message(error)}") from None

    def _sweep_here(self, lock_file: BinaryIO, flags: int = 0) -> None:
        fcntl.flock(lock_file, fcntl.LOCK_EX | flags)
        shutil.rmtree(self._here / _STAGING, ignore_errors=True)
        if isinstance(self._records, RemotePath):
            sweep(scratch_folder())

    def _sweep_store(self) -> None:
        folder = self._records / _STAGING
        if isinstance(folder, RemotePath) and folder.site.volume.shows_unfinished_files:
            for name, _ in [*folder.site.volume.files(folder.path)]:
                (folder / name).unlink(missing_ok=True)
