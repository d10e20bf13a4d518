"""Decodes an XML element into a value whose scalars are still text."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from catalog_pipeline.formats.xml.parsers import Element
from catalog_pipeline.formats.xml.paths import plain_name, prefixed_name
from catalog_pipeline.model.any_json import dump_any, load_any
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.limits import MAX_DEPTH
from catalog_pipeline.model.paths import TEXT
from catalog_pipeline.schemas.conformer import below, conformer
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.json_values import TOO_DEEP
from catalog_pipeline.schemas.xsd.names import unescape
from catalog_pipeline.schemas.xsd.nodes import NIL, NO_DATA, Form, Node


def is_null(element: Element) -> bool:
    """Return whether an element is marked nil and holds nothing."""
    return _is_nil(element) and not (len(element) or (element.text or "").strip() or _has_attributes(element))


class Decoder:
    """Decodes elements by their declarations. A key is a tag, or `@` and the name of an attribute."""

    def __init__(self, prefixed: Mapping[str, str], is_data: Callable[[str], bool]) -> None:
        self.joined_text = False  # some text stood beside elements, and has lost its place among them
        self._prefixed, self._is_data = prefixed, is_data
        self._known: dict[Node, dict[Any, Node]] = {}

    def value(self, element: Element, node: Node, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            refuse(TOO_DEEP)
        if node.again:
            return conformer(node.again().type, text=True)(self.value(element, node.again(), depth))
        if is_null(element):
            return None
        if node.form in (Form.FREE, Form.JSON):
            value = self._free(element, depth)
            return _from_json(value) if node.form is Form.JSON and isinstance(value, str) else value
        members = self._members(element, node, depth)
        if not (node.children or node.form is Form.RECORD):
            return _from_text(element.text or "", node)
        if node.text and not (node.text.optional or (node.text.nillable and _is_nil(element))):
            members[TEXT] = _from_text(element.text or "", node.text)
        elif text := self._text(element):
            members[TEXT] = text if node.text else refuse("has text that is not in the schema")
        if node.form is Form.RECORD:
            return members
        items = members[node.children[0].name]
        return items if node.form is Form.LIST else _entries(items)

    def member(self, node: Node, key: str, element: Element) -> Node:
        """Return the member of a record that an element or attribute was read as."""
        return self._known_in(node).get(key) or self._member(node, key, prefixed_name(key, element))

    def member_by_key(self, node: Node, key: str) -> Node | None:
        """Return the member for a key, or None if that is for the prefix of its first use to decide."""
        if found := self._known_in(node).get(key):
            return found
        ending = ":" + plain_name(key).removeprefix("@")
        if key not in self._prefixed and any(name.endswith(ending) for name in node.members):
            return None
        return self._member(node, key, plain_name(key))

    def _known_in(self, node: Node) -> dict[Any, Node]:
        return self._known.get(node) or self._known.setdefault(node, _by_key(node))

    def _members(self, element: Element, node: Node, depth: int) -> dict[str, Any]:
        known = self._known_in(node)
        found: dict[str, Any] = {}
        for name, text in element.items():
            if name not in NO_DATA:
                self._add(found, known.get(f"@{name}") or self.member(node, f"@{name}", element), text, depth)
        for child in element:
            member = known.get(child.tag) or self.member(node, str(child.tag), child)
            # Most elements hold text alone.
            if member.is_plain and member.name not in found and not (len(child) or child.keys()):
                found[member.name] = child.text or ""
            else:
                self._add(found, member, child, depth + 1)
        if found.keys() >= node.lists:
            return found
        return {name: found.get(name, []) for name in node.members if name in found or name in node.lists}

    def _add(self, found: dict[str, Any], member: Node, source: Element | str, depth: int) -> None:
        try:
            # Other writers repeat an element where the fixed rule has a list of items.
            repeats = member.many or (member.form is Form.LIST and not _is_list(source, member))
            node = member.children[0] if repeats and not member.many else member
            value = _from_text(source, node) if isinstance(source, str) else self.value(source, node, depth)
            if repeats and isinstance(found.setdefault(member.name, []), list):
                found[member.name].append(value)
            elif member.name in found:
                refuse("occurs more than once, but is no array")
            else:
                found[member.name] = value
        except InvalidEventError as error:
            raise (error if error.reason == TOO_DEEP else below(member.name, error)) from None

    def _member(self, node: Node, key: str, prefixed: str) -> Node:
        """Find a member by its name alone, since there are no namespaces without an XML schema."""
        name = unescape(plain_name(key))
        for each in (self._prefixed.get(key), prefixed, name, plain_name(key), name.lstrip("@")):
            if each in node.members:
                return self._known[node].setdefault(key, node.members[each])
        if self._is_data(name.lstrip("@")):
            refuse("has a member that is not in the schema; its name may be personal")
        raise InvalidEventError((name,), "is not in the schema, so it would be lost")

    def _text(self, element: Element) -> str:
        """Return an element's own text, without the runs of white space that are only layout."""
        runs = [element.text, *(child.tail for child in element)]
        text = "".join(run for run in runs if run and not run.isspace())
        self.joined_text |= bool(text) and text != element.text
        return text

    def _free(self, element: Element, depth: int) -> Any:
        """Decode an element of no declared type as text, or as an object in which repeats are arrays."""
        if depth > MAX_DEPTH:
            refuse(TOO_DEEP)
        attributes = [(f"@{name}", text) for name, text in element.items() if name not in NO_DATA]
        if not (attributes or len(element)):
            return None if is_null(element) else element.text or ""
        found: dict[str, list[Any]] = {TEXT: [text]} if (text := self._text(element)) else {}
        for key, value in (
            *attributes,
            *((str(child.tag), self._free(child, depth + 1)) for child in element),
        ):
            found.setdefault(unescape(plain_name(key)), []).append(value)
        return {name: values if values[1:] else values[0] for name, values in found.items()}


def _is_nil(element: Element) -> bool:
    return element.get(NIL) in ("true", "1")


def _has_attributes(element: Element) -> bool:
    return not NO_DATA.issuperset(element.attrib)


def _by_key(node: Node) -> dict[Any, Node]:
    return {"@" + each.tag: each for each in node.attributes} | {each.tag: each for each in node.children}


def _is_list(source: Element | str, node: Node) -> bool:
    if isinstance(source, str) or (source.text or "").strip() or _has_attributes(source):
        return False
    return all(child.tag == node.children[0].tag for child in source)


def _from_text(text: str, node: Node) -> Any:
    if node.form is Form.WORDS:
        return text.split()
    if node.form is Form.HEX:
        try:
            return bytes.fromhex(text)
        except ValueError:
            refuse("expected bytes, found text that is not hexadecimal")
    if node.qualified:
        return text.strip().rpartition(":")[2]
    return (" ".join(re.findall(r"[^ \t\r\n]+", text)) if node.collapses else text) or node.default


def _from_json(text: str) -> Any:
    """Parse text that is JSON exactly as we write it. Keep any other, as other writers put text here."""
    with suppress(ValueError, TypeError, ArithmeticError, RecursionError):
        if dump_any(value := load_any(text)) == text:
            return value
    return text


def _entries(entries: list[Any]) -> dict[Any, Any]:
    found = {entry.get("key"): entry.get("value") for entry in entries if entry}
    return found if len(found) == len(entries) else refuse("has an empty entry, or the same key twice")
