"""Changes what lies at a path, in a type and in its values. Lists on the way are passed through."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from catalog_pipeline.events.fields import resolve
from catalog_pipeline.model.arrow_types import item_of
from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath, parse_path, show_path
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import below

Change = Callable[[Any], Any]


def retyped(type: EventType, path: FieldPath, change: Callable[[EventType], EventType]) -> EventType:
    """Return the type after a change of the values at a path. Nothing on the way to them stays intact."""
    return _retyped(type, path, change).replacing(type)


def _retyped(type: EventType, path: FieldPath, change: Callable[[EventType], EventType]) -> EventType:
    if type.kind == Kind.ARRAY:
        return replace(type, item=retyped(item_of(type), path, change))
    if not path:
        return change(type)
    if type.kind == Kind.RECORD:
        return replace(
            type, members={**type.members, path[0]: retyped(type.members[path[0]], path[1:], change)}
        )
    if type.kind == Kind.MAP and path[0] == VALUE:
        return replace(type, item=retyped(item_of(type), path[1:], change))
    if type.kind == Kind.MAP and path[0] == KEY and change(EventType(Kind.STRING)).kind == Kind.STRING:
        return type
    raise ConfigError(f"{show_path(path)} lies inside a field of the type {type.kind}: extract it first")


def with_nanoseconds(type: EventType, path: FieldPath) -> EventType:
    """Return the type with that unit for the timestamps or times at a path, if it has any there."""
    if type.item:
        return replace(type, item=with_nanoseconds(type.item, path[1:] if type.kind is Kind.MAP else path))
    if path and path[0] in type.members:
        return replace(
            type, members={**type.members, path[0]: with_nanoseconds(type.members[path[0]], path[1:])}
        )
    return replace(type, nanoseconds=type.kind in (Kind.TIMESTAMP, Kind.TIME))


def updater(type: EventType, path: FieldPath, change: Change) -> Change:
    """Return a function that copies a value with `change` applied at a path. Nulls stay as they are."""
    if type.kind == Kind.ARRAY:
        item = updater(item_of(type), path, change)
        return lambda value: value and [item(each) for each in value]
    if not path:
        return lambda value: None if value is None else change(value)
    name, is_record = path[0], type.kind == Kind.RECORD
    inner = (
        change
        if name == KEY
        else updater(type.members[name] if is_record else item_of(type), path[1:], change)
    )

    def update(value: Any) -> Any:
        if not value:
            return value
        try:
            if is_record:
                return {**value, name: inner(value[name])} if name in value else value
            if name == VALUE:
                return {key: inner(each) for key, each in value.items()}
            if len(made := {inner(key): each for key, each in value.items()}) < len(value):
                raise InvalidEventError((), "two keys would become the same")
            return made
        except InvalidEventError as error:
            raise below(name, error) from None

    return update


def chained(changes: Iterable[Change]) -> Change:
    listed = list(changes)

    def all_of(value: Any) -> Any:
        for change in listed:
            value = change(value)
        return value

    return all_of


def with_members(record: EventType, members: Iterable[tuple[str, EventType]]) -> EventType:
    made: dict[str, EventType] = {}
    for name, member in members:
        if not isinstance(name, str) or not name:
            raise ConfigError("the name of a field is text")
        if name in made:
            raise ConfigError(f"two fields would be called {show_path((name,))}")
        made[name] = member
    if not made:
        raise ConfigError("a record would be left with no field")
    return replace(record, members=made).replacing(record)


def path_in(type: EventType, text: Any) -> FieldPath:
    if not isinstance(text, str) or "\n" in text or "\r" in text:
        raise ConfigError("a field is named by text, such as address.city")
    return resolve(type, (text,) if text in type.members else parse_path(text))


def as_mapping(options: Any, shape: str, keys: Iterable[str] | None = None) -> Mapping[str, Any]:
    if not isinstance(options, Mapping) or not options:
        raise ConfigError(f"give {shape}")
    for key in options if keys else ():
        check_choice("key", key, list(keys or ()))
    return options


def as_list(options: Any) -> list[Any]:
    return list(options) if isinstance(options, list | tuple) else [options]
