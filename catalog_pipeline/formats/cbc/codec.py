"""Typed events as CBC messages."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.cbc.codes import code_of, value_of
from catalog_pipeline.formats.cbc.decoder import Block, Decoder, Unpacked
from catalog_pipeline.formats.cbc.encoder import Encoder
from catalog_pipeline.formats.tree.codec import ValueCodec
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.events import Events, OnReject, Reject
from catalog_pipeline.model.schemas import Language
from catalog_pipeline.schemas.cbc.layout import MAX_MESSAGE_BYTES, Layout, read_layout
from catalog_pipeline.schemas.conversions import refuse


class CbcCodec(ValueCodec):
    language = Language.CBC
    needs_schema = True

    def parse(self, payload: bytes) -> Any:
        found = self._decoder.unpack(Block(payload[: 2 * MAX_MESSAGE_BYTES]))  # the rest is refused unread
        if len(found.payload) < len(payload):
            refuse("bytes follow the end of the message")
        return self._value(found)

    def encode(self, value: Any) -> bytes:
        return self._encoder.pack(value)

    def rewritten(self, value: Any, original: Unpacked) -> bytes:
        return super().rewritten(value, original.payload)

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        """Stream a file in batches, reusing the decoding that found the end of each message."""
        return self.batches(
            ((found, len(found.payload)) for found in self._decoder.unpack_file(opener)),
            lambda found: self.conform(self._value(found)),
            lambda each: reject(Reject(each.position, each.error, each.payload.payload)),
        )

    def _value(self, found: Unpacked) -> Any:
        if (chosen := self._layout.chosen) and found.message is not chosen:
            refuse(f"it is the message {found.message.name}, not {chosen.name}")
        if found.fault:
            raise found.fault
        return found.value

    @cached_property
    def _layout(self) -> Layout:
        if self.schema is None:
            raise ConfigError("CBC needs a schema: give a .cbc.json file")
        return read_layout(self.schema)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._layout, lambda part: partial(value_of, self._layout.dialect, part))

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._layout, lambda part: partial(code_of, self._layout.dialect, part))
