"""The transforms that move fields and change no value: rename, flatten, extract and drop."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from catalog_pipeline.events.fields import found_at, type_at, value_at
from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.events.transforms.edits import (
    as_list,
    as_mapping,
    chained,
    path_in,
    retyped,
    updater,
    with_members,
)
from catalog_pipeline.events.transforms.steps import Origins, Step, each_value
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.types import EventType, Kind

Names = Mapping[str, str | None]  # the new names of some members; None drops one


def rename(options: Any, type: EventType, _: Surroundings) -> Step:
    given = as_mapping(options, "a new name for each field")
    if not all(isinstance(new, str) for new in given.values()):
        raise ConfigError("a new name is text")
    return _renaming(type, {path_in(type, old): new for old, new in given.items()})


def drop(options: Any, type: EventType, _: Surroundings) -> Step:
    return _renaming(type, dict.fromkeys(path_in(type, name) for name in as_list(options)))


def extract(options: Any, type: EventType, _: Surroundings) -> Step:
    if isinstance(options, Mapping):
        paths = [(name, path_in(type, path)) for name, path in options.items()]
    else:
        paths = [(path[-1], path) for path in (path_in(type, path) for path in as_list(options))]
    made = with_members(type, [(name, found_at(type, path)) for name, path in paths])
    getters = [(name, value_at(type, path)) for name, path in paths]
    origins: Origins = {(name,): [path] for name, path in paths}
    return each_value(made, lambda value: {name: get(value) for name, get in getters}, origins)


def flatten(options: Any, type: EventType, _: Surroundings) -> Step:
    shape = "true, or `separator` and `fields`"
    given = {} if options in (None, True, {}) else as_mapping(options, shape, ("separator", "fields"))
    chosen = [path_in(type, name) for name in as_list(given.get("fields", []))]
    for path in chosen:
        if len(path) > 1 or type_at(type, path).kind != Kind.RECORD:
            raise ConfigError(f"{show_path(path)} is not a record at the top of the event")
    paths = [
        path
        for name, member in type.members.items()
        for path in (_flat_paths(member, (name,)) if not chosen or (name,) in chosen else [(name,)])
    ]
    named = [(str(given.get("separator", "_")).join(path), path) for path in paths]
    made = with_members(type, [(name, found_at(type, path)) for name, path in named])
    getters = [(name, path[0], value_at(type, path)) for name, path in named]
    origins: Origins = {(name,): [path] for name, path in named}
    return each_value(
        made, lambda value: {name: get(value) for name, top, get in getters if top in value}, origins
    )


def _flat_paths(type: EventType, path: FieldPath) -> Iterator[FieldPath]:
    if not type.members:
        yield path
    for name, member in type.members.items():
        yield from _flat_paths(member, (*path, name))


def _renaming(type: EventType, new_names: Mapping[FieldPath, str | None]) -> Step:
    """Return a step that renames or drops fields all at once, so that two can swap names."""
    by_record: dict[FieldPath, dict[str, str | None]] = defaultdict(dict)
    for path, new in new_names.items():
        by_record[path[:-1]][path[-1]] = new
    changes = []
    # Inner records go first, while their paths still have the old names.
    for parent in sorted(by_record, key=len, reverse=True):
        before, type = type, retyped(type, parent, partial(_renamed_type, by_record[parent]))
        changes.append(updater(before, parent, partial(_renamed_value, by_record[parent])))
    origins = {
        tuple(new_names.get(path[: at + 1]) or name for at, name in enumerate(path)): [path]
        for path, new in new_names.items()
        if new
    }
    return each_value(type, chained(changes), origins)


def _renamed_type(names: Names, record: EventType) -> EventType:
    if record.kind != Kind.RECORD:
        raise ConfigError(
            f"{next(iter(names))} lies inside a field of the type {record.kind}: extract it first"
        )
    renamed = [(names.get(name, name), member) for name, member in record.members.items()]
    return with_members(record, [(name, member) for name, member in renamed if name is not None])


def _renamed_value(names: Names, record: dict[str, Any]) -> dict[str, Any]:
    return {new: member for name, member in record.items() if (new := names.get(name, name)) is not None}
