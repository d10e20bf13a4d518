"""An HTTP client with retries, TLS and credentials. No error or log line holds a URL or a header."""

import errno
import http.client
import logging
import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from email.errors import HeaderParseError
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from catalog_pipeline.model.errors import CatalogError, DeniedError, InputError, StorageError, safe_message
from catalog_pipeline.sources.files.http.settings import Access
from catalog_pipeline.sources.files.http.urls import joined, origin, without_login

Reply = requests.Response
Result = TypeVar("Result")

PASSING = (408, 429, 500, 502, 503, 504)
MAX_PAUSE_SECONDS = 120
MAX_REDIRECTS = 10

_TIMEOUTS_PER_REPLY = 6  # a reply that trickles in is given up after this many
_FRAMING = re.compile(r"^(content-(length|range|encoding)|transfer-encoding|link):", re.I | re.M)

# urllib3 logs each URL with its query, at a retry even as a warning.
_is_ours = ContextVar("is_ours", default=False)
for _module in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
    logging.getLogger(f"urllib3.{_module}").addFilter(lambda _: not _is_ours.get())


class ExchangeError(StorageError):
    """A request got no reply, or only a part of one."""


class BrokenError(ExchangeError):
    """A reply's body broke off. urllib3 retries a request only until the headers have come."""


class TooLargeError(InputError):
    """A reply's body is larger than the caller allows."""


class MissingError(InputError, FileNotFoundError):
    """The server has no such file."""


