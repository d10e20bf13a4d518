"""The base of the readers whose records mean nothing without a schema file."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from typing import BinaryIO, ClassVar, NamedTuple, cast

from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions
from catalog_pipeline.formats.lazy import LazyChunk
from catalog_pipeline.formats.tree.chunk import TreeChunk
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.scalars import Scalar, python_scalar
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.schema_text import screened
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.schemas.languages import parse

_CHUNK_RECORDS = 5000
_CHUNK_BYTES = 1 << 19


def marked(base: type, scalar: Scalar) -> type:
    """Return a subclass whose values `scalar` shows and parses, such as integers of a fixed width."""
    return type(base.__name__, (base,), {"scalar": scalar, "__slots__": ()})


def marked_scalar(kind: type) -> Scalar:
    return getattr(kind, "scalar", None) or python_scalar(kind)


class DescribedReader(Reader):
    """A reader that cuts a file into payloads, which only the process that masks them decodes."""

    lacks_schema: ClassVar[str]  # says what to add
    parallel = True

    def __init__(self, opener: Opener, options: ReadOptions, schema: Schema | None = None) -> None:
        super().__init__(opener, options)
        if schema is None:
            raise InputError(self.lacks_schema)
        self.schema = schema
        self._written: int | None = None  # the records of the copy, if each chunk of it read back whole

    @abstractmethod
    def payloads(self, opener: Opener) -> Iterator[bytes]:
        """Yield the bytes of each record of this file, or of a part of its copy."""

    @abstractmethod
    def decode(self, payloads: list[bytes], first: int) -> TreeChunk:
        """Return a chunk of these records. `first` is the number of the first, counted from 1."""

    @abstractmethod
    def encode(self, chunk: TreeChunk) -> bytes:
        """Return the records of a decoded chunk as they stand in a file."""

    def fields(self) -> list[Field]:
        return [screened(node, self.options.screen) for node in parse(self.schema).fields]

    def chunks(self) -> Iterator[Chunk]:
        most = self.options.chunk_records or _CHUNK_RECORDS
        payloads: list[bytes] = []
        first, size = 1, 0
        try:
            for payload in self.payloads(self.opener):
                if size >= _CHUNK_BYTES or len(payloads) >= most:
                    yield _Payloads(self, payloads, first)
                    payloads, first, size = [], first + len(payloads), 0
                payloads.append(payload)
                size += len(payload)
        except InputError:
            self.decode(payloads, first)  # a fault in an earlier record is more likely the cause
            raise
        yield _Payloads(self, payloads, first)

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        records, is_whole = 0, True
        for chunk in chunks:
            encoded = cast(_Payloads, chunk).changes()
            out.write(encoded.data)
            self.warn(*encoded.warnings)
            records, is_whole = records + chunk.records, is_whole and encoded.records == chunk.records
        self._written = records if is_whole else None

    def count(self) -> int:
        return self.count_in(self.opener)

    def count_copy(self, copy: Opener) -> int:
        return self.count_in(copy) if self._written is None else self._written

    def count_in(self, opener: Opener) -> int:
        return sum(1 for _ in self.payloads(opener))

    @cached_property
    def layout(self) -> Layout:
        return Layout(replace(self.options, declared=self.options.declared or self.fields()))


class _Encoded(NamedTuple):
    data: bytes
    records: int  # that are found when the data is cut again
    warnings: list[str]


class _Payloads(LazyChunk[TreeChunk, _Encoded]):
    def __init__(self, reader: DescribedReader, payloads: list[bytes], first: int) -> None:
        self.records = len(payloads)
        self._reader, self._payloads, self._first = reader, payloads, first

    def _decode(self) -> TreeChunk:
        return self._reader.decode(self._payloads, self._first)

    def _encode(self) -> _Encoded:
        data = self._reader.encode(self.decoded)
        records = self._reader.count_in(lambda: nullcontext(BytesIO(data)))
        return _Encoded(data, records, [*self._reader.warnings])
