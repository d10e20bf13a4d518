"""JSON Schema, from draft 4 to 2020-12."""

# Lists of words read best as text.
# ruff: noqa: SIM905

import posixpath
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.schemas.shapes import TOO_DEEP, Shape, unroll

_TYPES = {
    "string": FieldType.STRING,
    "integer": FieldType.INTEGER,
    "number": FieldType.FLOAT,
    "boolean": FieldType.BOOLEAN,
    "object": FieldType.RECORD,
    "any": FieldType.MIXED,
    "array": None,
    "null": None,
}
_FORMATS = {"date": FieldType.DATE, "time": FieldType.TIME, "date-time": FieldType.TIMESTAMP}
_CONSTANTS = {str: FieldType.ENUM, int: FieldType.INTEGER, float: FieldType.FLOAT, bool: FieldType.BOOLEAN}
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_KEYWORDS = frozenset(
    "$anchor $comment $defs $dynamicAnchor $dynamicRef $id $recursiveAnchor $recursiveRef "
    "$ref $schema $vocabulary additionalItems additionalProperties allOf anyOf const contains "
    "contentEncoding contentMediaType contentSchema default definitions dependencies "
    "dependentRequired dependentSchemas deprecated description else enum examples "
    "exclusiveMaximum exclusiveMinimum format id if items maxContains maximum maxItems "
    "maxLength maxProperties minContains minimum minItems minLength minProperties multipleOf "
    "not nullable oneOf pattern patternProperties prefixItems properties propertyNames "
    "readOnly required then title type unevaluatedItems unevaluatedProperties uniqueItems "
    "writeOnly".split()
)
_STRUCTURE = ("properties", "items", "allOf", "anyOf", "oneOf", "$ref", "$defs", "definitions")
# The address of a schema that gives none; deep enough for references that climb out of its folder.
_NOWHERE = "file:///" + "-/" * 20 + "-"


def is_json_schema(document: Any) -> bool:
    """Tell a schema from data, which may also have a `$schema`, a `type` or `properties`."""
    if not isinstance(document, dict):
        return False
    if isinstance(dialect := document.get("$schema"), str):
        return urlsplit(dialect).hostname in ("json-schema.org", "www.json-schema.org")
    if not _names_types(document.get("type", [])):
        return False
    if isinstance(properties := document.get("properties"), dict) and properties:
        members = list(properties.values())
        return all(isinstance(each, dict | bool) for each in members) and any(map(_is_subschema, members))
    if document.get("type") == "array":
        return _is_subschema(document.get("items")) and "fields" not in document["items"]
    options = [each for key in ("allOf", "anyOf", "oneOf") for each in _listed(document.get(key))]
    if document.get("type") == "object":
        options.append(document.get("additionalProperties"))
    has_definitions = "$ref" in document and ("$defs" in document or "definitions" in document)
    return has_definitions or any(map(_is_subschema, options))


def json_schema_fields(schema: Any, resolve: Callable[[str], Any] | None = None) -> list[Field]:
    """The field tree of a parsed schema. The items of an array at its root are the records.

    `resolve` is given a path relative to the schema's folder, and returns that document or None. Nothing
    is fetched: a field that refers to a remote or missing document is `mixed`.
    """
    if not isinstance(schema, dict | bool):
        raise _invalid("it is not an object")
    try:
        return unroll(_Converter(schema, resolve).root, root_list_is_records=True)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except (AttributeError, TypeError, ValueError):
        raise _invalid("a keyword holds the wrong kind of value") from None


