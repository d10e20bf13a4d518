"""Unrolls a schema's types, which may refer to each other, into a finite field tree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import SCHEMA, Field, FieldType, Property, common_type
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath, show_path
from catalog_pipeline.model.types import EventType

TOO_DEEP = f"the schema is nested more than {MAX_DEPTH} levels deep"

_SPECIAL_TEXT = {FieldType.ENUM, FieldType.DATE, FieldType.TIME, FieldType.TIMESTAMP}


@dataclass(eq=False, repr=False)
class Shape:
    """What a value may be."""

    types: list[FieldType] = field(default_factory=list)
    null: bool = False
    members: dict[str, "Shape"] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    values: list["Shape"] = field(default_factory=list)  # of a map
    items: list["Shape"] = field(default_factory=list)  # of a list
    parts: list["Shape"] = field(default_factory=list)  # it is all of these
    options: list["Shape"] = field(default_factory=list)  # it is one of these
    description: str | None = None
    annotations: dict[str, Any] = field(default_factory=dict)
    symbols: list[Any] = field(default_factory=list)
    node: Any = None  # of a member: its definition, as the JSON that column mappings see
    scalar: EventType | None = None  # of a scalar: its exact type, for typed events


class _Use(NamedTuple):
    """A shape that applies at some path."""

    shape: Shape
    above: Mapping[Shape, FieldPath]  # the shapes through which the path was reached
    route: tuple[Shape, ...] = ()  # the same, at this path
    optional: bool = False
    listed: bool = False
    repeats: FieldPath | None = None  # the ancestor at which it already applies


def unroll(root: Shape, root_list_is_records: bool = False) -> list[Field]:
    uses = _expand([_Use(root, {})])
    repeated = not root_list_is_records and any(use.listed for use in uses)
    children = list(_children((), uses, repeated))
    bare = _field((VALUE,), uses, repeated, required=True)
    typed = any(use.shape.types for use in uses)
    fields = [bare] if bare.is_leaf and typed and all(path != bare.path for path, *_ in children) else []
    pending = children[::-1]
    while pending:
        path, uses, repeated, required = pending.pop()
        uses = _expand(uses)
        repeated = repeated or any(use.listed for use in uses)
        fields.append(_field(path, uses, repeated, required))
        if len(path) > MAX_DEPTH:
            raise InputError(TOO_DEEP)
        if len(fields) > MAX_FIELDS:
            raise InputError(f"the schema has more than {MAX_FIELDS:,} fields")
        pending += reversed(list(_children(path, uses, repeated)))
    return fields


def _expand(uses: list[_Use]) -> list[_Use]:
    """Add all that these are made of. A list adds nothing to a path, so its items are among them."""
    found: dict[Shape, _Use] = {}
    pending = uses[::-1]
    while pending:
        use = pending.pop()
        shape = use.shape
        if shape in found:
            if use.listed and not found[shape].listed:  # one or many of the same thing
                found[shape] = found[shape]._replace(listed=True)
            continue
        repeats = use.above.get(shape) if use.repeats is None else use.repeats
        found[shape] = use = use._replace(route=(*use.route, shape), repeats=repeats)
        pending += [use._replace(shape=each, listed=True) for each in reversed(shape.items)]
        pending += [use._replace(shape=each, optional=True) for each in reversed(shape.options)]
        pending += [use._replace(shape=each) for each in reversed(shape.parts)]
    return list(found.values())


def _children(
    path: FieldPath, uses: list[_Use], repeated: bool
) -> Iterator[tuple[FieldPath, list[_Use], bool, bool]]:
    """For each child: its path, what applies there, and whether it is repeated and required."""
    uses = [use for use in uses if use.repeats is None]
    members: dict[str, list[_Use]] = {}
    values: list[_Use] = []
    for use in uses:
        if use.shape.members or use.shape.values:
            above = {**use.above, **dict.fromkeys(use.route, path)}
            for name, member in use.shape.members.items():
                members.setdefault(name, []).append(_Use(member, above, optional=use.optional))
            values += [_Use(each, above, optional=True) for each in use.shape.values]
    required = {name for use in uses if not use.optional for name in use.shape.required}
    if options := [use.shape.required for use in uses if use.optional and use.shape.members]:
        required |= set.intersection(*options)
    for name, found in members.items():
        yield (*path, name), found, repeated, name in required
    if values:
        yield (*path, KEY), [_Use(Shape([FieldType.STRING]), {})], True, True
        yield (*path, VALUE), values, True, True


def _field(path: FieldPath, uses: list[_Use], repeated: bool, required: bool) -> Field:
    shapes = [use.shape for use in uses]
    made = Field(path, _type(uses), repeated, not required or any(shape.null for shape in shapes))
    cuts = [
        use.repeats for use in uses if use.repeats is not None and (use.shape.members or use.shape.values)
    ]
    symbols = [symbol for shape in shapes for symbol in shape.symbols] if made.type == FieldType.ENUM else []
    properties = {
        "description": next((shape.description for shape in shapes if shape.description), None),
        # What is said where a type is used outranks what is said where it is defined.
        "annotations": {key: value for shape in shapes[::-1] for key, value in shape.annotations.items()}
        or None,
        "symbols": list(dict.fromkeys(symbols)) or None,
        "recursive": show_path(max(cuts, key=len)) if cuts else None,
    }
    for name, value in properties.items():
        if value is not None:
            made.set(name, Property(value, SCHEMA))
    return made


def _type(uses: list[_Use]) -> FieldType:
    types = {kind for use in uses for kind in use.shape.types}
    if FieldType.RECORD in types:
        has_members = any(use.shape.members for use in uses)
        if FieldType.MAP in types:
            types.remove(FieldType.MAP if has_members else FieldType.RECORD)
    if FieldType.STRING in types and types & _SPECIAL_TEXT:
        # Plain text as one of the options widens the type; as a further demand, it adds nothing.
        widens = any(use.optional and FieldType.STRING in use.shape.types for use in uses)
        types -= _SPECIAL_TEXT if widens else {FieldType.STRING}
    return reduce(common_type, types) if types else FieldType.MIXED
