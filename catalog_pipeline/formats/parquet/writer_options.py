"""Chooses the writer options that store a Parquet file in the same way as another."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"} | {
    name: name for name in ("SNAPPY", "GZIP", "BROTLI", "ZSTD", "LZ4")
}
# Above this many stored bytes per value a dictionary did not help the source, and trying one is slow.
_DICTIONARY_BYTES = 4


def columns_of(metadata: pq.FileMetaData) -> list[pq.ColumnSchema]:
    schema = metadata.schema
    return [schema.column(at) for at in range(metadata.num_columns)]


def writer_options(source: pq.FileMetaData, schema: pa.Schema) -> tuple[dict[str, Any], int]:
    """Return options for `ParquetWriter`, and the number of columns whose stored type it cannot keep."""
    columns = columns_of(source)
    stored = {(column.logical_type.type, column.physical_type) for column in columns}
    times = [
        json.loads(column.logical_type.to_json()) for column in columns if column.logical_type.type == "TIME"
    ]
    options: dict[str, Any] = {
        "store_schema": b"ARROW:schema" in (source.metadata or {}) or _has_metadata(schema),
        "use_compliant_nested_type": False,  # keeps the names of list items
        "use_deprecated_int96_timestamps": ("NONE", "INT96") in stored
        and ("TIMESTAMP", "INT64") not in stored,
        "store_decimal_as_integer": bool(stored & {("DECIMAL", "INT32"), ("DECIMAL", "INT64")}),
    }
    if any(time.get("isAdjustedToUTC") for time in times):
        options["write_time_adjusted_to_utc"] = True

    # Options are given by column path, and an empty file shows what the writer's paths will be.
    empty = pa.BufferOutputStream()
    pq.ParquetWriter(empty, schema, **options).close()
    written = columns_of(pq.read_metadata(pa.BufferReader(empty.getvalue())))
    groups = (source.row_group(at) for at in range(source.num_row_groups))
    if group := max(groups, key=lambda group: group.num_rows, default=None):
        parts = [(column.path, group.column(at)) for at, column in enumerate(written)]
        options["compression"] = {path: _CODECS.get(part.compression, "SNAPPY") for path, part in parts}
        options["use_dictionary"] = [path for path, part in parts if _gains_from_dictionary(part)]
    return options, sum(
        _stored_type(old) != _stored_type(new) for old, new in zip(columns, written, strict=True)
    )


def _has_metadata(schema: pa.Schema) -> bool:
    """Return whether the schema has metadata that Parquet itself has no place for."""
    return bool(
        schema.metadata or {key for field in schema for key in field.metadata or ()} - {b"PARQUET:field_id"}
    )


def _gains_from_dictionary(part: pq.ColumnChunkMetaData) -> bool:
    small = part.num_values < 10_000 or part.total_uncompressed_size < _DICTIONARY_BYTES * part.num_values
    return small and any("DICTIONARY" in encoding for encoding in part.encodings)


def _stored_type(column: pq.ColumnSchema) -> tuple[str, str]:
    logical = column.logical_type.type
    return column.physical_type, "NONE" if logical == "INT" else logical  # stating a plain width is optional
