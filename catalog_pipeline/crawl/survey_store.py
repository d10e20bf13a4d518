"""Keeps the survey of each file on disk, encrypted, so that memory stays flat and no file is read twice."""

import os
import pickle
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from catalog_pipeline.masks import MaskKey

_NONCE_BYTES, _LENGTH_BYTES = 12, 8


class SurveyStore:
    """A folder with a file of sealed entries for each surveyed file. The last entry is its summary."""

    def __init__(self, folder: Path, key: MaskKey) -> None:
        self._folder, self._cipher = folder, AESGCM(key.derive("surveys"))

    @classmethod
    @contextmanager
    def temporary(cls) -> Iterator["SurveyStore"]:
        """Open a store whose key exists only in memory."""
        with TemporaryDirectory(prefix="catalog-pipeline-") as folder:
            yield cls(Path(folder), MaskKey(os.urandom(32).hex()))

    @contextmanager
    def writing(self, name: str) -> Iterator[Callable[[Any], None]]:
        """Give a function that adds an entry. The entries replace the old ones only if all goes well."""
        self._folder.mkdir(parents=True, exist_ok=True)
        unfinished = self._folder / f"{name}.new"
        try:
            with unfinished.open("wb") as out:
                yield lambda entry: self._write(out, name, entry)
            unfinished.replace(self._folder / name)
        finally:
            unfinished.unlink(missing_ok=True)

    def summary(self, name: str) -> Any:
        """Return the last entry, or None if there is none that this key opens."""
        with suppress(OSError, InvalidTag, ValueError), (self._folder / name).open("rb") as stream:
            end = stream.seek(-_LENGTH_BYTES, os.SEEK_END)
            stream.seek(end - int.from_bytes(stream.read()) - _LENGTH_BYTES)
            return self._read(stream, name)
        return None

    def entries(self, name: str) -> Iterator[Any]:
        """Yield the entries before the summary."""
        with (self._folder / name).open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            entry = self._read(stream, name)
            while stream.tell() < size:
                yield entry
                entry = self._read(stream, name)

    def keep_only(self, names: Collection[str]) -> None:
        for path in self._folder.glob("*"):
            if path.name not in names:
                path.unlink()

    def _write(self, out: BinaryIO, name: str, entry: Any) -> None:
        """Write an entry with its length on both sides, so that the file can be read from either end."""
        nonce = os.urandom(_NONCE_BYTES)
        sealed = nonce + self._cipher.encrypt(nonce, pickle.dumps(entry, protocol=5), name.encode())
        length = len(sealed).to_bytes(_LENGTH_BYTES)
        out.writelines((length, sealed, length))

    def _read(self, stream: BinaryIO, name: str) -> Any:
        sealed = stream.read(int.from_bytes(stream.read(_LENGTH_BYTES)))
        stream.read(_LENGTH_BYTES)
        # Unpickling is safe, as the cipher has proved who wrote the entry.
        return pickle.loads(self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], name.encode()))
