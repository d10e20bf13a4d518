"""Derives an XML schema from an event type."""

from lxml import etree

from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.event_types import underivable
from catalog_pipeline.schemas.xsd.nodes import OURS, XSD, Form, Node, conventional

_BUILT_IN = {
    Kind.INT32: "int",
    Kind.INT64: "long",
    Kind.FLOAT32: "float",
    Kind.FLOAT64: "double",
    Kind.BOOLEAN: "boolean",
    Kind.BYTES: "base64Binary",
    Kind.TIMESTAMP: "dateTime",
    Kind.DATE: "date",
    Kind.TIME: "time",
    Kind.DECIMAL: "decimal",
}
_ANY_NUMBER = {"minOccurs": "0", "maxOccurs": "unbounded"}


def derive(type: EventType, name: str = "") -> Schema:
    """Return an XSD for single records and for files of them. Their names are fixed, so `name` is unused."""
    document = conventional(type)
    schema = etree.Element(XSD + "schema", nsmap={"xs": XSD[1:-1], "cp": OURS[1:-1]})
    root = _add(schema, "element", name=document.around[0])
    _add(_add(_add(root, "complexType"), "sequence"), "element", ref=document.record.tag, **_ANY_NUMBER)
    _element(schema, document.record, ())
    return Schema(Language.XSD, etree.tostring(schema, encoding="unicode", pretty_print=True))


def _add(parent: etree._Element, tag: str, **attributes: str) -> etree._Element:
    return etree.SubElement(parent, XSD + tag, attributes)


def _element(parent: etree._Element, node: Node, path: FieldPath) -> None:
    occurs = _ANY_NUMBER if node.many else {"minOccurs": "0"} if node.optional else {}
    element = _add(parent, "element", name=node.tag, **occurs)
    if node.nillable:
        element.set("nillable", "true")
    is_simple = node.text and not node.text.optional
    if node.form in (Form.LIST, Form.MAP, Form.JSON) or is_simple:
        element.set(OURS + "form", node.form)
    if node.form in (Form.SCALAR, Form.JSON):
        element.set("type", _simple(element, node, path))
        return
    content = _add(element, "complexType")
    if node.text and is_simple:
        base = _simple(element, node.text, (*path, node.text.name))
        content = _add(_add(content, "simpleContent"), "extension", base=base)
    else:
        content.attrib.update({"mixed": "true"} if node.text else {})
        sequence = _add(content, "sequence")
        for child in node.children:
            _element(sequence, child, (*path, child.name))
    for each in node.attributes:
        attribute = _add(content, "attribute", name=each.tag)
        attribute.set("type", _simple(attribute, each, (*path, each.name)))
        if not each.optional:  # XSD would demand it of a nil element too
            attribute.set(*((OURS + "required", "true") if node.nillable else ("use", "required")))


def _simple(declaration: etree._Element, node: Node, path: FieldPath) -> str:
    """Return the name of a node's simple type, adding that to the schema unless it is built in."""
    type = node.scalar
    if type.kind is Kind.TIMESTAMP and not type.zoned:
        declaration.set(OURS + "local", "true")
    if type.kind is Kind.ENUM and not type.symbols:
        raise underivable(path, "an XML schema has no enum without symbols")
    base = "xs:" + _BUILT_IN.get(type.kind, "string")
    digits = [("totalDigits", type.precision), ("fractionDigits", type.scale)]
    facets = [("enumeration", each) for each in type.symbols]
    facets += [(facet, str(count)) for facet, count in digits if count is not None]
    if not facets:
        return base
    schema = declaration.getroottree().getroot()
    name = f"{type.kind}{len(schema) - 1}"
    restriction = _add(_add(schema, "simpleType", name=name), "restriction", base=base)
    try:
        for facet, value in facets:
            _add(restriction, facet, value=value)
    except ValueError:
        raise underivable(path, "a symbol has a character that XML cannot hold") from None
    return name
