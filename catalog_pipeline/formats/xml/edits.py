"""Rebuilds a record element after transforms, keeping every untouched field as it was."""

from collections import Counter
from copy import deepcopy
from dataclasses import replace
from typing import Any

from lxml import etree

from catalog_pipeline.formats.xml.decoder import Decoder
from catalog_pipeline.formats.xml.encoder import fill
from catalog_pipeline.formats.xml.parsers import Element
from catalog_pipeline.model.paths import TEXT, FieldPath
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.xsd.names import escape
from catalog_pipeline.schemas.xsd.nodes import NIL, NO_DATA, Form, Node, conventional


class Editor:
    """Builds a new element, so that nothing of the original comes along unless its field is intact."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder

    def edited(self, value: Any, type: EventType, old: Element, node: Node) -> Element:
        """Return the element that takes the place of `old`, which `node` declares."""
        if type.is_intact:
            made = deepcopy(old)
            made.tail = None
            return made
        made = etree.Element(old.tag, nsmap=old.nsmap)
        if value is not None and type.kind is Kind.RECORD and node.form is Form.RECORD:
            self._fill_record(made, value, type, old, node)
        else:
            fill(made, _node_for(type, node), value)
        return made

    def _fill_record(
        self, made: Element, value: dict[str, Any], type: EventType, old: Element, node: Node
    ) -> None:
        places = _places(type, node)
        for key, text in old.items():
            if key in NO_DATA:
                made.attrib.update({key: text} if key != NIL else {})
                continue
            source = self._decoder.member(node, f"@{key}", old)
            if (name := places.get(source.name)) and value.get(name) is not None:
                member = type.members[name]
                spelled = text if member.is_intact else _text(value[name], member, source)
                made.set(key if name == source.name else _renamed(key, name[1:]), spelled)

        keeps_text = TEXT in places and type.members[TEXT].is_intact
        if TEXT in places and node.text and not keeps_text and value.get(TEXT) is not None:
            made.text = _text(value[TEXT], type.members[TEXT], node.text)
        _add_text(made, old.text, keeps_text)
        turns: Counter[str] = Counter()
        for child in old:
            source = self._decoder.member(node, str(child.tag), child)
            if name := places.get(source.name):
                member, held = type.members[name], value.get(name)
                if source.many and member.item and held:
                    member, held = member.item, held[turns[name]]
                    turns[name] += 1
                made.append(new := self.edited(held, member, child, source))
                new.tag = child.tag if name == source.name else _renamed(str(child.tag), name)
            _add_text(made, child.tail, keeps_text)

        for name, member in type.members.items():
            if name not in places.values() and name in value:
                self._append(
                    made, name, member, value[name], self._found(old, node, type.route_to(member) or ())
                )

    def _append(self, made: Element, name: str, type: EventType, value: Any, sources: list[Element]) -> None:
        """Add a member that a transform made, or lifted out of another element."""
        if type.is_intact and sources and name[:1] not in "@#":
            for source in sources:
                made.append(new := self.edited(value, type, source, Node(name, name)))
                new.tag = _renamed(str(source.tag), name)
        else:
            fill(made, conventional(EventType(Kind.RECORD, members={name: type})).record, {name: value})

    def _found(self, old: Element, node: Node, route: FieldPath) -> list[Element]:
        if not route or node.form is not Form.RECORD or route[0] not in node.members:
            return []
        inner = node.members[route[0]]
        found = [child for child in old if self._decoder.member(node, str(child.tag), child) is inner]
        return self._found(found[0], inner, route[1:]) if found and route[1:] else found


def _places(type: EventType, node: Node) -> dict[str, str]:
    """Return the new name of each member that stays where it is, as an attribute, text or element."""
    places: dict[str, str] = {}
    for name, member in type.members.items():
        old, *deeper = type.route_to(member) or ("",)
        is_alike = name == old or (TEXT not in (name, old) and name.startswith("@") == old.startswith("@"))
        if old in node.members and not deeper and is_alike:
            places.setdefault(old, name)
    return places


def _node_for(type: EventType, old: Node) -> Node:
    """Keep a declaration that still fits, as it may ask for hexadecimal or a list of words."""
    declared = old.type.item if old.many and old.type.item else old.type
    return old if replace(declared, nullable=type.nullable) == type else conventional(type).record


def _text(value: Any, type: EventType, old: Node) -> str:
    fill(holder := etree.Element("holder"), _node_for(type, old), value)
    return holder.text or ""


def _add_text(element: Element, text: str | None, is_kept: bool) -> None:
    """Append text that is kept, or that is only layout."""
    if not text or not (is_kept or text.isspace()):
        return
    if len(element):
        element[-1].tail = (element[-1].tail or "") + text
    elif is_kept or not element.text:
        element.text = (element.text or "") + text


def _renamed(tag: str, name: str) -> str:
    """Return the tag of a new name in the same namespace."""
    return "".join(tag.rpartition("}")[:2]) + escape(name)
