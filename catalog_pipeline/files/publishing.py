"""Files appear at their final path whole, or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A path to write to, on the file system of the final one. What is not published is removed."""
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / uuid.uuid4().hex
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def sync(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


def publish(staged_file: Path, final: Path) -> None:
    sync(staged_file)  # or a power cut could leave the new name on a partial file
    final.parent.mkdir(parents=True, exist_ok=True)
    staged_file.replace(final)
