"""Works out the XML layout of events from a schema's declarations."""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

from catalog_pipeline.model.paths import TEXT
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.xsd.contents import Contents, base_names, simple_type
from catalog_pipeline.schemas.xsd.names import unescape
from catalog_pipeline.schemas.xsd.nodes import OURS, XSD, XSI, Document, Form, Node

_STRING = EventType(Kind.STRING)
_BUILT_IN = {  # each comes before those that it is derived from
    "int": EventType(Kind.INT32),
    "unsignedShort": EventType(Kind.INT32),
    "unsignedInt": EventType(Kind.INT64),
    "unsignedLong": EventType(Kind.DECIMAL, precision=20, scale=0),
    "integer": EventType(Kind.INT64),
    "decimal": EventType(Kind.DECIMAL),
    "float": EventType(Kind.FLOAT32),
    "double": EventType(Kind.FLOAT64),
    "boolean": EventType(Kind.BOOLEAN),
    "date": EventType(Kind.DATE),
    "time": EventType(Kind.TIME),
    "dateTime": EventType(Kind.TIMESTAMP),
    "base64Binary": EventType(Kind.BYTES),
    "hexBinary": EventType(Kind.BYTES),
}


def declared(contents: Contents, chain: list[Any]) -> Document:
    """Return the layout that a schema declares. `chain` leads from the root to the record element."""
    root, record = chain[0], chain[-1]
    # An element without a namespace cannot stand under a default one.
    prefix = None if all("{" in each.name for each in contents.descendants(root)) else "tns"
    namespaces = {prefix: root.target_namespace} if root.target_namespace else {}
    # `xsi:type` names a type by a prefix.
    others = {kind.target_namespace for kinds in contents.derived.values() for kind in kinds}
    namespaces |= {f"t{at}": uri for at, uri in enumerate(sorted(others - {root.target_namespace, ""}))}
    return Document(
        _top(contents, record),
        around=tuple(element.name for element in chain[:-1]),
        namespaces=namespaces,
        stands_alone=record.is_global() or record.ref is not None,
        demands=next((name for pair in pairwise(chain) for name in _required(contents, *pair)), None),
        declaration=record,
    )


def _required(contents: Contents, parent: Any, but: Any) -> list[str]:
    attributes = [
        "@" + each.local_name for each in contents.attributes_of(parent).values() if each.use == "required"
    ]
    children = [each.element for each in contents.children_of(parent).values() if not each.optional]
    return attributes + [each.local_name for each in children if each is not but]


def _top(contents: Contents, element: Any) -> Node:
    contents.count(0, restart=True)
    return _element(contents, element, ())


def _element(contents: Contents, element: Any, above: tuple[Any, ...]) -> Node:
    contents.count(len(above))
    name = contents.prefixed.get(element.name) or unescape(element.local_name)
    node = Node(name, element.name, Form.FREE, nillable=element.nillable)
    kind, form = element.type, _mark(element, "form")
    if kind in above:
        return replace(node, again=cache(lambda: _top(contents, element)))
    if kind.name == XSD + "anyType":
        return node
    simple, attributes = simple_type(kind), _attributes(contents, element)
    if simple is not None and not attributes and form != Form.RECORD:
        return replace(node, form=Form.JSON) if form == Form.JSON else _simple(node, simple, element)
    node.form, node.attributes = Form.RECORD, attributes
    if simple is not None:
        # In a derived schema, nil stands for the whole record.
        node.text = _simple(Node(TEXT, "", nillable=element.nillable and not form), simple, element)
    elif kind.mixed:
        node.text = Node(TEXT, "", scalar=_STRING, optional=True)
    for child in contents.children_of(element).values():
        inner = _element(contents, child.element, (*above, kind))
        node.children.append(replace(inner, many=child.repeated, optional=child.optional))
    if len(node.children) == 1 and node.children[0].many:
        is_map = form == Form.MAP and [each.name for each in node.children[0].children] == ["key", "value"]
        node.form = Form.MAP if is_map else Form.LIST if form == Form.LIST else Form.RECORD
    return node


def _attributes(contents: Contents, element: Any) -> list[Node]:
    found = []
    for tag, attribute in contents.attributes_of(element).items():
        name = contents.prefixed.get("@" + tag) or "@" + unescape(attribute.local_name)
        optional = attribute.use != "required" and not _mark(attribute, "required")
        found.append(_simple(Node(name, tag, optional=optional), attribute.type, attribute))
    if derived := contents.derived.get(element.type):
        types = {kind.local_name: kind.name for kind in (element.type, *derived) if kind.name}
        name = "@xsi:type" if any(each.name == "@type" for each in found) else "@type"
        symbols = EventType(Kind.ENUM, symbols=tuple(types))
        found.append(Node(name, XSI + "type", scalar=symbols, optional=True, qualified=types))
    return found


def _mark(declaration: Any, name: str) -> Any:
    """Return one of the attributes that we put on the declarations of a derived schema, or None."""
    return (declaration if declaration.ref is None else declaration.ref).elem.get(OURS + name)


def _simple(node: Node, simple: Any, declaration: Any) -> Node:
    base = simple
    while base is not None and not hasattr(base, "item_type") and not hasattr(base, "member_types"):
        base = base.base_type
    if getattr(base, "member_types", None):
        return replace(node, form=Form.FREE)
    if item := getattr(base, "item_type", None):
        return replace(node, form=Form.WORDS, scalar=EventType(Kind.ARRAY, item=_scalar(item)))
    scalar = replace(_scalar(simple), zoned=not _mark(declaration, "local"))
    return replace(
        node,
        form=Form.HEX if XSD + "hexBinary" in base_names(simple) else Form.SCALAR,
        scalar=scalar,
        collapses=scalar.kind in (Kind.STRING, Kind.ENUM) and simple.white_space == "collapse",
        default="" if scalar.kind is Kind.STRING else declaration.default or declaration.fixed or "",
    )


def _scalar(simple: Any) -> EventType:
    bases = base_names(simple)
    found = next((ours for name, ours in _BUILT_IN.items() if XSD + name in bases), _STRING)
    if found is _STRING and (symbols := getattr(simple, "enumeration", None)):
        return EventType(Kind.ENUM, symbols=tuple(dict.fromkeys(map(str, symbols))))
    if found == EventType(Kind.DECIMAL):
        return replace(found, precision=_facet(simple, "totalDigits"), scale=_facet(simple, "fractionDigits"))
    return found


def _facet(simple: Any, name: str) -> int | None:
    while simple is not None and XSD + name not in getattr(simple, "facets", {}):
        simple = simple.base_type
    return None if simple is None else int(simple.facets[XSD + name].value)
