"""JSON Schema, from draft 4 to 2020-12. One schema refers to another by the text of a `$ref`."""

from typing import Any

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas import texts
from catalog_pipeline.schemas.event_types import type_of
from catalog_pipeline.schemas.json_schema.derivation import ONE_EVENT, derive
from catalog_pipeline.schemas.json_schema.recognition import is_json_schema
from catalog_pipeline.schemas.json_schema.shapes import Converter
from catalog_pipeline.schemas.languages import Parsed, Read
from catalog_pipeline.schemas.shapes import parsed

__all__ = ["derive", "event_type", "is_json_schema", "load", "parse"]


def load(path: str, read: Read) -> Schema:
    """Load a JSON Schema, with every file that it needs as a reference named by its relative path."""
    text = texts.found(texts.read_json_text(path, read))
    references: dict[str, Schema] = {}

    def resolve(name: str) -> Any:
        if (other := texts.read_json_text(texts.beside(path, name), read)) is None:
            return None
        references[name] = Schema(Language.JSON, other)
        return texts.json_document(other, name)

    if missing := Converter(texts.json_document(text), resolve).missing:
        raise InputError(f"it refers to '{missing[0]}', which is not beside it; nothing is downloaded")
    return Schema(Language.JSON, text, references)


def parse(schema: Schema) -> Parsed:
    document = texts.json_document(schema.text)
    return parsed(Converter(document, None, schema).root, document, root_list_is_records=True)


def event_type(schema: Schema) -> EventType:
    """Return the type of a schema's events. If its root is an array of records, each item is an event."""
    root = Converter(texts.json_document(schema.text), None, schema).root
    found = type_of(root)
    is_file = found.kind is Kind.ARRAY and not root.annotations.get(ONE_EVENT)
    return found.item if is_file and found.item and found.item.kind is Kind.RECORD else found
