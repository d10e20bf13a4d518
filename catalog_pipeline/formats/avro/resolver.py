"""Avro's rules for reading data by another schema than the one that it was written with."""

from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import dataclass, field, replace
from typing import Any

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.schemas.avro import AvroType
from catalog_pipeline.schemas.avro.defaults import defaults_of
from catalog_pipeline.schemas.avro.look_alikes import BRANCH, look_alikes

_TEXT = {"string", "bytes"}
_PROMOTIONS = {
    "int": ("long", "float", "double"),
    "long": ("float", "double"),
    "float": ("double",),
    "string": ("bytes",),
    "bytes": ("string",),
}


@dataclass(eq=False, repr=False)
class Resolved(AvroType):
    """A writer's record or enum with the reader's names. A field that the reader lacks is skipped."""

    names: dict[str, str] = field(default_factory=dict)
    defaults: MutableMapping[str, Any] = field(default_factory=dict)  # of the fields that only the reader has

    @property
    def own_names(self) -> dict[str, str]:
        return self.names


class Resolver:
    """Builds a type that is encoded as the writer's and read as the reader's.

    What the rules cannot match stays as it was written, so that the check of each event refuses it.
    """

    def __init__(self) -> None:
        self.dropped: list[FieldPath] = []
        self._records: dict[tuple[AvroType, AvroType], Resolved] = {}

    def resolve(self, writer: AvroType, reader: AvroType, path: FieldPath = ()) -> AvroType:
        if writer.kind == "union":
            return AvroType("union", inner=[self.resolve(each, reader, path) for each in writer.inner])
        if reader.kind == "union":
            branch = max(reader.inner, key=lambda each: _likeness(writer, each), default=writer)
            found = self.resolve(writer, branch, path)
            if isinstance(found, Resolved) and branch in look_alikes(reader):
                return replace(found, defaults=ChainMap({BRANCH: branch.name}, found.defaults))
            return found
        if writer.kind != reader.kind:
            return reader if {writer.kind, reader.kind} == _TEXT else writer
        if writer.kind == "record":
            return self._records.get((writer, reader)) or self._record(writer, reader, path)
        if writer.kind == "enum":
            known = reader.own_names
            default = known.get(str(reader.definition.get("default")))
            names = {each: known.get(each, default or own) for each, own in writer.own_names.items()}
            return Resolved("enum", name=reader.name, names=names)
        if writer.inner:
            return AvroType(writer.kind, inner=[self.resolve(writer.inner[0], reader.inner[0], path)])
        # Where both have a logical type, the writer's gives the unit or scale that the number is in.
        same_size = writer.definition.get("size") == reader.definition.get("size")
        return reader if same_size and not (writer.logical and reader.logical) else writer

    def _record(self, writer: AvroType, reader: AvroType, path: FieldPath) -> Resolved:
        self._records[writer, reader] = made = Resolved(
            "record", fields=dict(writer.fields), name=reader.name
        )
        written = {own: name for name, own in writer.own_names.items()} | {n: n for n in writer.fields}
        defaults = defaults_of(reader)
        for definition, own in zip(reader.definition["fields"], reader.own_names.values(), strict=True):
            wanted = reader.fields[definition["name"]]
            known = [written[name] for name in (own, *_names(definition)) if name in written]
            if found := next((name for name in known if name not in made.names), None):
                made.names[found] = own
                made.fields[found] = self.resolve(writer.fields[found], wanted, (*path, own))
            elif own in defaults:
                made.defaults[own] = defaults[own]
            else:
                place = show_path((*path, own))
                raise InputError(f"{place}: the file has no such field, and it has no valid default")
        self.dropped += [(*path, name) for name in writer.fields if name not in made.names]
        return made


def _names(definition: dict[str, Any]) -> list[str]:
    aliases = definition.get("aliases")
    names = [definition.get("name"), *(aliases if isinstance(aliases, list) else ())]
    return [name for name in names if isinstance(name, str)]


def _likeness(writer: AvroType, reader: AvroType) -> tuple[bool, ...]:
    short = {name.rpartition(".")[2] for name in _names(reader.definition)}
    promoted = reader.kind in _PROMOTIONS.get(writer.kind, ())
    is_same = bool(writer.name) and writer.name == reader.name
    return writer.kind == reader.kind, is_same, writer.name.rpartition(".")[2] in short, promoted
