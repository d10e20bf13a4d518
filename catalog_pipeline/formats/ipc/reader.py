"""Arrow IPC, read batch by batch. The copy has the form and the compression of its original."""

import struct
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, closing
from functools import cached_property
from typing import Any, BinaryIO

import pyarrow as pa

from catalog_pipeline.formats.arrow.batch_reader import BatchReader, damage_as
from catalog_pipeline.formats.ipc.headers import DAMAGED, FILE_MAGIC, Header, file_headers, stream_headers
from catalog_pipeline.formats.ipc.writer import write_file, write_stream
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import BATCH_TOO_LARGE, MAX_BATCH_BYTES, TOO_DENSE, most_unpacked


class IpcReader(BatchReader):
    def schema(self) -> pa.Schema:
        with _reading(), self.opener() as stream:
            return self._open(stream).schema

    def batches(self) -> Iterator[pa.RecordBatch]:
        with _reading(), self.opener() as stream, closing(self._headers()) as headers:
            source = self._open(stream)
            for at, _ in enumerate(each for each in headers if not each.is_dictionary):
                batch = source.get_batch(at) if self._is_file else source.read_next_batch()
                batch.validate(full=True)
                yield batch

    def count(self) -> int:
        return sum(each.rows for each in self._headers() if not each.is_dictionary)

    def write_tables(self, tables: Iterator[pa.Table], schema: pa.Schema, out: BinaryIO) -> None:
        with closing(self._headers()) as headers:
            compression = next((each.compression for each in headers if each.rows), None)
        options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
        (write_file if self._is_file else write_stream)(tables, schema, out, options)

    @cached_property
    def _is_file(self) -> bool:
        with self.opener() as stream:
            magic = stream.read(len(FILE_MAGIC))
        if magic.startswith(b"FEA1"):
            raise InputError("it is in version 1 of Feather, which is not read; save it in version 2")
        return magic == FILE_MAGIC

    def _open(self, stream: BinaryIO) -> Any:
        options = pa.ipc.IpcReadOptions(use_threads=False)
        return (pa.ipc.open_file if self._is_file else pa.ipc.open_stream)(stream, options=options)

    def _headers(self) -> Generator[Header, None, None]:
        """Yield the headers, checked against the limits. On a stream of their own, nothing seeks back."""
        packed = unpacked = 0
        with _reading(), self.opener() as stream:
            for header in file_headers(stream) if self._is_file else stream_headers(stream):
                packed, unpacked = packed + header.packed, unpacked + header.unpacked
                if header.unpacked > MAX_BATCH_BYTES:
                    raise InputError(f"a batch {BATCH_TOO_LARGE}")
                if unpacked > most_unpacked(packed):
                    raise InputError(f"the Arrow data {TOO_DENSE}")
                yield header


def _reading() -> AbstractContextManager[None]:
    return damage_as(DAMAGED, struct.error, ValueError, IndexError, OverflowError, StopIteration)
