"""Parquet, read and written in batches of Arrow."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from catalog_pipeline.formats.arrow.chunk import ArrowChunk
from catalog_pipeline.formats.arrow.nesting import leaf_values, without_unused_entries
from catalog_pipeline.formats.arrow.tree import Tree
from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions
from catalog_pipeline.formats.lazy import LazyChunk
from catalog_pipeline.formats.parquet.writing import columns_of, pandas_metadata, writer_options
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field

CHUNK_BYTES = 8 << 20
GROUP_BYTES = 64 << 20  # a larger row group is split in the copy, since the writer needs one whole
_PROBE_ROWS = 64
_NANOSECOND_RANGE_MS = 2**63 // 10**6


class _RowGroup(LazyChunk[ArrowChunk, list[pa.Array]]):
    def __init__(self, records: int, read: Callable[[], ArrowChunk]) -> None:
        self.records, self._read = records, read

    def _decode(self) -> ArrowChunk:
        return self._read()

    def _encode(self) -> list[pa.Array]:
        return self.decoded.arrays()


class ParquetReader(Reader):
    parallel = True

    def __init__(self, opener: Opener, options: ReadOptions) -> None:
        super().__init__(opener, options)
        self._plan: _Plan | None = None

    def fields(self) -> list[Field]:
        with _open(self.opener) as file:
            return Tree(file.schema_arrow, self.options.is_personal).fields()

    def count(self) -> int:
        with _open(self.opener) as file:
            return sum(_group_sizes(file.metadata))

    def chunks(self) -> Iterator[Chunk]:
        plan = self._planned()
        # Each column costs a few calls per chunk, so a wide table is read in larger ones.
        size = CHUNK_BYTES * min(1 + plan.metadata.num_columns // 250, 4) // plan.row_bytes or 1
        size = min(size, self.options.chunk_records or size)
        if self._has_handy_groups(size):
            for at, records in enumerate(_group_sizes(plan.metadata)):
                yield _RowGroup(records, partial(self._read_group, at))
            return
        with _open(self.opener, plan.metadata, plan.int96_unit) as file:
            held: list[pa.RecordBatch] = []  # small row groups share a chunk
            rows = 0
            for batch in _batches(file, size):
                if held and (rows + len(batch) > size or plan.has_dictionary):
                    yield ArrowChunk(pa.Table.from_batches(held), self.options, plan.tree)
                    held, rows = [], 0
                held.append(batch)
                rows += len(batch)
            yield ArrowChunk(pa.Table.from_batches(held, plan.schema), self.options, plan.tree)

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        plan = self._planned()
        metadata, index_lost = pandas_metadata(plan.schema, plan.tree.schema)
        schema = plan.tree.schema.with_metadata(metadata)
        options, retyped = writer_options(plan.metadata, schema)
        if retyped:
            self.warnings.append(f"{retyped} column(s) keep their values but get another Parquet type")
        if index_lost:
            self.warnings.append("a pandas index that could hold personal values is not restored by the copy")
        with pq.ParquetWriter(out, schema, **options) as writer:
            for group in _regrouped(chunks, plan.copy_groups(), schema):
                writer.write_table(group, row_group_size=len(group))

    def _has_handy_groups(self, size: int) -> bool:
        """Whether row groups are about a chunk's size, in a file that is cheap to open again at each."""
        sizes = _group_sizes(self._planned().metadata)
        if (
            self.options.chunk_records
            or len(sizes) < 2
            or not size / 8 <= min(sizes[:-1]) <= max(sizes) <= 3 * size
        ):
            return False
        with self.opener() as source:
            return isinstance(source, io.BufferedReader)

    def _read_group(self, at: int) -> ArrowChunk:
        plan = self._planned()
        with _open(self.opener, plan.metadata, plan.int96_unit) as file:
            batches = _group_batches(file, at, plan.metadata.row_group(at).num_rows or 1)
            return ArrowChunk(pa.Table.from_batches(batches, plan.schema), self.options, plan.tree)

    def _planned(self) -> "_Plan":
        if self._plan is None:
            self._plan = _Plan(self.opener, self.options)
            if renamed := self._plan.tree.renamed:
                self.warnings.append(f"{renamed} field name(s) are personal values, and become `column<N>`")
        return self._plan


