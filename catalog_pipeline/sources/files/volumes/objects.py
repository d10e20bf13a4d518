"""What S3, Azure Blob and GCS share: one flat list of objects, each of which appears whole.

fsspec's file systems find the credentials and the endpoint. Requests bypass their methods, whose listings
are cached, take a missing container for an empty one, and cut names at a `#`.
"""

import asyncio
import os
import posixpath
import ssl
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import astuple, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import aiohttp
from fsspec.asyn import get_loop, sync

from catalog_pipeline.model.errors import ConfigError, StorageError
from catalog_pipeline.sources.files.sites import Site
from catalog_pipeline.sources.files.volumes import remote
from catalog_pipeline.sources.files.volumes.base import Children, Entry
from catalog_pipeline.sources.files.volumes.remote import Result
from catalog_pipeline.sources.files.volumes.stores import StoreVolume

NO_BUCKET = "there is no such bucket or container"
PAGE_OBJECTS = 1000
PART_BYTES = 8 << 20

_PEEKED_OBJECTS = 100
_SLOWEST_RATE = 256 << 10  # bytes a second, below which a transfer counts as stalled
_FOLDER = Entry("", "folder")
_SDK_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_", "STORAGE_")
# By all that shapes them. A client is slow to make, and adlfs never frees one. They hold no listing.
_CLIENTS: dict[str, dict[int, Any]] = {}

Page = tuple[list[Entry], str | None]  # named by their keys, and the token of the next page


class ObjectVolume(StoreVolume):
    shows_unfinished_files = False

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        variables = sorted(item for item in os.environ.items() if item[0].startswith(_SDK_VARIABLES))
        address = astuple(replace(site.url, path=""))
        self._identity = ascii([address, site.settings.folder, self._options, self._timeout, variables])
        self._clients = _CLIENTS.setdefault(self._identity, {})

    @abstractmethod
    async def _head(self, fs: Any, key: str) -> Entry: ...

    @abstractmethod
    async def _page(self, fs: Any, prefix: str, token: str | None, most: int) -> Page: ...

    @abstractmethod
    async def _get(self, fs: Any, key: str, start: int | None, size: int | None) -> bytes: ...

    @abstractmethod
    async def _upload(self, fs: Any, file: Path, key: str, on_part: Callable[[], None]) -> None: ...

    @abstractmethod
    async def _delete(self, fs: Any, key: str) -> None: ...

    def _stat(self, path: str) -> Entry:
        if path == "/":
            return _FOLDER
        return self._await(lambda fs: self._head(fs, path[1:]))._replace(name=posixpath.basename(path))

    def find(self, path: str) -> Entry:
        """Try a listing first, as its failures name their cause. One file may be readable without it."""
        try:
            found = next(self._objects(_prefix(path), 1), None)
        except StorageError:
            with suppress(OSError):
                if (entry := self.stat(path)).kind == "file":
                    return entry
            raise
        return _FOLDER if found else self.stat(path)

    def tree(self, folder: str) -> Children:
        folders: dict[str, dict[tuple[str, str], Entry]] = defaultdict(dict)
        for entry in self._objects(_prefix(folder), PAGE_OBJECTS):
            parent, _, name = f"/{entry.name}".rpartition("/")
            if name:  # or else it only marks a folder
                folders[parent][name, entry.kind] = entry._replace(name=name)
            while len(parent) > len(folder.rstrip("/")):
                parent, _, name = parent.rpartition("/")
                # No path could tell `a//b` from `a/b`.
                folders[parent][name, "folder"] = Entry(name, "folder" if name else "other")

        def children(path: str) -> list[Entry]:
            found = folders.get(path.rstrip("/"), {})
            # Some tools mark a folder by an empty object of its name.
            return [
                entry
                for (name, kind), entry in found.items()
                if kind == "folder" or entry.size or (name, "folder") not in found
            ]

        return children

    def peek(self, folder: str) -> list[str]:
        first = islice(self._objects(_prefix(folder), _PEEKED_OBJECTS), _PEEKED_OBJECTS)
        return [entry.name.removeprefix(_prefix(folder)) for entry in first]

    def read(self, path: str, start: int, size: int) -> bytes:
        return self._await(lambda fs: self._get(fs, path[1:], start, size), size)

    def read_whole(self, path: str) -> bytes:
        return self._await(lambda fs: self._get(fs, path[1:], None, None))

    def put(self, file: Path, path: str, staging: str) -> None:
        seconds = self._timeout + min(file.stat().st_size, PART_BYTES) / _SLOWEST_RATE

        async def upload(fs: Any) -> None:
            clock = asyncio.get_running_loop().time
            async with asyncio.timeout(seconds) as limit:
                await self._upload(fs, file, path[1:], lambda: limit.reschedule(clock() + seconds))

        self._ask(lambda fs: sync(_loop(), upload, fs))

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._await(lambda fs: self._delete(fs, path[1:]))

    def _objects(self, prefix: str, most: int) -> Iterator[Entry]:
        """Yield the objects under a prefix. An empty page does not end the listing if it has a token."""
        token = None
        while True:
            page, token = self._await(partial(self._page, prefix=prefix, token=token, most=most))
            yield from page
            if not token:
                return

    def _await(self, request: Callable[[Any], Awaitable[Result]], size: int = 0) -> Result:
        async def in_time(fs: Any) -> Result:
            return await asyncio.wait_for(request(fs), self._timeout + size / _SLOWEST_RATE)

        result: Result = self._ask(lambda fs: sync(_loop(), in_time, fs))
        return result

    def _on_refusal(self) -> None:
        _CLIENTS.pop(self._identity, None)  # the next run reads a file of credentials anew

    def _refuse_query(self) -> None:
        if self.site.url.query:
            raise ConfigError(
                f"{self.site}: its URL takes no query; a signed link is read by its https:// URL"
            )


def range_header(start: int | None, size: int | None) -> dict[str, str]:
    return {"Range": f"bytes={start}-{start + size - 1}"} if start is not None and size else {}


def cause_of_status(status: int | None) -> str | None:
    if status is None:
        return None
    if status in (408, 429) or status >= 500:
        return remote.BUSY
    known = {401: remote.DENIED, 403: remote.DENIED, 404: remote.MISSING}
    return known.get(status, f"it refused the request with status {status}")


def cause_in_network(error: BaseException | None) -> str | None:
    """Return the network failure behind an error, however the SDK has wrapped it."""
    chain = []
    while error is not None:
        chain.append(error)
        error = error.__cause__ or error.__context__
    for kinds, cause in (
        (ssl.SSLCertVerificationError, remote.UNTRUSTED),
        (TimeoutError, remote.SILENT),
        (aiohttp.ClientConnectionError | aiohttp.ClientPayloadError | ConnectionError, remote.AWAY),
    ):
        if any(isinstance(link, kinds) for link in chain):
            return cause
    return None


def _prefix(folder: str) -> str:
    return posixpath.join(folder, "")[1:]


def _loop() -> Any:
    loop = get_loop()
    # It would log the failures of an upload's other parts, with their signed URLs.
    loop.set_exception_handler(lambda *_: None)
    return loop
