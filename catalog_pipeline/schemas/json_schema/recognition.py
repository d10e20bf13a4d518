"""Tells a JSON Schema from JSON data."""

from typing import Any
from urllib.parse import urlsplit

from catalog_pipeline.schemas.json_schema.keywords import listed, names_types

_STRUCTURE = ("properties", "items", "allOf", "anyOf", "oneOf", "$ref", "$defs", "definitions")


def is_json_schema(document: Any) -> bool:
    """Return whether a document is a JSON Schema, and not data that uses some of its keywords."""
    if not isinstance(document, dict):
        return False
    if isinstance(dialect := document.get("$schema"), str):
        return urlsplit(dialect).hostname in ("json-schema.org", "www.json-schema.org")
    if not names_types(document.get("type", [])):
        return False
    if isinstance(properties := document.get("properties"), dict) and properties:
        members = list(properties.values())
        return all(isinstance(each, dict | bool) for each in members) and any(map(_is_subschema, members))
    if document.get("type") == "array":
        return _is_subschema(document.get("items")) and "fields" not in document["items"]
    options = [each for key in ("allOf", "anyOf", "oneOf") for each in listed(document.get(key))]
    if document.get("type") == "object":
        options.append(document.get("additionalProperties"))
    has_definitions = "$ref" in document and ("$defs" in document or "definitions" in document)
    return has_definitions or any(map(_is_subschema, options))


def _is_subschema(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return (
        names_types(value["type"])
        if value.get("type")
        else any(key in value for key in (*_STRUCTURE, "enum"))
    )
