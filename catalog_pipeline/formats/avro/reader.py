"""Avro container files."""

import json
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from typing import Any, BinaryIO, cast

from catalog_pipeline.formats.avro.container import Header
from catalog_pipeline.formats.avro.records import AvroChunk, Coder
from catalog_pipeline.formats.base import Chunk, Reader
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field

_CHUNK_BYTES = 1 << 19


class AvroReader(Reader):
    """A copy has the original's schema text, codec, blocks and union branches, but no custom metadata."""

    def fields(self) -> list[Field]:
        return deepcopy(self._coder.fields)

    def chunks(self) -> Iterator[Chunk]:
        most = self.options.chunk_records
        values: list[Any] = []
        ends: list[int] = []
        size = 0
        for block, block_size in self._blocks():
            if size >= _CHUNK_BYTES:
                yield AvroChunk(values, ends, self._coder)
                values, ends, size = [], [], 0
            start = 0
            while most and len(values) + len(block) - start > most:
                end = start + most - len(values)
                yield AvroChunk(values + block[start:end], ends, self._coder)
                values, ends, size, start = [], [], 0, end
            values += block[start:]
            ends.append(len(values))
            size += block_size
        yield AvroChunk(values, ends, self._coder)

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        header = self._header.for_copy()
        header.write(out)
        block: list[Any] = []
        for chunk in cast(Iterator[AvroChunk], chunks):
            start = 0
            for end in chunk.block_ends:
                block += chunk.values[start:end]
                header.write_block(out, len(block), self._coder.encode(block))
                block, start = [], end
            block += chunk.values[start:]
        if self._header.has_metadata:
            self.warnings.append(
                "the header's custom metadata may hold personal values, so the copy omits it"
            )

    def count(self) -> int:
        with self.opener() as stream:
            return sum(count for count, _ in Header.read(stream).blocks(stream))

    def _blocks(self) -> Iterator[tuple[list[Any], int]]:
        """The records of each block that has any, and its size in bytes."""
        coder, done = self._coder, 0
        with self.opener() as stream:
            header = Header.read(stream)
            try:
                for count, compressed in header.blocks(stream):
                    if count:
                        data = header.decompress(compressed)
                        yield coder.decode(count, data), max(len(data), count)
                        done += count
            except InputError as error:
                raise InputError(f"record {done + 1} or later: {error}") from None

    @cached_property
    def _header(self) -> Header:
        with self.opener() as stream:
            return Header.read(stream)

    @cached_property
    def _coder(self) -> Coder:
        try:
            schema = json.loads(self._header.schema)
        except (ValueError, RecursionError):
            raise InputError("the header holds no schema in valid JSON") from None
        return Coder(schema)
