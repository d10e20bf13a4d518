"""A file of events."""

import pkgutil
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, BinaryIO

from catalog_pipeline.events.fields import counterparts
from catalog_pipeline.events.schema_files import find_beside, read_schema
from catalog_pipeline.formats.codecs import decoder, type_of
from catalog_pipeline.formats.registry import RAW, codec_class, get_format
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.sources.files.compression import decompressed
from catalog_pipeline.sources.files.format_choice import options_for
from catalog_pipeline.sources.files.paths import AnyPath, locate, require_file

GUESS_BYTES = 16 << 20  # a smaller file is quick to read twice, so its type is not guessed


class Source:
    """A file whose events have the given schema, else the one beside it, else the type that it shows."""

    def __init__(
        self,
        path: AnyPath,
        format: str,
        suffix: str,
        schema: Schema | None = None,
        message: str | None = None,
        goal: EventType | None = None,
        settings: Mapping[str, Any] | None = None,
        may_guess: bool = False,
    ) -> None:
        """Open a file whose events are headed for the type `goal`. A caller that can restart `may_guess`."""
        size = require_file(path).size
        self.path, self.format = path, format
        self.guessed = False
        traits, codec = get_format(format), codec_class(format)
        self.schema_file = None if schema or codec.carries_schema else find_beside(path, codec.language)
        if self.schema_file:
            schema = read_schema(self.schema_file, message)
        schema = schema and _for_records(schema, (settings or {}).get("records"))
        if schema or format == RAW:
            self.codec = decoder(format, schema, options_for(suffix, settings))
        elif codec.needs_schema:
            raise ConfigError(f"{format} does not describe itself, and no schema lies beside it: give one")
        else:
            options = options_for("", settings)  # without a schema, the separator is worked out too
            if may_guess and traits.one_pass_codec and not goal and size > GUESS_BYTES:
                codec, self.guessed = pkgutil.resolve_name(traits.one_pass_codec), True
            options = codec.with_layout(self._open, options)
            if goal and traits.is_untyped:
                type, schema = codec.infer(self._open, options)
                self.codec = codec(_toward(type, goal, traits.repeats_items), schema, options)
            else:
                self.codec = codec.inferred(self._open, options)
                schema = self.codec.schema
        self.schema, self.codec.suffix = schema, suffix
        self.codec.is_self_described = schema is None or schema.language == codec.language
        self.type = self.codec.type
        if not self.schema:
            self.codec.look_at(self._open)
        volume, place = locate(path)
        self.codec.warnings += volume.warnings(place)

    def summary(self) -> dict[str, str | None]:
        schema = self.schema_file
        return {"file": str(self.path), "format": self.format, "schema": str(schema) if schema else None}

    def read(self, reject: OnReject) -> Iterator[Events]:
        return self.codec.read(self._open, reject)

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        with self.path.open("rb") as stream, decompressed(stream, self.path.name) as plain:
            yield plain


def _for_records(schema: Schema, records: Any) -> Schema:
    """Root an XSD at the element that the setting `records` names, if it has one."""
    if schema.language is Language.XSD and records and not schema.message:
        with suppress(ConfigError):
            type_of(chosen := replace(schema, message=re.split("[.:]", str(records))[-1]))
            return chosen
    return schema


def _toward(inferred: EventType, goal: EventType, repeats: bool) -> EventType:
    """Return the inferred type, with the goal's type wherever a file of text leaves it open.

    What is to end as text keeps its spelling: `TRUE`, `4.0`, or nothing. Where a list is an element that
    `repeats`, one that never did is a list of one.
    """
    if goal.kind is Kind.STRING and not (inferred.members or inferred.item):
        return replace(goal, nullable=goal.nullable or (repeats and inferred.nullable))
    if repeats and goal.kind is Kind.ARRAY and goal.item:
        item = inferred.item or replace(inferred, nullable=False)
        return EventType(Kind.ARRAY, item=_toward(item, goal.item, repeats))
    wanted = counterparts(inferred, goal)
    members = {
        name: _toward(member, goal.members[wanted[name]], repeats) if name in wanted else member
        for name, member in inferred.members.items()
    }
    return replace(inferred, members=members)