class _Retry(urllib3.Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        with suppress(urllib3.exceptions.InvalidHeader):
            return super().parse_retry_after(retry_after)
        return 1


class _StrictResponse(http.client.HTTPResponse):
    def begin(self) -> None:
        super().begin()
        # Python stops at a malformed header, and would take a body without its length for whole.
        if _FRAMING.search(str(self.headers.get_payload())):
            raise HeaderParseError


class _Adapter(HTTPAdapter):
    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        if (plain := pool.ConnectionCls).response_class is not _StrictResponse:
            pool.ConnectionCls = type(plain.__name__, (plain,), {"response_class": _StrictResponse})
        return pool


class Client:
    """A thread-safe HTTP client that sends its credentials only to the origin of `url`."""

    def __init__(self, url: str, access: Access, max_pause: int = MAX_PAUSE_SECONDS) -> None:
        self.access = access
        self.origin = origin(url)
        parts, login = urlsplit(url), access.login
        if parts.username and not login:
            login = unquote(parts.username), unquote(parts.password or "")
        self._credentials = {
            **urllib3.make_headers(basic_auth=login and ":".join(login), basic_auth_encoding="utf-8"),
            **access.headers,
        }
        retry = _Retry(
            total=access.retries,
            other=0,
            allowed_methods=None,  # the one POST registers a schema, which does no harm twice
            status_forcelist=PASSING,
            backoff_factor=0.25,
            backoff_max=max_pause,
            retry_after_max=max_pause,
            raise_on_status=False,
        )
        # A session would send our headers on to other origins, and read a redirect's body without limit.
        self._adapter = _Adapter(max_retries=retry, pool_maxsize=access.concurrency)
        self._at_home = self._transport(url, access.cert_file)

    def send(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        trusted: bool = True,
    ) -> Reply:
        """Send one request, and return once the head of the reply has come. The caller closes it."""
        trusted = trusted and origin(url) == self.origin
        headers = {"User-Agent": "catalog-pipeline", **headers, **(self._credentials if trusted else {})}
        with exchanging():
            request = requests.PreparedRequest()
            request.prepare(method, without_login(url), headers, data=body)
            transport = self._at_home if trusted else self._transport(url, None)
            return self._adapter.send(request, timeout=self.access.timeout, **transport)

    def follow(self, method: str, url: str, headers: Mapping[str, str]) -> Reply:
        """Return the reply at the end of the redirects."""
        trusted = True
        for _ in range(MAX_REDIRECTS + 1):
            reply = self.send(method, url, headers, trusted=trusted)
            if not reply.is_redirect:
                return reply
            reply.close()
            # Header text is Latin-1 by the book, and UTF-8 in practice.
            onward = joined(url, reply.headers["Location"].encode("latin-1").decode(errors="replace"))
            if onward is None:
                raise StorageError("a redirect leads to no HTTP address")
            if (origin(url).scheme, origin(onward).scheme) == ("https", "http"):
                raise StorageError("a redirect from https to plain http is not followed")
            url, trusted = onward, trusted and origin(onward) == self.origin
        raise StorageError(f"more than {MAX_REDIRECTS} redirects")

    def get(self, url: str, headers: Mapping[str, str], accepted: tuple[int, ...] = (200,)) -> Reply:
        reply = self.follow("GET", url, headers)
        if reply.status_code in accepted:
            return reply
        reply.close()
        message = status_text(reply.status_code)
        if reply.status_code in (401, 403) and origin(reply.url) != self.origin:
            message += " (from another origin, which is sent none of the source's credentials)"
        if reply.status_code in (404, 410):
            raise MissingError(message)
        is_fault = reply.status_code in PASSING or reply.status_code >= 500
        raise (StorageError if is_fault else DeniedError)(message)

    def fetch(self, url: str, media_type: str, limit: int) -> tuple[Reply, bytearray]:
        """Return a reply with its whole body."""

        def attempt() -> tuple[Reply, bytearray]:
            with self.get(url, {"Accept": media_type, "Accept-Encoding": "gzip"}, (200, 204)) as reply:
                return reply, self.content(reply, limit)

        return self.retry_if_broken(attempt)

    def retry_if_broken(self, attempt: Callable[[], Result]) -> Result:
        for _ in range(self.access.retries):
            with suppress(BrokenError):
                return attempt()
        return attempt()

    def content(self, reply: Reply, limit: int) -> bytearray:
        deadline = time.monotonic() + _TIMEOUTS_PER_REPLY * self.access.timeout
        content = bytearray()
        with exchanging(BrokenError):
            while len(content) <= limit and (piece := reply.raw.read1(1 << 20, decode_content=True)):
                content += piece
                if time.monotonic() > deadline:
                    raise TimeoutError
        if len(content) > limit:
            raise TooLargeError(f"the reply is larger than {limit >> 20} MiB")
        return content

    def _transport(self, url: str, cert_file: str | None) -> Mapping[str, Any]:
        """Return the options of a request, with the proxies and CA bundle that the environment names."""
        certificate = (cert_file, self.access.key_file or cert_file) if cert_file else None
        return requests.Session().merge_environment_settings(url, {}, True, self.access.ca_file, certificate)


@contextmanager
def exchanging(failure: type[ExchangeError] = ExchangeError) -> Iterator[None]:
    """Silence urllib3's log, and turn any network error into a `failure` that holds no URL."""
    token = _is_ours.set(True)
    try:
        yield
    except CatalogError:
        raise
    except (OSError, ValueError, HeaderParseError, urllib3.exceptions.HTTPError) as error:
        raise failure(_cause(error)) from None
    finally:
        _is_ours.reset(token)


def status_text(status: int) -> str:
    hint = ": check the credentials" if status in (401, 403) else ""
    return f"HTTP {status} {http.client.responses.get(status, '')}".rstrip() + hint


def _cause(error: BaseException) -> str:
    """Describe the innermost error in our own words, since a library's text may quote a header."""
    chain = [error]
    while (inner := error.__cause__ or error.__context__) and not isinstance(inner, InputError):
        chain.append(error := inner)
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted ({error.verify_message}): check ca_file"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason or 'unreadable file'}): check ca_file, cert_file and key_file"
    if isinstance(error, HeaderParseError):
        return "a header of the reply is malformed"
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, OSError) and error.errno:
        if error.errno < 0:
            return "its host name is not known"
        broke = error.errno in (errno.ECONNRESET, errno.EPIPE)
        return (
            f"{'the reply is cut short' if broke else 'the server cannot be reached'}: {safe_message(error)}"
        )
    if any(isinstance(link, http.client.IncompleteRead) for link in chain) or "prematurely" in str(error):
        return "the reply is cut short"
    return f"the exchange failed ({type(error).__name__})"
