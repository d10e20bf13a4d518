"""Unrolls a schema's types, which may refer to each other, into a finite field tree."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from typing import Any

from catalog_pipeline.model.constraints import NONE, UNIQUE, Constraints, any_of
from catalog_pipeline.model.declarations import merged
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import SCHEMA, Field, FieldType, Property, common_type
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath, show_path
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas.languages import Parsed

TOO_DEEP = f"the schema is nested more than {MAX_DEPTH} levels deep"
TOO_WIDE = f"the schema has more than {MAX_FIELDS:,} fields"

# The property of a field whose own fields are left out.
CUT = "cut"

_SPECIAL_TEXT = {FieldType.ENUM, FieldType.DATE, FieldType.TIME, FieldType.TIMESTAMP}


@dataclass(eq=False, repr=False, slots=True)
class Shape:
    """What a schema allows a value to be, in terms that all schema languages share."""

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
    full_name: str = ""  # of a member of a named type
    scalar: EventType | None = None  # where it has no members or items: its exact type, for typed events
    is_open: bool | None = None  # whether it may have members beside these, if it says
    defaults: dict[str, Any] = field(default_factory=dict)  # of members, as values of typed events
    constraints: Constraints = NONE  # on a scalar
    key_constraints: Constraints = NONE  # on the keys of a map
    has_unique_items: bool = False


@dataclass(slots=True)
class Use:
    """A shape that applies at some path."""

    shape: Shape
    above: Mapping[Shape, FieldPath]  # the shapes through which the path was reached
    optional: bool = False
    listed: bool = False
    route: tuple[Shape, ...] = ()  # the shapes that led to this one at this path
    repeats: FieldPath | None = None  # the ancestor at which it already applies

    def inner(self, shape: Shape, optional: bool = False, listed: bool = False) -> "Use":
        repeats = self.above.get(shape) if self.repeats is None else self.repeats
        route = (*self.route, self.shape)
        return Use(shape, self.above, self.optional or optional, self.listed or listed, route, repeats)


# A path, what applies there, and whether it is repeated and required.
_Place = tuple[FieldPath, list[Use], bool, bool]


def unroll(root: Shape, root_list_is_records: bool = False) -> list[Field]:
    return parsed(root, None, root_list_is_records).fields


def parsed(
    root: Shape, document: Any, root_list_is_records: bool = False, cuts: Container[FieldPath] = ()
) -> Parsed:
    """Unroll a shape, but not below the paths in `cuts`."""
    uses = expand([Use(root, {})])
    repeated = not root_list_is_records and any(use.listed for use in uses)
    pending = children((), uses, repeated)[::-1]
    is_bare = any(use.shape.types for use in uses) and Field((), _type(uses)).is_leaf
    fields = []
    if is_bare and all(path != (VALUE,) for path, *_ in pending):
        fields.append(_constraints(root).put_on(_field((VALUE,), uses, repeated, required=True)))
    nodes: dict[FieldPath, Any] = {}
    branches: list[tuple[FieldPath, Any]] = []
    full_names: dict[FieldPath, list[str]] = {}
    while pending:
        path, uses, repeated, required = pending.pop()
        if len(path) > MAX_DEPTH:
            raise InputError(TOO_DEEP)
        if len(fields) >= MAX_FIELDS:
            raise InputError(TOO_WIDE)
        full_names[path] = [use.shape.full_name for use in uses if use.shape.full_name]
        if len(uses) == 1 and _is_plain(shape := uses[0].shape):
            fields.append(_plain_field(path, shape, repeated, required))
            node = shape.node
        else:
            given, uses = uses, expand(uses)
            repeated = repeated or any(use.listed for use in uses)
            fields.append(made := _field(path, uses, repeated, required))
            if made.is_leaf:
                _constraints_at(given).put_on(made)
            node = reduce(merged, [use.shape.node for use in uses])
            branches += [(path, each) for each in _outranked(uses, node) if path[-1] != VALUE]
            pending += () if path in cuts else reversed(children(path, uses, repeated))
        if node is not None and path[-1] != VALUE:
            nodes[path] = node
    return Parsed(fields, document, nodes, branches, full_names)


def expand(uses: list[Use]) -> list[Use]:
    """Add all that these are made of. A list adds nothing to a path, so its items are among them."""
    found: dict[Shape, Use] = {}
    pending = uses[::-1]
    while pending:
        use = pending.pop()
        shape = use.shape
        if shape in found:
            found[shape].listed |= use.listed  # one or many of the same thing
            continue
        found[shape] = use
        pending += [use.inner(each, listed=True) for each in reversed(shape.items)]
        pending += [use.inner(each, optional=True) for each in reversed(shape.options)]
        pending += [use.inner(each) for each in reversed(shape.parts)]
    return list(found.values())


def children(path: FieldPath, uses: list[Use], repeated: bool) -> list[_Place]:
    """Return the places directly below a path."""
    uses = [use for use in uses if use.repeats is None]
    members: dict[str, list[Use]] = {}
    values: list[Use] = []
    for use in uses:
        if use.shape.members or use.shape.values:
            above = {**use.above, **dict.fromkeys((*use.route, use.shape), path)}
            for name, member in use.shape.members.items():
                members.setdefault(name, []).append(
                    Use(member, above, use.optional, False, (), above.get(member))
                )
            values += [Use(each, above, optional=True, repeats=above.get(each)) for each in use.shape.values]
    required = {name for use in uses if not use.optional for name in use.shape.required}
    if options := [use.shape.required for use in uses if use.optional and use.shape.members]:
        required |= set.intersection(*options)
    places = [((*path, name), found, repeated, name in required) for name, found in members.items()]
    if values:
        keys = any_of(use.shape.key_constraints for use in uses)
        places.append(((*path, KEY), [Use(Shape([FieldType.STRING], constraints=keys), {})], True, True))
        places.append(((*path, VALUE), values, True, True))
    return places


def _constraints_at(uses: list[Use]) -> Constraints:
    """Return the constraints of the shapes that always apply at a path, and of any one of the others."""
    always = [use.shape for use in uses if not use.optional]
    return _constraints(Shape(parts=always, options=[use.shape for use in uses if use.optional]))


def _constraints(root: Shape) -> Constraints:
    """Return the constraints on each scalar of a shape, also in its lists."""
    known: dict[Shape, Constraints] = {}

    def of(shape: Shape, depth: int) -> Constraints:
        if shape not in known and depth < MAX_DEPTH:
            known[shape] = NONE  # for a shape that holds itself
            found = [of(part, depth + 1) for part in shape.parts]
            found += [any_of(of(each, depth + 1) for each in some) for some in (shape.options, shape.items)]
            known[shape] = reduce(and_, found, shape.constraints)
        return known.get(shape, NONE)

    return of(root, 0)


def _outranked(uses: list[Use], node: Any) -> list[Any]:
    """Return the definitions that lost a value when they were merged into `node`, completed by it."""
    others = (use.shape.node for use in uses if use.shape.node is not None and use.shape.node is not node)
    return [own for other in others if (own := merged(other, node)) != node]


def _is_plain(shape: Shape) -> bool:
    """Return whether a shape is just one scalar type. Most are, so they get a fast path."""
    made_of = shape.parts or shape.options or shape.items or shape.members or shape.values
    return len(shape.types) == 1 and not (made_of or shape.symbols)


def _plain_field(path: FieldPath, shape: Shape, repeated: bool, required: bool) -> Field:
    properties = {"description": Property(shape.description, SCHEMA)} if shape.description else {}
    if shape.annotations:
        properties["annotations"] = Property(shape.annotations, SCHEMA)
    made = Field(path, shape.types[0], repeated, shape.null or not required, properties=properties)
    return shape.constraints.put_on(made) if made.is_leaf else made


def _field(path: FieldPath, uses: list[Use], repeated: bool, required: bool) -> Field:
    shapes = [use.shape for use in uses]
    made = Field(path, _type(uses), repeated, not required or any(shape.null for shape in shapes))
    cuts = [
        use.repeats for use in uses if use.repeats is not None and (use.shape.members or use.shape.values)
    ]
    symbols = [symbol for shape in shapes for symbol in shape.symbols] if made.type == FieldType.ENUM else []
    is_key = made.is_leaf and made.type != FieldType.ENUM  # symbols are drawn, and kept apart in each list
    properties = {
        "description": next((shape.description for shape in shapes if shape.description), None),
        # What is said where a type is used outranks what is said where it is defined.
        "annotations": reduce(merged, [shape.annotations for shape in shapes]) or None,
        "symbols": list(dict.fromkeys(symbols)) or None,
        UNIQUE: (is_key and any(shape.has_unique_items for shape in shapes)) or None,
        "recursive": show_path(max(cuts, key=len)) if cuts else None,
    }
    for name, value in properties.items():
        if value is not None:
            made.set(name, Property(value, SCHEMA))
    return made


def _type(uses: list[Use]) -> FieldType:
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
