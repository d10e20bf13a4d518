"""Shows XML trees as leaf columns, and writes replacements back into them.

An element's text is the leaf at the element's own path, whether or not it has attributes or children, so no
path depends on a sibling. Elements are handled a whole column at a time.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
from lxml import etree

from catalog_pipeline.formats.base import MAX_DEPTH, MAX_FIELDS, Chunk, Leaf, ReadOptions
from catalog_pipeline.formats.xml_pieces import Element, local_name
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import FieldType, placeholder
from catalog_pipeline.model.paths import DOCUMENT, TEXT, FieldPath, parse_path

COMMENT = "#comment"
_NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"
_TAIL = "#tail"


def prefixed_name(key: str, element: Element) -> str:
    """`key` is this element's tag, or `@` and the name of one of its attributes, as lxml spells them."""
    if not key.startswith("@"):
        return f"{element.prefix}:{local_name(key)}" if element.prefix else local_name(key)
    name = etree.QName(key[1:])
    prefixes = {uri: prefix for prefix, uri in element.nsmap.items() if prefix}
    return f"@{prefixes.get(name.namespace, 'xml')}:{name.localname}" if name.namespace else key


def plain_name(key: str) -> str:
    return "@" + local_name(key[1:]) if key.startswith("@") else local_name(key)


class Paths:
    """Gives elements and attributes their paths, the same in every chunk of a file."""

    def __init__(self, options: ReadOptions, *, split_clashes: bool = True) -> None:
        self._is_personal = options.is_personal
        self._prefixed: Mapping[str, str] = options.settings.get("prefixed", {})
        self._split_clashes = split_clashes
        self._known: dict[tuple[FieldPath, str], FieldPath] = {}
        self._taken: set[FieldPath] = set()
        self.containers = {declared.path for declared in options.declared if not declared.is_leaf}
        self.folds = {
            declared.path: parse_path(declared.get("recursive"))
            for declared in options.declared
            if declared.get("recursive") is not None
        }

    def below(self, parent: FieldPath, key: str, element: Element) -> FieldPath:
        if (parent, key) not in self._known:
            self.check(key)
            if len(parent) >= MAX_DEPTH:
                raise InputError(f"elements nest more than {MAX_DEPTH} deep")
            if len(self._known) >= MAX_FIELDS:
                raise InputError(f"more than {MAX_FIELDS:,} different elements and attributes")
            path = (*parent, self._prefixed.get(key) or plain_name(key))
            if self._split_clashes and path in self._taken:
                # A clash past the probed part must not slip into a column that was judged without it.
                path = (*parent, prefixed_name(key, element))
            self._taken.add(path)
            self._known[parent, key] = path
        return self._known[parent, key]

    def check(self, key: str) -> None:
        if self._is_personal(local_name(key.removeprefix("@"))):
            raise InputError("an element or attribute is named for a personal value, which cannot be masked")


class Group(NamedTuple):
    """Elements that share a path."""

    elements: list[Element]
    path: FieldPath
    repeated: bool = False
    to_records: FieldPath = ()  # the names that lead from here down to the record element


@dataclass
class _Column:
    """Values and where each lies: in an element's text (None), its tail, or the attribute of that name."""

    values: list[str | None] = field(default_factory=list)
    elements: list[Element] = field(default_factory=list)
    places: list[str | None] = field(default_factory=list)
    repeated: bool = False

    def add(self, value: str | None, element: Element, place: str | None = None) -> None:
        self.values.append(value)
        self.elements.append(element)
        self.places.append(place)


