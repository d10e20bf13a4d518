"""Removes possible personal values from the descriptions and annotations that files give their fields."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from catalog_pipeline.model.declarations import declared_pii
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.screen import Screen

_Rule = Callable[[Screen, Any], Any]

# Properties of these origins are quoted from files. What a person or a plugin says is their own affair.
_QUOTED = (SCHEMA, "crawl")


def screened(node: Field, screen: Screen) -> Field:
    """Return the field with only the description, label, annotations and symbols that pass the screen."""
    if node.properties.keys().isdisjoint(_RULES):
        return node
    screen = screen.knowing(node.path)
    properties = {
        name: _property(found, _RULES[name], screen) if name in _RULES else found
        for name, found in node.properties.items()
    }
    return replace(node, properties={name: found for name, found in properties.items() if found})


def screened_annotations(screen: Screen, given: Any) -> dict[str, Any]:
    """Return the annotations that pass. A field that they call personal stays so, whatever is dropped."""
    if not isinstance(given, dict):
        return {}
    kept = screen.attributes(given)
    return kept | {"pii": True} if declared_pii(given) and not declared_pii(kept) else kept


def _property(found: Property | None, rule: _Rule, screen: Screen) -> Property | None:
    if found is None:
        return None
    beneath = _property(found.overruled, rule, screen)
    if found.origin not in _QUOTED:
        return replace(found, overruled=beneath)
    value = rule(screen, found.value)
    return replace(found, value=value, overruled=beneath) if value else beneath


def _description(screen: Screen, text: Any) -> str | None:
    return screen.description(str(text))


def _symbols(screen: Screen, symbols: Any) -> Any:
    return symbols if screen.passes_as_symbols(list(map(str, symbols))) else None


_RULES: dict[str, _Rule] = {
    "description": _description,
    "label": _description,
    "annotations": screened_annotations,
    "symbols": _symbols,
}
