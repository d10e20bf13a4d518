"""Typed events in Avro: a payload is one value without a schema, and a file is a container."""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, BinaryIO

from catalog_pipeline.formats.avro.container import Header, Unpacker
from catalog_pipeline.formats.avro.decoding import Decoder
from catalog_pipeline.formats.avro.encoding import Encode, encoder
from catalog_pipeline.formats.avro.resolving import Resolver
from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.codec import Codec
from catalog_pipeline.model.batches import ValueEvents, each_value
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject, Reject
from catalog_pipeline.model.limits import MAX_RECORD_BYTES, TOO_LONG
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas.avro import AvroType, avro_fields, avro_type, derive, event_type
from catalog_pipeline.schemas.conforming import conformer
from catalog_pipeline.schemas.conversions import refuse

_BATCH_EVENTS = 8192  # fewer would read faster, but a filter costs milliseconds for each batch
_BATCH_BYTES = 2 << 20
_BLOCK_BYTES = 64 << 10
_TOO_LARGE = f"the event {TOO_LONG}"


class AvroCodec(Codec):
    language = Language.AVRO
    carries_schema = True

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, Schema]:
        with opener() as stream:
            schema = _schema_of(Header.read(stream))
        return event_type(schema), schema

    def decode(self, payload: bytes) -> Any:
        return refuse(_TOO_LARGE) if len(payload) > MAX_RECORD_BYTES else self._decoder.payload(payload)

    def encode(self, value: Any) -> bytes:
        payload = self._encode(value)
        return refuse(_TOO_LARGE) if len(payload) > MAX_RECORD_BYTES else payload

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        with opener() as stream:
            header = Header.read(stream)
            written = _schema_of(header)
            root = self._resolved(written)
            batches = self._batches(_runs(header, stream, Decoder(root), reject))
            if written == self.schema or (self.schema is None and event_type(written) == self.type):
                yield from batches
                return
            conform = conformer(self.type, convert=self.schema is None, is_data=self.options.is_personal)
            for batch in batches:
                yield ValueEvents(self.type, *each_value(batch, conform, reject))

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        header = Header(self._whole_schema().encode(), "deflate", b"").for_copy()
        header.write(out)
        block: list[bytes] = []
        size = 0
        for batch in batches:
            for payload in each_value(batch, self.encode, reject)[0]:
                if block and size + len(payload) > _BLOCK_BYTES:
                    header.write_block(out, len(block), b"".join(block))
                    block, size = [], 0
                block.append(payload)
                size += len(payload) or 1
        if block:
            header.write_block(out, len(block), b"".join(block))

    @cached_property
    def _schema(self) -> Schema:
        return self.schema or derive(self.type, "Event")

    @cached_property
    def _root(self) -> AvroType:
        return avro_type(self._schema)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._root)

    @cached_property
    def _encode(self) -> Encode:
        return encoder(self._root)

    def _whole_schema(self) -> str:
        """A file's header cannot refer to other schemas, so their types are spelled out."""
        if not self._schema.references:
            return self._schema.text.removeprefix("\ufeff")
        return json.dumps(_spelled_out(self._root, set()))

    def _resolved(self, written: Schema) -> AvroType:
        if self.schema is None or self.schema == written:
            return avro_type(written)
        resolver = Resolver()
        root = resolver.resolve(avro_type(written), self._root)
        if resolver.dropped:
            names = ", ".join(map(show_path, resolver.dropped))
            self.warnings.append(f"the schema lacks these fields of the file, so they are left out: {names}")
        return root

    def _batches(self, runs: Iterator[tuple[int, list[Any], int]]) -> Iterator[Events]:
        most = self.options.chunk_records or _BATCH_EVENTS
        values: list[Any] = []
        positions: list[int] = []
        held = 0
        for first, run, size in runs:
            values += run
            positions += range(first, first + len(run))
            held += size
            while len(values) >= most or (values and held >= _BATCH_BYTES):
                yield ValueEvents(self.type, values[:most], positions[:most])
                values, positions, held = values[most:], positions[most:], 0
        if values:
            yield ValueEvents(self.type, values, positions)


def _schema_of(header: Header) -> Schema:
    avro_fields(header.parsed_schema())  # refuses one that is past the limits
    return Schema(Language.AVRO, header.schema.decode())


def _runs(
    header: Header, stream: BinaryIO, decoder: Decoder, reject: OnReject
) -> Iterator[tuple[int, list[Any], int]]:
    """Valid values that follow each other, with the position of the first and their size in bytes."""
    position, unpacker = 1, Unpacker(header)
    for count, compressed in header.blocks(stream):
        data, at, after = unpacker.unpack(compressed), 0, position + count
        while position < after:
            records, end, values, error = decoder.run(data, at, min(after - position, _BATCH_EVENTS))
            unpacker.count_free(values - (end - at))
            yield position, records, max(end - at, values)
            position, at = position + len(records), end
            if error:
                try:
                    _, at, values, _ = decoder.skip(data, end)
                except InvalidEventError as damage:
                    raise InputError(f"record {position} cannot be read: {damage}") from None
                unpacker.count_free(values - (at - end))
                reject(Reject(position, error, data[end:at]))
                position += 1
        if at < len(data):
            raise InputError(f"the file is damaged: a block goes on after record {position - 1}, its last")


def _spelled_out(avro: AvroType, defined: set[str]) -> Any:
    if avro.name in defined:
        return avro.name
    made = dict(avro.definition)
    if avro.name:
        defined.add(avro.name)
        made["namespace"], _, made["name"] = avro.name.rpartition(".")
    inner = [_spelled_out(each, defined) for each in avro.inner]
    if avro.kind == "record":
        made["fields"] = [
            each | {"type": _spelled_out(avro.fields[each["name"]], defined)} for each in made["fields"]
        ]
    elif avro.kind in ("array", "map"):
        made["items" if avro.kind == "array" else "values"] = inner[0]
    return inner if avro.kind == "union" else avro.kind if len(made) == 1 else made