class _Plan:
    """What is settled once for a file, so that its chunks and its copy agree."""

    def __init__(self, opener: Opener, options: ReadOptions) -> None:
        with _open(opener) as file:
            self.metadata = file.metadata
        self.int96_unit = _int96_unit(opener, self.metadata)
        with _open(opener, self.metadata, self.int96_unit) as file:
            self.schema = file.schema_arrow
            self.tree = Tree(self.schema, options.is_personal)
            self.row_bytes = _row_bytes(file)
        # The dictionaries of several row groups may not fit one index type together.
        self.has_dictionary = any("dictionary<" in str(kind) for kind in self.schema.types)

    def copy_groups(self) -> Iterator[int]:
        """The number of rows in each row group of the copy."""
        most = GROUP_BYTES // self.row_bytes or 1
        for rows in _group_sizes(self.metadata):
            yield from (min(most, rows - start) for start in range(0, rows, most))


@contextmanager
def _open(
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


def _group_sizes(metadata: pq.FileMetaData) -> list[int]:
    return [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)]


def _batches(file: pq.ParquetFile, size: int, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    for at in range(file.num_row_groups):
        yield from _group_batches(file, at, size, columns)


def _group_batches(
    file: pq.ParquetFile, at: int, size: int, columns: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    rows, expected = 0, file.metadata.row_group(at).num_rows
    for batch in file.iter_batches(size, row_groups=[at], columns=columns, use_threads=False):
        batch.validate(full=True)  # the reader checks neither UTF-8 nor dictionary indices
        rows += len(batch)
        yield batch
    if rows != expected:
        raise InputError(f"row group {at + 1} is damaged: it holds {rows} of its {expected} rows")


def _row_bytes(file: pq.ParquetFile) -> int:
    """About how much memory a row takes. Stored sizes understate long values that repeat."""
    groups = [file.metadata.row_group(at) for at in range(file.metadata.num_row_groups)]
    stored = max((group.total_byte_size // max(group.num_rows, 1024) for group in groups), default=0)
    first = next(_batches(file, _PROBE_ROWS), None) if file.metadata.num_rows > _PROBE_ROWS else None
    decoded = 0
    for array in first.columns if first else ():
        values = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
        decoded += values.get_total_buffer_size() // len(values)
    mean = sum(group.total_byte_size for group in groups) // max(file.metadata.num_rows, 1)
    return int(max(stored, mean, decoded, 8 * file.metadata.num_columns, 32))


def _int96_unit(opener: Opener, metadata: pq.FileMetaData) -> str:
    """Nanoseconds, unless a date such as 9999-12-31 would silently overflow them."""
    paths = [column.path for column in columns_of(metadata) if column.physical_type == "INT96"]
    if not paths:
        return "ns"
    with _open(opener, metadata, "ms") as file:
        for batch in _batches(file, 1 << 16, paths):
            for route in Tree(batch.schema, lambda _: False).routes.values():
                values = leaf_values(batch.column(route[0]), route[1:])
                if values.type == pa.timestamp("ms", getattr(values.type, "tz", None)):
                    furthest = pc.max(pc.abs(values.view(pa.int64()))).as_py()
                    if (furthest or 0) >= _NANOSECOND_RANGE_MS:
                        return "us"
    return "ns"


def _regrouped(chunks: Iterator[Chunk], sizes: Iterator[int], schema: pa.Schema) -> Iterator[pa.Table]:
    """Row groups of these sizes, whose bytes do not depend on how the rows were cut into chunks."""
    held: list[pa.Table] = []
    rows, size = 0, next(sizes, None)
    for chunk in chunks:
        arrays = chunk.changes() if isinstance(chunk, _RowGroup) else cast(ArrowChunk, chunk).arrays()
        held.append(pa.Table.from_arrays(arrays, schema=schema))
        rows += chunk.records
        while size and rows >= size:
            table = pa.concat_tables(held)
            arrays = [without_unused_entries(column.combine_chunks()) for column in table[:size].columns]
            yield pa.Table.from_arrays(arrays, schema=schema)
            held, rows, size = [table[size:]] if rows > size else [], rows - size, next(sizes, None)
