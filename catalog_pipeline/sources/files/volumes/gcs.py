"""Google Cloud Storage, by its JSON API."""

import json
import os
import weakref
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp
from gcsfs.core import GCSFileSystem
from google.auth.exceptions import GoogleAuthError, TransportError
from google.auth.transport import mtls
from google.oauth2.credentials import Credentials

from catalog_pipeline.model.errors import InputError, StorageError
from catalog_pipeline.sources.files.volumes import objects, remote
from catalog_pipeline.sources.files.volumes.base import Entry
from catalog_pipeline.sources.files.volumes.objects import ObjectVolume, Page

_METHODS = ("anon", "cache", "cloud", "google_default")  # by which gcsfs finds credentials
_BYTES = {"Content-Type": "application/octet-stream"}
_JSON = {"Content-Type": "application/json"}


class _Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class _Api:
    """A client for the JSON API with the credentials of gcsfs, whose own retries take half a minute."""

    def __init__(self, fs: GCSFileSystem, bucket: str) -> None:
        self._fs = fs
        self._base, self._objects = fs.base.removesuffix("/storage/v1/"), f"storage/v1/b/{quote(bucket)}/o"

    def url(self, key: str = "", service: str = "") -> str:
        """Return the URL of an object or of the list of objects. A service is `upload` or `download`."""
        return "/".join(filter(None, [self._base, service, self._objects, quote(key, safe="")]))

    async def call(
        self, method: str, url: str, headers: Mapping[str, str] = {}, data: bytes | None = None, **query: Any
    ) -> _Reply:
        fs, headers = self._fs, dict(headers)
        fs.credentials.apply(headers)
        if fs.requester_pays:
            query["userProject"] = fs.project if fs.requester_pays is True else fs.requester_pays
        params = {name: value for name, value in query.items() if value is not None}
        async with self._session.request(
            method, url, params=params, headers=headers, data=data, timeout=fs.requests_timeout
        ) as reply:
            body = await reply.read()
        reply.raise_for_status()
        return _Reply(reply.status, reply.headers, body)

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(ssl=mtls.get_default_ssl_context() or True)
        session = aiohttp.ClientSession(**{"connector": connector, **self._fs.session_kwargs})
        weakref.finalize(self, self._fs.close_session, self._fs.loop, session)
        return session


class GcsVolume(ObjectVolume):
    def _connect(self) -> Any:
        self._refuse_query()
        # An emulator wants no credentials, and looking for some would ask a metadata address.
        options = ({"token": "anon"} if os.environ.get("STORAGE_EMULATOR_HOST") else {}) | self._options
        if isinstance(token := options.get("token"), str) and token not in _METHODS:
            options["token"] = self._credentials(token)
        return _Api(GCSFileSystem(**options | remote.UNCACHED), self.site.url.host)

    def _credentials(self, token: str) -> Any:
        """Return what the token stands for, since gcsfs would send a key or a mistyped path to Google."""
        if token.lstrip().startswith("{"):
            return json.loads(token)
        if not token.endswith(".json"):
            return Credentials(token)  # type: ignore[no-untyped-call]
        return str(self._file("token"))

    def _cause(self, error: Exception) -> str | None:
        if isinstance(error, aiohttp.ClientResponseError):
            return objects.cause_of_status(error.status)
        if isinstance(error, GoogleAuthError):
            return remote.AWAY if isinstance(error, TransportError) else remote.DENIED
        return objects.cause_in_network(error)

    async def _head(self, fs: _Api, key: str) -> Entry:
        found = json.loads((await fs.call("GET", fs.url(key))).body)
        if found.get("contentEncoding") == "gzip":  # it would be served unpacked, and whole for any range
            raise InputError("it is stored with Content-Encoding: gzip; store it plain, or as a .gz file")
        return _entry(found)

    async def _page(self, fs: _Api, prefix: str, token: str | None, most: int) -> Page:
        request = fs.call("GET", fs.url(), prefix=prefix or None, pageToken=token, maxResults=most)
        page = json.loads((await self._in_bucket(request)).body)
        return [*map(_entry, page.get("items", ()))], page.get("nextPageToken")

    async def _get(self, fs: _Api, key: str, start: int | None, size: int | None) -> bytes:
        part = objects.range_header(start, size)
        return (await fs.call("GET", fs.url(key, "download"), part, alt="media")).body

    async def _upload(self, fs: _Api, file: Path, key: str, on_part: Callable[[], None]) -> None:
        """Upload a file. A resumable upload makes no object until its last byte has come."""
        url, size = fs.url(service="upload"), file.stat().st_size
        if size <= objects.PART_BYTES:
            data = file.read_bytes()
            await self._in_bucket(fs.call("POST", url, _BYTES, data, uploadType="media", name=key))
            return
        request = fs.call("POST", url, _JSON, json.dumps({"name": key}).encode(), uploadType="resumable")
        session, sent = (await self._in_bucket(request)).headers["Location"], 0
        with file.open("rb") as stream:
            while sent < size:
                stream.seek(sent)
                part = stream.read(objects.PART_BYTES)
                place = {"Content-Range": f"bytes {sent}-{sent + len(part) - 1}/{size}"}
                status, headers, _ = await fs.call("PUT", session, _BYTES | place, part)
                # Until the end, it tells how much it has kept, which may be less than was sent.
                kept = size if status < 300 else int(headers.get("Range", "-0").rpartition("-")[2]) + 1
                if kept <= sent + 1 and kept < size:
                    raise ConnectionError
                sent = kept
                on_part()

    async def _delete(self, fs: _Api, key: str) -> None:
        await fs.call("DELETE", fs.url(key))

    async def _in_bucket(self, request: Awaitable[_Reply]) -> _Reply:
        """Await a request that names no object, so that a 404 means that the bucket is missing."""
        try:
            return await request
        except aiohttp.ClientResponseError as error:
            if error.status != 404:
                raise
        raise StorageError(f"{self.site}: {objects.NO_BUCKET}")


def _entry(found: dict[str, Any]) -> Entry:
    size, md5 = int(found["size"]), found.get("md5Hash")
    modified = datetime.fromisoformat(found["updated"]).timestamp()
    return Entry(found["name"], "file", size, modified, f"{size}:{found['generation']}:{md5}", md5)
