"""Keeps track of the union branch that an Avro value took, where the value itself does not show it."""

from typing import Any, NamedTuple

from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.avro import AvroType

_UNTYPED = EventType(Kind.ANY)


class Branch(NamedTuple):
    """A value with the Avro type that it was read as, or is to be written as."""

    type: AvroType
    value: Any


def all_types(root: AvroType) -> set[AvroType]:
    """Return a type and all the types in it."""
    seen, pending = {root}, [root]
    for avro in pending:
        pending += (fresh := {*avro.inner, *avro.fields.values()} - seen)
        seen |= fresh
    return seen


def has_choices(root: AvroType) -> bool:
    """Say whether any union in a type has two branches that are not null."""
    unions = (avro for avro in all_types(root) if avro.kind == "union")
    return any(sum(each.kind != "null" for each in union.inner) > 1 for union in unions)


def optional_branch(avro: AvroType) -> AvroType | None:
    """Return the non-null branch of a union of null and one type, or None for any other type."""
    others = [each for each in avro.inner if each.kind != "null"]
    is_optional = avro.kind == "union" and len(avro.inner) == 2 and len(others) == 1
    return others[0] if is_optional and others[0].kind != "union" else None


def with_branches(value: Any, type: EventType, avro: AvroType, original: Any) -> Any:
    """Return a value of `avro` that names, in each union, the branch that its original took.

    Only the choice of branches comes from the original, and no part of the value.
    """
    if value is None or original is None:
        return value
    if avro.kind == "union":
        return _in_union(value, type, avro, original)
    original = _bare(original)
    if avro.kind == "record" and isinstance(value, dict):
        fields = dict(zip(avro.own_names.values(), avro.fields.values(), strict=True))
        return {
            name: with_branches(
                each, type.members.get(name, _UNTYPED), fields[name], _member(type, name, original)
            )
            if name in fields
            else each
            for name, each in value.items()
        }
    if avro.inner and isinstance(value, list | dict) and value.__class__ is original.__class__:
        if len(value) != len(original):
            return value
        pairs = zip(
            *(each.values() if isinstance(each, dict) else each for each in (value, original)), strict=True
        )
        items = [with_branches(each, type.item or _UNTYPED, avro.inner[0], old) for each, old in pairs]
        return dict(zip(value, items, strict=True)) if isinstance(value, dict) else items
    return value


def _in_union(value: Any, type: EventType, union: AvroType, original: Any) -> Any:
    choices = [each for each in union.inner if each.kind != "null"]
    taken = original.type if isinstance(original, Branch) else None
    chosen = choices[0] if len(choices) == 1 else taken and _counterpart(taken, choices)
    return Branch(chosen, with_branches(value, type, chosen, original)) if chosen else value


def _counterpart(taken: AvroType, choices: list[AvroType]) -> AvroType | None:
    """Return the branch with the same definition, else the same name, alias or kind."""
    tests = (_is_same, _has_name, _has_short_name) if taken.name else (_is_same, _has_kind)
    for test in tests:
        for choice in choices:
            if any(test(taken, each) for each in _leaves(choice)):
                return choice
    return None


def _leaves(avro: AvroType) -> list[AvroType]:
    return [leaf for each in avro.inner for leaf in _leaves(each)] if avro.kind == "union" else [avro]


def _is_same(one: AvroType, other: AvroType) -> bool:
    return one.name == other.name and (bool(one.name) or one.definition == other.definition)


def _has_name(one: AvroType, other: AvroType) -> bool:
    return one.name in other.definition.get("aliases", ())


def _has_short_name(one: AvroType, other: AvroType) -> bool:
    names = (other.name, *other.definition.get("aliases", ()))
    return one.name.rpartition(".")[2] in (str(name).rpartition(".")[2] for name in names)


def _has_kind(one: AvroType, other: AvroType) -> bool:
    return (one.kind, one.logical) == (other.kind, other.logical)


def _member(record: EventType, name: str, original: Any) -> Any:
    member = record.members.get(name)
    route: FieldPath | None = record.route_to(member) if member else (name,)
    for step in route or ():
        members = _bare(original)
        original = members.get(step) if isinstance(members, dict) else None
    return original if route else None


def _bare(original: Any) -> Any:
    return original.value if isinstance(original, Branch) else original
