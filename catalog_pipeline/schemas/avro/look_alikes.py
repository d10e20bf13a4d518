"""The records of a union that their values do not tell apart, and the member that names them in events."""

from itertools import combinations
from typing import Any

from catalog_pipeline.schemas.avro.types import AvroType

BRANCH = "#branch"

# Other formats spell the kinds of one family alike.
_FAMILIES = {
    **dict.fromkeys(("int", "long", "float", "double"), "number"),
    **dict.fromkeys(("string", "enum", "bytes", "fixed"), "text"),
    "map": "record",
}


def look_alikes(union: AvroType) -> set[AvroType]:
    """Return the records of a union that may hold the same value as another of them."""
    records = [each for each in union.inner if each.kind == "record"]
    return {each for pair in combinations(records, 2) if _may_be_equal(*pair) for each in pair}


def named_record(branches: list[AvroType], name: object) -> AvroType | None:
    """Return the record that has this full name, or else the only one with such a short name or alias."""
    records = [each for each in branches if each.kind == "record"]
    found = [each for each in records if each.name == name] or [
        each
        for each in records
        if _short(name) in map(_short, (each.name, *each.definition.get("aliases", ())))
    ]
    return found[0] if len(found) == 1 else None


def without_name(value: Any, avro: AvroType) -> Any:
    """Return a value of a type without the member that names its branch."""
    if (
        type(value) is dict
        and BRANCH in value
        and avro.kind == "record"
        and BRANCH not in avro.own_names.values()
    ):
        return {name: member for name, member in value.items() if name != BRANCH}
    return value


def _short(name: object) -> str:
    return str(name).rpartition(".")[2]


def _may_be_equal(one: AvroType, other: AvroType) -> bool:
    if set(one.own_names.values()) != set(other.own_names.values()):
        return False
    own, others = (
        dict(zip(each.own_names.values(), each.fields.values(), strict=True)) for each in (one, other)
    )
    return all(_families(own[name]) & _families(others[name]) for name in own)


def _families(avro: AvroType) -> set[str]:
    if avro.kind == "union":
        return {family for each in avro.inner for family in _families(each)}
    return {"number", "text"} if avro.logical else {_FAMILIES.get(avro.kind, avro.kind)}
