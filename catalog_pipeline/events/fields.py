"""Fields by path, in a type, in a value and in a table. A list adds nothing to a path."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.arrow.text import to_text
from catalog_pipeline.model.arrow_types import item_of
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath, show_path
from catalog_pipeline.model.types import EventType, Kind, as_record

TextColumns = dict[FieldPath, tuple[EventType, pa.Array]]

_FIELD_TYPES = {
    **dict.fromkeys((Kind.INT32, Kind.INT64), FieldType.INTEGER),
    **dict.fromkeys((Kind.FLOAT32, Kind.FLOAT64), FieldType.FLOAT),
    Kind.ANY: FieldType.MIXED,
}
_MOST_CHOICES = 30


def without_lists(type: EventType) -> EventType:
    return without_lists(item_of(type)) if type.kind == Kind.ARRAY else type


def resolve(record: EventType, names: Sequence[str]) -> FieldPath:
    """Return the path that a user means. Letter case counts only where it tells two fields apart."""
    if not names:
        raise ConfigError("a field's name is missing")
    path: FieldPath = ()
    type = record
    for name in names:
        type = without_lists(type)
        if type.kind not in (Kind.MAP, Kind.ANY) and name not in type.members:
            alike = [member for member in type.members if member.casefold() == name.casefold()]
            if len(alike) != 1:
                raise ConfigError(_unknown(record, tuple(names)))
            name = alike[0]
        path, type = (*path, name), _child(type, name)
    return path


def type_at(type: EventType, path: FieldPath) -> EventType:
    """Return the type that the schema declares at a path."""
    for name in path:
        type = _child(without_lists(type), name)
    return type


def found_at(type: EventType, path: FieldPath) -> EventType:
    """Return the type of what `value_at` gives, which is a list if the path goes through any list."""
    if not path:
        return type
    found = type_at(type, path)
    above = [type_at(type, path[:depth]) for depth in range(len(path))]
    if any(_is_many(each, name) for each, name in zip(above, path, strict=True)):
        return EventType(Kind.ARRAY, item=replace(without_lists(found), nullable=True))
    return replace(found, nullable=found.nullable or any(each.nullable or each.item for each in above))


def value_at(type: EventType, path: FieldPath) -> Callable[[Any], Any]:
    if any(_is_many(type_at(type, path[:depth]), name) for depth, name in enumerate(path)):
        return lambda value: list(all_at(value, path))

    def one(value: Any) -> Any:
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    return one


def all_at(value: Any, path: FieldPath) -> Iterator[Any]:
    """Yield every value at a path that is not null."""
    if isinstance(value, list):
        for item in value:
            yield from all_at(item, path)
    elif not path:
        yield from () if value is None else (value,)
    elif isinstance(value, dict):
        entries = {KEY: value, VALUE: value.values()}  # of a map; a record may have a member `#value`
        is_spread = path[0] in entries and path[0] not in value
        yield from all_at([*entries[path[0]]] if is_spread else value.get(path[0]), path[1:])


def leaves(type: EventType, path: FieldPath = ()) -> Iterator[tuple[FieldPath, EventType]]:
    type = without_lists(type)
    if type.kind == Kind.RECORD:
        for name, member in type.members.items():
            yield from leaves(member, (*path, name))
    elif type.kind == Kind.MAP:
        yield (*path, KEY), EventType(Kind.STRING)
        yield from leaves(item_of(type), (*path, VALUE))
    else:
        yield path, type


def text_columns(type: EventType, table: pa.Table) -> TextColumns:
    """Return each leaf's values as text, with lists flattened, for classifying and measuring."""
    found = leaves(as_record(type))
    return {path: (leaf, to_text(_descend(table, path, into_lists=True)[0])) for path, leaf in found}


def column(table: pa.Table, path: FieldPath) -> pa.Array:
    """Return what `value_at` gives for each row of a table."""
    values, rows = _descend(table, path, into_lists=False)
    if rows is None:
        return values
    values, rows = _descend(table, path, into_lists=True)
    valid = values.is_valid().to_numpy(zero_copy_only=False)
    offsets = np.searchsorted(rows[valid], np.arange(len(table) + 1))
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values.drop_null())


def field_type(leaf: EventType) -> FieldType:
    """Return the catalog's field type for a leaf's event type."""
    return _FIELD_TYPES.get(leaf.kind) or FieldType(leaf.kind.value)


def type_name(type: EventType) -> str:
    if type.kind in (Kind.ARRAY, Kind.MAP):
        return f"{type.kind}<{type_name(item_of(type))}>"
    return type.kind.value


def _descend(table: pa.Table, path: FieldPath, into_lists: bool) -> tuple[pa.Array, Any]:
    """Return the values at a path and, if a list was entered, the row that each came from."""
    values, rows = table[path[0]].combine_chunks(), None

    def enter(lists: pa.Array) -> pa.Array:
        nonlocal rows
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        rows = np.repeat(np.arange(len(lists)) if rows is None else rows, lengths)
        return lists.flatten()

    for name in path[1:]:
        while pa.types.is_list(values.type):
            values = enter(values)
        if not pa.types.is_map(values.type):
            values = pc.struct_field(values, [values.type.get_field_index(name)])
        elif name in (KEY, VALUE):
            entries = pa.struct([values.type.key_field, values.type.item_field])
            values = enter(values.cast(pa.list_(entries))).field(int(name == VALUE))
        else:
            values = pc.map_lookup(values, name, "first")
    while into_lists and pa.types.is_list(values.type):
        values = enter(values)
    return values, rows


def _child(type: EventType, name: str) -> EventType:
    if type.kind == Kind.MAP:
        return EventType(Kind.STRING) if name == KEY else item_of(type).untraced()
    return replace(type, nullable=True, origin=None) if type.kind == Kind.ANY else type.members[name]


def _is_many(type: EventType, name: str) -> bool:
    return type.kind == Kind.ARRAY or (type.kind == Kind.MAP and name in (KEY, VALUE))


def _unknown(record: EventType, path: FieldPath) -> str:
    given, choices = show_path(path), [show_path(leaf) for leaf, _ in leaves(record)]
    nested = [choice for choice in choices if choice.casefold().endswith("." + given.casefold())]
    close = nested or difflib.get_close_matches(given, choices, n=1)
    hint = f"did you mean {close[0]}? " if close else ""
    more = ", ..." if len(choices) > _MOST_CHOICES else ""
    return (
        f"there is no field {given}; {hint}choose from: {', '.join(choices[:_MOST_CHOICES]) or 'none'}{more}"
    )


def counterparts(source: EventType, target: EventType) -> dict[str, str]:
    """Map each member of the source to its name in the target, where the target has it.

    Each language spells names its own way, so `@id` is `id` and `userId` is `user_id`, where that is clear.
    """
    same = {name: name for name in source.members if name in target.members}
    if source.is_open:  # an event may have both spellings
        return same
    spare = {name: _bare(name) for name in source.members if name not in target.members}
    wanted = {name: _bare(name) for name in target.members if name not in source.members}
    uses = Counter([*spare.values(), *wanted.values()])
    partners = {bare: name for name, bare in wanted.items() if bare and uses[bare] == 2}
    return same | {name: partners[bare] for name, bare in spare.items() if bare in partners}


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
