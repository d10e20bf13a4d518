"""The base of the readers whose records mean nothing without a schema file."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, BinaryIO, ClassVar, cast

from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions, bounded_lists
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


class DescribedReader(Reader):
    lacks_schema: ClassVar[str]  # says what to add

    def __init__(self, opener: Opener, options: ReadOptions, schema: Schema | None = None) -> None:
        super().__init__(opener, options)
        if schema is None:
            raise InputError(self.lacks_schema)
        self.schema = schema

    @abstractmethod
    def records(self) -> Iterator[tuple[Any, int]]:
        """Yield each record with its size in bytes. Its scalars may be of `marked` classes."""

    @abstractmethod
    def encoded(self, record: Any) -> bytes:
        """Return a record's bytes as they stand in the file."""

    def fields(self) -> list[Field]:
        return [screened(node, self.options.screen) for node in parse(self.schema).fields]

    def chunks(self) -> Iterator[Chunk]:
        most = self.options.chunk_records or _CHUNK_RECORDS
        for values in bounded_lists(self.records(), most, _CHUNK_BYTES):
            chunk = TreeChunk(values)
            chunk.gather(self._layout, lambda kind: getattr(kind, "scalar", None) or python_scalar(kind))
            yield chunk

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        for chunk in chunks:
            out.write(b"".join(map(self.encoded, cast(TreeChunk, chunk).values)))

    def count_copy(self, copy: Opener) -> int:
        return type(self)(copy, self.options, self.schema).count()

    @cached_property
    def _layout(self) -> Layout:
        return Layout(replace(self.options, declared=self.options.declared or self.fields()))
