"""Adapts an Avro schema to transformed events, and keeps the definitions that did not change."""

import json
from itertools import count
from typing import Any

from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.avro.derivation import definition_of, valid_names
from catalog_pipeline.schemas.avro.look_alikes import without_name
from catalog_pipeline.schemas.avro.shapes import avro_shape
from catalog_pipeline.schemas.avro.types import ORIGINAL_NAME, PLAIN, AvroType, parse_avro
from catalog_pipeline.schemas.event_types import type_of


def edited_schema(type: EventType, source: AvroType) -> Schema:
    """Return a schema for events of `type`, whose origins lie in `source`."""
    return whole_schema(_edited(type, source, "Event"))


def whole_schema(root: AvroType) -> Schema:
    """Return a schema that refers to no other, as a file's header must."""
    return Schema(Language.AVRO, json.dumps(_spelled_out(root, {})))


def _edited(type: EventType, source: AvroType | None, name: str) -> AvroType:
    made = source and _kept(type, source, name)
    if made is None:
        return parse_avro(definition_of(type, name))
    branches = made.inner if made.kind == "union" else [made]
    if type.nullable and all(each.kind != "null" for each in branches):  # lifted out of a nullable record
        return AvroType("union", inner=[PLAIN["null"], *branches])
    return made


def _kept(type: EventType, source: AvroType, name: str) -> AvroType | None:
    if type.is_intact or source.kind == "null":
        return source
    if type.kind not in (Kind.RECORD, Kind.ARRAY, Kind.MAP):
        return source if _holds(source, type) else None
    if source.kind == "union":
        branches = [_kept(type, each, name) for each in source.inner]
        return AvroType("union", inner=[each for each in branches if each]) if all(branches) else None
    if source.kind != type.kind:
        return None
    if type.item:
        return AvroType(source.kind, source.definition, inner=[_edited(type.item, source.inner[0], name)])
    return _record(type, source)


def _holds(source: AvroType, type: EventType) -> bool:
    return type_of(avro_shape(source, own_names=True)) == type


def _record(type: EventType, source: AvroType) -> AvroType:
    made = AvroType("record", {**source.definition, "fields": []}, name=source.name)
    members = without_name(dict(type.members), source)
    for valid, (own, member) in zip(valid_names(members), members.items(), strict=True):
        definition, old = _field_at(source, type.route_to(member) or ())
        made.fields[valid] = new = _edited(member, old, own)
        dropped = (ORIGINAL_NAME,) if new is old else (ORIGINAL_NAME, "default")
        field = {key: each for key, each in definition.items() if key not in dropped} | {"name": valid}
        if new is not old and new.kind == "union" and new.inner[0].kind == "null":
            field["default"] = None
        made.definition["fields"].append(field if valid == own else {**field, ORIGINAL_NAME: own})
    return made


def _field_at(record: AvroType, route: tuple[str, ...]) -> tuple[dict[str, Any], AvroType | None]:
    """Return a field's definition and type. Records that look alike all have it, so the first will do."""
    while record.kind == "union":
        record = next(each for each in record.inner if each.kind != "null")
    if route and record.kind == "record":
        for definition, own in zip(record.definition["fields"], record.own_names.values(), strict=True):
            if own == route[0]:
                found = record.fields[definition["name"]]
                return _field_at(found, route[1:]) if route[1:] else (definition, found)
    return {}, None


def _spelled_out(avro: AvroType, names: dict[AvroType, str]) -> Any:
    """Return a type's JSON, or its name if it is in `names`. A name that is taken becomes an alias."""
    if avro in names:
        return names[avro]
    made = dict(avro.definition)
    if avro.name:
        choices = (f"{avro.name}_{number}" if number > 1 else avro.name for number in count(1))
        names[avro] = name = next(each for each in choices if each not in names.values())
        made["namespace"], _, made["name"] = name.rpartition(".")
        made |= {"aliases": [avro.name]} if name != avro.name else {}
    inner = [_spelled_out(each, names) for each in avro.inner]
    if avro.kind == "record":
        made["fields"] = [
            each | {"type": _spelled_out(avro.fields[each["name"]], names)} for each in made["fields"]
        ]
    elif avro.kind in ("array", "map"):
        made["items" if avro.kind == "array" else "values"] = inner[0]
    return inner if avro.kind == "union" else avro.kind if len(made) == 1 else made
