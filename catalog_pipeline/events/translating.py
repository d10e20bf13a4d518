"""Takes events to another type, losing nothing on the way."""

from dataclasses import replace

from catalog_pipeline.events.fields import type_name
from catalog_pipeline.events.steps import Step, each_value
from catalog_pipeline.model.batches import item_of
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.paths import VALUE, FieldPath, show_path
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conforming import conformer

_CONTAINERS = (Kind.RECORD, Kind.MAP, Kind.ARRAY)
_WIDER = {
    Kind.INT64: {Kind.INT32, Kind.INT64},
    Kind.FLOAT64: {Kind.INT32, Kind.INT64, Kind.FLOAT32, Kind.FLOAT64},
    Kind.DECIMAL: {Kind.INT32, Kind.INT64, Kind.FLOAT32, Kind.FLOAT64, Kind.DECIMAL},
}


def translation(source: EventType, target: EventType) -> Step:
    """Raises `InputError`, before any data is read, where no event could get through."""
    if source == target and _order(source) == _order(target):
        return Step(target, lambda events, _reject: events)
    _check(source, target, ())
    conform = conformer(target, convert=True)
    return each_value(target, lambda value: conform(_without_spare_nulls(value, source, target)))


def widened(one: EventType, other: EventType) -> EventType:
    """The type for the events of two files. Scalars that have nothing in common become text."""
    kinds, nullable = {one.kind, other.kind}, one.nullable or other.nullable
    if kinds == {Kind.RECORD}:
        members = {
            name: widened(one.members[name], member)
            if name in one.members and name in other.members
            else replace(member, nullable=True)
            for name, member in {**one.members, **other.members}.items()
        }
        return EventType(Kind.RECORD, nullable, members)
    if kinds in ({Kind.ARRAY}, {Kind.MAP}):
        return EventType(one.kind, nullable, item=widened(item_of(one), item_of(other)))
    if replace(one, nullable=nullable) == replace(other, nullable=nullable):
        return replace(one, nullable=nullable)
    wider = next((kind for kind, held in _WIDER.items() if kinds <= held), Kind.STRING)
    return EventType(Kind.ANY if kinds & {*_CONTAINERS, Kind.ANY} else wider, nullable)


def covering(base: EventType, other: EventType) -> EventType:
    """`base` with room for the members that only one of the two has. Where they differ otherwise, it wins."""
    if base.kind != other.kind or base == other:
        return base
    members = {
        name: covering(base.members[name], other.members[name])
        if name in base.members and name in other.members
        else replace(member, nullable=True)
        for name, member in {**base.members, **other.members, **base.members}.items()
    }
    item = base.item and other.item and covering(base.item, other.item)
    symbols = tuple(dict.fromkeys(base.symbols + other.symbols))
    return replace(
        base, nullable=base.nullable or other.nullable, members=members, item=item, symbols=symbols
    )


def _check(source: EventType, target: EventType, path: FieldPath) -> None:
    """Looks only at what every event has; the rest is for each value to show."""
    if source.nullable:
        return
    if source.kind == target.kind == Kind.RECORD:
        for name, member in source.members.items():
            if name in target.members:
                _check(member, target.members[name], (*path, name))
            elif not member.nullable:
                raise InputError(
                    f"{show_path((*path, name))}: is not in the target's schema, so it would be lost; "
                    "rename or drop it with a transform"
                )
        for name, member in target.members.items():
            if name not in source.members and not member.nullable:
                raise InputError(
                    f"{show_path((*path, name))}: the target requires it, but the events lack it"
                )
    elif source.kind in _CONTAINERS and target.kind not in (*_CONTAINERS, Kind.STRING, Kind.ANY):
        raise InputError(f"{show_path(path or (VALUE,))}: {type_name(source)} cannot become {target.kind}")


def _without_spare_nulls(value: object, source: EventType, target: EventType) -> object:
    """A null in a field that the target lacks is no loss."""
    if source is target or source.kind != target.kind:
        return value
    if isinstance(value, list) and source.kind == Kind.ARRAY and item_of(source).kind in _CONTAINERS:
        return [_without_spare_nulls(item, item_of(source), item_of(target)) for item in value]
    if not isinstance(value, dict) or source.kind != Kind.RECORD:
        return value
    return {
        name: _without_spare_nulls(member, source.members[name], target.members[name])
        if name in target.members and isinstance(member, dict | list)
        else member
        for name, member in value.items()
        if member is not None or name in target.members
    }


def _order(type: EventType) -> list[object]:
    """Equal types may have their members in different orders, and columns go by order."""
    return [(name, _order(member)) for name, member in type.members.items()] + (
        _order(type.item) if type.item else []
    )
