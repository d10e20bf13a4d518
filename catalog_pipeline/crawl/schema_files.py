"""Avro schemas, JSON Schemas and XSDs that lie among a source's files."""

import json
import posixpath
from dataclasses import dataclass, field
from typing import Any

from catalog_pipeline.crawl.source import Source
from catalog_pipeline.formats.registry import suffix_of
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field

MAX_SCHEMA_BYTES = 8 << 20


@dataclass
class Declaration:
    format: str  # of the data that it describes, until files say otherwise
    fields: list[Field]
    settings: dict[str, Any] = field(default_factory=dict)


def is_schema_file(source: Source, file: str) -> bool:
    if suffix_of(file) in (".avsc", ".xsd") or file.lower().endswith(".schema.json"):
        return True
    if suffix_of(file) != ".json":
        return False
    with source.open(file) as stream:
        head = stream.read(4096)
    if b'"$schema"' not in head and b'"properties"' not in head:
        return False
    from catalog_pipeline.schemas.json_schema import is_json_schema

    try:
        return is_json_schema(_document(source, file))
    except InputError:
        return False  # data then, and its reader names the fault


def read_declaration(source: Source, file: str) -> Declaration:
    def sibling(reference: str) -> str:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(file), reference))
        if path not in source.files():
            raise InputError("it refers to a schema that is not among the source's files")
        return path

    if suffix_of(file) == ".avsc":
        from catalog_pipeline.schemas.avro import avro_fields

        return Declaration("avro", avro_fields(_document(source, file)))
    if suffix_of(file) == ".xsd":
        from catalog_pipeline.schemas.xsd import xsd_fields

        tree = xsd_fields(_content(source, file), lambda reference: _content(source, sibling(reference)))
        return Declaration("xml", tree.fields, tree.settings)
    from catalog_pipeline.schemas.json_schema import json_schema_fields

    fields = json_schema_fields(
        _document(source, file), lambda reference: _document(source, sibling(reference))
    )
    return Declaration("json", fields)


def _content(source: Source, file: str) -> bytes:
    with source.open(file) as stream:
        content = stream.read(MAX_SCHEMA_BYTES + 1)
    if len(content) > MAX_SCHEMA_BYTES:
        raise InputError(f"a schema file may have at most {MAX_SCHEMA_BYTES >> 20} MiB")
    return content


def _document(source: Source, file: str) -> Any:
    try:
        return json.loads(_content(source, file))
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except (UnicodeDecodeError, RecursionError):
        raise InputError("not a JSON document of ordinary depth in UTF-8") from None
