"""The common interface of the schema languages. Each one's module is imported when first needed."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType

# Gives a file's bytes by its path, or None if there is no such file.
Read = Callable[[str], bytes | None]
# Gives the `$id` of each JSON Schema in a folder, by the path of its file.
Ids = Callable[[str], Mapping[str, str]]

SUFFIXES = {
    ".avsc": Language.AVRO,
    ".cbc.json": Language.CBC,
    ".json": Language.JSON,
    ".proto": Language.PROTOBUF,
    ".desc": Language.PROTOBUF,
    ".protoset": Language.PROTOBUF,
    ".binpb": Language.PROTOBUF,
    ".xsd": Language.XSD,
    ".native": Language.NATIVE,
}
_MODULES = {
    Language.AVRO: "avro",
    Language.JSON: "json_schema",
    Language.PROTOBUF: "protobuf",
    Language.XSD: "xsd",
    Language.CBC: "cbc",
    Language.NATIVE: "native",
}


@dataclass
class Parsed:
    fields: list[Field]
    document: Any  # the schema as the JSON that a mapping's expressions see
    nodes: dict[FieldPath, Any]  # the same for each field that has a definition of its own
    # Where the branches of a union define one field in different ways: each of those definitions.
    branches: list[tuple[FieldPath, Any]] = field(default_factory=list)
    # In a language with named types: each field's names, such as `shop.Order.email`.
    full_names: dict[FieldPath, list[str]] = field(default_factory=dict)


class _Module(Protocol):
    def load(self, path: str, read: Read) -> Schema:
        """Load a schema file, with the files that it refers to."""

    def parse(self, schema: Schema) -> Parsed:
        """Parse a schema, or raise `InputError` with the place and cause if it is not valid."""

    def event_type(self, schema: Schema) -> EventType: ...

    def derive(self, type: EventType, name: str) -> Schema:
        """Return a schema for events of this type, or raise `InputError` naming the field at fault."""


@cache
def language_module(language: Language) -> _Module:
    found: _Module = pkgutil.resolve_name(f"{__package__}.{_MODULES[language]}")
    return found


def parse(schema: Schema) -> Parsed:
    parsed = language_module(schema.language).parse(schema)
    if schema.contract:
        pkgutil.resolve_name(f"{__package__}.contracts:apply_contract")(parsed, schema.contract)
    return parsed


def event_type(schema: Schema) -> EventType:
    return language_module(schema.language).event_type(schema)


def derive(type: EventType, language: Language, name: str) -> Schema:
    return language_module(language).derive(type, name)


def load_schema(path: str, read: Read, ids: Ids | None = None) -> Schema:
    """Load a schema file in the language that its suffix names."""
    if (language := language_of(path)) is Language.JSON:
        schema: Schema = pkgutil.resolve_name(f"{__package__}.json_schema:load")(path, read, ids)
        return schema
    return language_module(language).load(path, read)


def language_of(path: str) -> Language:
    for suffix, language in SUFFIXES.items():
        if path.lower().endswith(suffix):
            return language
    raise ConfigError(f"the name of a schema file ends in one of {' '.join(SUFFIXES)}")
