"""Opens a Parquet file and reads it in checked batches of a bounded size."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from catalog_pipeline.formats.arrow.nesting import leaf_values
from catalog_pipeline.formats.arrow.tree import Tree
from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.parquet.writing import columns_of
from catalog_pipeline.model.errors import InputError

GROUP_BYTES = 64 << 20  # a larger row group is split in the copy, since the writer needs one whole
_PROBE_ROWS = 64
_NANOSECOND_RANGE_MS = 2**63 // 10**6


@contextmanager
def open_parquet(
    opener: Opener, metadata: pq.FileMetaData | None = None, int96_unit: str | None = None
) -> Iterator[pq.ParquetFile]:
    with opener() as source:
        problem = "not a Parquet file, or one that is cut short, damaged or encrypted"
        try:
            file = pq.ParquetFile(
                source,
                metadata=metadata,
                coerce_int96_timestamp_unit=int96_unit,
                page_checksum_verification=True,
                pre_buffer=False,
                buffer_size=_buffer_size(metadata),
            )
            problem = "the Parquet data is damaged, or stored in a way that is not supported"
            yield file
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise  # the machine's fault, not the file's
            raise InputError(problem) from None


def _buffer_size(metadata: pq.FileMetaData | None) -> int:
    """0, so that a row group is read whole and seeks only go forward, unless one is too large for that."""
    groups = (metadata.row_group(at) for at in range(metadata.num_row_groups)) if metadata else ()
    if metadata is None or all(group.total_byte_size <= 2 * GROUP_BYTES for group in groups):
        return 0
    return int(GROUP_BYTES // max(metadata.num_columns, 64)) or 1


def group_sizes(metadata: pq.FileMetaData) -> list[int]:
    return [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)]


def batches_of(file: pq.ParquetFile, size: int, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    for at in range(file.num_row_groups):
        yield from group_batches(file, at, size, columns)


def group_batches(
    file: pq.ParquetFile, at: int, size: int, columns: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    rows, expected = 0, file.metadata.row_group(at).num_rows
    for batch in file.iter_batches(size, row_groups=[at], columns=columns, use_threads=False):
        batch.validate(full=True)  # the reader checks neither UTF-8 nor dictionary indices
        rows += len(batch)
        yield batch
    if rows != expected:
        raise InputError(f"row group {at + 1} is damaged: it holds {rows} of its {expected} rows")


def row_bytes(file: pq.ParquetFile) -> int:
    """About how much memory a row takes. Stored sizes understate long values that repeat."""
    groups = [file.metadata.row_group(at) for at in range(file.metadata.num_row_groups)]
    stored = max((group.total_byte_size // max(group.num_rows, 1024) for group in groups), default=0)
    first = next(batches_of(file, _PROBE_ROWS), None) if file.metadata.num_rows > _PROBE_ROWS else None
    decoded = 0
    for array in first.columns if first else ():
        values = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
        decoded += values.get_total_buffer_size() // len(values)
    mean = sum(group.total_byte_size for group in groups) // max(file.metadata.num_rows, 1)
    return int(max(stored, mean, decoded, 8 * file.metadata.num_columns, 32))


def int96_unit_of(opener: Opener, metadata: pq.FileMetaData) -> str:
    """Nanoseconds, unless a date such as 9999-12-31 would silently overflow them."""
    paths = [column.path for column in columns_of(metadata) if column.physical_type == "INT96"]
    if not paths:
        return "ns"
    with open_parquet(opener, metadata, "ms") as file:
        for batch in batches_of(file, 1 << 16, paths):
            for route in Tree(batch.schema, lambda _: False).routes.values():
                values = leaf_values(batch.column(route[0]), route[1:])
                if values.type == pa.timestamp("ms", getattr(values.type, "tz", None)):
                    furthest = pc.max(pc.abs(values.view(pa.int64()))).as_py()
                    if (furthest or 0) >= _NANOSECOND_RANGE_MS:
                        return "us"
    return "ns"
