"""Refuses a Parquet file by what its footer states, before any page is unpacked."""

import pyarrow.parquet as pq

from catalog_pipeline.formats.parquet.writer_options import columns_of
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import (
    MAX_FIELDS,
    MAX_RECORD_BYTES,
    MAX_RECORD_VALUES,
    TOO_DENSE,
    TOO_LONG,
    TOO_MANY_VALUES,
    most_unpacked,
)

VALUE_BYTES = 8  # what a number, or a place in a list, takes once it is read


def check_footer(metadata: pq.FileMetaData) -> None:
    if metadata.num_columns > MAX_FIELDS:
        raise InputError(f"the table has more than {MAX_FIELDS:,} fields")
    lists = list_columns(metadata)
    packed = unpacked = 0
    for at in range(metadata.num_row_groups):
        group = metadata.row_group(at)
        rows, items = max(group.num_rows, 1), list_items(group, lists)
        if group.total_byte_size > rows * MAX_RECORD_BYTES:
            raise InputError(f"a row of row group {at + 1} {TOO_LONG}")
        if items > rows * MAX_RECORD_VALUES:
            raise InputError(f"a row of row group {at + 1} {TOO_MANY_VALUES}")
        # Runs of equal values take no room even in unpacked pages, so rows and items count for themselves.
        unpacked += max(group.total_byte_size, rows, items * VALUE_BYTES)
        packed += packed_bytes(group)
    if unpacked > most_unpacked(packed):
        raise InputError(f"the Parquet data {TOO_DENSE}")


def list_columns(metadata: pq.FileMetaData) -> list[int]:
    return [at for at, column in enumerate(columns_of(metadata)) if column.max_repetition_level]


def list_items(group: pq.RowGroupMetaData, lists: list[int]) -> int:
    """Count a row group's list items, beyond the one value that every row has in every column."""
    return sum(max(group.column(at).num_values - group.num_rows, 0) for at in lists)


def packed_bytes(group: pq.RowGroupMetaData) -> int:
    return sum(group.column(at).total_compressed_size for at in range(group.num_columns))
