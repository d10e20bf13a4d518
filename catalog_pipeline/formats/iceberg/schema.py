"""An Iceberg table's schema, as columns to read and as the schema of its copy."""

from collections.abc import Callable, Iterable

import pyarrow as pa
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.types import IcebergType, ListType, MapType, NestedField, StructType

from catalog_pipeline.formats.arrow.tree import FIELD_ID
from catalog_pipeline.formats.lake.columns import Column

# pyiceberg gives the large forms of these, which no batch needs.
_SMALL = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}


def column_of(field: NestedField, mapping: Iterable[MappedField] = ()) -> Column:
    """Return a field's column. `mapping` has the names of it and its siblings in files without field ids."""
    mapped = next((each for each in mapping if each.field_id == field.field_id), None)
    names, inner = ((), ()) if mapped is None else (mapped.names, mapped.fields)
    kind = field.field_type
    if isinstance(kind, StructType):
        children = [column_of(each, inner) for each in kind.fields]
        arrow = pa.struct(child.field for child in children)
    elif isinstance(kind, ListType):
        children = [column_of(kind.element_field, inner)]
        arrow = pa.list_(children[0].field)
    elif isinstance(kind, MapType):
        children = [column_of(kind.key_field, inner), column_of(kind.value_field, inner)]
        arrow = pa.map_(children[0].field, children[1].field)
    else:
        children, arrow = [], schema_to_pyarrow(kind)
    own = pa.field(field.name, _SMALL.get(arrow, arrow), field.optional, {FIELD_ID: str(field.field_id)})
    return Column(own, field.field_id, names, children, field.doc)


def copied_fields(
    fields: Iterable[NestedField], shown: Iterable[pa.Field], screened: Callable[[str | None], str | None]
) -> list[NestedField]:
    """Return the fields with the names that `shown` has, with screened comments, and with no defaults."""

    def copied(kind: IcebergType, arrow: pa.DataType) -> IcebergType:
        if isinstance(kind, StructType):
            return StructType(*copied_fields(kind.fields, arrow, screened))
        if isinstance(kind, ListType):
            item = copied(kind.element_type, arrow.value_type)
            return ListType(kind.element_id, item, kind.element_required)
        if isinstance(kind, MapType):
            key, value = copied(kind.key_type, arrow.key_type), copied(kind.value_type, arrow.item_type)
            return MapType(kind.key_id, key, kind.value_id, value, kind.value_required)
        return kind

    return [
        NestedField(
            each.field_id, own.name, copied(each.field_type, own.type), each.required, screened(each.doc)
        )
        for each, own in zip(fields, shown, strict=True)
    ]


def leaf_of(array: pa.Array, route: Iterable[int]) -> pa.Array:
    """Return a member of nested records as Iceberg stores it: times as numbers, and UUIDs as bytes."""
    for at in route:
        array = array.flatten()[at]
    if pa.types.is_temporal(array.type):
        return array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
    return array.storage if isinstance(array, pa.ExtensionArray) else array


def route_to(field_id: int, fields: Iterable[NestedField]) -> list[int]:
    """Return the positions that lead through nested records to a field, or none if it is not among them."""
    for at, field in enumerate(fields):
        if field.field_id == field_id:
            return [at]
        if isinstance(field.field_type, StructType) and (rest := route_to(field_id, field.field_type.fields)):
            return [at, *rest]
    return []
