"""The XML layout of events, which follows a schema's declarations or the fixed rule of `conventional`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from catalog_pipeline.model.paths import TEXT, FieldPath
from catalog_pipeline.model.types import ANYTHING, EventType, Kind
from catalog_pipeline.schemas.xml_records import WRITTEN
from catalog_pipeline.schemas.xsd.names import escape

XSD = "{http://www.w3.org/2001/XMLSchema}"
XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
NIL = XSI + "nil"
NO_DATA = {NIL, XSI + "schemaLocation", XSI + "noNamespaceSchemaLocation"}
# The namespace of the attributes with which a derived schema says what XSD cannot.
OURS = "{urn:catalog-pipeline:events}"

_NOT_TEXT = (Kind.RECORD, Kind.ARRAY, Kind.MAP, Kind.ANY)


class Form(StrEnum):
    SCALAR = "scalar"
    HEX = "hex"  # bytes
    WORDS = "words"  # an array, parted by spaces
    RECORD = "record"
    LIST = "list"  # an array of `item` elements
    MAP = "map"  # `entry` elements, each with a `key` and a `value`
    JSON = "json"  # any value, as JSON text
    FREE = "free"  # any content


@dataclass(eq=False)
class Node:
    """An element, an attribute, or the text of an element that has more."""

    name: str  # in events
    tag: str  # with its namespace, as lxml spells it
    form: Form = Form.SCALAR
    scalar: EventType = ANYTHING  # the type, if it is not a record, list or map
    many: bool = False
    optional: bool = False
    nillable: bool = False
    attributes: list["Node"] = field(default_factory=list)
    text: "Node | None" = None
    children: list["Node"] = field(default_factory=list)
    collapses: bool = False  # white space around its text, and runs of it, do not count
    default: str = ""  # what it means when empty
    qualified: Mapping[str, str] = field(default_factory=dict)  # of `xsi:type`: the full name of each type
    again: Callable[[], "Node"] | None = None  # at the cut of a recursive type: its next levels

    @cached_property
    def members(self) -> dict[str, "Node"]:
        return {each.name: each for each in (*self.attributes, self.text, *self.children) if each}

    @cached_property
    def lists(self) -> set[str]:
        return {each.name for each in self.children if each.many}

    @cached_property
    def is_plain(self) -> bool:
        """Return whether this is a single scalar with no default and no whitespace to collapse."""
        return self.form is Form.SCALAR and not (self.many or self.collapses or self.default)

    @cached_property
    def type(self) -> EventType:
        """Return the node's event type as a member of its parent."""
        one = replace(self._content(), nullable=self.nillable or (self.optional and not self.many))
        return EventType(Kind.ARRAY, item=one) if self.many else one

    def _content(self) -> EventType:
        match self.form:
            case Form.RECORD:
                return EventType(
                    Kind.RECORD, members={name: each.type for name, each in self.members.items()}
                )
            case Form.LIST:
                return self.children[0].type
            case Form.MAP:
                return EventType(Kind.MAP, item=self.children[0].children[1].type)
        return self.scalar


@dataclass(frozen=True)
class Document:
    record: Node
    around: tuple[str, ...] = WRITTEN[:1]  # the tags from the root down to the records' parent
    namespaces: Mapping[str | None, str] = field(default_factory=dict)
    stands_alone: bool = True  # the record element may be the root
    demands: str | None = None  # a name outside the records that the schema requires
    declaration: Any = None  # xmlschema's, of the record element

    @property
    def path(self) -> FieldPath:
        """Return the names of the elements from the root to the record element."""
        return tuple(tag.rpartition("}")[2] for tag in (*self.around, self.record.tag))


def conventional(type: EventType) -> Document:
    return Document(_element(WRITTEN[1], type))


def _element(name: str, type: EventType) -> Node:
    node = Node(name, escape(name), scalar=type, nillable=type.nullable)
    item = type.item or ANYTHING
    match type.kind:
        case Kind.ANY:
            node.form = Form.JSON
        case Kind.ARRAY:
            node.form, node.children = Form.LIST, [_repeated("item", item)]
        case Kind.MAP:
            entry = EventType(Kind.RECORD, members={"key": EventType(Kind.STRING), "value": item})
            node.form, node.children = Form.MAP, [_repeated("entry", entry)]
        case Kind.RECORD:
            node.form = Form.RECORD
            _add_members(node, type.members)
    return node


def _repeated(name: str, item: EventType) -> Node:
    return replace(_element(name, item), many=True, optional=True)


def _add_members(node: Node, members: Mapping[str, EventType]) -> None:
    attributes = [name for name, each in members.items() if name[:1] == "@" and each.kind not in _NOT_TEXT]
    for name, member in members.items():
        if name in attributes:
            node.attributes.append(Node(name, escape(name[1:]), scalar=member, optional=member.nullable))
        elif name == TEXT and _is_text(member, alone=len(members) == len(attributes) + 1):
            node.text = Node(name, "", scalar=member, optional=member.nullable)
        elif member.kind is Kind.ARRAY and not member.nullable:
            node.children.append(_repeated(name, member.item or ANYTHING))
        else:
            node.children.append(replace(_element(name, member), optional=member.nullable))


def _is_text(type: EventType, alone: bool) -> bool:
    """Return whether a type can be an element's text: required simple content, or untyped mixed content."""
    return type.kind is Kind.STRING if type.nullable else alone and type.kind not in _NOT_TEXT
