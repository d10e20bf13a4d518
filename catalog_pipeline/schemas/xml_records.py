"""Chooses the record element, in the same way for XML schemas and data files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from catalog_pipeline.model.paths import FieldPath

# The root and record elements of the files that are written without a schema of the user's.
WRITTEN = ("records", "record")
# This many of a kind are records even beside other data. Fewer may be the lines of one invoice.
MANY = 20
_ENVELOPE = re.compile(
    r"(file|export|batch|report)?[_-]?(head(er)?|kopf|meta(data)?|info|footer|trailer|summary|schema|source"
    r"|version|status|page|(record|row|total)?[_-]?count|timestamp|(created|generated|exported)[_-]?(at|on|by)?)",
    re.IGNORECASE,
)
_COLLECTION = re.compile(r".*([^su]s|list|set|table)|arrayof.*|root|data(root)?|export|people|staff|feed")
_ITEM = re.compile(r"row|record|item|entry")


@dataclass
class Outline:
    """What the elements at one path look like."""

    most: int = 1  # under one parent
    has_text: bool = False
    attributes: set[str] = field(default_factory=set)
    children: dict[str, Outline] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.has_text + len(self.attributes) + sum(child.size for child in self.children.values())

    @property
    def depth(self) -> int:
        return 1 + max((child.depth for child in self.children.values()), default=0)

    @property
    def is_structure(self) -> bool:
        return bool(self.children or (self.attributes and not self.has_text))


def find_records(root: str, outline: Outline) -> FieldPath:
    """Return the path from the root to the record element, which is the root if there is no list."""
    if (root, *outline.children) == WRITTEN:
        return WRITTEN
    found = list(_lists((root,), outline, []))
    return max(found, key=lambda item: item[1].most * item[1].size)[0] if found else (root,)


def _lists(path: FieldPath, parent: Outline, outside: list[Outline]) -> Iterator[tuple[FieldPath, Outline]]:
    """Yield the outermost elements that may be records. `outside` is the data that lies beside `parent`."""
    data = {name: child for name, child in parent.children.items() if not _ENVELOPE.fullmatch(name)}
    for name, child in parent.children.items():
        siblings = [other for other in data.values() if other is not child]
        beside = outside + siblings
        if child.most == 1 and name not in data:
            continue
        inner = list(_lists((*path, name), child, beside)) if child.most == 1 else []
        if inner:
            yield from inner
        elif _is_record(path[-1].lower(), name.lower(), child, beside, alone=not siblings):
            yield (*path, name), child


def _is_record(parent: str, name: str, element: Outline, beside: list[Outline], *, alone: bool) -> bool:
    if element.most >= MANY:
        # An entity has nested parts of its own beside its long list.
        flat = all(other.depth <= 2 for other in beside)
        return (alone or flat) if element.is_structure else not beside
    named_for_it = parent != name and parent.startswith(name[: max(3, len(name) - 1)])
    if not element.is_structure:
        return named_for_it and not beside and element.most > 1
    if element.most == 1 and not (named_for_it or _COLLECTION.fullmatch(parent) or _ITEM.fullmatch(name)):
        return False
    return not beside or (alone and element.size > 2 * sum(max(1, other.size) for other in beside))