class XmlLeaves(Chunk):
    def __init__(self, groups: list[Group], paths: Paths, *, has_cdata: bool) -> None:
        self._paths = paths
        self._has_cdata = has_cdata
        self._columns: dict[FieldPath, _Column] = {}
        self._folded: set[FieldPath] = set()
        pending = groups[::-1]
        while pending:
            group = pending.pop()
            parents = list(filter(len, group.elements))
            self._gather(group, parents)
            pending += reversed(list(self._children(group, parents)))

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return {
            path: Leaf(None, column.repeated or any(path[: len(top)] == top for top in self._folded))
            for path, column in self._columns.items()
        }

    def column(self, path: FieldPath) -> pa.Array:
        return pa.array(self._columns[path].values, pa.string())

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        for path, replacements in columns.items():
            column = self._columns[path]
            texts = replacements.to_numpy(zero_copy_only=False).tolist()  # far quicker than to_pylist
            plain = not self._has_cdata and path[-1] != COMMENT
            for old, new, element, place in zip(
                column.values, texts, column.elements, column.places, strict=True
            ):
                if new is None or old is None:
                    continue
                try:
                    if plain and place is None:
                        element.text = new
                    else:
                        _put(element, place, new)
                except ValueError:  # a character that XML cannot hold
                    _put(element, place, placeholder(FieldType.STRING))

    def _column(self, path: FieldPath, repeated: bool) -> _Column:
        column = self._columns.setdefault(path, _Column())
        column.repeated |= repeated
        return column

    def _gather(self, group: Group, parents: list[Element]) -> None:
        elements, path = group.elements, group.path
        unnamed = path in ((), (DOCUMENT,))
        text_path = (*path, TEXT) if unnamed else path
        # Where an element is known to be a container, an empty one is no null.
        container = unnamed or bool(group.to_records) or path in self._paths.containers
        has_attributes = any(map(Element.keys, elements))
        if not (parents or has_attributes or container):
            column = self._column(text_path, group.repeated)
            column.values += [element.text or None for element in elements]
            column.elements += elements
            column.places += [None] * len(elements)
            return
        for element in elements:
            runs = _texts(element, container)
            for run in runs:
                self._column(text_path, group.repeated or len(runs) > 1).add(*run)
        if has_attributes:
            self._gather_attributes(group)

    def _gather_attributes(self, group: Group) -> None:
        columns: dict[str, _Column] = {}
        for element in group.elements:
            for name, value in element.items():
                if name == _NIL and value in ("true", "false", "1", "0"):
                    continue
                if name not in columns:
                    path = self._paths.below(group.path, "@" + name, element)
                    columns[name] = self._column(path, group.repeated)
                columns[name].add(value, element, name)

    def _children(self, group: Group, parents: list[Element]) -> Iterator[Group]:
        by_tag: dict[Any, list[Element]] = defaultdict(list)
        for parent in parents:
            for child in parent[:]:
                by_tag[child.tag].append(child)
        by_tag.pop(etree.ProcessingInstruction, None)  # marks the end of a piece
        for tag, children in by_tag.items():
            key = COMMENT if tag is etree.Comment else tag
            on_the_way = group.to_records[:1] == (local_name(key),)
            if on_the_way and len(group.to_records) == 1:
                self._paths.check(key)
                yield Group(children, ())
                continue
            path = self._paths.below(group.path, key, children[0])
            repeated = group.repeated or len(set(map(Element.getparent, children))) < len(children)
            if path in self._paths.folds:
                path = self._paths.folds[path]
                self._folded.add(path)
            yield Group(children, path, repeated, group.to_records[1:] if on_the_way else ())


def _texts(element: Element, container: bool) -> list[tuple[str | None, Element, str | None]]:
    """An element's own runs of text. White space that only lays out other things is no value."""
    text = element.text
    if not (container or len(element) or any(name != _NIL for name in element.attrib)):
        return [(text or None, element, None)]
    runs: list[tuple[str | None, Element, str | None]] = [
        (tail, child, _TAIL) for child in element[:] if (tail := child.tail) and not tail.isspace()
    ]
    if text and not text.isspace():
        return [(text, element, None), *runs]
    if not (runs or container or len(element)) and element.get(_NIL) in ("true", "1"):
        return [(None, element, None)]
    return runs


def _put(element: Element, place: str | None, text: str) -> None:
    if place == _TAIL:
        element.tail = text
    elif place:
        element.set(place, text)
    elif isinstance(element, etree._Comment):
        element.text = re.sub(r"-(?=-|\Z)", "- ", text)
    else:
        # CDATA has no escapes, so it takes only text that every encoding can hold.
        was_cdata = etree.tostring(element, with_tail=False).partition(b">")[2].startswith(b"<![CDATA[")
        fits = text.isascii() and "\r" not in text and "]]>" not in text
        element.text = etree.CDATA(text) if was_cdata and fits else text
