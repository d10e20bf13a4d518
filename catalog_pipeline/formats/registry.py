"""Finds formats by name and by suffix.

Each folder here declares its built-in formats in its `__init__.py`. Installed formats are looked at only
where no built-in one answers, because it takes time to find and import them.
"""

import importlib
import pkgutil
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from catalog_pipeline.formats.format import Format
from catalog_pipeline.formats.packing import COMPRESSIONS, is_encrypted, unpacked_name
from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.model.schemas import Language

if TYPE_CHECKING:
    from catalog_pipeline.formats.base import Reader
    from catalog_pipeline.formats.codec import Codec
    from catalog_pipeline.formats.container import Container
    from catalog_pipeline.formats.installed import Installed

Offer = TypeVar("Offer")

RAW = "raw"

# Parts of a name that tell how the file is packed inside: `.snappy.parquet`, `.schema.json`.
_QUALIFIERS = (*COMPRESSIONS, ".snappy", ".zlib", ".lz4", ".schema")
# What the rotation of a log adds to its name: `app.log.1`, `app.log-20260301`.
_ROTATION = re.compile(r"(?<=\.log)(?:[._T-]\d{1,14}|\.old){1,7}$", re.I)


@cache
def built_in() -> tuple[Format, ...]:
    folders = sorted(path.parent.name for path in Path(__file__).parent.glob("*/__init__.py"))
    modules = (importlib.import_module(f"{__package__}.{folder}") for folder in folders)
    return tuple(each for module in modules for each in vars(module).values() if isinstance(each, Format))


def installed() -> "Installed":
    from catalog_pipeline.formats.installed import load_installed

    return load_installed(built_in(), tuple(sys.path))


def all_formats() -> Iterator[Format]:
    """Yield the built-in formats, and then the installed ones."""
    yield from built_in()
    yield from installed().formats


def scanned_formats() -> list[str]:
    """Return the names of the formats that a source's datasets may have."""
    return [each.name for each in all_formats() if each.is_scanned and not each.is_archive]


def get_format(name: str) -> Format:
    return choose("format", name, ((each.name, each) for each in all_formats()))


def choose(kind: str, given: str, offers: Iterable[tuple[str, Offer]]) -> Offer:
    """Return the first offer with the given name, reading no further. If none has it, list the choices."""
    others = {}
    for name, offer in offers:
        if name == given:
            return offer
        others[name] = offer
    try:
        return others[check_choice(kind, given, others)]
    except ConfigError as error:
        raise ConfigError(with_failures(str(error))) from None


def with_failures(message: str) -> str:
    """Append why each broken installed format cannot be used, since the user may have meant it."""
    return "; ".join([message, *installed().failures])


def installed_module(name: str) -> str | None:
    """Return the module that installs the format of this name, or None if no package does."""
    if any(each.name == name for each in built_in()):
        return None
    return next((module for each, module in installed().formats.items() if each.name == name), None)


def default_format(language: Language) -> Format:
    return next(each for each in built_in() if each.default_for is language)


def needs_schema(name: str | None) -> bool:
    """Return whether files of this format cannot be read without a schema file."""
    return any(each.name == name and each.needs_schema for each in built_in())


def has_comment_lines(name: str) -> bool:
    """Return whether a row of this format may be a comment. A flow may give a name that no format has."""
    return next((each.has_comment_lines for each in all_formats() if each.name == name), False)


def is_slow(name: str) -> bool:
    return any(each.name == name and each.is_slow for each in built_in())


def is_archive(name: str | None) -> bool:
    return bool(name and get_format(name).is_archive)


def container_class(name: str) -> "type[Container]":
    found: type[Container] = _load(format := get_format(name), format.container, "")
    return found


def reader_class(name: str) -> "type[Reader]":
    found: type[Reader] = _load(format := get_format(name), format.reader, "RecordReader")
    return found


def codec_class(name: str) -> "type[Codec]":
    if not ((format := get_format(name)).codec or format.read):
        raise ConfigError(f"{name} files can be scanned and masked, but not converted")
    found: type[Codec] = _load(format, format.codec, "RecordCodec")
    return found


@cache
def _load(format: Format, path: str | None, base: str) -> Any:
    """Import the class at `path`. Without one, derive it from the format's two functions."""
    if path is None:
        return type(base, (pkgutil.resolve_name(f"{__package__}.records:{base}"),), {"format": format})
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise ConfigError(f"the format {format.name} cannot load {path}: {error}") from error


def split_name(name: str) -> tuple[str, str]:
    """Split a file's name into its stem and all of its suffixes."""
    stem = posixpath.splitext(_ROTATION.sub("", unpacked_name(name)))[0]
    if stem.lower().endswith(_QUALIFIERS):
        stem = posixpath.splitext(stem)[0]
    return stem, name[len(stem) :]


def suffix_of(path: str) -> str:
    """Return the suffix that tells a file's format. An encrypted file that has no other goes by its own."""
    suffix = posixpath.splitext(_ROTATION.sub("", unpacked_name(path.lower())))[1]
    return posixpath.splitext(path.lower())[1] if not suffix and is_encrypted(path) else suffix


def format_with(suffix: str) -> Format | None:
    """Return the format that has this suffix, or that may have it, as a table may have `.txt`."""
    formats = chain((each for each in built_in() if suffix in each.suffixes), all_formats()) if suffix else ()
    return next((each for each in formats if suffix in each.suffixes or suffix in each.recognizers), None)


def recognizers_of(path: str) -> list[tuple[Format, str]]:
    """Return the formats that a file may have by its content, each with the function that tells."""
    suffix = suffix_of(path)
    return [(each, each.recognizers[suffix]) for each in all_formats() if suffix in each.recognizers]


def format_of(path: str, extra_suffixes: Mapping[str, str]) -> str | None:
    """Return the name of the format that a file's suffix stands for."""
    suffix = suffix_of(path)
    if suffix in extra_suffixes:
        return extra_suffixes[suffix]
    return found.name if (found := format_with(suffix)) and suffix in found.suffixes else None
