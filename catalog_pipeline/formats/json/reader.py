"""JSON files, and JSON inside text cells."""

import codecs
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, BinaryIO, TextIO, cast

import pyarrow as pa

from catalog_pipeline.formats.base import Cells, Chunk, Opener, Reader, ReadOptions, probed
from catalog_pipeline.formats.json.probe import HEAD_SIZE, Head, find_wrapper, samples
from catalog_pipeline.formats.json.stream import Cursor, Splitter
from catalog_pipeline.formats.json.text import DECODER, SEPARATOR, JsonChunk, Piece, escaped
from catalog_pipeline.formats.tree.layout import Layout, find_maps
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.paths import DOCUMENT, FieldPath, parse_path, show_path


class JsonReader(Reader):
    """An array of records, a wrapper around them, or documents that are a record each.

    Settings: `records`, the path of the records in a wrapper ("" for none), and `maps`, the paths of the
    objects whose keys are data. One that is absent is worked out from this file alone.
    """

    needs_a_document = True

    @classmethod
    def probe(cls, files: Sequence[Opener], options: ReadOptions) -> dict[str, Any]:
        heads = []
        for opener in probed(files):
            with suppress(InputError, OSError, EOFError):
                heads.append(Head.parse(cls(opener, options)._head))
        if not any(head.documents for head in heads):
            return {}
        wrapper = cls._wrapper(heads, options)
        # Each file alone first: daily copies of one map repeat its keys, as records repeat their fields.
        layout = Layout(options)
        for head in heads if len(heads) > 1 else ():
            find_maps(samples([head], wrapper), layout)
        return {"records": show_path(wrapper), "maps": find_maps(samples(heads, wrapper), layout)}

    def chunks(self) -> Iterator[Chunk]:
        self._refuse_empty()
        layout = Layout(self._settled)
        for piece in self._pieces(self.options.chunk_records):
            yield JsonChunk(piece, layout)

    def write(self, chunks: Iterator[Chunk], out: BinaryIO) -> None:
        encode = codecs.getincrementalencoder(self._encoding)().encode
        ascii_only = self._head.isascii()
        for chunk in chunks:
            data = cast(JsonChunk, chunk).data(ascii_only)
            out.write(data if self._encoding == "utf-8" else encode(data.decode()))

    def count(self) -> int:
        return sum(piece.records for piece in self._pieces())

    def texts(self, of_arrays: bool = False) -> Iterator[bytes]:
        """Each record's own text, in UTF-8. `of_arrays` tells that the records are arrays themselves."""
        self._refuse_empty()
        outside = False
        for piece in self._pieces():
            if piece.root:
                outside |= any(len(around) > 1 or [] not in around.values() for around in piece.values)
            else:
                yield from map(str.encode, piece.texts())
        if outside:
            where = self._settled.settings["records"]
            self.warnings.append(
                f"the records are at '{where}', and what lies outside them is left out; "
                "to keep each document whole, make the setting 'records' empty"
            )

    def first_keys(self) -> set[str]:
        """Those of the first document, if it is an object."""
        with suppress(InputError):
            if self._head.lstrip().startswith("{"):
                return {key for document in Head.parse(self._head).documents[:1] for key in document}
        return set()

    def _refuse_empty(self) -> None:
        # No lines are no records, but no document is what a failed export leaves.
        if self.needs_a_document and len(self._head) < HEAD_SIZE and not self._head.strip("\ufeff \t\r\n"):
            raise InputError("the file is empty")

    @classmethod
    def _wrapper(cls, heads: Sequence[Head], options: ReadOptions) -> FieldPath:
        configured = options.settings.get("records")
        if configured is None:
            return find_wrapper(heads, Layout(options))
        if not isinstance(configured, str):
            raise ConfigError("the setting 'records' must be a field path")
        return parse_path(configured)

    def _opens_arrays(self) -> bool:
        """Whether the items of a top-level array are the records."""
        return True

    def _pieces(self, most_records: int | None = None) -> Iterator[Piece]:
        wrapper = self._wrapper([], self._settled)
        open_arrays = self._opens_arrays()
        with self._text() as text:
            splitter = Splitter(Cursor(text.read), most_records)
            yield from splitter.pieces(wrapper, open_arrays)
        if splitter.missed_wrapper and not self.warnings:
            self.warnings.append(
                f"a document has no records at '{show_path(wrapper)}', so its fields are under {DOCUMENT}"
            )

    @cached_property
    def _settled(self) -> ReadOptions:
        given = self.options.settings
        if "records" in given and "maps" in given:
            return self.options
        return replace(self.options, settings={**self.probe([self.opener], self.options), **given})

    @cached_property
    def _encoding(self) -> str:
        with self.opener() as stream:
            return json.detect_encoding(stream.read(4))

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
                raise InputError("the text is not valid UTF-8, UTF-16 or UTF-32, as JSON must be") from None
            finally:
                text.detach()


class JsonCells(JsonChunk, Cells):
    """The JSON objects and arrays in the cells of a text column."""

    def __init__(self, values: pa.Array, options: ReadOptions) -> None:
        self._parsed: dict[int, str] = {}
        piece, size = Piece(), 0
        unparsed = [False] * len(values)
        for row, cell in enumerate(values.to_pylist()):
            if not cell or cell.isspace():
                continue
            if (document := _document(cell)) is None:
                unparsed[row] = True
                continue
            self._parsed[row] = cell
            piece.values.append(document)
            piece.runs.append((size, 1))
            size += len(cell) + len(SEPARATOR)
        piece.text = SEPARATOR.join(self._parsed.values())
        # The settings and the schema speak of the file's paths, not of those inside a cell.
        super().__init__(piece, Layout(ReadOptions(options.is_personal)))
        self.records = len(values)
        self.unparsed = pa.array(unparsed, pa.bool_())

    def texts(self) -> pa.Array:
        texts: list[str | None] = [None] * self.records
        for (row, old), new in zip(self._parsed.items(), self.data().decode().split(SEPARATOR), strict=False):
            if new != old:
                texts[row] = escaped(new) if old.isascii() and "\\u" in old else new
        return pa.array(texts, pa.string())


def _document(cell: str) -> Any:
    if cell.lstrip().startswith(("{", "[")):
        with suppress(json.JSONDecodeError, RecursionError):
            return DECODER.decode(cell)
    return None
