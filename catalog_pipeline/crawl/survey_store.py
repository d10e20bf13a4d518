"""Keeps the survey of each file on disk, encrypted, so that memory stays flat and no file is read twice."""

import hmac
import os
import pickle
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from catalog_pipeline.masks import MaskKey
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.sources.files.atomic_files import removed_on_failure
from catalog_pipeline.workspace.state_cipher import Sealer

_LENGTH_BYTES = 4


class SurveyStore:
    """A folder with a file of sealed entries for each surveyed file. The last entry is its summary."""

    def __init__(self, folder: Path, key: MaskKey) -> None:
        self._folder, self._sealer = folder, Sealer(key, "surveys")
        self._naming_key = key.derive("survey names")

    @classmethod
    @contextmanager
    def temporary(cls) -> Iterator["SurveyStore"]:
        """Open a store whose key exists only in memory."""
        with TemporaryDirectory(prefix="catalog-pipeline-") as folder:
            yield cls(Path(folder), MaskKey(os.urandom(32).hex()))

    def name_of(self, file: str) -> str:
        """Return a name for a file's entries, which does not show its path."""
        return hmac.new(self._naming_key, ascii(file).encode(), "sha256").hexdigest()[:32]

    @contextmanager
    def writing(self, name: str) -> Iterator[Callable[[Any], int]]:
        """Give a function that adds an entry and returns its place. The old ones go only if all goes well."""
        self._folder.mkdir(parents=True, exist_ok=True)
        unfinished = self._folder / f"{name}.new"
        with removed_on_failure([unfinished]):
            with unfinished.open("wb") as out:
                yield lambda entry: self._write(out, name, entry)
            unfinished.replace(self._folder / name)

    def summary(self, name: str) -> Any:
        """Return the last entry, or None if the survey is missing, damaged or sealed with another key."""
        try:
            [last] = deque(self._plain(name), maxlen=1)
            return pickle.loads(last)
        except (OSError, ValueError):
            return None

    def entries(self, name: str) -> Iterator[Any]:
        """Yield the entries before the summary."""
        # Unpickling is safe, as the cipher has proved who wrote them.
        return (pickle.loads(entry) for entry, _ in pairwise(self._plain(name)))

    def last(self, name: str) -> Any:
        """Return what `summary` does, without checking the entries before it."""
        try:
            with (self._folder / name).open("rb", buffering=0) as stream:
                place = end = 0
                while length := os.pread(stream.fileno(), _LENGTH_BYTES, end):
                    place, end = end, end + _LENGTH_BYTES + int.from_bytes(length)
                return pickle.loads(self._opened(stream, name, place))
        except (OSError, ValueError):
            return None

    def at(self, name: str, places: Iterable[int]) -> Iterator[Any]:
        """Yield the entries at these places. If one is damaged, all are removed, and so made anew."""
        try:
            with (self._folder / name).open("rb") as stream:
                yield from (pickle.loads(self._opened(stream, name, place)) for place in places)
        except (OSError, ValueError):
            (self._folder / name).unlink(missing_ok=True)
            raise InputError("an index was damaged or replaced; try again", transient=True) from None

    def keep_only(self, names: Collection[str]) -> None:
        for path in self._folder.glob("*"):
            if path.name not in names:
                path.unlink()

    def _write(self, out: BinaryIO, name: str, entry: Any) -> int:
        place, sealed = out.tell(), self._sealer.seal(pickle.dumps(entry, protocol=5), name.encode())
        out.writelines((len(sealed).to_bytes(_LENGTH_BYTES), sealed))
        return place

    def _plain(self, name: str) -> Iterator[bytes]:
        with (self._folder / name).open("rb") as stream:
            while stream.peek(1):
                yield self._opened(stream, name, stream.tell())

    def _opened(self, stream: BinaryIO, name: str, place: int) -> bytes:
        stream.seek(place)
        sealed = stream.read(int.from_bytes(stream.read(_LENGTH_BYTES)))
        if (plain := self._sealer.open(sealed, name.encode())) is None:
            raise ValueError("a survey is damaged")
        return plain
