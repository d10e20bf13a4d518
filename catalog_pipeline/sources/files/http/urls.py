"""Joins and edits HTTP URLs. An existing query is never re-encoded, as a signature may cover it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus, urlencode, urljoin, urlsplit

_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str | None
    port: int | None


def origin(url: str) -> Origin:
    parts = urlsplit(url)
    return Origin(parts.scheme, parts.hostname, parts.port or _PORTS.get(parts.scheme))


def joined(base: str, link: str) -> str | None:
    """Return the URL that a link leads to, or None unless it is an HTTP address."""
    with suppress(ValueError):
        url = without_login(urljoin(base, link.strip()))
        if (found := origin(url)).scheme in _PORTS and found.host and "\\" not in urlsplit(url).netloc:
            return url
    return None


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()


def path_of(url: str) -> str:
    return unquote(urlsplit(url).path, errors="surrogateescape")


def as_folder(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(path=parts.path.rstrip("/") + "/", query="").geturl()


def escaped(path: str) -> str:
    return quote(path, errors="surrogateescape")


def with_params(url: str, params: Mapping[str, str]) -> str:
    """Return the URL with these parameters, which replace any of the same names."""
    parts = urlsplit(url)
    kept = [pair for pair in parts.query.split("&") if _name(pair) not in params]
    return parts._replace(query="&".join(filter(None, [*kept, urlencode(params, quote_via=quote)]))).geturl()


def with_defaults(url: str, query: str) -> str:
    """Return the URL with those parameters of `query` that it lacks."""
    parts = urlsplit(url)
    names = set(map(_name, parts.query.split("&")))
    added = [pair for pair in query.split("&") if _name(pair) not in names]
    return parts._replace(query="&".join(filter(None, [parts.query, *added]))).geturl()


def _name(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0])
