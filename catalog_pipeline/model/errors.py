"""Errors whose text is safe to print, log and store: none quotes a data value."""

import difflib
import os
import traceback
from collections.abc import Collection
from pathlib import Path


class CatalogError(Exception):
    """The base of every error that this package raises on purpose."""


class ConfigError(CatalogError):
    """The arguments of a call, or the configuration, are wrong."""


class InputError(CatalogError):
    """One file cannot be read or copied. The message gives the place and cause; the caller adds the name."""

    def __init__(self, message: str, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient  # the same file may succeed later


class ChangedError(InputError):
    def __init__(self, message: str = "it changed while it was read; left for the next run") -> None:
        super().__init__(message, transient=True)


class UnusableSchemaError(InputError):
    """A schema cannot be used. The data is not at fault, so a pipeline stops without rejecting events."""


class StorageError(InputError, OSError):
    """A remote store is unreachable or refuses. Its files may still exist, so nothing is removed."""

    def __init__(self, message: str) -> None:
        super().__init__(message, transient=True)


class DeniedError(StorageError):
    """A remote store refused access. Many stores also answer so for a file that does not exist."""


class PluginError(CatalogError):
    """A plugin failed, so the verdicts cannot be trusted."""


class StoreError(CatalogError):
    """The catalog's database cannot be used now. Its contents are not damaged."""


class BusyError(CatalogError):
    """Another process holds a lock."""


def missing_extra(what: str, extra: str) -> ConfigError:
    command = f'pip install ".[{extra}]"'
    return ConfigError(f"{what} needs catalog-pipeline[{extra}]: in its folder, run `{command}`")


def root_cause(error: Exception) -> Exception:
    """Return the `StorageError` behind an error, or else the error. Readers take failed reads for damage."""
    link: BaseException | None = error
    while link is not None and not isinstance(link, StorageError):
        link = link.__context__
    return link or error


def safe_message(error: BaseException) -> str:
    """Describe any error. Foreign code quotes cells in its messages, so only its kind and place are kept."""
    if isinstance(error, CatalogError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return f"{type(error).__name__}{place} (its text is withheld, as it may quote data)"


def check_choice(kind: str, given: str, choices: Collection[str]) -> str:
    if given in choices:
        return given
    close = difflib.get_close_matches(str(given), choices, n=1)
    hint = f"did you mean '{close[0]}'? " if close else ""
    raise ConfigError(f"there is no {kind} '{given}'; {hint}choose from: {', '.join(choices) or 'none'}")
