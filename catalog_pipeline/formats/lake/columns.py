"""A table's current columns, and how they are found in a data file that was written under an older schema."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyarrow import types

from catalog_pipeline.formats.arrow.tree import FIELD_ID, is_list
from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.parquet.file import open_parquet
from catalog_pipeline.model.errors import InputError

BATCH_BYTES = 4 << 20


@dataclass(frozen=True, eq=False)
class Column:
    field: pa.Field
    id: int | None = None  # by which a file that has field ids is read
    stored_as: Sequence[str] = ()  # the names by which any other file is read
    children: Sequence["Column"] = ()  # a record's members, a list's item, or a map's key and value
    comment: str | None = None
    max_length: int | None = None

    def at(self, route: Sequence[int]) -> "Column":
        """Return the column that a route of a `Tree` leads to. A route passes through lists."""
        if route and is_list(self.field.type):
            return self.children[0].at(route)
        return self.children[route[0]].at(route[1:]) if route else self


Absent = Callable[[Column], Any]  # gives the value of a column that a file lacks


def schema_of(columns: Sequence[Column]) -> pa.Schema:
    return pa.schema(column.field for column in columns)


def read_columns(
    opener: Opener, columns: Sequence[Column], absent: Absent, rows: int | None = None
) -> Iterator[pa.RecordBatch]:
    """Yield a Parquet file's rows as these columns. `rows` is how many the table's metadata says it has."""
    with open_parquet(opener) as file:
        metadata, stored = file.metadata, list(file.schema)
    if rows not in (None, metadata.num_rows):
        raise InputError("a file does not have the number of rows that the table's metadata states")
    has_ids = any(_id_of(field) is not None for field in stored)
    if not (has_ids or any(column.stored_as for column in columns)):
        raise InputError("a data file has no field ids, and the table has no name mapping")
    schema = schema_of(columns)
    with open_parquet(opener, metadata, "us") as file:
        for batch in file.batches(BATCH_BYTES // file.row_bytes() or 1):
            yield pa.record_batch(_members(batch.to_struct_array(), columns, absent), schema=schema)


def _members(record: pa.StructArray, columns: Sequence[Column], absent: Absent) -> list[pa.Array]:
    stored = list(record.type)
    by_id = {_id_of(field): at for at, field in enumerate(stored) if _id_of(field) is not None}
    by_name = {field.name.lower(): at for at, field in enumerate(stored)}
    by_name |= {field.name: at for at, field in enumerate(stored)}
    arrays = []
    for column in columns:
        if by_id and column.id is not None:
            at = by_id.get(column.id)
        else:
            names = (each for name in column.stored_as for each in (name, name.lower()))
            at = next((by_name[name] for name in names if name in by_name), None)
        if at is None:
            arrays.append(_repeated(absent(column), column.field.type, len(record)))
        else:
            arrays.append(_conformed(record.field(at), column, absent))
    return arrays


def _conformed(array: pa.Array, column: Column, absent: Absent) -> pa.Array:
    kind = column.field.type
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if types.is_null(array.type):
        return pa.nulls(len(array), kind)
    if not types.is_nested(kind):
        return array.cast(kind)
    if types.is_struct(kind) != types.is_struct(array.type) or not types.is_nested(array.type):
        raise InputError("a data file does not fit the table's schema")
    nulls = array.is_null() if array.null_count else None
    if types.is_struct(kind):
        return pa.StructArray.from_arrays(_members(array, column.children, absent), type=kind, mask=nulls)
    if types.is_fixed_size_list(array.type):
        array = array.cast(pa.list_(array.type.value_field))
    offsets = pa.array(array.offsets.to_numpy(), pa.int32())
    if is_list(kind):
        items = _conformed(array.values, column.children[0], absent)
        return pa.ListArray.from_arrays(offsets, items, kind, mask=nulls)
    keys, values = (_conformed(array.values.field(at), column.children[at], absent) for at in (0, 1))
    return pa.MapArray.from_arrays(offsets, keys, values, kind, mask=nulls)


def _repeated(value: Any, kind: pa.DataType, count: int) -> pa.Array:
    if value is None:
        return pa.nulls(count, kind)
    stored = kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind
    return pa.repeat(pa.scalar(value, stored), count).cast(kind)


def _id_of(field: pa.Field) -> int | None:
    found = (field.metadata or {}).get(FIELD_ID)
    return None if found is None else int(found)
