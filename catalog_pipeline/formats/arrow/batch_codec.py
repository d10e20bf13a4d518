"""Typed events in a format that a `BatchReader` reads. A payload is a file of one row."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import BinaryIO, ClassVar

import pyarrow as pa

from catalog_pipeline.formats.arrow.batch_reader import BatchReader
from catalog_pipeline.formats.arrow.events import as_rows, duration_warnings, events_of, schema_of, type_of
from catalog_pipeline.formats.arrow.file_codec import FileCodec
from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.codec import Rewrite
from catalog_pipeline.model.batches import ValueEvents, each_value, tabulated, within_units
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas.conformer import conformer


class BatchCodec(FileCodec):
    reader: ClassVar[type[BatchReader]]

    @abstractmethod
    def write_tables(self, tables: Iterator[pa.Table], schema: pa.Schema, out: BinaryIO) -> None: ...

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, None]:
        return type_of(cls.reader(opener, options).schema()), None

    def can_rewrite(self, rewrite: Rewrite) -> bool:
        return False

    def count_rows(self, opener: Opener) -> int:
        return self.reader(opener, self.options).count()

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        reader, first = self.reader(opener, self.options), 1
        own = type_of(schema := reader.schema())
        self.warnings += duration_warnings(schema)
        conform = conformer(self.type, convert=True, is_data=self.options.is_personal)
        for batch in (each for table in reader.tables() for each in table.combine_chunks().to_batches()):
            events = events_of(batch, own, first, reject, passes_whole=False)
            first += len(batch)
            if own != self.type:
                events = ValueEvents(self.type, *each_value(events, conform, reject))
            if len(events):
                yield events

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        schema = schema_of(self.type)
        rows = (within_units(as_rows(each, self.type, reject), reject) for each in batches)
        tables = (tabulated(each, reject)[1] for each in rows)
        self.write_tables((table.cast(schema) for table in tables if len(table)), schema, out)
