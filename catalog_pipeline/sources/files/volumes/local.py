"""The volume for this machine's files."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import xxhash

from catalog_pipeline.sources.files.volumes.base import Children, Entry, Volume, kind_of

# Larger than `hashlib.file_digest` reads, as each read waits for the lock that a busy thread holds.
_DIGEST_BYTES = 2 << 20


class LocalVolume(Volume):
    def stat(self, path: str) -> Entry:
        file = Path(path)
        return _entry(file.name, file.stat())

    def tree(self, folder: str) -> Children:
        return _children

    def peek(self, folder: str) -> list[str]:
        return [path.name for path in Path(folder).iterdir()]

    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")  # noqa: PTH123 - a Path would double the cost

    def digest(self, path: str) -> bytes:
        digest = xxhash.xxh3_128()
        with Path(path).open("rb", buffering=0) as stream:
            buffer = memoryview(bytearray(min(_DIGEST_BYTES, os.fstat(stream.fileno()).st_size + 1)))
            while size := stream.readinto(buffer):
                digest.update(buffer[:size])
        return digest.digest()


def _children(folder: str) -> list[Entry]:
    entries = []
    with os.scandir(folder) as found:
        for each in found:
            with suppress(FileNotFoundError):  # it has just been moved away
                entries.append(_entry(each.name, each.stat(follow_symlinks=False)))
    return entries


def _entry(name: str, status: os.stat_result) -> Entry:
    # Receipts hold hashes of this stamp, so its form stays.
    stamp = f"{status.st_size}:{status.st_mtime}:{status.st_ctime}:{status.st_ino}:None"
    return Entry(name, kind_of(status.st_mode), status.st_size, status.st_mtime, stamp)
