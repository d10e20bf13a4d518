"""A schema registry's JSON over HTTP, within limits of time and size. No error holds a credential."""

from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

import orjson

from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline.sources.files.http.client import Client, ExchangeError, TooLargeError, status_text
from catalog_pipeline.sources.files.http.settings import Access
from catalog_pipeline.sources.files.http.urls import without_login

MAX_REPLY_BYTES = 256 << 20
MAX_PAUSE_SECONDS = 15

_MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"
_HEADERS = {
    "Accept": f"{_MEDIA_TYPE}, application/json",
    "Accept-Encoding": "gzip",
    "Content-Type": _MEDIA_TYPE,
}
_REDIRECT = "is a redirect, which is not followed: give the registry's own url"


class RefusedError(RegistryError):
    """The registry answered, but not with what we asked for."""

    def __init__(self, message: str, status: int, body: Any = None) -> None:
        said = body if isinstance(body, dict) else {}
        self.status = status
        self.code = said["error_code"] if isinstance(said.get("error_code"), int) else None
        self.reason = str(said.get("message", ""))  # not shown by default: it may echo a credential
        super().__init__(f"{message}, error {self.code}" if self.code not in (None, status) else message)

    @property
    def is_forbidden(self) -> bool:
        return self.status == HTTPStatus.FORBIDDEN


class Connection:
    """A client for one registry, which `concurrency` threads may share."""

    def __init__(self, url: str, access: Access | None = None) -> None:
        self._client = Client(url, access or Access(), MAX_PAUSE_SECONDS)
        self.url = without_login(url).rstrip("/")
        self.concurrency = self._client.access.concurrency

    def get(self, path: str, **query: str | int) -> Any:
        return self._call("GET", f"{path}?{urlencode(query)}" if query else path, None)

    def post(self, path: str, body: Any) -> Any:
        return self._call("POST", path, orjson.dumps(body))

    def _call(self, method: str, path: str, body: bytes | None) -> Any:
        place = self.url + path.partition("?")[0]
        try:
            with self._client.send(method, self.url + path, _HEADERS, body) as reply:
                content = self._client.content(reply, MAX_REPLY_BYTES)
        except ExchangeError as error:
            raise RegistryError(f"{place}: {error}") from None
        except TooLargeError as error:
            raise RefusedError(f"{place}: {error}", 413) from None
        status = reply.status_code
        try:
            data = orjson.loads(content)
        except orjson.JSONDecodeError:
            data = None
        if status != 200:
            cause = f"HTTP {status} {_REDIRECT}" if 300 <= status < 400 else status_text(status)
            raise RefusedError(f"{place}: {cause}", status, data)
        if data is None:
            raise RegistryError(f"{place}: the reply is not JSON; is this a schema registry?")
        return data
