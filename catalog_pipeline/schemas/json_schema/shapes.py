"""Converts a JSON Schema, and the documents that it refers to, to shapes."""

import posixpath
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import ANYTHING
from catalog_pipeline.schemas.json_schema.keywords import KeywordError, describe, listed
from catalog_pipeline.schemas.shapes import TOO_DEEP, Shape
from catalog_pipeline.schemas.texts import json_document

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# The address of a schema that gives none; deep enough for references that climb out of its folder.
NOWHERE = "file:///" + "-/" * 20 + "-"

# Given a path relative to the schema's folder, returns that document or None.
Resolve = Callable[[str], Any]


class Converter:
    """Makes one shape of each subschema, however often it is referred to.

    Nothing is fetched: a reference to a remote or missing document stands for any value.
    """

    def __init__(self, document: Any, resolve: Resolve | None, schema: Schema | None = None) -> None:
        from referencing import Registry

        self.missing: list[str] = []  # relative references to documents that are not at hand
        self._resolve = resolve
        self._made: dict[int, Shape] = {}
        self._pending: list[tuple[Shape, dict[str, Any], str, str]] = []
        self._registry: Registry[Any] = Registry()
        self._by_name: dict[str, str] = {}  # the addresses of the schema's references
        with _faults_at("#"):
            if not isinstance(document, dict | bool):
                raise KeywordError("it is not an object")
            self._base = self._register(NOWHERE, document)
            if schema:
                self._register_references(schema, document)
            self.root = self._shape(document, self._base, "#", is_target=True)
        while self._pending:
            shape, subschema, base, place = self._pending.pop()
            with _faults_at(place):
                self._fill(shape, subschema, base, place)

    def _register(self, address: str, document: Any) -> str:
        """Register a document, and return the base address of its references."""
        from referencing import Resource
        from referencing.jsonschema import DRAFT7, DRAFT202012

        # Only the older drafts allow a list under `items`, and only the newer know `$defs`.
        default = DRAFT202012 if isinstance(document, dict) and "$defs" in document else DRAFT7
        resource = Resource.from_contents(document, default_specification=default)
        base = urldefrag(urljoin(address, resource.id() or "")).url
        self._registry = self._registry.with_resources([(address, resource), (base, resource)])
        return base

    def _register_references(self, root: Schema, document: Any) -> None:
        """Register all that a schema refers to, resolving each name against the schema that uses it."""
        pending = deque([(root, self._base)])
        while pending:
            user, base = pending.popleft()
            for name, other in user.references.items():
                address = unquote(urldefrag(urljoin(base, name)).url)
                self._by_name.setdefault(urldefrag(name).url, address)
                if address not in self._registry:
                    content = document if other.text == root.text else json_document(other.text, name)
                    pending.append((other, self._register(address, content)))

    def _shape(self, schema: Any, base: str, place: str, is_target: bool = False) -> Shape:
        if isinstance(schema, bool):
            return Shape(node={})
        if not isinstance(schema, dict):
            raise _invalid("a subschema is not an object", place)
        if id(schema) not in self._made:
            if not is_target and isinstance(schema.get("$id"), str):
                base = urldefrag(urljoin(base, schema["$id"])).url or base
            self._made[id(schema)] = Shape(node=schema)
            self._pending.append((self._made[id(schema)], schema, base, place))
        return self._made[id(schema)]

    def _fill(self, shape: Shape, schema: dict[str, Any], base: str, place: str) -> None:
        def shapes(*keys: str) -> list[Shape]:
            found = ((key, each) for key in keys for each in listed(schema.get(key)) if each is not False)
            return [
                # Its title and type would hide those of the option that it makes nullable.
                Shape(null=True) if _is_null(each) else self._shape(each, base, f"{place}/{key}")
                for key, each in found
            ]

        def named(key: str) -> dict[str, Shape]:
            found = schema.get(key, {}).items()
            return {
                name: self._shape(each, base, f"{place}/{key}/{name}")
                for name, each in found
                if each is not False and not (key == "dependencies" and not isinstance(each, dict))
            }

        shape.members = named("properties")
        shape.required = {name for name in listed(schema.get("required")) if isinstance(name, str)}
        values = [*named("patternProperties").values(), *shapes("additionalProperties")]
        shape.values = [each for each in values if each.node]
        shape.items = shapes("prefixItems", "items", "additionalItems")
        if not shape.items and "array" in listed(schema.get("type")):
            shape.items = [Shape()]
        shape.parts = [self._target(schema[key], base) for key in _REFERENCES if key in schema]
        shape.parts += shapes("allOf")
        dependents = [*named("dependentSchemas").values(), *named("dependencies").values()]
        shape.options = shapes("oneOf", "anyOf", "then", "else") + dependents
        if "if" in schema or dependents:
            shape.options.append(Shape(members=shape.members))  # no condition may hold
        describe(shape, schema)

    def _target(self, reference: str, base: str) -> Shape:
        from referencing.exceptions import Unresolvable

        name, _, fragment = reference.partition("#")
        address = self._address(name, base) if name else base
        if address is None:
            return Shape([FieldType.MIXED], scalar=ANYTHING)
        try:
            target = self._registry.resolver(address).lookup(f"#{fragment}").contents
        except Unresolvable:
            raise KeywordError(f"the reference '{reference}' leads nowhere") from None
        return self._shape(target, address, reference, is_target=True)

    def _address(self, name: str, base: str) -> str | None:
        """Return the address of the document that a reference names, or None if it is not at hand."""
        address = urljoin(base, name)
        if address not in self._registry:
            self._registry = self._registry.crawl()
        for spelling in (address, unquote(address)):
            if spelling in self._registry:
                return spelling
        is_url = bool(urlsplit(name).scheme or urlsplit(name).netloc)
        if not is_url and (document := self._sibling(address)) is not None:
            self._register(address, document)
            return address
        if not is_url and name not in self._by_name:
            self.missing.append(name)
        return self._by_name.get(name)

    def _sibling(self, address: str) -> Any:
        here, there = urlsplit(self._base), urlsplit(address)
        if self._resolve is None or there.netloc != here.netloc:
            return None
        path = posixpath.relpath(there.path, posixpath.dirname(here.path)) if there.scheme else there.path
        return self._resolve(unquote(path))


def _is_null(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "null"


@contextmanager
def _faults_at(place: str) -> Iterator[None]:
    try:
        yield
    except KeywordError as error:
        raise _invalid(str(error), place) from None
    except (AttributeError, TypeError, ValueError):
        raise _invalid("a keyword holds the wrong kind of value", place) from None
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def _invalid(cause: str, place: str) -> InputError:
    return InputError(f"not a valid JSON Schema: {cause} (at {place})")
