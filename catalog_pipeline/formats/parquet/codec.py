"""Typed events in Parquet. They stay in Arrow, and a payload is a file of one row."""

import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, replace
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from catalog_pipeline.formats.arrow.grafts import grafted_members
from catalog_pipeline.formats.arrow.names import unique_names
from catalog_pipeline.formats.arrow.tree import Tree
from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.codec import Codec, Rewrite
from catalog_pipeline.formats.parquet.codec_metadata import edited_metadata
from catalog_pipeline.formats.parquet.file import OpenParquet, int96_unit_of, open_parquet
from catalog_pipeline.formats.parquet.fitter import Fitter
from catalog_pipeline.formats.parquet.writer_options import writer_options
from catalog_pipeline.model.arrow_types import arrow_schema, columns_of, event_type_of
from catalog_pipeline.model.batches import (
    TableEvents,
    ValueEvents,
    each_value,
    raise_error,
    tabulated,
    within_units,
)
from catalog_pipeline.model.buffers import to_arrow
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject, Originals, Reject
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.conversions import refuse

# The stored type says what the columns do not: symbols, which text is JSON, and which fields are required.
_STATED = ("kind", "nullable", "members", "item", "symbols", "precision", "scale", "zoned", "nanoseconds")
TYPE_KEY = b"catalog_pipeline.type"

_BATCH_BYTES = 4 << 20
_GROUP_ROWS = 100_000
_GROUP_BYTES = 32 << 20
_SAMPLE_ROWS = 4096


class ParquetCodec(Codec):
    language = None
    carries_schema = True

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        super().__init__(type, schema, options)
        self._stored: tuple[pa.Schema, pq.FileMetaData] | None = None  # of its file, if that was looked at

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, None]:
        with _opened(opener) as file:
            return _type_of(file), None

    def look_at(self, opener: Opener) -> None:
        with _opened(opener) as file:
            self._stored = file.schema, file.metadata

    def can_rewrite(self, rewrite: Rewrite) -> bool:
        stored = [reader._stored for reader in rewrite.readers if isinstance(reader, ParquetCodec)]
        schemas = [each[0] for each in stored if each]
        is_table = rewrite.type.is_intact or rewrite.type.kind is Kind.RECORD
        return super().can_rewrite(rewrite) and is_table and schemas == schemas[:1] * len(stored) != []

    def decode(self, payload: bytes) -> Any:
        try:
            with open_parquet(lambda: io.BytesIO(payload)) as file:
                if file.metadata.num_rows != 1:
                    refuse(f"a payload is a file of one row, but this has {file.metadata.num_rows}")
            (batch,) = self.read(lambda: io.BytesIO(payload), raise_error)
        except InvalidEventError:
            raise
        except InputError as error:
            refuse(str(error))
        return batch.values()[0]

    def encode(self, value: Any) -> bytes:
        out = io.BytesIO()
        self.write([ValueEvents(self.type, [value], [1])], out, raise_error)
        return out.getvalue()

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        with _opened(opener) as file:
            own, first = _type_of(file), 1
            self.warnings += [
                f"{each.name}: a duration is read as a number of {each.type.unit}"
                for each in file.schema
                if pa.types.is_duration(each.type) and not self.rewrite
            ]
            conform = conformer(self.type, convert=True, is_data=self.options.is_personal)
            for batch in file.batches(self.options.chunk_records or _BATCH_BYTES // file.row_bytes() or 1):
                events = _events(batch, own, first, reject, self.passes_whole)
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
            return _schema_of(self.type), {}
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
            edited_metadata(schema, self.rewrite.type, self.rewrite.masks) | _schema_of(self.type).metadata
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
        if self.type.kind is Kind.RECORD and (self.type.nullable or not self.type.members):
            events = ValueEvents(self.type, *each_value(events, self._as_row, reject))
        events = within_units(events, reject)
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

    def _as_row(self, value: Any) -> Any:
        if value is None or not self.type.members:
            refuse("is null, or a record without fields: no row of a table can hold that")
        return value


def _opened(opener: Opener) -> AbstractContextManager[OpenParquet]:
    """Open a file so that its INT96 timestamps have a unit that holds them."""
    with open_parquet(opener) as file:
        metadata = file.metadata
    return open_parquet(opener, metadata, int96_unit_of(opener, metadata))


def _events(
    batch: pa.RecordBatch, type: EventType, first: int, reject: OnReject, passes_whole: bool
) -> Events:
    fitter, rows = Fitter(any_value=passes_whole), np.arange(len(batch))
    columns = zip(batch.columns, columns_of(type).items(), strict=True)
    arrays = [fitter.fit(array, each, (name,), rows) for array, (name, each) in columns]
    events = TableEvents(type, pa.table(arrays, arrow_schema(type)), range(first, first + len(batch)))
    for row, error in sorted(fitter.errors.items()):
        payload = io.BytesIO()  # Python has no form for such a value
        pq.write_table(pa.Table.from_batches([batch.slice(row, 1)]), payload)
        reject(Reject(first + row, error, payload.getvalue()))
    return events.where(to_arrow(~np.isin(rows, list(fitter.errors)))) if fitter.errors else events


def _type_of(file: OpenParquet) -> EventType:
    schema = file.schema
    Tree(schema, lambda _: False)  # refuses one that is past the limits
    names = unique_names(schema.names) if len(set(schema.names)) < len(schema) else schema.names
    found = event_type_of(pa.struct([each.with_name(name) for each, name in zip(schema, names, strict=True)]))
    # Other programs keep the metadata when they change the columns.
    with suppress(LookupError, ValueError, TypeError, AttributeError, RecursionError):
        stated = _loaded(json.loads(schema.metadata[TYPE_KEY]))
        if arrow_schema(stated) == arrow_schema(found):
            return stated
    return found


def _loaded(stated: dict[str, Any]) -> EventType:
    return replace(
        EventType(**{key: stated[key] for key in _STATED if key in stated}),
        kind=Kind(stated["kind"]),
        members={name: _loaded(member) for name, member in stated["members"].items()},
        item=stated["item"] and _loaded(stated["item"]),
        symbols=tuple(map(str, stated["symbols"])),
    )


def _schema_of(type: EventType) -> pa.Schema:
    columns = columns_of(type)
    for name, each in columns.items():
        _check_storable(each, (name,))
    fields = [each.with_nullable(columns[each.name].nullable) for each in arrow_schema(type)]
    stated = asdict(type, dict_factory=lambda pairs: {key: each for key, each in pairs if key in _STATED})
    return pa.schema(fields, {TYPE_KEY: json.dumps(stated)})


def _check_storable(type: EventType, path: FieldPath) -> None:
    if type.kind is Kind.RECORD and not type.members:
        raise InputError(f"{show_path(path)}: Parquet cannot hold a record without fields")
    for name, member in type.members.items():
        _check_storable(member, (*path, name))
    if type.item:
        _check_storable(type.item, path)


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
