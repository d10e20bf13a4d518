"""XML schemas. One refers to another by its path from the first one's folder."""

import re
from typing import Any

from catalog_pipeline.model.encodings import xml_encoding
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import DOCUMENT, TEXT
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas import texts
from catalog_pipeline.schemas.languages import Parsed, Read
from catalog_pipeline.schemas.xsd.compiler import Resolve, compile_xsd
from catalog_pipeline.schemas.xsd.contents import Contents
from catalog_pipeline.schemas.xsd.declared import declared
from catalog_pipeline.schemas.xsd.derivation import derive
from catalog_pipeline.schemas.xsd.fields import XsdTree, declared_field, field_tree
from catalog_pipeline.schemas.xsd.nodes import Document

__all__ = ["derive", "document_of", "event_type", "is_derived", "load", "parse", "record_chain", "xsd_fields"]

_DECLARATION = re.compile(r"\A\ufeff?\s*(?:<\?xml\s[^<>]*\?>)?")


def load(path: str, read: Read) -> Schema:
    text = texts.found(_text(path, read))
    references: dict[str, Schema] = {}

    def resolve(name: str) -> bytes:
        references[name] = Schema(Language.XSD, texts.found(_text(texts.beside(path, name), read)))
        return _utf8(references[name].text)

    compile_xsd(_utf8(text), resolve)
    return Schema(Language.XSD, text, references)


def parse(schema: Schema) -> Parsed:
    """Parse an XSD. Mappings see the name, type, documentation and foreign attributes of each declaration."""
    contents = _contents(schema)
    chain = contents.to_records(schema.message)
    tree = field_tree(contents, chain)
    record = _node(declared_field(chain[-1], (chain[-1].local_name,), False, False))
    nodes = {each.path: _node(each) for each in tree.fields if each.path[-1] not in (TEXT, DOCUMENT)}
    branches = [(path, nodes[path] | own) for path, own in tree.branches if own.items() - nodes[path].items()]
    return Parsed(tree.fields, {**record, "namespace": chain[-1].target_namespace}, nodes, branches)


def event_type(schema: Schema) -> EventType:
    return document_of(schema).record.type


def is_derived(schema: Schema, type: EventType) -> bool:
    try:
        return schema == derive(type)
    except InputError:
        return False


def document_of(schema: Schema) -> Document:
    contents = _contents(schema)
    return declared(contents, contents.to_events(schema.message))


def record_chain(schema: Schema) -> list[Any]:
    """Return xmlschema's declarations from the root down to the record element of a crawl."""
    return _contents(schema).to_records()


def xsd_fields(text: bytes, resolve: Resolve | None = None) -> XsdTree:
    contents = Contents(compile_xsd(text, resolve))
    return field_tree(contents, contents.to_records())


def _contents(schema: Schema) -> Contents:
    references = texts.all_references(schema)
    return Contents(compile_xsd(_utf8(schema.text), lambda name: _utf8(references[name].text)))


def _node(field: Field) -> dict[str, Any]:
    own = {"name": field.path[-1], "type": field.type.value, "documentation": field.get("description")}
    return {**own, **field.get("annotations", {})}


def _text(path: str, read: Read) -> str | None:
    if (content := texts.read_bytes(path, read)) is None:
        return None
    try:
        return content.decode(encoding := xml_encoding(content)).removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise InputError(f"the text is not {encoding}; the XML declaration must name its encoding") from None


def _utf8(text: str) -> bytes:
    """Encode XML as UTF-8 without its declaration, which may name another encoding."""
    return _DECLARATION.sub("", text).encode()
