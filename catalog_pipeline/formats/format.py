"""The description of a file format, whether it is built in or installed."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.schemas import Language

SETTING_TYPES = {
    str: "text",
    bool: "true or false",
    int: "a whole number, 0 or more",
    list: "a list of paths",
}


@dataclass(frozen=True, eq=False)
class Format:
    """A file format. A package installs one as an entry point of the group `catalog_pipeline.formats`.

    Most formats need only two functions. `read(stream, **settings)` yields a dict for each record of a
    binary stream, and `write(records, stream, **settings)` writes such dicts to one. Each is given those of
    the `settings` that the user has set. A format that must keep more than its records, such as their
    spelling, names a `reader` and a `codec` instead.
    """

    name: str
    suffixes: Sequence[str] = ()
    _: KW_ONLY
    read: Callable[..., Iterable[Mapping[str, Any]]] | None = None
    write: Callable[..., None] | None = None
    settings: Mapping[str, type] = field(default_factory=dict)  # The keys of `read:` and `--read`.

    # Classes are named as `module:Class`, and are imported when a file needs them.
    reader: str | None = None  # The `Reader` that scans and masks files.
    container: str | None = None  # The `Container` that lists a file's members, if it holds datasets.
    codec: str | None = None  # The `Codec` that reads and writes typed events.
    one_pass_codec: str | None = None  # A faster one for large files, which guesses their type or fails.
    codec_settings: Mapping[str, type] = field(default_factory=dict)  # Only typed events have these.

    # The settings that a suffix implies.
    dialects: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # For a suffix that other files have too, the `module:function` that tells by their content.
    recognizers: Mapping[str, str] = field(default_factory=dict)
    # The suffix of a download, by the last word of its media type.
    media_types: Mapping[str, str] = field(default_factory=dict)

    default_for: Language | None = None  # Data with a schema in this language is usually in this format.
    needs_schema: bool = False  # Its bytes mean nothing without such a schema.
    is_untyped: bool = False  # All of its values are text, so their types are inferred.
    repeats_items: bool = False  # A list is a repeated member, so a list of one looks like a single value.
    has_comment_lines: bool = False  # A row may really be a comment.
    is_slow: bool = False  # It is masked so slowly that even a small file is worth several processes.
    has_unions: bool = False  # A writer needs the reader's choice of branch, even for a topic's messages.
    is_archive: bool = False  # It is a container of files that stand alone, so its copy may lack some.
    holds_raw: bool = False  # It can hold payloads that have no schema.
    in_matrix: bool = True  # It has a column in the compatibility matrix.

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name):
            raise ConfigError(f"the name of the format {self.name!r} must have only a-z, 0-9 and _")
        if not all(re.fullmatch(r"\.[a-z0-9_-]+", suffix) for suffix in self.suffixes):
            raise ConfigError(f"the suffixes of {self.name} must be a list in lower case, such as ['.abc']")
        if not all(kind in SETTING_TYPES for kind in self.all_settings.values()):
            raise ConfigError(f"each setting of {self.name} must be of the type str, bool, int or list")
        if bool(self.read) != bool(self.write) or not (
            self.read or self.codec or self.reader or self.container
        ):
            raise ConfigError(f"the format {self.name} needs both `read` and `write`, or else a `codec`")

    @property
    def all_settings(self) -> dict[str, type]:
        return {**self.settings, **self.codec_settings}

    @property
    def is_scanned(self) -> bool:
        """Return whether files of this format can be scanned and masked, as well as converted."""
        return bool(self.reader or self.read or self.container)
