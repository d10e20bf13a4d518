"""Removes possible personal values from what files and their schemas say of fields."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from catalog_pipeline.model.constraints import CONSTRAINTS, Bound, Constraints
from catalog_pipeline.model.declarations import declared_pii
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.screen import Screen, Word

_Rule = Callable[[Screen, Any], Any]

# Properties of these origins are quoted from files. What a person or a plugin says is their own affair.
_QUOTED = (SCHEMA, "crawl")

_CLASS_OR_REPEAT = re.compile(r"\[(?:\\.|[^\]\\])*\]|\\[dDsSwW]|\{[\d,]+\}|(?<!\\)[+*]")
_SYNTAX = re.compile(r"\(\?(?:P<\w+>|<?[:=!]|[a-z]+[:)])|\\[A-Za-z]|(?<!\\)[()|^$?]")
_NAMES = (Word.NAME, Word.GIVEN_NAME, Word.SURNAME)
_ROUND_BOUND = re.compile(r"-?(?:[0.]*(?:\d\.?){0,6}[0.]*|[9.]+)|\d{4}-(?:01-01|12-31)\b.*")


def screened(node: Field, screen: Screen) -> Field:
    """Return the field with only those of its texts, symbols and constraints that pass the screen."""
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


def _constraints(screen: Screen, given: Any) -> Any:
    found = Constraints.from_json(given)
    return replace(
        found,
        enum=found.enum if found.enum and screen.passes_as_symbols(list(found.enum)) else None,
        patterns=tuple(each for each in found.patterns if _names_no_one(screen, each)),
        minimum=_if_round(found.minimum),
        maximum=_if_round(found.maximum),
    ).to_json()


def _names_no_one(screen: Screen, pattern: str) -> bool:
    """Judge a pattern that only lists values as an enum. Any other may hold codes, such as a prefix."""
    shapeless, classes = _CLASS_OR_REPEAT.subn("\n", pattern)
    literals = _SYNTAX.sub("\n", shapeless).replace("\\", "").split("\n")
    if not classes:
        return screen.passes_as_symbols([each for each in literals if each])
    words = re.findall(r"[^\W\d_]{3,}", text := " ".join(literals))
    return not (re.search(r"\d{7}", text) or screen.finds_personal(text)) and not any(
        not (word.isupper() and len(word) < 5)
        and (kind in _NAMES or (kind is Word.UNKNOWN and word.istitle()))
        for word, kind in zip(words, screen.look_up(words), strict=True)
    )


def _if_round(bound: Bound | None) -> Bound | None:
    """Return a bound, unless a profiler may have taken it from the data, as it may a birth date."""
    if bound is None or _ROUND_BOUND.fullmatch(bound.text):
        return bound
    size = int(bound.text.lstrip("-")) if bound.text.lstrip("-").isdecimal() else 0
    return bound if 1 in (size.bit_count(), (size + 1).bit_count()) and size else None


_RULES: dict[str, _Rule] = {
    "description": _description,
    "label": _description,
    "annotations": screened_annotations,
    "symbols": _symbols,
    CONSTRAINTS: _constraints,
}
