"""The content of a compiled XML schema's elements, and the choice of its root and record elements."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from catalog_pipeline.model.errors import InputError, check_choice
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS
from catalog_pipeline.schemas.envelopes import UNKNOWN, Envelope
from catalog_pipeline.schemas.xml_records import Outline, find_records
from catalog_pipeline.schemas.xsd.nodes import XSD


@dataclass(frozen=True)
class Child:
    element: Any
    repeated: bool = False
    optional: bool = False


class Contents:
    """What each element of a compiled schema may hold."""

    def __init__(self, schema: Any) -> None:
        self.prefixed: dict[str, str] = {}
        self._schema = schema
        self._children: dict[Any, dict[str, Child]] = {}
        self._declarations: dict[Any, dict[tuple[str, str], list[Any]]] = {}
        self.derived: dict[Any, list[Any]] = {}
        self._visits = 0
        for kind in schema.maps.types.values():
            base = kind.base_type if kind.is_complex() and not kind.name.startswith(XSD) else None
            while base is not None and base.is_complex() and base.name != XSD + "anyType":
                self.derived.setdefault(base, []).append(kind)
                base = base.base_type

    def to_records(self, name: str | None = None) -> list[Any]:
        """Return the elements from the root down to the record element, which may be given by name.

        The root is the largest global element that no other one holds.
        """
        elements = [element for element in self._schema.maps.elements.values() if not element.abstract]
        own = [element for element in elements if element.target_namespace == self._schema.target_namespace]
        if not own:
            raise InputError("the schema declares no global element")
        held = {child.name for each in own for child in self.descendants(each) if child.name != each.name}
        roots = [each for each in own if each.name not in held] or own[:1]
        root, outline = max(((each, self.outline(each)) for each in roots), key=lambda pair: pair[1].size)
        chain = [root]
        for step in find_records(root.local_name, outline)[1:]:
            children = (child.element for child in self.children_of(chain[-1]).values())
            chain.append(next(child for child in children if child.local_name == step))
        if name is None:
            return chain
        choices = {each.local_name: [each] for each in own}
        choices |= {each.local_name: chain[:depth] for depth, each in enumerate(chain, 1)}
        chosen = choices[check_choice("element", name, choices)]
        self.outline(chosen[0])  # notes the names that clash
        return chosen

    def to_events(self, name: str | None = None) -> list[Any]:
        """Return `to_records`, or just the root if more than an envelope may lie outside the records."""
        chain = self.to_records(name)
        envelope = Envelope()
        for parent, child in pairwise(chain if name is None else ()):
            members = _members(self.outline(parent))
            envelope.add({name: each for name, each in members.items() if name != child.local_name})
        return chain if envelope.wraps(None) else chain[:1]

    def descendants(self, element: Any) -> Iterator[Any]:
        seen, pending = {element.type}, [element]
        while pending:
            for child in self.children_of(pending.pop()).values():
                yield child.element
                if child.element.type not in seen:
                    seen.add(child.element.type)
                    pending.append(child.element)

    def outline(self, element: Any, above: tuple[Any, ...] = (), most: int = 1) -> Outline:
        self.count(len(above), restart=not above)
        attributes, children = self.attributes_of(element), self.children_of(element)
        self._note_clashes({"@" + name: found for name, found in attributes.items()})
        self._note_clashes({name: child.element for name, child in children.items()})
        outline = Outline(most, has_text(element.type), set(attributes))
        if element.type not in above:
            for child in children.values():
                inner = self.outline(child.element, (*above, element.type), 1 + child.repeated)
                outline.children[child.element.local_name] = inner
        return outline

    def _kinds(self, element: Any) -> list[Any]:
        """Return an element's complex type, and those that `xsi:type` may put in its place."""
        return [element.type, *self.derived.get(element.type, [])] if element.type.is_complex() else []

    def attributes_of(self, element: Any) -> dict[str, Any]:
        attributes = (item for kind in self._kinds(element) for item in kind.attributes.items())
        return {name: attribute for name, attribute in attributes if name and attribute.use != "prohibited"}

    def children_of(self, element: Any) -> dict[str, Child]:
        if element.type not in self._children:
            children = self._children[element.type] = {}
            for kind in self._kinds(element):
                found = list(_particles(kind.content, False, kind is not element.type))
                counts = Counter(child.element.name for child in found)
                for child in found:
                    repeated = child.repeated or counts[child.element.name] > 1
                    children.setdefault(child.element.name, Child(child.element, repeated, child.optional))
        return self._children[element.type]

    def declarations_of(self, element: Any, member: Any) -> list[Any]:
        """Return every declaration of a child or attribute. Each branch of a choice may have its own."""
        if element.type not in self._declarations:
            found = self._declarations[element.type] = {}
            for kind in self._kinds(element):
                children = (child.element for child in _particles(kind.content, False, False))
                for each in (*kind.attributes.values(), *children):
                    found.setdefault((each.elem.tag, each.name), []).append(each)
        return self._declarations[element.type][member.elem.tag, member.name]

    def _note_clashes(self, named: dict[str, Any]) -> None:
        counts = Counter(item.local_name for item in named.values())
        for key, item in named.items():
            if counts[item.local_name] > 1 and "{" in key:
                uri = item.name[1:].partition("}")[0]
                known = {**item.namespaces, **self._schema.namespaces}
                if prefix := next((prefix for prefix in known if prefix and known[prefix] == uri), None):
                    self.prefixed[key] = f"{key.partition('{')[0]}{prefix}:{item.local_name}"

    def count(self, depth: int, *, restart: bool = False) -> None:
        self._visits = 0 if restart else self._visits + 1
        if depth > MAX_DEPTH or self._visits > MAX_FIELDS:
            raise InputError(f"the schema has more than {MAX_FIELDS:,} elements or {MAX_DEPTH} levels")


def _particles(particle: Any, repeated: bool, optional: bool) -> Iterator[Child]:
    """Yield the elements of a content model. Wildcards and simple content have none."""
    from xmlschema.validators import XsdElement, XsdGroup

    if not isinstance(particle, XsdElement | XsdGroup) or particle.max_occurs == 0:
        return
    repeated |= particle.max_occurs != 1
    optional |= particle.min_occurs == 0
    if isinstance(particle, XsdGroup):
        for member in particle:
            yield from _particles(
                member, repeated, optional or (particle.model == "choice" and len(particle) > 1)
            )
    else:
        choices = [element for element in (particle, *particle.iter_substitutes()) if not element.abstract]
        yield from (Child(element, repeated, optional or len(choices) > 1) for element in choices)


def has_text(kind: Any) -> bool:
    return bool(kind.is_simple() or kind.has_simple_content() or kind.mixed)


def base_names(simple: Any) -> set[str]:
    names = set()
    while simple is not None and not (simple.is_simple() and simple.is_list()):
        names.add(simple.name)
        simple = simple.base_type
    return names


def simple_type(kind: Any) -> Any:
    """Return the type of an element's text, or None if it may hold more than text and attributes."""
    return kind if kind.is_simple() else kind.content if kind.has_simple_content() else None


def _members(outline: Outline) -> dict[str, Any]:
    children = {name: _members(child) or UNKNOWN for name, child in outline.children.items()}
    return dict.fromkeys(outline.attributes, UNKNOWN) | children
