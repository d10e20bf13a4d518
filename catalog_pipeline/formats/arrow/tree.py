"""Turns an Arrow schema into a field tree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import types

from catalog_pipeline.formats.arrow.names import unique_names
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.constraints import NONE, Constraints
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS, TOO_DEEP
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath, show_path

# The way to a leaf: which column, and then which child of each record or map.
Route = tuple[int, ...]

FIELD_ID = b"PARQUET:field_id"
_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_BINARY = (pa.binary(), pa.large_binary(), pa.binary_view())
_LISTS = {
    pa.ListType: pa.list_,
    pa.LargeListType: pa.large_list,
    pa.ListViewType: pa.list_view,
    pa.LargeListViewType: pa.large_list_view,
}
_TYPES: Sequence[tuple[Callable[[pa.DataType], bool], FieldType]] = (
    (lambda kind: kind in _TEXT or types.is_null(kind) or isinstance(kind, pa.UuidType), FieldType.STRING),
    (lambda kind: kind in _BINARY or types.is_fixed_size_binary(kind), FieldType.BYTES),
    (lambda kind: types.is_integer(kind) or types.is_duration(kind), FieldType.INTEGER),
    (types.is_floating, FieldType.FLOAT),
    (types.is_decimal, FieldType.DECIMAL),
    (types.is_boolean, FieldType.BOOLEAN),
    (types.is_date, FieldType.DATE),
    (types.is_time, FieldType.TIME),
    (types.is_timestamp, FieldType.TIMESTAMP),
    (types.is_struct, FieldType.RECORD),
    (types.is_map, FieldType.MAP),
)


@dataclass(frozen=True)
class Node:
    path: FieldPath
    route: Route
    type: FieldType
    repeated: bool
    nullable: bool
    untyped: bool  # Arrow's null type
    constraints: Constraints


class Tree:
    """The fields and leaves of an Arrow schema, with a version of the schema that is safe for a copy."""

    def __init__(self, schema: pa.Schema, is_personal: Callable[[str], bool]) -> None:
        self._is_personal = is_personal
        self.renamed = 0
        # The schema for a copy: with no metadata that could hold a value, and no name that is one.
        self.schema = pa.schema(self._safe_fields(list(schema), depth=1))
        self.nodes = list(_nodes(list(self.schema), (), (), repeated=False, nullable=False))
        if len(self.nodes) > MAX_FIELDS:
            raise InputError(f"the table has more than {MAX_FIELDS:,} fields")
        leaves = [node for node in self.nodes if node.type not in (FieldType.RECORD, FieldType.MAP)]
        self.routes = {node.path: node.route for node in leaves}
        self.leaves = {node.path: Leaf(None if node.untyped else node.type, node.repeated) for node in leaves}

    def fields(self) -> list[Field]:
        return [
            node.constraints.put_on(Field(node.path, node.type, node.repeated, node.nullable))
            for node in self.nodes
        ]

    def _safe_fields(self, fields: Sequence[pa.Field], depth: int) -> list[pa.Field]:
        safe = [self._safe_field(field, depth) for field in fields]
        names = ["" if field.name and self._is_personal(field.name) else field.name for field in fields]
        for at, name in enumerate(unique_names(names)):
            if names[at] != fields[at].name:
                safe[at] = safe[at].with_name(name)
                self.renamed += 1
        return safe

    def _safe_field(self, field: pa.Field, depth: int) -> pa.Field:
        if depth > MAX_DEPTH:
            raise InputError(TOO_DEEP)
        stated = field.metadata or {}
        kept = {FIELD_ID}
        if stated.get(b"ARROW:extension:name") in (b"pandas.period", b"pandas.interval"):
            kept |= {b"ARROW:extension:name", b"ARROW:extension:metadata"}
        metadata = {key: value for key, value in stated.items() if key in kept}
        return pa.field(field.name, self._safe_type(field.type, depth + 1), field.nullable, metadata or None)

    def _safe_type(self, kind: pa.DataType, depth: int) -> pa.DataType:
        if types.is_struct(kind):
            return pa.struct(self._safe_fields(list(kind), depth))
        if types.is_map(kind):
            key, item = self._safe_field(kind.key_field, depth), self._safe_field(kind.item_field, depth)
            return pa.map_(key, item, kind.keys_sorted)
        if types.is_fixed_size_list(kind):
            return pa.list_(self._safe_field(kind.value_field, depth), kind.list_size)
        if is_list(kind):
            return _LISTS[type(kind)](self._safe_field(kind.value_field, depth))
        return kind


def is_list(kind: pa.DataType) -> bool:
    return type(kind) in _LISTS or types.is_fixed_size_list(kind)


def is_wrapper(kind: pa.DataType) -> bool:
    """Return whether a type only changes how values of another type are stored or labelled."""
    if isinstance(kind, pa.BaseExtensionType):
        return not isinstance(kind, pa.UuidType)
    return bool(types.is_dictionary(kind) or types.is_run_end_encoded(kind))


def field_type(kind: pa.DataType) -> FieldType | None:
    return next((found for test, found in _TYPES if test(kind)), None)


def type_constraints(kind: pa.DataType) -> Constraints:
    """Return what a scalar type has room for."""
    if types.is_integer(kind):
        size = 1 << kind.bit_width
        is_signed = types.is_signed_integer(kind)
        return Constraints.of_integers(range(-size // 2, size // 2) if is_signed else range(size))
    if types.is_decimal(kind):
        return Constraints.of_decimals(kind.precision, kind.scale)
    if types.is_fixed_size_binary(kind):
        return Constraints(min_bytes=kind.byte_width, max_bytes=kind.byte_width)
    return Constraints(format="uuid") if isinstance(kind, pa.UuidType) else NONE


def _nodes(
    fields: Sequence[pa.Field], parent: FieldPath, route: Route, repeated: bool, nullable: bool
) -> Iterator[Node]:
    names = unique_names([field.name.strip() for field in fields])
    for at, (name, field) in enumerate(zip(names, fields, strict=True)):
        path, kind, many, optional = (*parent, name), field.type, repeated, nullable or field.nullable
        while is_list(kind) or is_wrapper(kind):
            if is_list(kind):
                many, optional = True, optional or kind.value_field.nullable
            kind = kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind.value_type
        found = field_type(kind)
        if found is None:
            shown = str(kind).partition("<")[0]
            raise InputError(f"field {show_path(path)} has the Arrow type {shown}, which is not supported")
        yield Node(path, (*route, at), found, many, optional, types.is_null(kind), type_constraints(kind))
        if found == FieldType.RECORD:
            yield from _nodes(list(kind), path, (*route, at), many, optional)
        elif found == FieldType.MAP:
            entry = [kind.key_field.with_name(KEY), kind.item_field.with_name(VALUE)]
            yield from _nodes(entry, path, (*route, at), repeated=True, nullable=False)
