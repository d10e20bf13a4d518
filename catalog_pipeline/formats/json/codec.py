"""Typed events as JSON and JSON Lines."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, BinaryIO, ClassVar

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.json.lines import JsonLinesReader
from catalog_pipeline.formats.json.reader import JsonReader
from catalog_pipeline.formats.tree.described import DescribedCodec
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import parse_path
from catalog_pipeline.model.types import Kind
from catalog_pipeline.schemas.json_values import json_dumper, parse_json


class JsonCodec(DescribedCodec):
    """Reads whatever `JsonReader` does, and writes an array."""

    reader: ClassVar[type[JsonReader]] = JsonReader

    def parse(self, payload: bytes) -> Any:
        return parse_json(payload)

    def dump(self, value: Any) -> bytes:
        return self._dump(value)

    @cached_property
    def _dump(self) -> Callable[[Any], bytes]:
        return json_dumper(self.type)

    def payloads(self, opener: Opener) -> Iterator[bytes]:
        reader = self.reader(opener, self.options)
        if self.type.members and "records" not in self.options.settings and self.reader is JsonReader:
            settings = {**self.options.settings, "records": self._records_path(reader)}
            reader = self.reader(opener, replace(self.options, settings=settings))
        yield from reader.texts(self.type.kind is Kind.ARRAY)
        for warning in reader.warnings:
            self.warn(warning)

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        out.write(b"[")
        before = b"\n"
        for batch in batches:
            if payloads := self.encoded(batch, reject):
                out.write(before + b",\n".join(payloads))
                before = b",\n"
        out.write(b"\n]\n")

    def _records_path(self, reader: JsonReader) -> str:
        """The type tells whether a document is one event or a wrapper around them."""
        members = self.type.members
        found: str = reader.probe([reader.opener], self.options).get("records", "")
        keys = reader.first_keys()
        if found:
            holder = members.get(parse_path(found)[0])
            is_event = keys <= members.keys() and holder and (holder.item or holder.members)
            return "" if is_event else found
        if keys & members.keys():
            return ""
        options = replace(self.options, declared=[Field((name,)) for name in members])
        return str(reader.probe([reader.opener], options).get("records", ""))


class JsonLinesCodec(JsonCodec):
    """A line that is not JSON is one reject."""

    reader = JsonLinesReader

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        for batch in batches:
            out.write(b"\n".join([*self.encoded(batch, reject), b""]))
