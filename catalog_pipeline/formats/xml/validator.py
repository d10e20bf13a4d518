"""Checks a record against a user's XML schema. The messages of xmlschema quote values, so none is kept."""

import re
from collections.abc import Callable
from copy import deepcopy
from itertools import takewhile
from typing import Any

from lxml import etree

from catalog_pipeline.formats.xml.parsers import Element, local_name
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.schemas.xsd.names import unescape
from catalog_pipeline.schemas.xsd.nodes import XSD

_ATTRIBUTE = re.compile(r"(?:missing required )?attribute '?(?:\{[^}]*\}|[\w.-]+:)?([\w.-]+)['=]")


class Validator:
    """Validates records with libxml2, which is fast, and has xmlschema judge and explain any that fail."""

    def __init__(self, text: str, declaration: Any, is_data: Callable[[str], bool]) -> None:
        self._declaration, self._is_data = declaration, is_data
        self._quick = _compiled(text, declaration)

    def check(self, record: Element) -> None:
        # libxml2 notes IDs in the tree that it checks, so it gets one of its own.
        if self._quick and self._quick.validate(deepcopy(record)):
            return
        namespaces = {prefix or "": uri for prefix, uri in record.nsmap.items()}
        if (error := next(self._declaration.iter_errors(record, namespaces=namespaces), None)) is not None:
            raise _described(error, record, self._is_data)


def _compiled(text: str, declaration: Any) -> etree.XMLSchema | None:
    """Compile a schema for libxml2, or return None if that would open other files or fails."""
    try:
        root = etree.fromstring(text.encode(), etree.XMLParser(encoding="utf-8", resolve_entities=False))
        if root.find(".//*[@schemaLocation]") is not None or root.find(XSD + "import") is not None:
            return None
        if declaration.ref is None and not declaration.is_global():  # only a global element can be a root
            position = list(declaration.schema.root.iter(XSD + "element")).index(declaration.elem)
            local = deepcopy(list(root.iter(XSD + "element"))[position])
            for name in ("minOccurs", "maxOccurs", "form"):
                local.attrib.pop(name, "")
            root.append(local)
        return etree.XMLSchema(root)
    except etree.LxmlError:
        return None


def _described(error: Any, record: Element, is_data: Callable[[str], bool]) -> InvalidEventError:
    element = record if error.elem is None else error.elem
    inside = takewhile(lambda each: each is not record, (element, *element.iterancestors()))
    names = [local_name(each.tag) for each in inside][::-1]
    if hasattr(error, "expected"):
        more, reason = _misplaced(error)
    else:
        more, reason = (
            [f"@{found[1]}"] if (found := _ATTRIBUTE.match(error.reason or "")) else [],
            _broken(error),
        )
    path = takewhile(lambda name: not is_data(name.lstrip("@")), map(unescape, names + more))
    return InvalidEventError(tuple(path), reason)


def _misplaced(error: Any) -> tuple[list[str], str]:
    expected = [each.local_name for each in error.expected or () if each.name]
    if error.index >= len(error.elem):
        return expected[:1], "is required, or required more often" if expected else "is not complete"
    hint = f"; it expects {' or '.join(expected)}" if expected else ""
    return [local_name(error.elem[error.index].tag)], f"is not allowed here by the schema{hint}"


def _broken(error: Any) -> str:
    rule = error.validator
    if type(rule).__name__.endswith(("Facet", "Facets", "Assert")):
        return f"breaks the schema's {local_name(rule.elem.tag)}"
    if "fixed value" in (error.reason or ""):
        return "differs from the schema's fixed value"
    return "is not valid by the schema"
