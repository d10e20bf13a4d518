"""Opens a Parquet file and reads it in checked batches of a bounded size."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from catalog_pipeline.formats.arrow.nested_arrays import leaf_values
from catalog_pipeline.formats.arrow.tree import Tree
from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.parquet.limits import (
    VALUE_BYTES,
    check_footer,
    list_columns,
    list_items,
    packed_bytes,
)
from catalog_pipeline.formats.parquet.writer_options import columns_of
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DEPTH, TOO_DEEP, TOO_DENSE, most_unpacked

GROUP_BYTES = 64 << 20  # a larger row group is split in the copy, since the writer needs one whole
_BUFFER_BYTES = 16 << 20  # for all columns together
_MOST_BATCH_BYTES = 64 << 20
_FREE_ROW_BYTES = 4096  # so much may repeat in each row without counting as unpacked
_PROBE_ROWS = 64
_NANOSECOND_RANGE_MS = 2**63 // 10**6


@contextmanager
def open_parquet(
    opener: Opener, metadata: pq.FileMetaData | None = None, int96_unit: str | None = None
) -> Iterator["OpenParquet"]:
    with ExitStack() as streams:
        source = streams.enter_context(opener())
        problem = "not a Parquet file, or one that is cut short, damaged or encrypted"
        try:
            file = pq.ParquetFile(
                source,
                metadata=metadata,
                coerce_int96_timestamp_unit=int96_unit,
                page_checksum_verification=True,
                pre_buffer=False,
                buffer_size=_buffer_size(metadata, source) if metadata else 0,
                schema_depth_limit=2 * MAX_DEPTH + 2,  # a list takes two levels
            )
            if metadata is None:
                check_footer(file.metadata)
            problem = "the Parquet data is damaged, or stored in a way that is not supported"
            yield OpenParquet(file, opener, streams)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise  # the machine's fault, not the file's
            raise InputError(TOO_DEEP if "deeply nested" in str(error) else problem) from None


def seeks_freely(source: BinaryIO) -> bool:
    return isinstance(source, io.BufferedReader)


def _buffer_size(metadata: pq.FileMetaData, source: BinaryIO) -> int:
    """Return the read buffer's size for each column, or 0 to read row groups whole and never seek back."""
    largest = max((group.total_byte_size for group in _groups(metadata)), default=0)
    if largest <= (_BUFFER_BYTES if seeks_freely(source) else 2 * GROUP_BYTES):
        return 0
    return int((_BUFFER_BYTES if seeks_freely(source) else GROUP_BYTES) // max(metadata.num_columns, 64))


def _groups(metadata: pq.FileMetaData) -> Iterator[pq.RowGroupMetaData]:
    return map(metadata.row_group, range(metadata.num_row_groups))


def group_sizes(metadata: pq.FileMetaData) -> list[int]:
    return [group.num_rows for group in _groups(metadata)]


class OpenParquet:
    def __init__(self, file: pq.ParquetFile, opener: Opener, streams: ExitStack) -> None:
        self._file, self._opener, self._streams = file, opener, streams
        self.metadata = file.metadata

    @cached_property
    def schema(self) -> pa.Schema:
        return self._file.schema_arrow

    def batches(self, size: int, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        for at in range(self.metadata.num_row_groups):
            yield from self.group_batches(at, size, columns)

    def group_batches(self, at: int, size: int, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Yield a row group in checked batches of `size` rows, or fewer if each may hold a long value."""
        group = self.metadata.row_group(at)
        size = min(size, group.num_rows) or 1
        size = min(size, _MOST_BATCH_BYTES // (self._repeated_bytes(at, size) or 1)) or 1
        rows, room = 0, most_unpacked(packed_bytes(group))
        for batch in self._file.iter_batches(size, row_groups=[at], columns=columns, use_threads=False):
            room += len(batch) * _FREE_ROW_BYTES - batch.get_total_buffer_size()
            if room < 0:
                raise InputError(f"row group {at + 1} {TOO_DENSE}")
            batch.validate(full=True)  # the reader checks neither UTF-8 nor dictionary indices
            rows += len(batch)
            yield batch
        if rows != group.num_rows:
            raise InputError(f"row group {at + 1} is damaged: it holds {rows} of its {group.num_rows} rows")

    def row_bytes(self) -> int:
        """Estimate a row's size in memory. Stored sizes alone understate long values that repeat."""
        metadata, lists = self.metadata, list_columns(self.metadata)
        sizes = [
            (max(group.total_byte_size, VALUE_BYTES * list_items(group, lists)), group.num_rows)
            for group in _groups(metadata)
        ]
        stored = max((size // max(rows, 1024) for size, rows in sizes), default=0)
        mean = sum(size for size, _ in sizes) // max(metadata.num_rows, 1)
        first = next(self.batches(_PROBE_ROWS), None) if metadata.num_rows > _PROBE_ROWS else None
        decoded = 0
        for array in first.columns if first else ():
            values = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
            decoded += values.get_total_buffer_size() // len(values)
        return int(max(stored, mean, decoded, VALUE_BYTES * metadata.num_columns, 32))

    def _repeated_bytes(self, at: int, size: int) -> int:
        """Return the most bytes that a row can take from its group's dictionaries, or 0 if they are small."""
        group = self.metadata.row_group(at)
        parts = [group.column(column) for column in range(group.num_columns)]
        bounds = {column: bound for column, part in enumerate(parts) if (bound := _dictionary_bytes(part))}
        per_row = {column: -(-parts[column].num_values // max(group.num_rows, 1)) for column in bounds}
        if size * sum(bounds[column] * per_row[column] for column in bounds) <= _MOST_BATCH_BYTES:
            return 0
        return sum(self._longest_entry(at, column) * per_row[column] for column in bounds)

    def _longest_entry(self, at: int, column: int) -> int:
        first = next(self._undecoded.reader.iter_batches(1, [at], [column], use_threads=False), None)
        array = first.column(0) if first else pa.nulls(0)
        while pa.types.is_nested(array.type):
            array = array.field(0) if pa.types.is_struct(array.type) else array.values
        if not pa.types.is_dictionary(array.type):
            return 0
        return int(pc.max(pc.binary_length(array.dictionary)).as_py() or 0)

    @cached_property
    def _undecoded(self) -> pq.ParquetFile:
        """Open the file with its dictionaries undecoded, on a second stream so that neither seeks back."""
        texts = [column.path for column in columns_of(self.metadata) if column.physical_type == "BYTE_ARRAY"]
        return pq.ParquetFile(
            self._streams.enter_context(self._opener()),
            metadata=self.metadata,
            read_dictionary=texts,
            pre_buffer=False,
            buffer_size=1 << 16,
            arrow_extensions_enabled=False,
        )


def _dictionary_bytes(part: pq.ColumnChunkMetaData) -> int:
    """Estimate the size of a column's dictionary of texts, or return 0 if most values are not in it."""
    if part.physical_type != "BYTE_ARRAY" or not part.has_dictionary_page:
        return 0
    pages = part.total_compressed_size - (part.data_page_offset - part.dictionary_page_offset)
    return 0 if pages > 4 * part.num_values + 4096 else max(int(part.total_uncompressed_size - pages), 0)


def int96_unit_of(opener: Opener, metadata: pq.FileMetaData) -> str:
    """Return the unit for INT96 timestamps: nanoseconds, unless a date like 9999-12-31 would overflow."""
    paths = [column.path for column in columns_of(metadata) if column.physical_type == "INT96"]
    if not paths:
        return "ns"
    with open_parquet(opener, metadata, "ms") as file:
        for batch in file.batches(1 << 16, paths):
            for route in Tree(batch.schema, lambda _: False).routes.values():
                values = leaf_values(batch.column(route[0]), route[1:])
                if values.type == pa.timestamp("ms", getattr(values.type, "tz", None)):
                    furthest = pc.max(pc.abs(values.view(pa.int64()))).as_py()
                    if (furthest or 0) >= _NANOSECOND_RANGE_MS:
                        return "us"
    return "ns"
