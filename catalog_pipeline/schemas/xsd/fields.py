"""An XML schema's field tree, with the paths that the XML reader gives to data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from catalog_pipeline.model.constraints import any_of
from catalog_pipeline.model.declarations import merged
from catalog_pipeline.model.fields import SCHEMA, Field, FieldType, Property
from catalog_pipeline.model.paths import DOCUMENT, TEXT, FieldPath, show_path
from catalog_pipeline.schemas.xsd.contents import Contents, base_names, has_text, simple_type
from catalog_pipeline.schemas.xsd.facets import constraints_of
from catalog_pipeline.schemas.xsd.identities import mark_identities
from catalog_pipeline.schemas.xsd.nodes import XSD

_TYPES = {  # integer is derived from decimal, so it comes first
    "integer": FieldType.INTEGER,
    "decimal": FieldType.DECIMAL,
    "float": FieldType.FLOAT,
    "double": FieldType.FLOAT,
    "boolean": FieldType.BOOLEAN,
    "date": FieldType.DATE,
    "time": FieldType.TIME,
    "dateTime": FieldType.TIMESTAMP,
    "base64Binary": FieldType.BYTES,
    "hexBinary": FieldType.BYTES,
}


@dataclass(frozen=True)
class XsdTree:
    fields: list[Field]
    settings: dict[str, Any]  # for the XML reader, so that data files get these paths
    branches: list[tuple[FieldPath, dict[str, str]]]  # the annotations of fields that are declared twice


def field_tree(contents: Contents, chain: list[Any]) -> XsdTree:
    """Return a schema's field tree. `chain` leads from the root to the record element."""
    records = tuple(element.local_name for element in chain)
    contents.count(0, restart=True)
    found = list(_content(contents, chain[-1], (), {}, repeated=False))
    outside = list(_content(contents, chain[0], (DOCUMENT,), {}, False, records[1:])) if records[1:] else []
    found += [(Field((DOCUMENT,), FieldType.RECORD), []), *outside] if outside else []
    mark_identities(found, chain)
    branches = [(node.path, _annotations([each])) for node, same in found if len(same) > 1 for each in same]
    prefixed = {"prefixed": contents.prefixed} if contents.prefixed else {}
    return XsdTree([node for node, _ in found], {"records": show_path(records), **prefixed}, branches)


def _content(
    contents: Contents,
    element: Any,
    path: FieldPath,
    above: dict[Any, FieldPath],
    repeated: bool,
    to_records: FieldPath = (),
) -> Iterator[tuple[Field, list[Any]]]:
    """Yield the fields below an element with their declarations, but not the records at `to_records`."""
    contents.count(len(path))
    above = {**above, element.type: path}
    if path in ((), (DOCUMENT,)) and has_text(element.type):
        yield declared_field(element, (*path, TEXT), repeated, True), []
    for name, attribute in contents.attributes_of(element).items():
        shown = contents.prefixed.get("@" + name, "@" + attribute.local_name)
        same = contents.declarations_of(element, attribute)
        yield declared_field(attribute, (*path, shown), repeated, attribute.use != "required", same), same
    for name, child in contents.children_of(element).items():
        on_the_way = to_records[:1] == (child.element.local_name,)
        if on_the_way and len(to_records) == 1:
            continue
        inner = (*path, contents.prefixed.get(name, child.element.local_name))
        same = contents.declarations_of(element, child.element)
        own = declared_field(
            child.element, inner, repeated or child.repeated, child.optional or child.element.nillable, same
        )
        if child.element.type in above:
            own.type = FieldType.RECORD
            own.set("recursive", Property(show_path(above[child.element.type]), SCHEMA))
            yield own, same
            continue
        rest = to_records[1:] if on_the_way else ()
        below = list(_content(contents, child.element, inner, above, own.repeated, rest))
        if below or not on_the_way:
            yield from ((own, same), *below)


def declared_field(
    declaration: Any, path: FieldPath, repeated: bool, nullable: bool, others: Sequence[Any] = ()
) -> Field:
    kind = declaration.type
    found = Field(path, FieldType.STRING if has_text(kind) else FieldType.RECORD, repeated, nullable)
    if (simple := simple_type(kind)) is not None:
        bases = base_names(simple)
        found.type = next((ours for name, ours in _TYPES.items() if XSD + name in bases), FieldType.STRING)
        if found.type is FieldType.STRING and (symbols := getattr(simple, "enumeration", None)):
            found.type = FieldType.ENUM
            found.set("symbols", Property([str(symbol) for symbol in symbols], SCHEMA))
        any_of(map(constraints_of, others or [declaration])).put_on(found)
    if description := _documentation(declaration) or _documentation(declaration.ref) or _documentation(kind):
        found.set("description", Property(description, SCHEMA))
    if foreign := _annotations([declaration, *others]):
        found.set("annotations", Property(foreign, SCHEMA))
    return found


def _annotations(declarations: Sequence[Any]) -> dict[str, str]:
    """Return the foreign attributes of the declarations, of those that they refer to, and of their types."""
    parts = (part for each in declarations for part in (each, each.ref, each.type) if part is not None)
    own = (part.elem for part in parts if not (part.name or "").startswith(XSD))
    foreign = ({name.rpartition("}")[2]: text} for elem in own for name, text in elem.items() if "}" in name)
    return reduce(merged, foreign, {})


def _documentation(component: Any) -> str:
    if component is None or (component.name or "").startswith(XSD) or component.annotation is None:
        return ""
    return " ".join(" ".join("".join(part.itertext()) for part in component.annotation.documentation).split())
