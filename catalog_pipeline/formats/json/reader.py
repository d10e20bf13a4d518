"""Scans and masks JSON files."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from json.encoder import encode_basestring
from typing import Any, BinaryIO, TextIO, cast

from catalog_pipeline.formats.base import Chunk, Opener, Reader, ReadOptions, probe_files
from catalog_pipeline.formats.json.chunk import JsonChunk
from catalog_pipeline.formats.json.cutter import Cutter
from catalog_pipeline.formats.json.frame import Frame, Reshaped
from catalog_pipeline.formats.json.holes import closed_up
from catalog_pipeline.formats.json.piece import Piece, Run
from catalog_pipeline.formats.json.probe import (
    HEAD_SIZE,
    Head,
    find_wrapper,
    json_envelope,
    samples,
    table_of,
)
from catalog_pipeline.formats.json.stream import Splitter
from catalog_pipeline.formats.json.tables import Table
from catalog_pipeline.formats.json.text import SPACE, spelled_values
from catalog_pipeline.formats.tree.layout import Layout, left_out, probe_layout, records_path
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import TOO_DEEP
from catalog_pipeline.model.paths import DOCUMENT, KEY, VALUE, FieldPath, show_path

_ROWS = re.compile(r"\[\s*\[")


class JsonReader(Reader):
    """A reader of an array of records, a wrapper around them, or documents that are a record each.

    The setting `records` is the path of the records in a wrapper ("" for none), and `maps` lists the paths of
    the objects whose keys are data. One that is absent is detected from this file alone.
    """

    parallel = True
    needs_a_document = True
    _records_written: int | None = None  # if the copy is known to have them all

    @classmethod
    def probe(cls, files: Sequence[Opener], options: ReadOptions) -> dict[str, Any]:
        heads = probe_files(files, lambda opener: Head.parse(cls(opener, options)._head))
        if not any(head.documents for head in heads):
            return {}
        wrapper = cls._wrapper(heads, options)
        return {"records": show_path(wrapper), **probe_layout([samples(h, wrapper) for h in heads], options)}

    def chunks(self) -> Iterator[Chunk]:
        # Not in the generator: processes that share the chunks fork before they take the first.
        return self._chunks(Cutter())

    def _chunks(self, cutter: Cutter) -> Iterator[Chunk]:
        layout = Layout(self._probed_options, self._table.names if self._table else None)
        if records_path(self._probed_options)[-1:] == (VALUE,):
            layout.maps.add(())
        ascii_only = self._head.isascii()
        try:
            for piece in self._pieces(self._table, self.options.chunk_records, unchecked=cutter):
                yield JsonChunk(piece, layout, ascii_only, self._first_fault)
        except InputError as error:
            raise self._first_fault(error) from None

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        records, is_intact, is_blank = 0, True, True

        def texts() -> Iterator[bytes]:
            nonlocal records, is_intact
            for chunk in cast(Iterator[JsonChunk], chunks):
                written = chunk.written()
                records += chunk.records
                is_intact &= written.is_intact and not chunk.has_holes
                yield written.text

        encode, is_utf8 = codecs.getincrementalencoder(self._encoding)().encode, self._is_utf8
        out.write(encode(""))  # the byte order mark
        for data in closed_up(texts()):
            out.write(data if is_utf8 else encode(data.decode()))
            is_blank = is_blank and not data.strip()
        if is_blank and self.needs_a_document:  # each of its documents was a record that is left out
            out.write(encode("[]\n"))
        self._records_written = records if is_intact else None

    def count(self) -> int:
        return sum(piece.records for piece in self._pieces(self._table))

    def count_copy(self, copy: Opener) -> int:
        """Count a copy's records, without reading it if each piece kept its arrays and objects."""
        if self._records_written is not None:
            return self._records_written
        reader = type(self)(copy, self._probed_options)
        reader._table = self._table  # masked rows might be judged otherwise
        return reader.count()

    def texts(self, of_arrays: bool = False, frame: Frame | None = None) -> Iterator[bytes]:
        """Yield each record's own text, in UTF-8, and give `frame` the rest.

        `of_arrays` tells that the records are arrays themselves.
        """
        table = None if of_arrays else self._table
        layout, outside = Layout(self.options, table.names if table else None), False
        for piece in self._pieces(table, whole=True):
            if frame:
                frame.add(piece)
            if piece.root:
                outside |= bool(piece.part) or any(map(_has_data, piece.runs))
            elif piece.part:
                members = spelled_values(piece.runs[0].text.decode())
                for key, value in zip(members, members, strict=True):
                    entry = f'{{"{KEY}":{key},"{VALUE}":{value}}}'
                    yield Reshaped.of(entry.encode(), f"{key}:{value}".encode())
            elif layout.columns:
                yield from (Reshaped.of(_as_object(text, layout), text) for text in piece.texts())
            else:
                yield from piece.texts()
        if outside and (frame is None or frame.is_broken):
            self.warnings.append(left_out(records_path(self._probed_options)))

    def envelope(self) -> FieldPath:
        """Return the path of the events, if all of the file is plainly an envelope around them."""
        with suppress(InputError), self._utf8() as read:  # reading names the fault
            return json_envelope(self._head, read, Layout(self.options))
        return ()

    @property
    def reshapes(self) -> bool:
        """Return whether `texts` turns rows or map entries into objects."""
        return bool(self._table and self._table.names) or records_path(self._probed_options)[-1:] == (VALUE,)

    def first_keys(self) -> set[str]:
        """Return the keys of the first document, if it is an object."""
        with suppress(InputError):
            if self._head.lstrip().startswith("{"):
                return {key for document in Head.parse(self._head).documents[:1] for key in document}
        return set()

    @classmethod
    def _wrapper(cls, heads: Sequence[Head], options: ReadOptions) -> FieldPath:
        is_open = options.settings.get("records") is None
        return find_wrapper(heads, Layout(options)) if is_open else records_path(options)

    def _opens_arrays(self) -> bool:
        """Return whether the items of a top-level array are the records."""
        return True

    def _pieces(
        self,
        table: Table | None,
        most_records: int | None = None,
        whole: bool = False,
        unchecked: Cutter | None = None,
    ) -> Iterator[Piece]:
        wrapper = records_path(self._probed_options)
        open_arrays = self._opens_arrays()
        with self._utf8() as read:
            splitter = Splitter(read, most_records, bool(table and table.has_header), unchecked)
            yield from splitter.pieces(wrapper, open_arrays, whole or not self.needs_a_document)
        # No lines are no records, but no document is what a failed export leaves.
        if splitter.is_empty and self.needs_a_document:
            raise InputError("the file is empty")
        if splitter.missed_wrapper and not self.warnings:
            self.warnings.append(
                f"a document has no records at '{show_path(wrapper)}', so its fields are under {DOCUMENT}"
            )

    def _first_fault(self, otherwise: InputError | None = None) -> InputError:
        """Read the file again with all checks. The parser then names the fault, wherever it was noticed."""
        try:
            self.count()
        except InputError as error:
            return error
        return otherwise or InputError(TOO_DEEP)  # which the tokenizer refuses before the parser does

    @cached_property
    def _probed_options(self) -> ReadOptions:
        given = self.options.settings
        if "records" in given and "maps" in given:
            return self.options
        return replace(self.options, settings={**self.probe([self.opener], self.options), **given})

    @cached_property
    def _table(self) -> Table | None:
        with suppress(InputError):  # reading names the fault
            wrapper = records_path(self._probed_options)
            is_nested = wrapper or self._opens_arrays()
            if _ROWS.search(self._head) if is_nested else self._head.lstrip(SPACE).startswith("["):
                return table_of(
                    Head.parse(self._head), wrapper, self._opens_arrays(), Layout(self._probed_options)
                )
        return None

    @cached_property
    def _encoding(self) -> str:
        with self.opener() as stream:
            return json.detect_encoding(stream.read(4))

    @property
    def _is_utf8(self) -> bool:
        return self._encoding.startswith("utf-8")

    @contextmanager
    def _utf8(self) -> Iterator[Callable[[int], bytes]]:
        """Open the file, and give the function that reads its text as UTF-8."""
        with self._text() as text:
            if self._encoding == "utf-8-sig":
                text.buffer.read(len(codecs.BOM_UTF8))
            yield text.buffer.read if self._is_utf8 else lambda size: text.read(size).encode()

    @cached_property
    def _head(self) -> str:
        with self._text() as text:
            return text.read(HEAD_SIZE)

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        encoding = self._encoding
        with self.opener() as stream:
            text = io.TextIOWrapper(stream, encoding, newline="")
            try:
                yield text
            except UnicodeError:
                raise InputError(
                    "the text is not valid UTF-8, UTF-16 or UTF-32; save the file as UTF-8"
                ) from None
            finally:
                text.detach()


def _has_data(members: Run) -> bool:
    """Return whether the members of a wrapper are more than the key of its records, or of an empty list."""
    _, value, *others = spelled_values((members.text + members.closing).decode())
    return bool(others) or "".join(value.split()) != "[]"


def _as_object(row: bytes, layout: Layout) -> bytes:
    if not row.startswith(b"["):
        return row
    cells = enumerate(spelled_values(row.decode(), 1))
    members = ",".join(f"{encode_basestring(layout.column(at))}:{cell}" for at, cell in cells)
    return f"{{{members}}}".encode()
