"""The codec of opaque bytes. An event is the record `{"payload": bytes}`, which is base64 in JSON."""

from collections.abc import Iterator
from typing import Any

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.tree.codec import ValueCodec
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES, TOO_LONG
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer

PAYLOAD = "payload"
RAW = EventType(Kind.RECORD, members={PAYLOAD: EventType(Kind.BYTES)})


class RawCodec(ValueCodec):
    """A codec that reads a file as one payload, and writes several end to end, with no separator."""

    language = None

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        # Text stands for bytes in JSON, whose inferred type cannot know that.
        if list(type.members) != [PAYLOAD] or type.members[PAYLOAD].kind not in (Kind.BYTES, Kind.STRING):
            raise ConfigError(f"RAW has no structure: its events hold only bytes, in the field '{PAYLOAD}'")
        super().__init__(type, schema, options)
        self._as_bytes = conformer(RAW)

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, Schema | None]:
        return RAW, None

    def parse(self, payload: bytes) -> Any:
        return {PAYLOAD: payload}

    def encode(self, value: Any) -> bytes:
        return bytes(self._as_bytes(value)[PAYLOAD])

    def payloads(self, opener: Opener) -> Iterator[bytes]:
        with opener() as stream:
            payload = stream.read(MAX_RECORD_BYTES + 1)
        if len(payload) > MAX_RECORD_BYTES:
            raise InputError(f"the file is one RAW payload, and {TOO_LONG}")
        yield payload
