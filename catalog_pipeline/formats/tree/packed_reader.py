"""Crawls and masks CBOR and MessagePack files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO, ClassVar, cast

from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions, probed
from catalog_pipeline.formats.lazy import LazyChunk
from catalog_pipeline.formats.tree.chunk import TreeChunk
from catalog_pipeline.formats.tree.layout import Layout, find_maps
from catalog_pipeline.formats.tree.opening import Opening
from catalog_pipeline.formats.tree.packed import BLOCK_SIZE, Cutter, Mark, Syntax
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError


class PackedReader(Reader):
    """Setting: `maps`, the paths of the maps whose keys are data. If absent, the file tells."""

    syntax: ClassVar[Syntax]
    parallel = True

    @classmethod
    def probe(cls, files: Sequence[Opener], options: ReadOptions) -> dict[str, Any]:
        heads = []
        for opener in probed(files):
            with suppress(InputError, OSError, EOFError):
                parts = next(cls(opener, options)._stretches(None), [])
                heads.append([each.value for each in _opened(cls.syntax, parts, 1)])
        if not any(heads):
            return {}
        # Each file alone first: daily copies of one map repeat its keys, as records repeat their fields.
        layout = Layout(options)
        for head in heads if len(heads) > 1 else ():
            find_maps({(): head}, layout)
        return {"maps": find_maps({(): [value for head in heads for value in head]}, layout)}

    def chunks(self) -> Iterator[Chunk]:
        options, first = self.options, 1
        if "maps" not in options.settings:
            options = replace(options, settings={**self.probe([self.opener], options), **options.settings})
        layout = Layout(options)
        for parts in self._stretches(options.chunk_records):
            yield (chunk := _PackedChunk(self.syntax, parts, layout, first))
            first += chunk.records

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        for chunk in chunks:
            out.write(cast(_PackedChunk, chunk).changes())

    def count(self) -> int:
        return sum(map(_count, self._stretches(None)))

    def _stretches(self, most_records: int | None) -> Iterator[list[bytes]]:
        parts: list[bytes] = []
        size = records = 0
        with self.opener() as stream:
            for part in Cutter(self.syntax, stream).parts():
                is_record = type(part) is not Mark
                if size >= BLOCK_SIZE or (is_record and records == most_records):
                    yield parts
                    parts, size, records = [], 0, 0
                parts.append(part)
                size += len(part)
                records += is_record
        if parts:
            yield parts


class _PackedChunk(LazyChunk[TreeChunk, bytes]):
    def __init__(self, syntax: Syntax, parts: list[bytes], layout: Layout, first: int) -> None:
        self._syntax, self._parts, self._layout, self._first = syntax, parts, layout, first
        self._openings: list[Opening] = []
        self.records = _count(parts)

    def _decode(self) -> TreeChunk:
        self._openings = list(_opened(self._syntax, self._parts, self._first))
        chunk = TreeChunk([each.value for each in self._openings])
        chunk.gather(self._layout, self._syntax.scalar)
        return chunk

    def _encode(self) -> bytes:
        values = self.decoded.values
        items = map(self._syntax.dumps, map(Opening.closed, self._openings, values))
        self.adopt(data := b"".join(part if type(part) is Mark else next(items) for part in self._parts))
        return data


def _opened(syntax: Syntax, parts: list[bytes], first: int) -> Iterator[Opening]:
    for number, item in enumerate((part for part in parts if type(part) is not Mark), first):
        try:
            yield Opening(syntax, item, for_copy=True)
        except InvalidEventError as error:
            raise InputError(f"record {number}: {error}") from None


def _count(parts: list[bytes]) -> int:
    return sum(type(part) is not Mark for part in parts)
