"""Takes events to another type, losing nothing on the way."""

from dataclasses import replace
from typing import Any

from catalog_pipeline.events.fields import counterparts, type_name
from catalog_pipeline.events.transforms.steps import Step, each_value
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.model.arrow_types import item_of
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import VALUE, FieldPath, show_path
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.json_values import Convert, unchanged
from catalog_pipeline.sources.files.format_choice import options_for

_LOST = "is not in the target's schema, so it would be lost; rename or drop it with a transform"
_CONTAINERS = (Kind.RECORD, Kind.MAP, Kind.ARRAY)
_WIDER = {
    Kind.INT64: {Kind.INT32, Kind.INT64},
    Kind.FLOAT64: {Kind.INT32, Kind.INT64, Kind.FLOAT32, Kind.FLOAT64},
    Kind.DECIMAL: {Kind.INT32, Kind.INT64, Kind.FLOAT32, Kind.FLOAT64, Kind.DECIMAL},
}


def translation(source: EventType, target: EventType) -> Step:
    """Return the step from one type to another, or raise `InputError` if no event could get through."""
    if is_same_type(source, target):
        return Step(target, lambda events, _reject: events)
    _check(source, target, ())
    origins: dict[FieldPath, list[FieldPath]] = {}
    match = _matching(source, target, (), (), origins)
    conform = conformer(target, convert=True, is_data=Layout(options_for()).is_data)
    return each_value(target, conform if match is unchanged else lambda value: conform(match(value)), origins)


def is_same_type(one: EventType, other: EventType) -> bool:
    """Return whether events of one type are events of the other as they are."""
    return one == other and _details(one) == _details(other)


def replacement(source: EventType, target: EventType) -> EventType:
    """Return the target type, with each field in the place of its counterpart in the source."""
    members = {
        new: replacement(source.members[old], target.members[new])
        for old, new in counterparts(source, target).items()
    }
    item = replacement(source.item, target.item) if source.item and target.item else target.item
    return replace(target, members={**target.members, **members}, item=item).replacing(source)


def widened(one: EventType, other: EventType) -> EventType:
    """Return a type that holds the events of both. Scalars that have nothing in common become text."""
    kinds, nullable = {one.kind, other.kind}, one.nullable or other.nullable
    if kinds == {Kind.RECORD}:
        members = {
            name: widened(one.members[name], member)
            if name in one.members and name in other.members
            else replace(member, nullable=True)
            for name, member in {**one.members, **other.members}.items()
        }
        return EventType(Kind.RECORD, nullable, members, is_open=one.is_open or other.is_open)
    if kinds in ({Kind.ARRAY}, {Kind.MAP}):
        return EventType(one.kind, nullable, item=widened(item_of(one), item_of(other)))
    shared: dict[str, Any] = {"nullable": nullable, "nanoseconds": one.nanoseconds or other.nanoseconds}
    if replace(one, **shared) == replace(other, **shared):
        return replace(one, **shared)
    wider = next((kind for kind, held in _WIDER.items() if kinds <= held), Kind.STRING)
    return EventType(Kind.ANY if kinds & {*_CONTAINERS, Kind.ANY} else wider, nullable)


def covering(base: EventType, other: EventType) -> EventType:
    """Return `base` with room for the members that only one type has. In other differences, `base` wins."""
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
    """Raise if the types show that no event can be translated. Nullable parts are left to each value."""
    if source.nullable:
        return
    if source.kind == target.kind == Kind.RECORD:
        names = counterparts(source, target)
        for name, member in source.members.items():
            if name in names:
                _check(member, target.members[names[name]], (*path, name))
            elif not member.nullable:
                raise InvalidEventError((*path, name), _LOST)
        given = {*names.values(), *target.defaults}
        for name, member in target.members.items():
            if not (name in given or member.nullable or source.is_open):
                raise InputError(
                    f"{show_path((*path, name))}: the target requires it, but the events lack it"
                )
    elif source.kind in _CONTAINERS and target.kind not in (*_CONTAINERS, Kind.STRING, Kind.ANY):
        raise InputError(f"{show_path(path or (VALUE,))}: {type_name(source)} cannot become {target.kind}")


def _matching(
    source: EventType,
    target: EventType,
    path: FieldPath,
    new_path: FieldPath,
    origins: dict[FieldPath, list[FieldPath]],
) -> Convert:
    """Return a function that gives members the target's names, and note the renames in `origins`."""
    if source.kind == target.kind == Kind.ARRAY:
        item = _matching(item_of(source), item_of(target), path, new_path, origins)
        return unchanged if item is unchanged else lambda value: value and list(map(item, value))
    if not source.kind == target.kind == Kind.RECORD:
        return unchanged
    names = counterparts(source, target)
    inner = {
        old: _matching(source.members[old], target.members[new], (*path, old), (*new_path, new), origins)
        for old, new in names.items()
    }
    renamed = {(*new_path, new): [(*path, old)] for old, new in names.items() if old != new}
    origins |= renamed

    def record(value: Any) -> Any:
        made = {}
        for name, member in (value or {}).items():
            if name in names:
                made[names[name]] = inner[name](member)
            elif name in source.members and member is not None:
                raise InvalidEventError((*path, name), _LOST)
            elif name not in source.members:
                made[name] = member
        return value and made

    is_same = not renamed and len(names) == len(source.members) and {*inner.values()} <= {unchanged}
    return unchanged if is_same else record


def _details(type: EventType) -> list[object]:
    """Return what `==` ignores in a type: the order of members, openness and defaults."""
    members = [(name, _details(member)) for name, member in type.members.items()]
    return [members, type.item and _details(type.item), type.is_open, type.defaults]
