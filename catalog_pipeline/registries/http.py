"""JSON over HTTP, within limits of time and size. No error holds a credential."""

import ssl
import time
from collections.abc import Mapping
from http.client import responses
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit

import orjson
import requests
import urllib3
from requests.adapters import HTTPAdapter

from catalog_pipeline.model.errors import safe_message
from catalog_pipeline.registries.base import RegistryError

MAX_REPLY_BYTES = 256 << 20
MAX_PAUSE_SECONDS = 15

_MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"
_TIMEOUTS_PER_REPLY = 6  # a reply that trickles in is given up after this many


class RefusedError(RegistryError):
    """The registry answered, but not with what we asked for."""

    def __init__(self, message: str, status: int, body: Any = None) -> None:
        said = body if isinstance(body, dict) else {}
        self.status = status
        self.code = said["error_code"] if isinstance(said.get("error_code"), int) else None
        self.reason = str(said.get("message", ""))  # not shown by default: it may echo a credential
        super().__init__(f"{message}, error {self.code}" if self.code not in (None, status) else message)


class Connection:
    """May be shared by `concurrency` threads."""

    def __init__(
        self,
        url: str,
        *,
        login: tuple[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        ca_file: str | None = None,
        cert_file: str | None = None,
        key_file: str | None = None,
        timeout: float = 10,
        retries: int = 3,
        concurrency: int = 8,
    ) -> None:
        parts = urlsplit(url)
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self.concurrency = concurrency
        self._timeout = timeout
        if parts.username and not login:
            login = unquote(parts.username), unquote(parts.password or "")
        self._headers = {
            **urllib3.make_headers(
                accept_encoding="gzip", basic_auth=login and ":".join(login), basic_auth_encoding="utf-8"
            ),
            "Accept": f"{_MEDIA_TYPE}, application/json",
            "Content-Type": _MEDIA_TYPE,
            "User-Agent": "catalog-pipeline",
            **(headers or {}),
        }
        retry = urllib3.Retry(
            total=retries,
            other=0,
            allowed_methods=None,  # registering a schema twice does no harm
            status_forcelist=(408, 429, 500, 502, 503, 504),
            backoff_factor=0.25,
            backoff_max=MAX_PAUSE_SECONDS,
            retry_after_max=MAX_PAUSE_SECONDS,
            raise_on_status=False,
        )
        # An adapter, unlike a session, follows no redirect: credentials go to this host alone.
        self._adapter = HTTPAdapter(max_retries=retry, pool_maxsize=concurrency)
        certificate = (cert_file, key_file or cert_file) if cert_file else None
        self._settings: Mapping[str, Any] = requests.Session().merge_environment_settings(
            self.url, {}, True, ca_file, certificate
        )

    def get(self, path: str, **query: str | int) -> Any:
        return self._call("GET", f"{path}?{urlencode(query)}" if query else path, None)

    def post(self, path: str, body: Any) -> Any:
        return self._call("POST", path, orjson.dumps(body))

    def _call(self, method: str, path: str, body: bytes | None) -> Any:
        place = self.url + path.partition("?")[0]
        try:
            request = requests.PreparedRequest()
            request.prepare(method, self.url + path, self._headers, data=body)
            with self._adapter.send(request, timeout=self._timeout, **self._settings) as reply:
                content = self._content(reply.raw, place)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise RegistryError(f"{place}: {_cause(error)}") from None
        status = reply.status_code
        try:
            data = orjson.loads(content)
        except orjson.JSONDecodeError:
            data = None
        if status != 200:
            raise RefusedError(f"{place}: HTTP {status} {_meaning(status)}".rstrip(), status, data)
        if data is None:
            raise RegistryError(f"{place}: the reply is not JSON; is this a schema registry?")
        return data

    def _content(self, stream: urllib3.BaseHTTPResponse, place: str) -> bytearray:
        deadline = time.monotonic() + _TIMEOUTS_PER_REPLY * self._timeout
        content = bytearray()
        while piece := stream.read1(1 << 20, decode_content=True):
            content += piece
            if len(content) > MAX_REPLY_BYTES:
                raise RefusedError(f"{place}: the reply is larger than {MAX_REPLY_BYTES >> 20} MiB", 413)
            if time.monotonic() > deadline:
                raise TimeoutError
        return content


def _meaning(status: int) -> str:
    if 300 <= status < 400:
        return "is a redirect, which is not followed: give the registry's own url"
    return responses.get(status, "") + (": check the credentials" if status == 401 else "")


def _cause(error: BaseException) -> str:
    """In our words, from the innermost error: the libraries' own may quote a header."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}): check ca_file"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason or 'unreadable file'}): check ca_file, cert_file and key_file"
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, OSError) and error.errno:
        return safe_message(error) if error.errno > 0 else "its host name is not known"
    return f"the exchange failed ({type(error).__name__})"
