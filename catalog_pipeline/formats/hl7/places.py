"""Gives each position in a segment its field: a path from the standard's names, and a verdict by its type."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from catalog_pipeline.formats.hl7.standard import Element, component_of, field_of
from catalog_pipeline.model.columns import Leaf, Stated
from catalog_pipeline.model.fields import SCRUBBED, FieldType, Wording
from catalog_pipeline.model.paths import TEXT, FieldPath

# The numbers of a value's field, component and subcomponent.
Position = tuple[int, int, int]

_NOT_PERSONAL = ("classification", None)
_STATED: dict[str, Stated] = {
    "structure": (_NOT_PERSONAL, ("mask", "keep")),
    "plain": (_NOT_PERSONAL,),
    "judged": (),
    "doubtful": ((SCRUBBED, Wording.PROSE.value),),
}
_SOMEONE_ELSE = re.compile("contact|mother|spouse|employer")
_PATIENT_ID = "PID", (3, 1, 1)
_PAIRS = {"identifier": 0, "text": 1}


class Slot(NamedTuple):
    """The column of a value."""

    path: FieldPath
    leaf: Leaf
    order: tuple[int, ...]
    half: int | None = None  # 0 for a code and 1 for its text, where the two are masked as one


class Place(NamedTuple):
    slot: Slot
    otherwise: Slot
    fits: re.Pattern[str] | None = None
    is_listed: bool = False
    is_term: bool = False


def _leaf(kind: str, is_number: bool = False, symbols: tuple[str, ...] = ()) -> Leaf:
    stated = _STATED.get(kind, (("classification", kind),))
    stated += (("symbols", symbols),) if symbols else ()
    return Leaf(None if is_number else FieldType.STRING, repeated=True, stated=stated)


_OUTSIDE_SEGMENTS = Slot((TEXT,), _leaf("FREE_TEXT"), ())


@lru_cache(maxsize=1 << 14)
def place_of(segment: str, position: Position, value_type: str) -> Place:
    """Return the place of a position. `value_type` is what an OBX declares for its value."""
    if not segment:
        return Place(_OUTSIDE_SEGMENTS, _OUTSIDE_SEGMENTS)
    elements, names = _elements(segment, position, value_type)
    described = " ".join([segment, *(f"{each.type}:{each.name}" for each in elements)])
    rule: dict[str, Any] = next((rule for at, rule in _rules() if at.search(described)), {"is": "doubtful"})
    half = _PAIRS.get(names[-1].removeprefix("alternate_")) if rule.get("paired") else None
    if half is not None:
        names[-1] = re.sub("identifier|text", "code_and_text", names[-1])
    elif (segment, position) == _PATIENT_ID:
        names[-1] = "patient_id"  # by this name, categories are drawn for each patient
    elif rule["is"] == "FIRST_NAME" and (whose := _SOMEONE_ELSE.search(names[0])):
        names[-1] = f"{whose[0]}_{names[-1]}"  # so that the segment's sex does not follow it
    is_number = bool(elements) and elements[-1].type == "NM" and rule["is"] == "HEALTH"
    otherwise = (segment, *names[:-1], f"{names[-1]}#other")
    return Place(
        Slot((segment, *names), _leaf(rule["is"], is_number, tuple(rule.get("symbols", ()))), position, half),
        Slot(otherwise, _leaf(rule.get("otherwise", "doubtful")), position),
        rule.get("fits"),
        rule.get("listed", False),
        rule.get("term", False),
    )


def _elements(segment: str, position: Position, value_type: str) -> tuple[list[Element], list[str]]:
    """Return the field and the parts of it that hold a position, and their names in a path.

    Whatever stands after the first part of a simple type is another value of it.
    """
    number, *inner = position
    field = field_of(segment, number)
    is_observation = (segment, number) == ("OBX", 5)
    if field is None or (field.type == "varies" and not is_observation):
        names = [f"{number}_{field.name}" if field else str(number), "_".join(map(str, inner))]
        return [], [names[0], names[1].removesuffix("_1")]
    names = [f"{number}_{field.name}"]
    if is_observation:
        is_known = value_type in ("NM", "DT", "DTM", "TM", "TN", "ID", "IS") or component_of(value_type, 1)
        field = Element(value_type if is_known else "TX", field.name)
        names.append(field.type)
    elements = [field._replace(type="IS") if is_observation and field.type == "ID" else field]
    for part in inner:
        if not component_of(elements[-1].type, 1) or elements[-1].type in ("FN", "SAD", "TS"):
            break
        elements.append(component_of(elements[-1].type, part) or Element("", str(part)))
        names.append(elements[-1].name)
    return elements, names


@cache
def _rules() -> list[tuple[re.Pattern[str], dict[str, Any]]]:
    book = tomllib.loads(Path(__file__).with_name("rules.toml").read_text())

    def compiled(pattern: str) -> re.Pattern[str]:
        return re.compile(re.sub(r"\{([A-Z]+)\}", lambda name: book["patterns"][name[1]], pattern), re.S)

    return [
        (compiled(rule["at"]), rule | ({"fits": compiled(rule["fits"])} if "fits" in rule else {}))
        for rule in book["rules"]
    ]
