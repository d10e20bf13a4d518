"""The constraints of an XML schema's simple types: their facets, and those of the built-in types."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Any

from catalog_pipeline.model.constraints import NONE, Bound, Constraints, any_of
from catalog_pipeline.model.patterns import is_pattern
from catalog_pipeline.schemas.xsd.contents import base_names, simple_type
from catalog_pipeline.schemas.xsd.nodes import XSD


def _whole(pattern: str) -> Constraints:
    return Constraints(patterns=(f"^(?:{pattern})$",))


_LETTER = "A-Za-zÀ-ÖØ-öø-˿Ͱ-ͽͿ-\u1fff\u3001-\ud7ff"
_BUILT_IN = {
    **{
        name: Constraints.of_integers(range(-(1 << bits - 1), 1 << bits - 1))
        for name, bits in (("byte", 8), ("short", 16), ("int", 32), ("long", 64))
    },
    **{
        f"unsigned{name}": Constraints.of_integers(range(1 << bits))
        for name, bits in (("Byte", 8), ("Short", 16), ("Int", 32), ("Long", 64))
    },
    "positiveInteger": Constraints(minimum=Bound("1")),
    "nonNegativeInteger": Constraints(minimum=Bound("0")),
    "negativeInteger": Constraints(maximum=Bound("-1")),
    "nonPositiveInteger": Constraints(maximum=Bound("0")),
    "NCName": _whole(f"[{_LETTER}_][{_LETTER}0-9_.-]*"),
    "Name": _whole(f"[{_LETTER}_:][{_LETTER}0-9_.:-]*"),
    "NMTOKEN": _whole(f"[{_LETTER}0-9_.:-]+"),
    "language": _whole("[A-Za-z]{1,8}(?:-[A-Za-z0-9]{1,8})*"),
    "gYear": _whole("[0-9]{4}"),
    "gYearMonth": _whole("[0-9]{4}-(?:0[1-9]|1[0-2])"),
    "gMonthDay": _whole("--(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-9])"),
    "hexBinary": _whole("(?:[0-9A-Fa-f]{2})*"),
    "base64Binary": _whole(
        "(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?"
    ),
}
_COUNTS = {
    "length": ("min_length", "max_length"),
    "minLength": ("min_length",),
    "maxLength": ("max_length",),
    "totalDigits": ("total_digits",),
    "fractionDigits": ("fraction_digits",),
}
_BOUND = re.compile(r"(min|max)(In|Ex)clusive")
_ANCHORED = re.compile(r"\^\(\?:(.*)\)\$(?:\(\?!\\n\\Z\))?", re.DOTALL)


def constraints_of(declaration: Any) -> Constraints:
    """Return the constraints on the text of an element or an attribute."""
    if (simple := simple_type(declaration.type)) is None:
        return NONE
    return _of_type(simple) & (NONE if declaration.fixed is None else Constraints(enum=(declaration.fixed,)))


def _of_type(simple: Any) -> Constraints:
    types = list(_derivation(simple))
    found = reduce(and_, map(_own, types))
    if members := next((each.member_types for each in types if getattr(each, "member_types", None)), None):
        return found & any_of(map(_of_type, members))
    if item := next((each.item_type for each in types if getattr(each, "item_type", None)), None):
        return replace(found, min_length=None, max_length=None) & _of_list(item, found)
    names = base_names(simple)
    if XSD + "hexBinary" in names:
        return _in_characters(found, 1, 2)
    return _in_characters(found, 3, 4) if XSD + "base64Binary" in names else found


def _derivation(simple: Any) -> Iterator[Any]:
    """Yield a simple type and those that it restricts. The base of a list is its item, and is left out."""
    while simple is not None:
        yield simple
        is_list = type(simple).__name__ == "XsdList"
        simple = None if is_list or simple.base_type is None else simple_type(simple.base_type)


def _own(simple: Any) -> Constraints:
    if (simple.name or "").startswith(XSD):
        return _BUILT_IN.get(simple.local_name, NONE)
    facets = ((tag.removeprefix(XSD), facet) for tag, facet in simple.facets.items() if tag)
    return reduce(and_, (_of_facet(name, facet) for name, facet in facets), NONE)


def _of_facet(name: str, facet: Any) -> Constraints:
    if name in _COUNTS:
        return Constraints.from_json(dict.fromkeys(_COUNTS[name], int(facet.value)))
    if end := _BOUND.fullmatch(name):
        bound = Bound(facet.elem.get("value").strip(), end[2] == "Ex")
        return NONE if bound.value is None else Constraints.from_json({f"{end[1]}imum": bound})
    if name == "enumeration":
        return Constraints(enum=tuple(dict.fromkeys(each.get("value") for each in facet)))
    if name == "pattern":
        pattern = "|".join(_ANCHORED.sub(r"\1", each.pattern) for each in facet.patterns)
        return _whole(pattern) if is_pattern(pattern) else NONE
    return NONE


def _of_list(item: Any, counts: Constraints) -> Constraints:
    """Return a pattern for items that spaces part. `counts` has their number as its lengths."""
    each = _of_type(item)
    if each.enum:
        one = "|".join(map(re.escape, each.enum))
    elif each.patterns:
        one = _ANCHORED.sub(r"\1", min(each.patterns, key=len))
    elif XSD + "decimal" in base_names(item):
        one = "-?[0-9]+" + r"(?:\.[0-9]+)?" * (XSD + "integer" not in base_names(item))
    else:
        one = rf"\S{{{each.min_length or 1},{each.max_length or ''}}}"
    more = f"{max((counts.min_length or 1) - 1, 0)},{counts.max_length - 1 if counts.max_length else ''}"
    return _whole(f"(?:{one})(?: (?:{one})){{{more}}}")


def _in_characters(found: Constraints, octets: int, characters: int) -> Constraints:
    """Convert lengths in octets, of which each group is spelled by so many characters."""
    lengths = (found.min_length, found.max_length)
    shortest, longest = (each and -(-each // octets) * characters for each in lengths)
    return replace(found, min_length=shortest, max_length=longest)
