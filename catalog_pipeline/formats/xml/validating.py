"""Checks a record against a user's XML schema. The messages of xmlschema quote values, so none is kept."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from catalog_pipeline.formats.xml.pieces import Element, local_name
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.schemas.xsd.names import unescape

_ATTRIBUTE = re.compile(r"(?:missing required )?attribute '?(?:\{[^}]*\}|[\w.-]+:)?([\w.-]+)['=]")


def validate(record: Element, declaration: Any, is_data: Callable[[str], bool]) -> None:
    namespaces = {prefix or "": uri for prefix, uri in record.nsmap.items()}
    error = next(declaration.iter_errors(record, namespaces=namespaces), None)
    if error is None:
        return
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
    raise InvalidEventError(tuple(path), reason)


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
