"""How to write a Parquet file so that it is stored as another one is."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"} | {
    name: name for name in ("SNAPPY", "GZIP", "BROTLI", "ZSTD", "LZ4")
}
# Above this many stored bytes per value a dictionary did not help the source, and trying one is slow.
_DICTIONARY_BYTES = 4
_PANDAS_COLUMN = ("name", "field_name", "pandas_type", "numpy_type")
_PANDAS_DETAILS = ("timezone", "ordered", "num_categories", "precision", "scale", "encoding")


def columns_of(metadata: pq.FileMetaData) -> list[pq.ColumnSchema]:
    schema = metadata.schema
    return [schema.column(at) for at in range(metadata.num_columns)]


def writer_options(source: pq.FileMetaData, schema: pa.Schema) -> tuple[dict[str, Any], int]:
    """Options for `ParquetWriter`, and the number of columns whose stored type it cannot keep."""
    columns = columns_of(source)
    stored = {(column.logical_type.type, column.physical_type) for column in columns}
    times = [
        json.loads(column.logical_type.to_json()) for column in columns if column.logical_type.type == "TIME"
    ]
    options: dict[str, Any] = {
        "store_schema": b"ARROW:schema" in (source.metadata or {}) or bool(schema.metadata),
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


def pandas_metadata(source: pa.Schema, copy: pa.Schema) -> tuple[dict[str, str], bool]:
    """What pandas needs to restore its index and dtypes, and whether an index had to be left out.

    Only known keys are kept, and only for columns that the copy has under the same name.
    """
    try:
        stated = source.pandas_metadata
        if not stated:
            return {}, False
        names = set(copy.names)
        indexes = [index for index in stated["index_columns"] if _is_safe_index(index, names)]
        kept = {
            "index_columns": indexes,
            "columns": [
                _pandas_column(column) for column in stated["columns"] if column["field_name"] in names
            ],
            "column_indexes": [_pandas_column(level) for level in stated.get("column_indexes", [])],
        }
    except (ValueError, LookupError, TypeError, AttributeError):  # not what pandas writes
        return {}, False
    if source.names != copy.names:
        kept["column_indexes"] = []  # they could not parse the new names
    return {"pandas": json.dumps(kept)}, len(indexes) < len(stated["index_columns"])


def _is_safe_index(index: Any, names: set[str]) -> bool:
    if isinstance(index, str):
        return index in names
    # A range is stored in the metadata alone. Unless it just numbers the rows, it may be people's ids.
    return index.keys() <= {"kind", "name", "start", "stop", "step"} and index["start"] in (0, 1)


def _pandas_column(column: dict[str, Any]) -> dict[str, Any]:
    details = {key: value for key, value in (column.get("metadata") or {}).items() if key in _PANDAS_DETAILS}
    return {key: column.get(key) for key in _PANDAS_COLUMN} | {"metadata": details or None}


def _gains_from_dictionary(part: pq.ColumnChunkMetaData) -> bool:
    small = part.num_values < 10_000 or part.total_uncompressed_size < _DICTIONARY_BYTES * part.num_values
    return small and any("DICTIONARY" in encoding for encoding in part.encodings)


def _stored_type(column: pq.ColumnSchema) -> tuple[str, str]:
    logical = column.logical_type.type
    return column.physical_type, "NONE" if logical == "INT" else logical  # stating a plain width is optional
