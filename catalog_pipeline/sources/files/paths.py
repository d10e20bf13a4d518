"""Paths on this machine and on remote stores, which are used alike."""

import os
import posixpath
import re
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, BinaryIO, Literal, TypeAlias
from urllib.parse import unquote

from catalog_pipeline.model.errors import ConfigError, DeniedError, InputError, missing_extra
from catalog_pipeline.sources.files.sites import STORES, Settings, Site
from catalog_pipeline.sources.files.urls import WEB, is_url
from catalog_pipeline.sources.files.volumes.base import Entry, Volume
from catalog_pipeline.sources.files.volumes.local import LocalVolume

if TYPE_CHECKING:
    from catalog_pipeline.sources.files.volumes.stores import StoreVolume


class ReachableSite(Site):
    """A site with the volume that reaches it, which is made on first use."""

    @cached_property
    def volume(self) -> Volume:
        if self.kind in STORES:
            return self.store
        if self.kind in WEB:
            from catalog_pipeline.sources.files.http.volume import HttpVolume

            return HttpVolume(self.text, self.settings.http() if self.settings.http else None)
        from catalog_pipeline.sources.files.volumes.other import OtherVolume

        return OtherVolume(self)

    @cached_property
    def store(self) -> "StoreVolume":
        """Return the site's volume, which must be writable."""
        self.check_writable()
        extra, name = STORES[self.kind]
        try:
            module = import_module(f"catalog_pipeline.sources.files.volumes.{extra}")
        except ImportError:
            raise missing_extra(f"{self.url.scheme}://", extra) from None
        volume: StoreVolume = getattr(module, name)(self)
        return volume


@dataclass(frozen=True, eq=False, repr=False)
class RemotePath:
    """A remote path with some methods of `Path`. As text it is a URL without credentials."""

    site: ReachableSite
    path: str  # absolute

    def __str__(self) -> str:
        return f"{self.site}{self.path}".removesuffix("/")

    __repr__ = as_posix = __str__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RemotePath) and self.site.may_be(other.site) and self.path == other.path

    def __hash__(self) -> int:
        return hash(self.path)

    def __truediv__(self, name: str) -> "RemotePath":
        return replace(self, path=posixpath.join(self.path, name)) if name else self

    @property
    def identity(self) -> str:
        """Return a name that is the same however the URL is written."""
        return self.site.name + self.path

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "RemotePath":
        return replace(self, path=posixpath.dirname(self.path))

    def with_name(self, name: str) -> "RemotePath":
        return self.parent / name

    def resolve(self) -> "RemotePath":
        return self

    def exists(self) -> bool:
        return self._entry is not None

    def is_file(self) -> bool:
        return (entry := self._entry) is not None and entry.kind == "file"

    def is_dir(self) -> bool:
        with suppress(FileNotFoundError, DeniedError):
            return self.site.volume.find(self.path).kind == "folder"
        return False

    def open(self, mode: Literal["rb"]) -> AbstractContextManager[BinaryIO]:
        return self.site.volume.open(self.path)

    def read_bytes(self) -> bytes:
        return self.site.volume.read_whole(self.path)

    def unlink(self, missing_ok: Literal[True]) -> None:
        self.site.store.remove(self.path)

    def rmdir(self) -> None:
        self.site.store.remove_folder(self.path)

    @property
    def _entry(self) -> Entry | None:
        with suppress(FileNotFoundError):
            return self.site.volume.stat(self.path)
        return None


AnyPath: TypeAlias = Path | RemotePath


def path_of(given: str | os.PathLike[str] | RemotePath, settings: Settings | None = None) -> AnyPath:
    """Return the path for a local name or a URL, without connecting."""
    if isinstance(given, RemotePath):
        return given
    if not is_url(text := os.fspath(given)):
        return Path(text)
    if text.startswith("file://"):
        return Path(unquote(re.sub("^file://(localhost(?=/))?", "", text), errors="surrogateescape"))
    site = ReachableSite(text, settings or Settings())
    return RemotePath(site, site.path)


def writable(path: AnyPath) -> AnyPath:
    if isinstance(path, RemotePath):
        path.site.check_writable()
    return path


def as_file(path: AnyPath) -> AnyPath:
    """Return the path of the one file that is meant, with the suffix that a URL may lack."""
    if isinstance(path, Path):
        return path
    try:
        return replace(path, path=path.site.volume.file_at(path.path))
    except FileNotFoundError as error:
        raise absent(path, error) from None


def require_file(path: AnyPath, role: str = "") -> Entry:
    (volume, place), name = locate(path), f"{role} {path}".lstrip()
    try:
        if (entry := volume.stat(place)).kind == "file":
            return entry
    except (FileNotFoundError, NotADirectoryError) as error:
        if not path.is_dir():  # an object store's folder is no object
            raise absent(name, error) from None
    raise ConfigError(f"{name} is not a regular file")


def absent(name: object, error: OSError | None) -> ConfigError:
    """Return the error for a missing path, with the web server's status if there is one."""
    return ConfigError(f"{name} does not exist" + (f" ({error})" if isinstance(error, InputError) else ""))


def locate(path: AnyPath) -> tuple[Volume, str]:
    """Return the volume that holds a path, and the path on that volume."""
    return (LocalVolume(), str(path)) if isinstance(path, Path) else (path.site.volume, path.path)


def is_within(path: AnyPath, folder: AnyPath) -> bool:
    """Return whether a path is the folder or lies in it. Local paths are not resolved."""
    if isinstance(path, RemotePath) and isinstance(folder, RemotePath):
        return path.site.may_be(folder.site) and PurePosixPath(path.path).is_relative_to(folder.path)
    return isinstance(path, Path) and isinstance(folder, Path) and path.is_relative_to(folder)
