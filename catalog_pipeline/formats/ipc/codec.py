"""Typed events in Arrow IPC."""

from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from catalog_pipeline.formats.arrow.batch_codec import BatchCodec
from catalog_pipeline.formats.ipc.reader import IpcReader
from catalog_pipeline.formats.ipc.writer import write_file, write_stream


class IpcCodec(BatchCodec):
    reader = IpcReader

    def write_tables(self, tables: Iterator[pa.Table], schema: pa.Schema, out: BinaryIO) -> None:
        write = write_stream if self.suffix == ".arrows" else write_file
        write(tables, schema, out, pa.ipc.IpcWriteOptions())
