"""Encodes a valid value as an XML element."""

import math
import re
from typing import Any

from lxml import etree

from catalog_pipeline.formats.xml.parsers import Element
from catalog_pipeline.model.any_json import dump_any
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import TEXT
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import below, conformer
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.json_values import KINDS, SPELLINGS
from catalog_pipeline.schemas.xsd.names import escape
from catalog_pipeline.schemas.xsd.nodes import NIL, Form, Node

_NOT_FINITE = {"inf": "INF", "-inf": "-INF", "nan": "NaN"}
_COLLAPSIBLE = re.compile(r"[\t\r\n]|^ | $|  ")
_WORD = re.compile(r"\S+")
_UNFIT = "has a character that XML cannot hold"


def fill(element: Element, node: Node, value: Any) -> None:
    try:
        _fill(element, node, value)
    except ValueError:
        refuse(_UNFIT)


def _fill(element: Element, node: Node, value: Any) -> None:
    if value is None:
        element.set(NIL, "true")
    elif node.again:
        _fill(element, node.again(), conformer(node.again().type, convert=True)(value))
    elif node.form is Form.RECORD:
        _fill_record(element, node, value)
    elif node.form is Form.LIST:
        _add(element, node.children[0], value)
    elif node.form is Form.MAP:
        _add(element, node.children[0], [{"key": key, "value": each} for key, each in value.items()])
    elif node.form is Form.FREE:
        _fill_freely(element, value)
    else:
        element.text = _text(node, value)


def _fill_record(element: Element, node: Node, record: dict[str, Any]) -> None:
    try:
        for member in node.attributes:
            if (value := record.get(member.name)) is not None:
                text = (
                    _prefixed(member.qualified[value], element) if member.qualified else _text(member, value)
                )
                element.set(member.tag, text)
        if node.text:
            member = node.text
            _fill_text(element, member, record.get(TEXT))
        for member in node.children:
            value = record.get(member.name)
            if value is not None or not member.optional or (member.nillable and member.name in record):
                _add(element, member, value)
    except InvalidEventError as error:
        raise below(member.name, error) from None
    except ValueError:
        raise InvalidEventError((member.name,), _UNFIT) from None


def _prefixed(name: str, element: Element) -> str:
    """Return a qualified name with its prefix. lxml would do this, but crashes on the default namespace."""
    full = etree.QName(name)
    prefix = next((each for each, uri in element.nsmap.items() if uri == full.namespace), None)
    return f"{prefix}:{full.localname}" if prefix else full.localname


def _fill_text(element: Element, node: Node, value: Any) -> None:
    if value is None:
        element.attrib.update({NIL: "true"} if node.nillable else {})
    elif node.optional and not value.strip():
        refuse("is blank, so it would be taken for layout")
    else:
        element.text = _text(node, value)


def _add(parent: Element, node: Node, value: Any) -> None:
    for each in value if node.many else (value,):
        _fill(etree.SubElement(parent, node.tag), node, each)


def _fill_freely(element: Element, value: Any) -> None:
    """Fill an element of no declared type, whose scalars will be read back as text."""
    if isinstance(value, list):
        refuse("is an array where the schema has one element")
    if not isinstance(value, dict):
        element.text = _spelled(value)
        return
    namespace = "".join(str(element.tag).rpartition("}")[:2])
    for name, member in value.items():
        if name == TEXT:
            element.text = _spelled(member)
        elif name[:1] == "@":
            element.set(escape(name[1:]), _spelled(member))
        elif member == []:
            refuse("holds an empty array, which would be lost")
        else:
            _add(
                element,
                Node(name, namespace + escape(name), Form.FREE, many=isinstance(member, list)),
                member,
            )


def _text(node: Node, value: Any) -> str:
    if node.form is Form.JSON:
        return dump_any(value)
    if node.form is Form.HEX:
        return str(value.hex().upper())
    if node.form is Form.WORDS:
        words = [_spelled(each, node.scalar.item) for each in value]
        return (
            " ".join(words)
            if all(map(_WORD.fullmatch, words))
            else refuse("has an item that is not one word")
        )
    if node.collapses and _COLLAPSIBLE.search(value):
        refuse("has white space that its type in the schema would lose")
    return value if type(value) is str else _spelled(value, node.scalar)


def _spelled(value: Any, type: EventType | None = None) -> str:
    kind = type.kind if type and type.kind is not Kind.ANY else KINDS.get(value.__class__)
    if kind in (None, Kind.ARRAY, Kind.MAP):
        refuse("is no scalar, but the schema has text here")
    if kind is Kind.BOOLEAN:
        return "true" if value else "false"
    if isinstance(value, float) and not math.isfinite(value):
        return _NOT_FINITE[repr(value)]
    return str(SPELLINGS[kind](value) if kind in SPELLINGS else value)
