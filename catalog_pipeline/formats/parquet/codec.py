"""Typed events in Parquet. They stay in Arrow, and a payload is a file of one row."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from catalog_pipeline.formats.arrow.events import as_rows, duration_warnings, events_of, schema_of, type_of
from catalog_pipeline.formats.arrow.file_codec import FileCodec
from catalog_pipeline.formats.arrow.grafts import grafted_members
from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.codec import Rewrite
from catalog_pipeline.formats.parquet.codec_metadata import edited_metadata
from catalog_pipeline.formats.parquet.file import OpenParquet, int96_unit_of, open_parquet
from catalog_pipeline.formats.parquet.writer_options import writer_options
from catalog_pipeline.model.arrow_types import columns_of
from catalog_pipeline.model.batches import (
    ValueEvents,
    each_value,
    raise_error,
    tabulated,
    within_units,
)
from catalog_pipeline.model.events import Events, OnReject, Originals
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer

_BATCH_BYTES = 4 << 20
_GROUP_ROWS = 100_000
_GROUP_BYTES = 32 << 20
_SAMPLE_ROWS = 4096


class ParquetCodec(FileCodec):
    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        super().__init__(type, schema, options)
        self._stored: tuple[pa.Schema, pq.FileMetaData] | None = None  # of its file, if that was looked at

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, None]:
        with _opened(opener) as file:
            return type_of(file.schema), None

    def look_at(self, opener: Opener) -> None:
        with _opened(opener) as file:
            self._stored = file.schema, file.metadata

    def can_rewrite(self, rewrite: Rewrite) -> bool:
        stored = [reader._stored for reader in rewrite.readers if isinstance(reader, ParquetCodec)]
        schemas = [each[0] for each in stored if each]
        is_table = rewrite.type.is_intact or rewrite.type.kind is Kind.RECORD
        return super().can_rewrite(rewrite) and is_table and schemas == schemas[:1] * len(stored) != []

    def count_rows(self, opener: Opener) -> int:
        with open_parquet(opener) as file:
            return int(file.metadata.num_rows)

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        with _opened(opener) as file:
            own, first = type_of(file.schema), 1
            self.warnings += [] if self.rewrite else duration_warnings(file.schema)
            conform = conformer(self.type, convert=True, is_data=self.options.is_personal)
            for batch in file.batches(self.options.chunk_records or _BATCH_BYTES // file.row_bytes() or 1):
                events = events_of(batch, own, first, reject, self.passes_whole)
                originals = Originals(range(first, first + len(batch)), batch) if self.rewrite else None
                first += len(batch)
                if own != self.type:
                    events = ValueEvents(self.type, *each_value(events, conform, reject))
                if len(events):
                    events.originals = originals
                    yield events

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        groups = _groups(self._table(batch, reject) for batch in batches)
        schema, options = self._layout()
        first = next(groups, pa.Table.from_batches([], schema))
        options.setdefault("use_dictionary", _repetitive(first))
        with (
            pq.ParquetWriter(out, schema, **options) as writer,
            ThreadPoolExecutor(1) as thread,  # writes a group while the next is read
        ):
            writing: Future[None] | None = None
            for group in chain([first] * bool(len(first)), groups):
                if writing:
                    writing.result()
                writing = thread.submit(
                    writer.write_table, group if group.schema == schema else group.cast(schema)
                )
            if writing:
                writing.result()

    def _layout(self) -> tuple[pa.Schema, dict[str, Any]]:
        """Return the output's schema, and the options that store it as the input was stored."""
        reader = self.rewrite.readers[0] if self.rewrite else None
        if not (self.rewrite and isinstance(reader, ParquetCodec) and reader._stored):
            return schema_of(self.type), {}
        schema, metadata = reader._stored
        options, changed = writer_options(metadata, schema)
        if changed:
            self.warnings.append(
                f"{changed} column(s) have a stored type that cannot be written, such as ENUM"
            )
        if self.passes_whole:
            return schema, options

        nothing = ValueEvents(self.type, [], [])
        empty = pa.RecordBatch.from_arrays([pa.nulls(0, each.type) for each in schema], schema=schema)
        nothing.originals = Originals([], empty)
        stated = (
            edited_metadata(schema, self.rewrite.type, self.rewrite.masks) | schema_of(self.type).metadata
        )
        # These two are given by column, and the columns have changed.
        options.pop("use_dictionary", None)
        usual = Counter(options.pop("compression", {}).values()).most_common(1)
        options |= {"store_schema": True, "compression": usual[0][0] if usual else "SNAPPY"}
        return self._table(nothing, raise_error).schema.with_metadata(stated), options

    def _table(self, events: Events, reject: OnReject) -> pa.Table:
        originals = events.originals if self.rewrite else None
        if originals and self.passes_whole:
            return pa.Table.from_batches([originals.at(events.positions)])
        events = within_units(as_rows(events, self.type, reject), reject)
        if not (self.rewrite and originals):
            return tabulated(events, reject)[1]

        type = self.rewrite.type
        changed = [name for name, member in type.members.items() if not member.is_intact]
        events, table = tabulated(events, reject, changed)
        old = originals.at(events.positions)
        old = old.rename_columns(list(columns_of(self.rewrite.readers[0].type)))
        new = {name: table[name].combine_chunks() for name in changed}
        fields, arrays = grafted_members(type, new, old.to_struct_array(), self.rewrite.masks)
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _opened(opener: Opener) -> AbstractContextManager[OpenParquet]:
    """Open a file so that its INT96 timestamps have a unit that holds them."""
    with open_parquet(opener) as file:
        metadata = file.metadata
    return open_parquet(opener, metadata, int96_unit_of(opener, metadata))


def _groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    rows = size = 0
    for table in filter(len, tables):
        held.append(table)
        rows, size = rows + len(table), size + table.nbytes
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield pa.concat_tables(held)
            held, rows, size = [], 0, 0
    if held:
        yield pa.concat_tables(held)


def _repetitive(table: pa.Table) -> list[str]:
    """Return the columns that gain from a dictionary. Trying one on the others doubles the time."""
    sample = table[:_SAMPLE_ROWS]
    return [
        name for name, column in zip(sample.column_names, sample.columns, strict=True) if _repeats(column)
    ]


def _repeats(column: pa.ChunkedArray) -> bool:
    try:
        return bool(pc.count_distinct(column).as_py() < 0.7 * len(column))
    except pa.ArrowNotImplementedError:  # for nested types, views and dictionaries
        return bool(pa.types.is_dictionary(column.type))
