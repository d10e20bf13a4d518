"""Rebuilds columns after transforms, so that untouched fields keep their Arrow types and values."""

import numpy as np
import pyarrow as pa
from pyarrow import types

from catalog_pipeline.formats.arrow.nested_arrays import as_list, list_lengths
from catalog_pipeline.formats.arrow.tree import FIELD_ID, is_list
from catalog_pipeline.model.buffers import to_arrow
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.types import EventType, Kind


def grafted_members(
    type: EventType, new: dict[str, pa.Array], old: pa.StructArray | None, masks: bool
) -> tuple[list[pa.Field], list[pa.Array]]:
    """Return a record's fields and values. `new` has the typed values of the members that are not intact."""
    fields, arrays = [], []
    for name, member in type.members.items():
        source, values = _found(old, type.route_to(member) or ())
        if source is not None and values is not None and member.is_intact:
            field = without_remarks(source) if masks else source
            arrays.append(values.cast(field.type) if masks and types.is_nested(field.type) else values)
        else:
            arrays.append(_grafted(member, new[name], values, masks))
            stated = (source.metadata if source is not None else None) or {}
            kept = {key: each for key, each in stated.items() if key == FIELD_ID}
            field = pa.field(name, arrays[-1].type, metadata=kept or None)
        fields.append(field.with_name(name).with_nullable(member.nullable))
    return fields, arrays


def without_remarks(field: pa.Field) -> pa.Field:
    """Return a field with no metadata, at any depth, but its id and its extension type."""
    stated, kind = field.metadata or {}, field.type
    kept = {
        key: each for key, each in stated.items() if key == FIELD_ID or key.startswith(b"ARROW:extension:")
    }
    if types.is_struct(kind):
        kind = pa.struct(list(map(without_remarks, kind)))
    elif types.is_map(kind):
        kind = pa.map_(without_remarks(kind.key_field), without_remarks(kind.item_field), kind.keys_sorted)
    elif types.is_fixed_size_list(kind):
        kind = pa.list_(without_remarks(kind.value_field), kind.list_size)
    elif types.is_list(kind) or types.is_large_list(kind):
        kind = (pa.list_ if types.is_list(kind) else pa.large_list)(without_remarks(kind.value_field))
    return pa.field(field.name, kind, field.nullable, kept or None)


def _found(record: pa.Array | None, route: FieldPath) -> tuple[pa.Field | None, pa.Array | None]:
    field, values = None, record if route else None
    for name in route:
        values = _stored(values)
        if (
            values is None
            or not types.is_struct(values.type)
            or (at := values.type.get_field_index(name)) < 0
        ):
            return None, None
        # A member that stays in its record keeps what lies under a null, as it may be required.
        field, values = values.type.field(at), values.flatten()[at] if route[1:] else values.field(at)
    return field, values


def _stored(values: pa.Array | None) -> pa.Array | None:
    return values.storage if isinstance(values, pa.ExtensionArray) else values


def _grafted(type: EventType, new: pa.Array, old: pa.Array | None, masks: bool) -> pa.Array:
    if old is None or type.origin is None:
        return new
    if type.is_intact:
        return old.cast(without_remarks(pa.field("", old.type)).type) if masks else old
    if type.kind is Kind.RECORD:
        members = {name: new.field(name) for name in type.members}
        fields, arrays = grafted_members(type, members, old, masks)
        # Under a null record, a new member has nulls even if it is required.
        fields = [
            field if member.is_intact else field.with_nullable(True)
            for field, member in zip(fields, type.members.values(), strict=True)
        ]
        return pa.StructArray.from_arrays(arrays, fields=fields, mask=new.is_null())
    stored = _stored(old)
    if type.item and stored is not None and (is_list(stored.type) or types.is_map(stored.type)):
        return _collection(type.item, new, stored, masks)
    return new


def _collection(item: EventType, new: pa.Array, old: pa.Array, masks: bool) -> pa.Array:
    """Graft the items of a list or map by position, since no transform changes its length or order."""
    offsets = to_arrow(np.concatenate(([0], np.cumsum(list_lengths(new)))).astype(np.int32))
    news, olds = as_list(new).flatten(), as_list(old).flatten()
    if types.is_map(new.type):
        values = _grafted(item, news.field(1), olds.field(1), masks)
        return pa.MapArray.from_arrays(offsets, news.field(0), values, mask=new.is_null())
    items = _grafted(item, news, olds, masks)
    if types.is_large_list(old.type):
        return pa.LargeListArray.from_arrays(offsets.cast(pa.int64()), items, mask=new.is_null())
    return pa.ListArray.from_arrays(offsets, items, mask=new.is_null())
