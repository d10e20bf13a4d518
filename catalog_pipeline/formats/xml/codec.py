"""Typed events as XML: as a schema declares them, or else by the fixed rule of `schemas.xsd.nodes`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, BinaryIO

from lxml import etree

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.codec import Rewrite
from catalog_pipeline.formats.threads import map_ahead
from catalog_pipeline.formats.tree.codec import ValueCodec
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.xml import records as xml_records
from catalog_pipeline.formats.xml.codec_columns import Column, decode_table, events_of
from catalog_pipeline.formats.xml.codec_originals import (
    DECLARATION,
    Record,
    nested,
    serialised,
    write_inside,
    write_records,
)
from catalog_pipeline.formats.xml.decoder import Decoder
from catalog_pipeline.formats.xml.edits import Editor
from catalog_pipeline.formats.xml.encoder import fill
from catalog_pipeline.formats.xml.envelope import Frame
from catalog_pipeline.formats.xml.inference import infer_xml, xml_layout
from catalog_pipeline.formats.xml.parsers import Element, local_name
from catalog_pipeline.formats.xml.pieces import PIECE_CHARACTERS, Pieces
from catalog_pipeline.formats.xml.probe import probe_xml, record_path
from catalog_pipeline.formats.xml.stretches import Piece, Run
from catalog_pipeline.formats.xml.text import ASIDES_DROPPED, utf8_prolog
from catalog_pipeline.formats.xml.validator import Validator
from catalog_pipeline.model.batches import each_value
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject, Reject
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas import xsd
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.envelopes import IS_FOUND
from catalog_pipeline.schemas.xml_records import WRITTEN
from catalog_pipeline.schemas.xsd.nodes import XSI, conventional

_DOCTYPE_DROPPED = "the DOCTYPE may not describe the output, so it is left out"


class XmlCodec(ValueCodec):
    language = Language.XSD
    spells_values = True

    def __init__(self, type: EventType, schema: Schema | None, options: ReadOptions) -> None:
        super().__init__(type, schema, options)
        # A derived schema demands nothing beyond the type, so it need not be compiled or checked.
        users = schema if schema and not xsd.is_derived(schema, type) else None
        self._document = xsd.document_of(users) if users else conventional(type)
        self._namespaces: Any = {**self._document.namespaces, "xsi": XSI[1:-1]}
        self._is_data = Layout(options).is_data
        self._decoder = Decoder(options.settings.get("prefixed", {}), self._is_data)
        self._validator = Validator(users.text, self._document.declaration, self._is_data) if users else None
        self._has_asides = False  # the records that are read may hold comments and processing instructions
        self._frame: Frame | None = None  # of the file that is read, if its writer has a use for it

    @classmethod
    def with_layout(cls, opener: Opener, options: ReadOptions) -> ReadOptions:
        return xml_layout(opener, options)

    @classmethod
    def infer(cls, opener: Opener, options: ReadOptions) -> tuple[EventType, None]:
        return infer_xml(opener, options), None

    def valid(self, payload: bytes) -> Any:
        return self._event(self._record_of(payload))

    def parse(self, payload: bytes) -> Any:
        return self._decoder.value(self._record_of(payload), self._document.record)

    def encode(self, value: Any) -> bytes:
        """Return the record element, inside those above it if the schema does not let it stand alone."""
        around = () if self._document.stands_alone else self._envelope()
        root = self._element(value, around).getroottree()
        etree.cleanup_namespaces(root, keep_ns_prefixes=[each for each in self._document.namespaces if each])
        return etree.tostring(root, encoding="utf-8")

    def can_rewrite(self, rewrite: Rewrite) -> bool:
        """Say whether originals are used. A changed file of the fixed rule gets a new schema instead."""
        source = rewrite.readers[0]
        is_ours = isinstance(source, XmlCodec) and source.schema and source._document.path == WRITTEN
        is_shared = all(reader.schema == source.schema for reader in rewrite.readers)
        return super().can_rewrite(rewrite) and is_shared and not (is_ours and rewrite.type != source.type)

    def begin_rewrite(self, rewrite: Rewrite) -> None:
        super().begin_rewrite(rewrite)
        source = rewrite.readers[0]
        if source.schema is None or rewrite.type != source.type:
            self.schema = self._validator = None  # a derived one describes the layout of the fixed rule

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        def as_bytes(rejected: Reject) -> None:
            reject(replace(rejected, payload=serialised(rejected.payload)))

        first = 1
        for records in self._records(opener):
            count = len(records.array if isinstance(records, Column) else records)
            if isinstance(records, Column):
                yield events_of(records, self.type, range(first, first + count))
            else:
                sized = ((record, PIECE_CHARACTERS // count) for record in records)
                yield from self.batches(sized, self._event, as_bytes, first)
            first += count

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        """Write a record on each line, or in the input's layout if that was XML."""
        if self.rewrite and isinstance(source := self.rewrite.readers[0], XmlCodec):
            write_records(
                self._edited(batches, source, self.rewrite.type, reject), lambda: source._frame, out
            )
            return
        around = self._envelope() or WRITTEN[:1]
        lines = chain.from_iterable(each_value(batch, self._line, reject)[0] for batch in batches)
        first = list(islice(lines, 2))
        out.write(DECLARATION.encode())
        if not self._document.around:
            if len(first) == 1:
                out.write(first[0])
                return
            self.warn(
                f"the schema describes one record, so the records stand in a <{WRITTEN[0]}> that it lacks"
            )
        write_inside(
            nested(around, self._namespaces if self._document.around else {}), chain(first, lines), out
        )

    def _edited(
        self, batches: Iterable[Events], source: "XmlCodec", type: EventType, reject: OnReject
    ) -> Iterator[Record]:
        for batch in batches:
            assert batch.originals
            editor, originals = Editor(source._decoder), batch.originals.at(batch.positions)
            for position, value, original in zip(batch.positions, batch.values(), originals, strict=True):
                element = original
                try:
                    if not type.is_intact:
                        element = editor.edited(value, type, original, source._document.record)
                        self._validate(element)
                except InvalidEventError as error:
                    reject(Reject(position, error, value))
                else:
                    yield position, element, original

    def _line(self, value: Any) -> bytes:
        if not self._document.around:
            return self.encode(value) + b"\n"
        # Under a parent that declares the namespaces, as the file's root does, it need not repeat them.
        text = etree.tostring(
            self._element(value, self._document.around[-1:]).getroottree(), encoding="utf-8"
        )
        return text[text.index(b">") + 1 : text.rindex(b"<")] + b"\n"

    def _element(self, value: Any, around: tuple[str, ...]) -> Element:
        element = nested((*around, self._document.record.tag), self._namespaces)
        fill(element, self._document.record, value)
        self._validate(element)
        return element

    def _envelope(self) -> tuple[str, ...]:
        if name := self._document.demands:
            root = local_name(self._document.around[0])
            raise InputError(
                f"the schema requires '{name}' outside the records, which events do not hold; "
                f"to make a whole document one event, choose the message '{root}'"
            )
        return self._document.around

    def _event(self, record: Element) -> Any:
        if self._has_asides and any(True for _ in record.iter(etree.Comment, etree.ProcessingInstruction)):
            record = xml_records.read_document(serialised(record))
        value = self.conform(self._decoder.value(record, self._document.record))
        self._validate(record)
        if self._decoder.joined_text and not self.rewrite:
            self.warn("text between elements is joined into #text, and loses its place among them")
        return value

    def _validate(self, record: Element) -> None:
        if self._validator:
            self._validator.check(record)

    def _record_of(self, payload: bytes) -> Element:
        """Return the root, or the one record that lies where a file would have it."""
        try:
            root = xml_records.read_document(payload)
        except InputError as error:
            refuse(str(error))
        path, name = self._document.path, local_name(root.tag)
        if name != path[0]:
            return root if name == path[-1] or not self.schema else refuse(f"the root is not <{path[-1]}>")
        found = list(xml_records.records_in(root, path, lambda _: refuse("holds data outside the record")))
        return found[0] if len(found) == 1 else refuse(f"holds {len(found)} <{path[-1]}> elements, not one")

    def _records(self, opener: Opener) -> Iterator[Column | list[Element]]:
        """Yield the records of a file a stretch at a time, either decoded already or as elements."""
        path, outside, has_records = self._path_in(opener), False, False

        def note(found: FieldPath) -> None:
            nonlocal outside
            shown = (
                "an element" if any(self._is_data(name.lstrip("@")) for name in found) else show_path(found)
            )
            outside = True
            if not self._frame:
                self.warn(f"{shown} lies outside the records, so it is in no event")

        keeps_frame = self.keeps_frame(path[1:])
        keeps_all = keeps_frame and self.passes_whole
        with opener() as stream:
            pieces = xml_records.open_pieces(stream, asides=keeps_all)
            prolog = utf8_prolog(pieces.prolog.text) if keeps_all else DECLARATION
            self._frame = Frame(prolog) if keeps_frame else None
            for piece in self._stretches(pieces, path):
                if isinstance(piece, Column):
                    has_records = True
                    yield piece
                    continue
                self._has_asides = keeps_all and ASIDES_DROPPED in pieces.warnings
                records = list(xml_records.records_in(piece.root, path, note))
                if self._frame:
                    self._frame.add(piece, records)
                has_records |= bool(records)
                yield records
        if self.rewrite and not keeps_all:
            for warning in (*pieces.warnings, *[_DOCTYPE_DROPPED] * ("<!DOCTYPE" in pieces.prolog.kept)):
                self.warn(warning)
        if outside and not has_records and IS_FOUND not in self.options.settings:
            raise InputError(f"there is no record: no element <{path[-1]}> lies where records are expected")

    def _stretches(self, pieces: Pieces, path: FieldPath) -> Iterator[Piece | Column]:
        """Decode each run in one go, unless its elements are needed to rewrite or validate them."""

        def decoded(stretch: Piece | Run) -> Piece | Column:
            if isinstance(stretch, Piece):
                return stretch
            return decode_table(stretch.table(), self._document.record, self._decoder) or stretch.piece()

        if self.rewrite or self._validator:
            return pieces.read(path)
        return map_ahead(decoded, xml_records.event_stretches(pieces, path, self.options.chunk_records))

    def _path_in(self, opener: Opener) -> FieldPath:
        if shown := self.options.settings.get("records"):
            return record_path(shown)
        if self.schema:
            return xml_records.declared_path(opener, self._document.path)
        found = probe_xml([opener], self.options)
        self._decoder = Decoder({**found, **self.options.settings}.get("prefixed", {}), self._is_data)
        return xml_records.likeliest_path(opener, found, self.type.members)
