"""Avro schemas. One refers to another by a type's full name."""

import re
from collections.abc import Iterator
from typing import Any

from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas import texts
from catalog_pipeline.schemas.avro.derivation import derive
from catalog_pipeline.schemas.avro.shapes import avro_shape
from catalog_pipeline.schemas.avro.types import AvroType, parse_avro
from catalog_pipeline.schemas.event_types import type_of
from catalog_pipeline.schemas.languages import Parsed, Read
from catalog_pipeline.schemas.shapes import parsed, unroll

__all__ = ["AvroType", "avro_fields", "avro_type", "derive", "event_type", "load", "parse", "parse_avro"]


def load(path: str, read: Read) -> Schema:
    """Load an Avro schema, looking for undefined types in `<full.name>.avsc` and `<Name>.avsc` beside it."""
    text = texts.found(texts.read_json_text(path, read))
    references: dict[str, Schema] = {}

    def find(name: str) -> Iterator[tuple[str, Any]]:
        for stem in (name, name.rpartition(".")[2]) if re.fullmatch(r"[\w.-]+", name) else ():
            if (other := texts.read_json_text(texts.beside(path, f"{stem}.avsc"), read)) not in (None, text):
                references[name] = Schema(Language.AVRO, other)
                yield f"{stem}.avsc", texts.json_document(other, f"{stem}.avsc")

    parse_avro(texts.json_document(text), find)
    return Schema(Language.AVRO, text, references)


def parse(schema: Schema) -> Parsed:
    document = texts.json_document(schema.text)
    return parsed(avro_shape(_resolved(schema, document)), document)


def event_type(schema: Schema) -> EventType:
    return type_of(avro_shape(avro_type(schema), own_names=True))


def avro_type(schema: Schema) -> AvroType:
    return _resolved(schema, texts.json_document(schema.text))


def avro_fields(document: Any) -> list[Field]:
    """Return the field tree of a schema that refers to no other."""
    return unroll(avro_shape(parse_avro(document)))


def _resolved(schema: Schema, document: Any) -> AvroType:
    references = texts.all_references(schema)

    def find(name: str) -> Iterator[tuple[str, Any]]:
        if name in references:
            yield name, texts.json_document(references[name].text, name)
        # The type may also lie inside one of the others, or be listed under a file's name.
        for label, other in references.items():
            yield label, texts.json_document(other.text, label)

    return parse_avro(document, find)
