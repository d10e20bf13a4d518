"""A remote bucket or server, and how it is reached."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.sources.files.urls import CHAIN, WEB, Url

if TYPE_CHECKING:
    from catalog_pipeline.sources.files.http.settings import HttpSettings

# By the kind of URL: the name of its extra, which is that of its module too, and its class.
STORES = {
    "s3": ("s3", "S3Volume"),
    "az": ("azure", "AzureVolume"),
    "gs": ("gcs", "GcsVolume"),
    "sftp": ("sftp", "SftpVolume"),
}
_ACCOUNT_OPTIONS = ("endpoint_url", "account_name", "connection_string", "username")


@dataclass(frozen=True)
class Settings:
    """The options that `catalog.yaml` gives with a URL. Secrets are looked up only when they are used."""

    options: Mapping[str, Any] = field(default_factory=dict, repr=False)  # as written
    reveal: Callable[[Mapping[str, Any]], dict[str, Any]] = dict
    http: "Callable[[], HttpSettings] | None" = None
    folder: Path = Path()  # what the files that they name are relative to


class Site:
    """A bucket or server. Making one imports no SDK, needs no secret and does not connect."""

    def __init__(self, text: str, settings: Settings) -> None:
        self.text, self.url, self.settings = text, Url.parse(text), settings
        self.kind = "chain" if CHAIN.search(text) else self.url.kind
        if self.kind in STORES and not self.url.host:
            raise ConfigError(f"{self.url.scheme}:// must be followed by the name of a bucket or host")
        inner = CHAIN.split(text)[0].partition("://")[2] if self.kind == "chain" else ""
        path = unquote(self.url.path) if self.kind in WEB else inner or self.url.path
        self.path = posixpath.normpath("/" + path.lstrip("/"))  # the path that the URL names

    def __str__(self) -> str:
        return self.url.origin

    @property
    def name(self) -> str:
        """Return a name that is the same however the URL is written."""
        url = self.url
        port = f":{url.port}" if url.port and (url.kind, url.port) != ("sftp", 22) else ""
        return f"{self.kind}://{url.container or url.host.lower()}{port}"

    def may_be(self, other: "Site") -> bool:
        """Return whether two sites have the same name, and do not state different accounts."""
        return self.name == other.name and len({self._account, other._account} - {None}) < 2

    def check_writable(self) -> None:
        if self.kind not in STORES:
            raise ConfigError(
                f"{self.url.scheme}:// can only be read; write to a local path, s3://, az://, gs:// or sftp://"
            )

    @property
    def _account(self) -> str | None:
        url, options = self.url, self.settings.options
        in_url = url.host.partition(".")[0] if url.container else url.kind == "sftp" and url.user
        return next((str(options[key]) for key in _ACCOUNT_OPTIONS if key in options), in_url or None)
