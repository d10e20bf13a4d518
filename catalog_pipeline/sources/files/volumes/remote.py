"""The base of remote volumes: it connects, retries, and reports failures without any credential."""

import errno
import logging
import os
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from fsspec.config import conf

from catalog_pipeline.model.errors import CatalogError, ConfigError, DeniedError, StorageError, safe_message
from catalog_pipeline.sources.files.sites import Site
from catalog_pipeline.sources.files.volumes.base import Volume

TIMEOUT_SECONDS = 15
UNCACHED = {"skip_instance_cache": True, "use_listings_cache": False}  # options of fsspec

# Causes of a failure.
MISSING = "there is no such file"
AWAY = "it cannot be reached"
SILENT = "it cannot be reached: no answer came in time"
BUSY = "it is unavailable, or too busy"
DENIED = "access is denied: the credentials are wrong, or lack the right"
NO_CREDENTIALS = "no credentials were found: give them under 'storage', or in the SDK's usual variables"
UNTRUSTED = "its TLS certificate is not trusted"

_PAUSES = (0.2, 1.0)  # before the second and third tries. GCS takes one write a second to a name
_REST_SECONDS = 30  # in which a store that is away is not asked again, or each file would wait for it

# They print URLs, headers and signatures. Dagster would keep them.
_LOGGERS = (
    "adlfs",
    "aiobotocore",
    "aiohttp",
    "azure",
    "botocore",
    "gcsfs",
    "google.auth",
    "paramiko",
    "s3fs",
)

Result = TypeVar("Result")


class RemoteVolume(Volume):
    """A volume that turns every error of its SDK into FileNotFoundError, StorageError or ConfigError."""

    def __init__(self, site: Site) -> None:
        """Merge the options of fsspec's configuration, the URL and `storage`, of which the later win."""
        self.site = site
        self._options = {name: value for key in site.url.schemes for name, value in conf.get(key, {}).items()}
        self._options |= self._options_in_url() | site.settings.reveal(site.settings.options)
        try:
            self._timeout = float(self._options.pop("timeout_seconds", TIMEOUT_SECONDS))
        except (TypeError, ValueError):
            raise ConfigError(f"{site}: storage.timeout_seconds is a number") from None
        self._clients: dict[int, Any] = {}  # by process: a fork needs its own
        self._connecting = threading.Lock()
        self._resting_until, self._failure = 0.0, ""
        for name in _LOGGERS:
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)

    @abstractmethod
    def _connect(self) -> Any: ...

    @abstractmethod
    def _cause(self, error: Exception) -> str | None: ...

    def _options_in_url(self) -> dict[str, Any]:
        return {}

    def _ask(self, request: Callable[[Any], Result]) -> Result:
        """Make a request with the client, and repeat it after a failure that may soon pass."""
        if time.monotonic() < self._resting_until:
            raise StorageError(self._failure)
        for pause in (*_PAUSES, None):
            try:
                return request(self._client())
            except CatalogError:
                raise
            except Exception as error:  # noqa: BLE001 - each SDK has exceptions of its own
                cause = self._cause(error) or f"the request failed: {safe_message(error)}"
            if cause not in (AWAY, BUSY) or pause is None:
                break
            time.sleep(pause)
        # Raised out here, so that not even its context is the SDK's exception.
        if cause == MISSING:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        if cause in (AWAY, BUSY, SILENT):
            self._rest(f"{self.site}: {cause}")
        else:
            self._on_refusal()
        raise (DeniedError if cause == DENIED else StorageError)(f"{self.site}: {cause}")

    def _rest(self, failure: str) -> None:
        self._resting_until, self._failure = time.monotonic() + _REST_SECONDS, failure

    def _on_refusal(self) -> None:
        """Drop any client that is shared beyond this volume, after the store has refused a request."""

    def _file(self, option: str) -> Path:
        file = self.site.settings.folder / Path(self._options[option]).expanduser()
        if not file.is_file():
            raise ConfigError(f"{self.site}: the file that storage.{option} names does not exist")
        return file

    def _client(self) -> Any:
        with self._connecting:
            if (client := self._clients.get(os.getpid())) is None:
                try:
                    client = self._clients[os.getpid()] = self._connect()
                except StorageError as error:  # a login that is tried for each file gets the user locked out
                    self._rest(str(error))
                    raise
                except (TypeError, ValueError, KeyError):
                    given = ", ".join(self._options) or "none"
                    raise ConfigError(
                        f"{self.site}: its credentials or storage options are missing or malformed "
                        f"(given: {given})"
                    ) from None
            return client
