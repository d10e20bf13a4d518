"""How a call or a pipeline describes its input, and the schema that this leads to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from catalog_pipeline.events.sources import Source
from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.formats.codecs import check_raw
from catalog_pipeline.formats.registry import RAW, format_with, split_name, suffix_of
from catalog_pipeline.formats.settings import read_settings
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType
from catalog_pipeline.sources.files.format_choice import choose_format
from catalog_pipeline.sources.files.paths import AnyPath, as_file


@dataclass(frozen=True)
class Described:
    """What is known of the input before any of it is read."""

    format: str | None = None  # as stated, which outranks a file's suffix
    usual_format: str | None = None  # of the topic, for where nothing else tells
    schema: Schema | None = None
    message: str | None = None
    why_raw: str | None = None
    goal: EventType | None = None  # the output's type, if the events reach it untransformed
    settings: Mapping[str, Any] = field(default_factory=dict)  # of how its files are read

    def refuse_structure(self, format: str | None, needs_structure: bool) -> None:
        """Raise if the input is RAW, but the output's format or a transform needs its fields."""
        if self.why_raw:
            check_raw(self.why_raw, format, needs_structure)

    def open(self, path: AnyPath, surroundings: Surroundings, may_guess: bool = False) -> Source:
        path = as_file(path)
        likely = None if self.format else format_with(suffix_of(path.name))
        usual = self.usual_format or (likely.name if likely else None)
        format, suffix = choose_format(path, self.format, "--from", usual)
        source = Source(path, format, suffix, self.schema, self.message, self.goal, self.settings, may_guess)
        surroundings.files |= {each.resolve() for each in (path, source.schema_file) if each}
        surroundings.dataset = surroundings.dataset or split_name(path.name)[0]
        surroundings.declared = surroundings.declared or source.schema
        return source


def describe(
    surroundings: Surroundings,
    schema: str | Path | None = None,
    topic: str | None = None,
    format: str | None = None,
    message: str | None = None,
    read: Mapping[str, Any] | None = None,
) -> Described:
    settings = read_settings(read or {})
    if schema is not None and topic is not None:
        raise ConfigError("give a schema or a topic, not both")
    if format and format.lower() == RAW:
        return Described(RAW, why_raw="the input's format is raw")
    if topic is None:
        found = surroundings.schema(schema, message) if schema is not None else None
        return Described(format, schema=found, message=message, settings=settings)
    bound = surroundings.bound_to(topic)
    if bound is None:
        return Described(RAW, why_raw=f"no schema is bound to the topic {topic}")
    found = replace(bound[1], message=message or bound[1].message)
    return Described(format, bound[0], found, message, settings=settings)
