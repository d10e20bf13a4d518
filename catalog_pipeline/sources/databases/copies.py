"""Writes a table's masked rows as a Parquet or CSV file, and counts the rows of such a file."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from catalog_pipeline.formats.base import Opener, bounded_lists
from catalog_pipeline.model.buffers import bytes_of
from catalog_pipeline.sources.databases.typed_columns import typed

Masked = tuple[pa.RecordBatch, pa.Table]  # some rows, as they were and as they are

_GROUP_ROWS, _GROUP_BYTES = 1 << 20, 16 << 20
_BLOCK = 1 << 20


def write_parquet(rows: Iterable[Masked], types: Mapping[int, pa.DataType], out: BinaryIO) -> None:
    tables = (_typed(original, masked, types) for original, masked in rows)
    first = next(tables)
    with pq.ParquetWriter(out, first.schema, compression="zstd") as writer:
        sized = ((table, table.nbytes) for table in chain([first], tables))
        for group in bounded_lists(sized, _GROUP_ROWS, _GROUP_BYTES):
            writer.write_table(pa.concat_tables(group))


def count_parquet(copy: Opener) -> int:
    with copy() as stream:
        return int(pq.read_metadata(stream).num_rows)


def write_csv(rows: Iterable[Masked], null: str, hex_prefix: str, out: BinaryIO) -> None:
    """Quote every value and no null, which is how a loader tells a null from an empty text."""
    for at, (_, table) in enumerate(rows):
        if not at:
            out.write(_lines((pa.array([name]) for name in table.column_names), null))
        out.write(_lines((_texts(column.combine_chunks(), hex_prefix) for column in table.columns), null))


def count_csv(copy: Opener) -> int:
    """Count the line breaks that lie outside quotes, but for the header's."""
    lines = quotes = 0
    with copy() as stream:
        for block in iter(partial(stream.read, _BLOCK), b""):
            data = np.frombuffer(block, np.uint8)
            before = quotes + np.cumsum(data == ord('"'))
            lines += int(np.count_nonzero(before[data == ord("\n")] % 2 == 0))
            quotes = int(before[-1])
    return lines - 1


def _typed(original: pa.RecordBatch, masked: pa.Table, types: Mapping[int, pa.DataType]) -> pa.Table:
    columns = [
        typed(original.column(at), column.combine_chunks(), types[at]) if at in types else column
        for at, column in enumerate(masked.columns)
    ]
    return pa.table(columns, names=masked.column_names)


def _texts(values: pa.Array, hex_prefix: str) -> pa.Array:
    if not pa.types.is_binary(values.type):
        return values.cast(pa.string())
    spelled = [None if data is None else hex_prefix + data.hex() for data in values.to_pylist()]
    return pa.array(spelled, pa.string())


def _lines(columns: Iterator[pa.Array], null: str) -> bytes:
    join = pc.binary_join_element_wise
    cells = [join('"', pc.replace_substring(texts, '"', '""'), '"', "").fill_null(null) for texts in columns]
    return bytes_of(join(join(*cells, ","), "\n", "")).tobytes()
