"""The conditions by which a JSON Schema ties the fields of a record together."""

import json
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from catalog_pipeline.model.fields import NUMERIC, Field, FieldType
from catalog_pipeline.model.paths import FieldPath

_CONDITIONS = ("if", "then", "else", "not", "oneOf", "anyOf", "dependentSchemas", "dependencies")
_LITERALS = (*NUMERIC, FieldType.BOOLEAN, FieldType.MIXED)


class Conditions:
    """Judges a record by the fields that conditions name. `faults` gives the errors of a whole record."""

    def __init__(
        self, document: Any, fields: Mapping[FieldPath, Field], faults: Callable[[Any], set[Hashable]]
    ) -> None:
        names = set(_names(document, document, is_inside=False, followed=set()))
        named = {path: node for path, node in fields.items() if node.is_leaf and path[-1] in names}
        # The fields of a document in a cell are unknown to the schema.
        self.fields = [
            node
            for path, node in named.items()
            if not any(
                path[:depth] in fields and fields[path[:depth]].is_leaf for depth in range(1, len(path))
            )
        ]
        self._repeated = {path for path, node in fields.items() if node.repeated}
        self._faults = faults

    def faults(self, texts: Sequence[str | None]) -> set[Hashable]:
        """Return the errors of a record that has only these values, one for each of `fields`."""
        record: dict[str, Any] = {}
        for node, text in zip(self.fields, texts, strict=True):
            if text is not None:
                self._put(record, node.path, _typed(text, node))
        return self._faults(record)

    def _put(self, record: Any, path: FieldPath, value: Any) -> None:
        for depth, name in enumerate(path, 1):
            member = value if depth == len(path) else {}
            is_list = path[:depth] in self._repeated and path[: depth - 1] not in self._repeated
            record = record.setdefault(name, [member])[0] if is_list else record.setdefault(name, member)


def _typed(text: str, node: Field) -> Any:
    if node.type in _LITERALS:
        with suppress(ValueError):
            return json.loads(text)
    return text


def _names(part: Any, document: Any, is_inside: bool, followed: set[str]) -> Iterator[str]:
    """Yield the names of the properties within conditions, also where those refer to other parts."""
    if isinstance(part, list):
        for each in part:
            yield from _names(each, document, is_inside, followed)
    for keyword, inner in part.items() if isinstance(part, dict) else ():
        if is_inside and keyword in ("properties", "required") and isinstance(inner, dict | list):
            yield from map(str, inner)
        if keyword in ("dependentSchemas", "dependencies") and isinstance(inner, dict):
            yield from inner
        if is_inside and keyword == "$ref" and str(inner).startswith("#/") and str(inner) not in followed:
            followed.add(inner)
            steps, inner = inner.split("/")[1:], document
            for step in steps:
                inner = inner.get(step) if isinstance(inner, dict) else None
        yield from _names(inner, document, is_inside or keyword in _CONDITIONS, followed)
