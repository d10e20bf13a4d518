"""Typed events in Avro: a payload is one value without a schema, and a file is a container."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

from catalog_pipeline.formats.avro.branches import has_choices, with_branches
from catalog_pipeline.formats.avro.choices import Encode
from catalog_pipeline.formats.avro.compiler import Form
from catalog_pipeline.formats.avro.container import Header, Unpacker
from catalog_pipeline.formats.avro.decoder import Decoder
from catalog_pipeline.formats.avro.encoder import encoder
from catalog_pipeline.formats.avro.resolver import Resolver
from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.codec import Codec, Rewrite
from catalog_pipeline.model.batches import ValueEvents, each_value
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject, Originals, Reject
from catalog_pipeline.model.limits import MAX_RECORD_BYTES, TOO_LONG
from catalog_pipeline.model.lists import started
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas.avro import AvroType, avro_fields, avro_type, derive, event_type
from catalog_pipeline.schemas.avro.edits import edited_schema, whole_schema
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.remarks import without_remarks

_BATCH_EVENTS = 8192  # fewer would read faster, but a filter costs milliseconds for each batch
_BATCH_BYTES = 2 << 20
_BLOCK_BYTES = 64 << 10
_TOO_LARGE = f"the event {TOO_LONG}"


class AvroCodec(Codec):
    language = Language.AVRO
    carries_schema = True

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        super().__init__(type, schema, options)
        self._header: Header | None = None  # of the file that is read
        self._keeps_branches = False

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

    def can_rewrite(self, rewrite: Rewrite) -> bool:
        """Return whether all inputs are Avro. Branches are matched by name, so the schemas may differ."""
        return all(isinstance(reader, AvroCodec) for reader in rewrite.readers)

    def begin_rewrite(self, rewrite: Rewrite) -> None:
        super().begin_rewrite(rewrite)
        readers = [reader for reader in rewrite.readers if isinstance(reader, AvroCodec)]
        source = readers[0].schema
        is_shared = not rewrite.is_bound and all(reader.schema == source for reader in readers)
        if source and is_shared and rewrite.type.origin and not rewrite.type.is_intact:
            edited = edited_schema(rewrite.type, readers[0]._root)
            self.schema = without_remarks(edited) if rewrite.masks else edited
        for codec in (self, *readers):
            codec._keeps_branches = has_choices(self._root)

    def original(self, payload: bytes) -> Any:
        return self._branch_decoder and self._branch_decoder.payload(payload)

    def prepared(self, events: Events, originals: Originals | None) -> list[Any]:
        if not (self.rewrite and self._keeps_branches and originals):
            return events.values()
        pairs = zip(events.values(), originals.at(events.positions), strict=True)
        return [with_branches(value, self.rewrite.type, self._root, original) for value, original in pairs]

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        with opener() as stream:
            self._header = header = Header.read(stream)
            written = _schema_of(header)
            root = self._resolved(written)
            named = Decoder(root, Form.NAMED) if self._keeps_branches else None
            batches = self._batches(_runs(header, stream, Decoder(root), named, reject))
            if written == self.schema or (self.schema is None and event_type(written) == self.type):
                yield from batches
                return
            conform = conformer(self.type, convert=self.schema is None, is_data=self.options.is_personal)
            for batch in batches:
                conformed = ValueEvents(self.type, *each_value(batch, conform, reject))
                conformed.originals = batch.originals
                yield conformed

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        batches = started(batches)  # makes the reader read its header
        header = self._new_header()
        header.write(out)
        block: list[bytes] = []
        size = 0
        for batch in batches:
            for payload in self._payloads(batch, reject):
                if block and size + len(payload) > _BLOCK_BYTES:
                    header.write_block(out, len(block), b"".join(block))
                    block, size = [], 0
                block.append(payload)
                size += len(payload) or 1
        if block:
            header.write_block(out, len(block), b"".join(block))

    def _new_header(self) -> Header:
        """Return a header with the input's compression and, unless a transform masks, its metadata."""
        reader = self.rewrite.readers[0] if self.rewrite else None
        source = reader._header if isinstance(reader, AvroCodec) else None
        kept = dict(source.metadata) if source and self.rewrite and not self.rewrite.masks else {}
        if kept.pop(b"", None):
            self.warnings.append("the header's metadata beyond its first MiB is left out")
        return Header(
            self._whole_schema().encode(), source.codec if source else "deflate", b"", kept
        ).for_copy()

    def _payloads(self, batch: Events, reject: OnReject) -> list[bytes]:
        prepared = ValueEvents(self.type, self.prepared(batch, batch.originals), batch.positions)

        def as_it_came(found: Reject) -> None:
            reject(replace(found, payload=batch.values()[batch.positions.index(found.position)]))

        return each_value(prepared, self.encode, as_it_came if self._keeps_branches else reject)[0]

    @cached_property
    def _branch_decoder(self) -> Decoder | None:
        return Decoder(self._root, Form.NAMED) if has_choices(self._root) else None

    @cached_property
    def _schema(self) -> Schema:
        return self.schema or derive(self.type, "Event")

    @cached_property
    def _root(self) -> AvroType:
        return avro_type(self._schema)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(_with_branch_names(self._root))

    @cached_property
    def _encode(self) -> Encode:
        return encoder(self._root)

    def _whole_schema(self) -> str:
        """Return the schema with referenced types inlined, since a header cannot refer to other schemas."""
        if not self._schema.references:
            return self._schema.text.removeprefix("\ufeff")
        return whole_schema(self._root).text

    def _resolved(self, written: Schema) -> AvroType:
        if self.schema is None or self.schema == written:
            return _with_branch_names(avro_type(written))
        resolver = Resolver()
        root = resolver.resolve(avro_type(written), self._root)
        if resolver.dropped:
            names = ", ".join(map(show_path, resolver.dropped))
            self.warnings.append(f"the schema lacks these fields of the file, so they are left out: {names}")
        return root

    def _batches(self, runs: Iterator["_Run"]) -> Iterator[Events]:
        most = self.options.chunk_records or _BATCH_EVENTS
        values: list[Any] = []
        originals: list[Any] = []
        positions: list[int] = []
        held = 0

        def take() -> Events:
            batch = ValueEvents(self.type, values[:most], positions[:most])
            batch.originals = Originals(batch.positions, originals[:most]) if originals else None
            del values[:most], positions[:most], originals[:most]
            return batch

        for run in runs:
            values += run.values
            originals += run.originals
            positions += range(run.first, run.first + len(run.values))
            held += run.size
            while len(values) >= most or (values and held >= _BATCH_BYTES):
                held = 0
                yield take()
        if values:
            yield take()


class _Run(NamedTuple):
    """A run of consecutive valid values."""

    first: int  # the position
    values: list[Any]
    originals: list[Any]
    size: int  # in bytes


def _with_branch_names(root: AvroType) -> AvroType:
    """Return the type under which the look-alike records of each union are read with their names."""
    return Resolver().resolve(root, root) if has_choices(root) else root


def _schema_of(header: Header) -> Schema:
    avro_fields(header.parsed_schema())  # refuses one that is past the limits
    return Schema(Language.AVRO, header.schema.decode())


def _runs(
    header: Header, stream: BinaryIO, decoder: Decoder, named: Decoder | None, reject: OnReject
) -> Iterator[_Run]:
    """Yield a file's valid values. `named` reads them a second time, with the branches that they took."""
    position, unpacker = 1, Unpacker(header)
    for count, compressed in header.blocks(stream):
        data, at, after = unpacker.unpack(compressed), 0, position + count
        while position < after:
            records, end, values, error = decoder.run(data, at, min(after - position, _BATCH_EVENTS))
            unpacker.count_free(values - (end - at))
            originals = named.run(data, at, len(records)).records if named else []
            yield _Run(position, records, originals, max(end - at, values))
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
