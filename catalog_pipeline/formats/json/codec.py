"""Typed events as JSON and JSON Lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, BinaryIO, ClassVar

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.codec import Rewrite
from catalog_pipeline.formats.json.codec_batches import BatchCodec
from catalog_pipeline.formats.json.codec_columns import spelled_rows
from catalog_pipeline.formats.json.codec_texts import Texts, UntidyError, cut_batches
from catalog_pipeline.formats.json.frame import Frame, Reshaped
from catalog_pipeline.formats.json.lines import JsonLinesReader
from catalog_pipeline.formats.json.reader import JsonReader
from catalog_pipeline.formats.json.structure import has_too_many_values
from catalog_pipeline.formats.json.text import spelled_values
from catalog_pipeline.model.batches import TableEvents
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.limits import TOO_MANY_VALUES
from catalog_pipeline.model.lists import started
from catalog_pipeline.model.paths import VALUE, FieldPath, parse_path, show_path
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.json_values import json_dumper, parse_json

_SPACE_OUTSIDE_TEXT = re.compile(rb'("(?:[^"\\]++|\\.)*+")|\s+')


class JsonCodec(BatchCodec):
    """A codec that reads whatever `JsonReader` does, and writes an array or the input's own wrapper."""

    reader: ClassVar[type[JsonReader]] = JsonReader
    _frame: Frame | None = None  # of the file that is read, if its writer has a use for it
    _wants_frame = False

    @classmethod
    def envelope(cls, opener: Opener, options: ReadOptions) -> FieldPath:
        return cls.reader(opener, options).envelope()

    def parse(self, payload: bytes) -> Any:
        return parse_json(payload)

    def decode(self, payload: bytes) -> Any:
        return refuse(TOO_MANY_VALUES) if has_too_many_values(payload) else super().decode(payload)

    def dumper(self, type: EventType) -> Callable[[Any], bytes]:
        return json_dumper(type)

    def split(self, item: bytes) -> list[bytes]:
        return (
            [part.encode() for part in spelled_values(item.decode(), 1)] if item[:1] in (b"[", b"{") else []
        )

    def join(self, parts: list[bytes], is_map: bool, like: bytes) -> bytes:
        if is_map:
            return b"{%b}" % b",".join(map(b":".join, zip(parts[::2], parts[1::2], strict=True)))
        return b"[%b]" % b",".join(parts)

    def key_name(self, key: bytes) -> str:
        return str(parse_json(key))

    def can_rewrite(self, rewrite: Rewrite) -> bool:
        """Say whether the originals are JSON or JSON Lines, which spell their records alike."""
        alike = all(isinstance(each, JsonCodec) and each.is_self_described for each in rewrite.readers)
        return alike and not rewrite.is_bound and rewrite.type.origin is not None

    def begin_rewrite(self, rewrite: Rewrite) -> None:
        super().begin_rewrite(rewrite)
        if isinstance(source := rewrite.readers[0], JsonCodec) and source.reader is self.reader:
            source._wants_frame = True

    def rewritten(self, value: Any, original: bytes) -> bytes:
        return self._whole(original) if self.passes_whole else super().rewritten(value, original.strip())

    def _whole(self, original: bytes) -> bytes:
        return original.own if isinstance(original, Reshaped) and self._input_frame else original.strip()

    def encoded(
        self, batch: Events, reject: OnReject, finish: Callable[[bytes], bytes] = bytes
    ) -> list[bytes]:
        if not (self.passes_whole and batch.originals):
            return super().encoded(batch, reject, finish)
        return [finish(self._whole(original)) for original in batch.originals.at(batch.positions)]

    def payloads(self, opener: Opener) -> Iterator[bytes]:
        settings = self._settings(opener)
        reader = self.reader(opener, replace(self.options, settings=settings))
        if self._wants_frame and self.keeps_frame(parse_path(settings["records"])):
            self._frame = Frame() if self.passes_whole or not reader.reshapes else None
        yield from reader.texts(self.type.kind is Kind.ARRAY, self._frame)
        for warning in reader.warnings:
            self.warn(warning)

    def tidy_batches(self, opener: Opener, most: int, most_bytes: int) -> Iterator[Texts]:
        has_lines = not self.reader.needs_a_document
        if self._settings(opener)["records"] or (self._wants_frame and not has_lines):
            raise UntidyError
        with opener() as stream:
            yield from cut_batches(stream, has_lines, most, most_bytes)

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        groups = filter(None, (self._items(batch, reject) for batch in batches))
        first = list(islice(groups, 1))  # makes the reader start, which finds the frame
        frame = self._input_frame
        if frame and not (first or frame.is_document):
            out.write(b"[\n]\n" * self.reader.needs_a_document)  # the frame alone would be no document
            return
        out.write(frame.before.encode() if frame else b"[\n" if first else b"[")
        for number, payloads in enumerate(chain(first, groups)):
            separator = frame.separator.encode() if frame else b",\n"
            out.write(separator * bool(number) + separator.join(payloads))
        out.write(frame.after.encode() if frame else b"\n]\n")

    def _items(self, batch: Events, reject: OnReject) -> list[bytes]:
        """Return the events as items of an array, or as runs of items."""
        if self._takes_columns(batch):
            return [run.removesuffix(b",\n") for run in spelled_rows(batch.table(), self.type, ",\n") if run]
        return self.encoded(batch, reject, _compact)

    def _takes_columns(self, batch: Events) -> bool:
        """Return whether a batch is records that are nothing but their table, and need no check."""
        return type(batch) is TableEvents and bool(self.type.members) and not (self.rewrite or self._checks)

    @property
    def _input_frame(self) -> Frame | None:
        source = self.rewrite.readers[0] if self.rewrite else None
        frame = source._frame if isinstance(source, JsonCodec) else None
        return frame if frame and frame.has_text else None

    def _settings(self, opener: Opener) -> dict[str, Any]:
        settings = {"maps": [], **self.options.settings}
        return settings if "records" in settings else {**settings, "records": self._records_path(opener)}

    def _records_path(self, opener: Opener) -> str:
        """Return the path of the events, which is empty if the type describes the whole document."""
        members = self.type.members
        if not (keys := JsonReader(opener, self.options).first_keys()):
            return ""
        envelope = self.envelope(opener, self.options)
        if (
            envelope[:1] not in ((), (VALUE,))
            and envelope[0] not in members
            and self.type.kind is Kind.RECORD
        ):
            return show_path(envelope)
        found: str = JsonReader.probe([opener], self.options).get("records", "")
        if found == VALUE:
            return "" if self.type.kind is Kind.MAP else found
        holder = members.get(parse_path(found)[0]) if found else None
        can_hold = holder and (holder.item or holder.members or holder.kind is Kind.ANY)
        if found and envelope:
            return "" if can_hold and keys <= members.keys() else found
        # Any other document is split only if the type fits a list's items better than the whole.
        if can_hold or not members or (not found and keys & members.keys()):
            return ""
        if holder:
            return found
        options = replace(self.options, declared=[Field((name,)) for name in members])
        return str(JsonReader.probe([opener], options).get("records", ""))


class JsonLinesCodec(JsonCodec):
    """Reads and writes an event on each line. A line that is not JSON is one reject."""

    reader = JsonLinesReader

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        batches = started(batches)
        if self._input_frame:
            super().write(batches, out, reject)
            return
        for batch in batches:
            if self._takes_columns(batch):
                out.write(b"".join(spelled_rows(batch.table(), self.type, "\n")))
            else:
                out.write(b"".join(self.encoded(batch, reject, _line)))

    def _records_path(self, opener: Opener) -> str:
        return ""


def _compact(text: bytes) -> bytes:
    """Return a copy, without the kilobytes of room that orjson leaves in its text."""
    return bytes(memoryview(text))


def _line(text: bytes) -> bytes:
    """Return the text as one line. The copy is without the kilobytes of room that orjson leaves."""
    is_broken = b"\n" in text or b"\r" in text
    return (_SPACE_OUTSIDE_TEXT.sub(rb"\1", text) if is_broken else text) + b"\n"
