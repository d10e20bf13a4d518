"""JSON Lines files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import orjson

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.json.probe import HEAD_SIZE, Head
from catalog_pipeline.formats.json.reader import JsonReader
from catalog_pipeline.formats.json.text import DECODER
from catalog_pipeline.formats.tree.payloads import lines
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES
from catalog_pipeline.model.paths import FieldPath


class JsonLinesReader(JsonReader):
    """A record on each line, whatever it holds; a wrapper only where the setting `records` names one."""

    needs_a_document = False

    def count(self) -> int:
        if self.options.settings.get("records") or self._opens_arrays():
            return super().count()
        records = 0
        try:
            with self.opener() as stream:
                for line in iter(partial(stream.readline, MAX_RECORD_BYTES), b""):
                    if not line.isspace():
                        orjson.loads(line)
                        records += 1
        except orjson.JSONDecodeError:
            return super().count()  # anything but strict JSON on each line
        return records

    def texts(self, of_arrays: bool = False) -> Iterator[bytes]:
        """Line by line, so that a bad one spoils no other, unless the file is laid out in another way."""
        if self.options.settings.get("records") or not self._has_lines(of_arrays):
            yield from super().texts()
        elif self._encoding.startswith("utf-8"):
            with self.opener() as stream:
                yield from filter(bytes.strip, lines(stream.readline))
        else:
            with self._text() as text:
                yield from filter(bytes.strip, lines(lambda size: text.readline(size).encode()))

    def _has_lines(self, of_arrays: bool) -> bool:
        try:
            first = self._head.lstrip().partition("\n")[0]
        except InputError:
            return True  # some line is not text
        if of_arrays and len(first) >= HEAD_SIZE:
            return True
        with suppress(json.JSONDecodeError, RecursionError):
            DECODER.decode(first)
            return of_arrays or not self._opens_arrays()
        try:
            Head.parse(self._head)
        except InputError:
            return first.strip() not in ("[", "{")
        return False

    @classmethod
    def _wrapper(cls, heads: Sequence[Head], options: ReadOptions) -> FieldPath:
        return super()._wrapper([], options)

    def _opens_arrays(self) -> bool:
        """Only in a file that is really one array: its first line is not a whole one, or is all there is."""
        first, _, rest = self._head.strip().partition("\n")
        if not first.startswith("["):
            return False
        return not first.rstrip().endswith("]") or (not rest and first[1:].lstrip().startswith("{"))
