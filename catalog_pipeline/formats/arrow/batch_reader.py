"""The reader of a format that pyarrow reads batch by batch, such as ORC or Arrow IPC."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.arrow.chunk import ArrowChunk
from catalog_pipeline.formats.arrow.metadata import CopyMetadata
from catalog_pipeline.formats.arrow.nested_arrays import unviewed
from catalog_pipeline.formats.arrow.tree import Tree, field_type
from catalog_pipeline.formats.base import Chunk, Reader
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field, FieldType

_CHUNK_BYTES = 8 << 20
_MOST_CHUNK_ROWS = 1 << 17
_MOST_JOINED = 1024
_TEXTS = (FieldType.STRING, FieldType.BYTES)


class BatchReader(Reader):
    @abstractmethod
    def schema(self) -> pa.Schema: ...

    @abstractmethod
    def batches(self) -> Iterator[pa.RecordBatch]:
        """Yield the file's batches as they are stored, each checked."""

    @abstractmethod
    def write_tables(self, tables: Iterator[pa.Table], schema: pa.Schema, out: BinaryIO) -> None:
        """Write a file that is stored as this one is."""

    @cached_property
    def tree(self) -> Tree:
        with damage_as("its schema is damaged"):
            tree = Tree(self.schema(), self.options.is_personal)
        if tree.renamed:
            self.warn(f"{tree.renamed} field name(s) are personal values, and become `column<N>`")
        return tree

    def fields(self) -> list[Field]:
        return self.tree.fields()

    def chunks(self) -> Iterator[Chunk]:
        tree = self.tree
        for table in self.tables():
            yield ArrowChunk(table, self.options, tree)

    def tables(self) -> Iterator[pa.Table]:
        """Yield the rows in tables of a bounded size, and at least one table."""
        schema, most = self.schema(), self.options.chunk_records or _MOST_CHUNK_ROWS
        # The dictionaries of several batches may not fit one index type together.
        most_joined = 1 if any("dictionary<" in str(kind) for kind in schema.types) else _MOST_JOINED
        held: list[pa.RecordBatch] = []  # small batches share a chunk
        rows = size = 0
        for batch in filter(len, self.batches()):
            row_bytes = sum(map(_row_bytes, batch.columns)) + 1
            step = min(most, max(_CHUNK_BYTES // row_bytes, 1))
            for piece in (batch.slice(start, step) for start in range(0, len(batch), step)):
                rows, size = rows + len(piece), size + len(piece) * row_bytes
                if held and (rows > most or size > _CHUNK_BYTES or len(held) == most_joined):
                    yield pa.Table.from_batches(held)
                    held, rows, size = [], len(piece), len(piece) * row_bytes
                held.append(piece)
        yield pa.Table.from_batches(held, schema)

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        metadata = CopyMetadata(self.schema(), self.tree, self.options)
        self.warn(*metadata.warnings)
        arrays = (cast(ArrowChunk, chunk).arrays() for chunk in chunks if chunk.records)
        tables = (pa.Table.from_arrays(each, schema=metadata.schema) for each in arrays)
        self.write_tables(map(metadata.geo.loadable, tables), metadata.schema, out)


def _row_bytes(array: pa.Array) -> int:
    """Estimate a row's size. Each row of a dictionary column may hold its longest entry."""
    if pa.types.is_dictionary(array.type) and field_type(array.type.value_type) in _TEXTS:
        with suppress(pa.ArrowNotImplementedError):
            return 8 + int(pc.max(pc.binary_length(unviewed(array.dictionary))).as_py() or 0)
    return int(array.get_total_buffer_size() // len(array))


@contextmanager
def damage_as(problem: str, *errors: type[Exception]) -> Iterator[None]:
    """Report pyarrow's errors, which may quote data, as this problem."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError, *errors) as error:
        if isinstance(error, MemoryError | InputError) or getattr(error, "errno", None):
            raise  # the machine's fault or the store's, not the file's
        raise InputError(problem) from None
