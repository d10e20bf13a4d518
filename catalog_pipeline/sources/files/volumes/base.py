"""The interface of every volume. Its paths are absolute, with forward slashes."""

import posixpath
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import BinaryIO, Literal, NamedTuple

Kind = Literal["file", "folder", "link", "other"]

_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


def kind_of(mode: int) -> Kind:
    return _KINDS.get(stat.S_IFMT(mode), "other")


class Entry(NamedTuple):
    name: str  # in its folder
    kind: Kind
    size: int = 0
    modified: float | None = None
    stamp: str | None = None  # differs once the file is written again
    checksum: str | None = None  # of its bytes, where the store keeps one


Children = Callable[[str], list[Entry]]


class Volume(ABC):
    """A place that holds files. Its methods raise FileNotFoundError for a path that does not exist."""

    shows_unfinished_files = True

    @abstractmethod
    def stat(self, path: str) -> Entry:
        """Return the entry at a path, following links."""

    @abstractmethod
    def tree(self, folder: str) -> Children:
        """Return a function that lists this folder or any below it."""

    @abstractmethod
    def open(self, path: str) -> AbstractContextManager[BinaryIO]: ...

    def digest(self, path: str) -> bytes | None:
        """Return a hash of a file's bytes, or None if that would take a download."""
        return None

    def peek(self, folder: str) -> list[str]:
        """Return at least the first few names in a folder outside the source. A web server is not asked."""
        return []

    def read_whole(self, path: str) -> bytes:
        """Return all the bytes of a small file."""
        with self.open(path) as stream:
            return stream.read()

    def file_at(self, path: str) -> str:
        """Return the path of the one file that this path stands for."""
        return path

    def warnings(self, path: str) -> list[str]:
        """Return warnings that the path may hold less than the user expects."""
        return []

    def find(self, path: str) -> Entry:
        """Return the entry at a path that may well be a folder."""
        return self.stat(path)

    def files(self, folder: str) -> Iterator[tuple[str, Entry]]:
        """Yield the relative path and entry of each file below a folder, if it exists."""
        children, waiting = self.tree(folder), [""]
        while waiting:
            inner = waiting.pop()
            with suppress(FileNotFoundError):
                for entry in children(posixpath.join(folder, inner.rstrip("/")) if inner else folder):
                    if entry.kind == "folder":
                        waiting.append(f"{inner}{entry.name}/")
                    elif entry.kind == "file":
                        yield inner + entry.name, entry
