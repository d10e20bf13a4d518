"""Files appear at their final path whole, or not at all."""

import io
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_EAGER_BYTES = 4 << 20


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A path to write to, on the file system of the final one. What is not published is removed."""
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / uuid.uuid4().hex
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


class EagerFile(io.FileIO):
    """Sends what is written on to the disk at once, so that syncing at the end has little to wait for."""

    _sent = 0

    def write(self, data: "ReadableBuffer") -> int:
        written = super().write(data)
        if sys.platform == "linux" and (size := self.tell() - self._sent) >= _EAGER_BYTES:
            # Pages that are not on the disk yet stay in the cache, and their writing starts.
            os.posix_fadvise(self.fileno(), self._sent, size, os.POSIX_FADV_DONTNEED)
            self._sent += size
        return written


def sync(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


def publish(staged_file: Path, final: Path) -> None:
    sync(staged_file)  # or a power cut could leave the new name on a partial file
    final.parent.mkdir(parents=True, exist_ok=True)
    staged_file.replace(final)
