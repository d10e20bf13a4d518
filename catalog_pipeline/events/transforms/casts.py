"""The transforms that change types: `convert` for some fields, `translate` for the whole event."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.events.transforms.edits import as_mapping, chained, path_in, retyped, updater
from catalog_pipeline.events.transforms.steps import Step, each_value
from catalog_pipeline.events.transforms.translation import replacement, translation
from catalog_pipeline.formats.codecs import type_of
from catalog_pipeline.model.errors import ConfigError, InputError, check_choice
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer

_NAMED = [kind.value for kind in Kind if kind not in (Kind.ARRAY, Kind.RECORD, Kind.MAP, Kind.ENUM)]
_DECIMAL = re.compile(r"decimal\((\d\d?), *(\d\d?)\)")


def convert(options: Any, type: EventType, _: Surroundings) -> Step:
    given = as_mapping(options, "a type for each field")
    changes = []
    for name, spec in given.items():
        path, wanted = path_in(type, name), _parse_type(spec)
        before, type = type, retyped(type, path, partial(_converted, path, wanted))
        changes.append(updater(before, path, conformer(wanted, convert=True)))
    return each_value(type, chained(changes))


def translate(options: Any, type: EventType, surroundings: Surroundings) -> Step:
    spelled_out = {"schema": options} if isinstance(options, str | int) else options
    given = as_mapping(spelled_out, "a schema", ("schema", "message"))
    if "schema" not in given:
        raise ConfigError("give a `schema`")
    schema = surroundings.schema(str(given["schema"]), given.get("message"))
    surroundings.aim_at(schema)
    try:
        return replace(translation(type, replacement(type, type_of(schema))), schema=schema)
    except InputError as error:
        raise ConfigError(str(error)) from None


def _parse_type(spec: Any) -> EventType:
    if isinstance(spec, list):
        if not spec or not all(isinstance(symbol, str) for symbol in spec) or len(set(spec)) < len(spec):
            raise ConfigError("the symbols of an enum are texts that differ; quote those like ON and NO")
        return EventType(Kind.ENUM, symbols=tuple(spec))
    if (found := _DECIMAL.fullmatch(str(spec).lower())) and int(found[1]) >= max(int(found[2]), 1):
        return EventType(Kind.DECIMAL, precision=int(found[1]), scale=int(found[2]))
    return EventType(Kind(check_choice("type", str(spec).lower(), _NAMED)))


def _converted(path: FieldPath, wanted: EventType, old: EventType) -> EventType:
    if old.kind in (Kind.RECORD, Kind.MAP) and wanted.kind not in (Kind.STRING, Kind.ANY):
        raise ConfigError(f"{show_path(path)}: a {old.kind} cannot become {wanted.kind}")
    return replace(wanted, nullable=old.nullable)
