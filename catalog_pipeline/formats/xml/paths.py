"""Gives XML elements and attributes their field paths."""

from collections.abc import Mapping
from typing import Protocol

from lxml import etree

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.tree.labels import label_key
from catalog_pipeline.formats.tree.layout import LONGEST_NAME, Layout, folds
from catalog_pipeline.formats.xml.parsers import Element, Namespaces, local_name
from catalog_pipeline.formats.xml.text import TOO_DEEP
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS
from catalog_pipeline.model.paths import FieldPath


class Scoped(Protocol):
    """An element, as far as the prefixes of its name and attributes go."""

    @property
    def prefix(self) -> str | None: ...

    @property
    def nsmap(self) -> Namespaces: ...


def prefixed_name(key: str, element: Scoped) -> str:
    """Return `key` with its namespace prefix. It is the element's tag, or `@` and an attribute's name."""
    if not key.startswith("@"):
        return f"{element.prefix}:{local_name(key)}" if element.prefix else local_name(key)
    name = etree.QName(key[1:])
    prefixes = {uri: prefix for prefix, uri in element.nsmap.items() if prefix}
    return f"@{prefixes.get(name.namespace, 'xml')}:{name.localname}" if name.namespace else key


def plain_name(key: str) -> str:
    return "@" + local_name(key[1:]) if key.startswith("@") else local_name(key)


def with_parent(element: Element) -> str:
    """Return an element's name after its parent's, such as `row/field`."""
    return "/".join(local_name(each.tag) for each in (element.getparent(), element) if each is not None)


def label_of(element: Element) -> tuple[str, str]:
    """Return the name and text of the attribute or child that labels an element, as `name` and `email`."""
    texts = {local_name(name): str(text) for name, text in element.items()}
    texts |= {local_name(child.tag): child.text or "" for child in element[:4] if not len(child)}
    return (key := label_key(texts)) or "", texts.get(key, "").strip()


class Paths:
    """Assigns field paths for a whole file, so that a path is the same in every chunk."""

    def __init__(self, options: ReadOptions, *, split_clashes: bool = True) -> None:
        self._is_personal = options.is_personal
        self._prefixed: Mapping[str, str] = options.settings.get("prefixed", {})
        self._split_clashes = split_clashes
        self._known: dict[tuple[FieldPath, str], FieldPath] = {}
        self._taken: set[FieldPath] = set()
        self.containers = {declared.path for declared in options.declared if not declared.is_leaf}
        self.folds = folds(options.declared)
        self.labelled = frozenset(options.settings.get("labelled", ()))
        self.layout = Layout(ReadOptions(options.is_personal))

    def below(self, parent: FieldPath, key: str, element: Scoped) -> FieldPath:
        if (parent, key) not in self._known:
            self.check(key)
            if len(parent) >= MAX_DEPTH:
                raise InputError(TOO_DEEP)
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
        if len(name := local_name(key.removeprefix("@"))) > LONGEST_NAME:
            raise InputError(f"an element or attribute has a name of more than {LONGEST_NAME:,} characters")
        if self._is_personal(name):
            raise InputError("an element or attribute is named for a personal value, which cannot be masked")
