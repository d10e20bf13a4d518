"""The `storage` key, which holds fsspec's options for the URL beside it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from catalog_pipeline.sources.files.paths import path_of, writable
from catalog_pipeline.sources.files.sites import Settings
from catalog_pipeline.workspace.config.section import checked
from catalog_pipeline.workspace.config.variables import expand_all


def _readable(path: str) -> str:
    path_of(path)
    return path


def _writable(path: str) -> str:
    writable(path_of(path))
    return path


Storage = Annotated[dict[str, Any], Field(repr=False)]
ReadPath = Annotated[str, AfterValidator(checked(_readable))]
WritePath = Annotated[str, AfterValidator(checked(_writable))]


def settings_of(storage: Mapping[str, Any], place: str, folder: Path = Path()) -> Settings:
    """Return the settings for a `storage` key. `place` names its section in errors."""
    return Settings(storage, partial(expand_all, place=f"{place}.storage"), folder=folder)
