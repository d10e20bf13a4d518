"""Google Cloud Storage, by its JSON API."""

import inspect
import json
import os
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
from gcsfs.core import GCSFileSystem
from gcsfs.retry import HttpError
from google.auth.exceptions import GoogleAuthError, TransportError
from google.oauth2.credentials import Credentials

from catalog_pipeline.model.errors import InputError, StorageError
from catalog_pipeline.sources.files.volumes import objects, remote
from catalog_pipeline.sources.files.volumes.base import Entry
from catalog_pipeline.sources.files.volumes.objects import ObjectVolume, Page

_METHODS = ("anon", "cache", "cloud", "google_default")  # by which gcsfs finds credentials
_BYTES = {"Content-Type": "application/octet-stream"}


class _FileSystem(GCSFileSystem):  # type: ignore[misc]
    _request = inspect.unwrap(GCSFileSystem._request)  # without its retries, which take half a minute


class GcsVolume(ObjectVolume):
    def _connect(self) -> Any:
        self._refuse_query()
        # An emulator wants no credentials, and looking for some would ask a metadata address.
        options = ({"token": "anon"} if os.environ.get("STORAGE_EMULATOR_HOST") else {}) | self._options
        if isinstance(token := options.get("token"), str) and token not in _METHODS:
            options["token"] = self._credentials(token)
        return _FileSystem(**options | remote.UNCACHED)

    def _credentials(self, token: str) -> Any:
        """gcsfs would send any text but a file's name to Google for a check: a key, or a mistyped path."""
        if token.lstrip().startswith("{"):
            return json.loads(token)
        if not token.endswith(".json"):
            return Credentials(token)  # type: ignore[no-untyped-call]
        return str(self._file("token"))

    def _cause(self, error: Exception) -> str | None:
        if isinstance(error, HttpError):
            return objects.cause_of_status(error.code)
        if isinstance(error, FileNotFoundError):
            return remote.MISSING
        if isinstance(error, TransportError | requests.exceptions.ProxyError):  # the latter stands for a 502
            return remote.AWAY
        if isinstance(error, GoogleAuthError) or str(error).startswith("Forbidden"):
            return remote.DENIED
        return objects.cause_in_network(error)

    async def _head(self, fs: Any, key: str) -> Entry:
        found = await fs._call("GET", "b/{}/o/{}", self._bucket, key, json_out=True)
        if found.get("contentEncoding") == "gzip":  # it would be served unpacked, and whole for any range
            raise InputError("it is stored with Content-Encoding: gzip; store it plain, or as a .gz file")
        return _entry(found)

    async def _page(self, fs: Any, prefix: str, token: str | None, most: int) -> Page:
        asked = {"prefix": prefix or None, "pageToken": token, "maxResults": most}
        page = await self._in_bucket(fs._call("GET", "b/{}/o", self._bucket, json_out=True, **asked))
        return [*map(_entry, page.get("items", ()))], page.get("nextPageToken")

    async def _get(self, fs: Any, key: str, start: int | None, size: int | None) -> bytes:
        part = {"Range": f"bytes={start}-{start + size - 1}"} if start is not None and size else {}
        _, data = await fs._call("GET", fs.url(f"{self._bucket}/{key}"), headers=part)
        return bytes(data)

    async def _upload(self, fs: Any, file: Path, key: str, on_part: Callable[[], None]) -> None:
        """A resumable upload makes no object until its last byte has come."""
        address = f"{fs.base.removesuffix('/storage/v1/')}/upload/storage/v1/b/{quote(self._bucket)}/o"
        size = file.stat().st_size
        if size <= objects.PART_BYTES:
            data = file.read_bytes()
            await self._in_bucket(
                fs._call("POST", address, uploadType="media", name=key, headers=_BYTES, data=data)
            )
            return
        headers, _ = await self._in_bucket(
            fs._call("POST", address, uploadType="resumable", json={"name": key})
        )
        session, sent = headers["Location"], 0
        with file.open("rb") as stream:
            while sent < size:
                stream.seek(sent)
                part = stream.read(objects.PART_BYTES)
                place = {"Content-Range": f"bytes {sent}-{sent + len(part) - 1}/{size}"}
                status, headers, *_ = await fs._request("PUT", session, headers=_BYTES | place, data=part)
                # Until the end, it tells how much it has kept, which may be less than was sent.
                kept = size if status < 300 else int(headers.get("Range", "-0").rpartition("-")[2]) + 1
                if kept <= sent + 1 and kept < size:
                    raise ConnectionError
                sent = kept
                on_part()

    async def _delete(self, fs: Any, key: str) -> None:
        await fs._call("DELETE", "b/{}/o/{}", self._bucket, key)

    async def _in_bucket(self, request: Any) -> Any:
        """For a request that names no object."""
        try:
            return await request
        except FileNotFoundError:
            raise StorageError(f"{self.site}: {objects.NO_BUCKET}") from None

    @property
    def _bucket(self) -> str:
        return self.site.url.host


def _entry(found: dict[str, Any]) -> Entry:
    size, md5 = int(found["size"]), found.get("md5Hash")
    modified = datetime.fromisoformat(found["updated"]).timestamp()
    return Entry(found["name"], "file", size, modified, f"{size}:{found['generation']}:{md5}", md5)
