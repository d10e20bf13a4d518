"""Scans and masks CBC files. Records stay as codes, so unmasked values are copied bit for bit."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.cbc.bits import OF_BYTES
from catalog_pipeline.formats.cbc.decoder import Block, Decoder
from catalog_pipeline.formats.cbc.encoder import Encoder
from catalog_pipeline.formats.cbc.scalars import scalar_of
from catalog_pipeline.formats.described import DescribedReader, marked, marked_scalar
from catalog_pipeline.formats.tree.chunk import TreeChunk
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.schemas.cbc.layout import Layout, Part, read_layout


class CbcReader(DescribedReader):
    lacks_schema = "a CBC file needs its layout: put a .cbc.json schema of the same name beside it"

    def payloads(self, opener: Opener) -> Iterator[bytes]:
        chosen = self._messages.chosen
        for number, (message, _, payload, fault) in enumerate(self._cutter.unpack_file(opener), 1):
            if fault:
                raise InputError(f"record {number}: {fault}")
            if chosen and message is not chosen:
                raise InputError(f"record {number}: it is the message {message.name}, not {chosen.name}")
            yield payload

    def decode(self, payloads: list[bytes], first: int) -> TreeChunk:
        block, starts = Block(b"".join(payloads)), [0, *accumulate(map(len, payloads))][:-1]
        chunk = TreeChunk([self._decoder.unpack(block, start).value for start in starts])
        chunk.gather(self.layout, marked_scalar)
        return chunk

    def encode(self, chunk: TreeChunk) -> bytes:
        return b"".join(map(self._encoder.pack, chunk.values))

    def _marked(self, part: Part) -> type:
        return marked(bytes if part.type in OF_BYTES else int, scalar_of(self._messages.dialect, part))

    @cached_property
    def _messages(self) -> Layout:
        return read_layout(self.schema)

    @cached_property
    def _cutter(self) -> Decoder:
        return Decoder(self._messages)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._messages, self._marked, nulls=True)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._messages)
