"""A file's format, and the codec for it."""

from collections.abc import Mapping
from typing import Any

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.registry import EVENT_FORMATS, SUFFIXES, suffix_of
from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.sources.files.paths import AnyPath

_DELIMITERS = {".tsv": "\t", ".tab": "\t", ".psv": "|"}


def choose_format(
    path: AnyPath, given: str | None, option: str, default: str | None = None
) -> tuple[str, str]:
    """The format, and the suffix that tells its dialect. A format may be given by a suffix: `tsv`."""
    suffix = suffix_of(path.name)
    if given is not None:
        named = "." + given.lower().lstrip(".")
        format = SUFFIXES.get(named) or check_choice("format", given.lower(), EVENT_FORMATS)
        return format, named if named in _DELIMITERS else suffix
    if found := SUFFIXES.get(suffix, default):
        return found, suffix
    raise ConfigError(f"the suffix '{suffix}' names no format; give {option}: {', '.join(EVENT_FORMATS)}")


def options_for(suffix: str = "", settings: Mapping[str, Any] | None = None) -> ReadOptions:
    dialect = {"delimiter": _DELIMITERS[suffix]} if suffix in _DELIMITERS else {}
    return ReadOptions(_looks_personal, {**dialect, **(settings or {})})


def _looks_personal(text: str) -> bool:
    from catalog_pipeline.detect import looks_personal

    return looks_personal(text)
