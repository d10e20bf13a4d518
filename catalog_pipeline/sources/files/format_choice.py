"""Chooses the format of a file of events, and the options for its codec."""

from collections.abc import Mapping
from typing import Any

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.packing import is_encrypted
from catalog_pipeline.formats.registry import (
    all_formats,
    format_of,
    format_with,
    get_format,
    suffix_of,
    with_failures,
)
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.sources.files.paths import AnyPath


def choose_format(
    path: AnyPath, given: str | None, option: str, default: str | None = None
) -> tuple[str, str]:
    """Return the format, and the suffix that tells its dialect. It may be given as a suffix, like `tsv`."""
    if is_encrypted(path.name):
        raise ConfigError("encrypted files can be scanned and masked, but not converted")
    suffix = suffix_of(path.name)
    if given is not None:
        name, named = given.lower(), "." + given.lower().lstrip(".")
        matches = (each for each in all_formats() if name == each.name or named in each.suffixes)
        format = next(matches, None) or get_format(name)
        return format.name, named if named in format.dialects else suffix
    if found := format_of(path.name, {}) or default:
        return found, suffix
    choices = ", ".join(each.name for each in all_formats())
    raise ConfigError(with_failures(f"the suffix '{suffix}' names no format; give {option}: {choices}"))


def options_for(suffix: str = "", settings: Mapping[str, Any] | None = None) -> ReadOptions:
    """Return a codec's options, which are the user's settings over those that the suffix implies."""
    format = format_with(suffix)
    dialect = format.dialects.get(suffix, {}) if format else {}
    return ReadOptions(_looks_personal, {**dialect, **(settings or {})})


def _looks_personal(text: str) -> bool:
    from catalog_pipeline.detect import looks_personal

    return looks_personal(text)
