"""Takes a URL apart, so that its credentials stay out of all that is shown."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from catalog_pipeline.model.errors import ConfigError

WEB = ("http", "https")
CHAIN = re.compile(r"::(?=\w+://)")  # what joins fsspec's links

_SAME_AS = {"s3a": "s3", "gcs": "gs", "abfs": "az", "abfss": "az", "ssh": "sftp"}
_HOST = re.compile(r"(?P<host>\[[^]]*\]|[^:]*)(:(?P<port>[0-9]{1,5}))?")
# As in the stores' own tools, a path is taken as written: `#`, `%` and a `?` that starts no query are in it.
_QUERY = re.compile(r"\?(?=[\w.-]+=)")
_UNCLEAR = "cannot tell this {}:// URL's password from its host and path: percent-encode / @ : ? # in it"


def is_url(path: str) -> bool:
    return "://" in path


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str
    port: int | None
    path: str
    user: str = field(repr=False)
    password: str | None = field(repr=False)
    query: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Url":
        """Parse a URL, or the last link of a chain such as `zip://::s3://bucket/a.zip`."""
        scheme, _, rest = CHAIN.split(text)[-1].partition("://")
        scheme = scheme.lower()
        if not re.fullmatch(r"[a-z][a-z0-9+.-]*", scheme):
            raise ConfigError("a URL starts with its kind, as s3://bucket/folder does")
        rest, *query = re.split("[?#]", rest, maxsplit=1) if scheme in WEB else _QUERY.split(rest, maxsplit=1)
        authority, slash, path = rest.partition("/")
        login, _, address = authority.rpartition("@")
        found = _HOST.fullmatch(address)
        may_go_on = scheme not in WEB and "@" in path and ":" in authority
        if not found or (may_go_on and not (login and found["port"])):
            raise ConfigError(_UNCLEAR.format(scheme))
        user, colon, password = map(unquote, login.partition(":"))
        port = int(found["port"]) if found["port"] else None
        return cls(
            scheme, found["host"], port, slash + path, user, password if colon else None, "".join(query)
        )

    @property
    def kind(self) -> str:
        return _SAME_AS.get(self.scheme, self.scheme)

    @property
    def schemes(self) -> list[str]:
        """Return all the schemes that mean the same as this one."""
        return [self.kind, *(scheme for scheme, kind in _SAME_AS.items() if kind == self.kind)]

    @property
    def container(self) -> str | None:
        """Return the container in `abfs://container@account.dfs.core.windows.net`."""
        return self.user if self.kind == "az" and self.user and self.password is None else None

    @property
    def origin(self) -> str:
        """Return what comes before the path, without credentials."""
        container = f"{self.container}@" if self.container else ""
        return f"{self.scheme}://{container}{self.host}" + (f":{self.port}" if self.port else "")


def shown(path: str) -> str:
    """Return a path or URL without its credentials and query."""
    if not is_url(path):
        return path
    url = Url.parse(path)
    return url.origin + url.path
