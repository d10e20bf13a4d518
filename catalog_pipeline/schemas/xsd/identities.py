"""Marks the fields that an XML schema makes keys, or references to keys."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from catalog_pipeline.model.constraints import JOINTLY, KEY_OF_SCHEMA, UNIQUE
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.paths import DOCUMENT, TEXT, show_path
from catalog_pipeline.schemas.xsd.contents import base_names, simple_type
from catalog_pipeline.schemas.xsd.nodes import XSD

_PREFIX = re.compile(r"\s|child::|[\w.-]+:(?!:)")


def mark_identities(found: Sequence[tuple[Field, list[Any]]], chain: list[Any]) -> None:
    """Mark fields, each given with its declarations. `chain` leads from the root to the record element."""
    records = [element.local_name for element in chain]
    places = [(_place(node, records), node, same) for node, same in found]
    owners = [("/" + "/".join(records[:depth]), each) for depth, each in enumerate(chain, 1)]
    owners += [(place, each) for place, _, same in places for each in same]
    leaves = [(place, node) for place, node, _ in places if node.is_leaf]
    selected: dict[Any, list[list[Field]]] = {}  # for each `xs:field` of a constraint
    for place, owner in owners:
        for identity in getattr(owner, "identities", ()):
            columns = selected.setdefault(identity, [[] for _ in identity.fields])
            for column, field in zip(columns, identity.fields, strict=True):
                pattern = re.escape(place) + _steps(identity.selector.path) + _steps(field.path)
                column += [node for at, node in leaves if re.fullmatch(pattern, at)]
    for identity, columns in selected.items():
        if (key := getattr(identity, "refer", None)) is None:
            _mark_keys([node for column in columns for node in column], is_joint=len(columns) > 1)
        for column, keys in zip(columns, selected.get(key, ()), strict=False):
            _mark_references(column, keys)
    _mark_keys(ids := list(_of_type(found, "ID")))
    _mark_references(list(_of_type(found, "IDREF", "IDREFS")), ids)


def _place(node: Field, records: list[str]) -> str:
    """Return a field's path from the root, as XPath spells it without prefixes."""
    steps = [records[0], *node.path[1:]] if node.path[0] == DOCUMENT else [*records, *node.path]
    return _PREFIX.sub("", "".join(f"/{step}" for step in steps if step != TEXT))


def _steps(xpath: str) -> str:
    """Return a pattern for what the small XPath of a selector or a field adds to a place."""
    special = {".": "", "": "(?:/[^/]+)*", "*": "/[^/@]+", "@*": "/@[^/]+"}
    options = _PREFIX.sub("", xpath.replace("attribute::", "@")).split("|")
    patterns = (
        "".join(special.get(step, "/" + re.escape(step)) for step in each.split("/")) for each in options
    )
    return f"(?:{'|'.join(patterns)})"


def _of_type(found: Sequence[tuple[Field, list[Any]]], *names: str) -> Iterator[Field]:
    wanted = {XSD + name for name in names}
    for node, same in found:
        types = (simple for each in same if (simple := simple_type(each.type)) is not None)
        if any(wanted & {simple.name, *base_names(simple)} for simple in types):
            yield node


def _mark_keys(nodes: list[Field], is_joint: bool = False) -> None:
    for node in nodes:
        node.set(UNIQUE, Property(node.get(UNIQUE, JOINTLY) if is_joint else True, SCHEMA))


def _mark_references(nodes: list[Field], keys: list[Field]) -> None:
    for node in nodes if keys else ():
        paths = {*node.get(KEY_OF_SCHEMA, ()), *(show_path(key.path) for key in keys)}
        node.set(KEY_OF_SCHEMA, Property(sorted(paths), SCHEMA))