class _Converter:
    """Makes one shape of each subschema, however often it is referred to."""

    def __init__(self, schema: Any, resolve: Callable[[str], Any] | None) -> None:
        from referencing import Registry

        self._resolve = resolve
        self._made: dict[int, Shape] = {}
        self._pending: list[tuple[Shape, dict[str, Any], str]] = []
        self._registry: Registry[Any] = Registry()
        self._base = self._register(_NOWHERE, schema)
        self.root = self._shape(schema, self._base, is_target=True)
        while self._pending:
            self._fill(*self._pending.pop())

    def _register(self, address: str, document: Any) -> str:
        """Returns the address against which the document's references are read."""
        from referencing import Resource
        from referencing.jsonschema import DRAFT7, DRAFT202012

        # Only the older drafts allow a list under `items`, and only the newer know `$defs`.
        default = DRAFT202012 if isinstance(document, dict) and "$defs" in document else DRAFT7
        resource = Resource.from_contents(document, default_specification=default)
        base = urldefrag(urljoin(address, resource.id() or "")).url
        self._registry = self._registry.with_resources([(address, resource), (base, resource)])
        return base

    def _shape(self, schema: Any, base: str, is_target: bool = False) -> Shape:
        if isinstance(schema, bool):
            return Shape()
        if not isinstance(schema, dict):
            raise _invalid("a subschema is not an object")
        if id(schema) not in self._made:
            if not is_target and isinstance(schema.get("$id"), str):
                base = urldefrag(urljoin(base, schema["$id"])).url or base
            self._made[id(schema)] = Shape()
            self._pending.append((self._made[id(schema)], schema, base))
        return self._made[id(schema)]

    def _fill(self, shape: Shape, schema: dict[str, Any], base: str) -> None:
        def shapes(*keys: str) -> list[Shape]:
            return [self._shape(each, base) for key in keys for each in _listed(schema.get(key))]

        members = {name: each for name, each in schema.get("properties", {}).items() if each is not False}
        shape.members = {name: self._shape(each, base) for name, each in members.items()}
        shape.required = {name for name in _listed(schema.get("required")) if isinstance(name, str)}
        values = [*schema.get("patternProperties", {}).values(), schema.get("additionalProperties")]
        shape.values = [self._shape(each, base) for each in values if each and each is not True]
        shape.items = shapes("prefixItems", "items", "additionalItems")
        if not shape.items and "array" in _listed(schema.get("type")):
            shape.items = [Shape()]
        shape.parts = [self._target(schema[key], base) for key in _REFERENCES if key in schema] + shapes(
            "allOf"
        )
        shape.options = shapes("oneOf", "anyOf", "then", "else")
        dependents = [*schema.get("dependentSchemas", {}).values(), *schema.get("dependencies", {}).values()]
        shape.options += [self._shape(each, base) for each in dependents if isinstance(each, dict)]
        if "if" in schema or dependents:
            shape.options.append(Shape(members=shape.members))  # no condition may hold
        _describe(shape, schema)

    def _target(self, reference: str, base: str) -> Shape:
        from referencing.exceptions import Unresolvable

        address, fragment = (
            (base, reference[1:]) if reference[:1] == "#" else urldefrag(urljoin(base, reference))
        )
        if address not in self._registry:
            self._registry = self._registry.crawl()
        if address not in self._registry:
            is_relative = not (urlsplit(reference).scheme or urlsplit(reference).netloc)
            if not is_relative or (document := self._sibling(address)) is None:
                return Shape([FieldType.MIXED])
            self._register(address, document)
        try:
            target = self._registry.resolver(address).lookup(f"#{fragment}").contents
        except Unresolvable:
            raise _invalid(f"the reference '{reference}' leads nowhere") from None
        return self._shape(target, address, is_target=True)

    def _sibling(self, address: str) -> Any:
        here, there = urlsplit(self._base), urlsplit(address)
        if self._resolve is None or there.netloc != here.netloc:
            return None
        path = posixpath.relpath(there.path, posixpath.dirname(here.path)) if there.scheme else there.path
        return self._resolve(unquote(path))


def _describe(shape: Shape, schema: dict[str, Any]) -> None:
    if not _names_types(schema.get("type", [])):
        raise _invalid(f"a type is none of {', '.join(name for name in _TYPES if name != 'any')}")
    names = _listed(schema.get("type"))
    constants = [schema["const"]] if "const" in schema else _listed(schema.get("enum"))
    shape.null = "null" in names or schema.get("nullable") is True or (not names and None in constants)
    shape.symbols = [each for each in constants if isinstance(each, str)]
    text = FieldType.ENUM if shape.symbols else _FORMATS.get(schema.get("format", ""), FieldType.STRING)
    if schema.get("contentEncoding") == "base64":
        text = FieldType.BYTES
    types = [text if name == "string" else _TYPES[name] for name in names]
    if not names:
        types = [_CONSTANTS.get(type(each), FieldType.MIXED) for each in constants if each is not None]
        types += [text] if text != FieldType.STRING else []
    types += [FieldType.RECORD] if shape.members else []
    types += [FieldType.MAP] if shape.values else []
    shape.types = [kind for kind in types if kind]
    description = schema.get("description") or schema.get("title")
    shape.description = description if isinstance(description, str) else None
    shape.annotations = {key: value for key, value in schema.items() if key not in _KEYWORDS}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _names_types(value: Any) -> bool:
    return all(isinstance(name, str) and name in _TYPES for name in _listed(value))


def _is_subschema(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return (
        _names_types(value["type"])
        if value.get("type")
        else any(key in value for key in (*_STRUCTURE, "enum"))
    )


def _invalid(cause: str) -> InputError:
    return InputError(f"not a valid JSON Schema: {cause}")
