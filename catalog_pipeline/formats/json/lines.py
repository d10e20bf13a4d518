"""Scans and masks JSON Lines files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.json.cursor import TOO_BLANK
from catalog_pipeline.formats.json.frame import Frame
from catalog_pipeline.formats.json.probe import HEAD_SIZE, Head
from catalog_pipeline.formats.json.reader import JsonReader
from catalog_pipeline.formats.json.structure import has_too_many_values
from catalog_pipeline.formats.json.text import DECODER, SPACE, spelled_values
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES, TOO_LONG, TOO_MANY_VALUES
from catalog_pipeline.model.paths import FieldPath

_BLOCK = 1 << 20
_NO_SPACE = dict.fromkeys(map(ord, SPACE))
_SEAMS = [b"}{", *(mark.encode() for mark in SPACE.lstrip(" \t\r\n"))]


class JsonLinesReader(JsonReader):
    """A reader that takes each line as a record, and opens a wrapper only if `records` names one."""

    needs_a_document = False

    def texts(self, of_arrays: bool = False, frame: Frame | None = None) -> Iterator[bytes]:
        """Yield records line by line, so that a bad one spoils no other, unless the layout is different."""
        has_names = not of_arrays and self._table and self._table.names
        if self.options.settings.get("records") or has_names or not self._has_lines(of_arrays):
            return super().texts(of_arrays, frame)
        return self._lines(_SEAMS)

    def envelope(self) -> FieldPath:
        return ()

    def _lines(self, cut_at: Sequence[bytes]) -> Iterator[bytes]:
        """Yield the non-blank lines in UTF-8. A line that holds any of `cut_at` is split into documents."""
        number = blank = 0
        for block in self._blocks():
            blank = blank + len(block) if block.isspace() else 0
            if blank > MAX_RECORD_BYTES:
                raise InputError(f"line {number + 1}: {TOO_BLANK}")
            lines = [] if blank else block.removesuffix(b"\n").split(b"\n")
            number += len(lines) or block.count(b"\n")
            # Only the last line of a block can be long.
            if lines and len(lines[-1]) > MAX_RECORD_BYTES:
                raise InputError(f"line {number}: a record {TOO_LONG}")
            if lines and has_too_many_values(lines[-1]):
                raise InputError(f"line {number}: a record {TOO_MANY_VALUES}")
            if seams := [seam for seam in cut_at if seam in block]:
                lines = [each for line in lines for each in _documents(line, seams)]
            yield from filter(None, map(bytes.strip, lines))

    def _blocks(self) -> Iterator[bytes]:
        """Yield blocks of whole lines. A line that is too long is cut short."""
        is_utf8 = self._is_utf8
        source: Any
        with self.opener() if is_utf8 else self._text() as source:
            while block := source.read(_BLOCK) + source.readline(MAX_RECORD_BYTES + 1):
                yield block if is_utf8 else block.encode()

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
        """Return whether the file is really one array, which spans lines or is a single line of objects."""
        first, _, rest = self._head.strip().partition("\n")
        if not first.startswith("["):
            return False
        return not first.rstrip().endswith("]") or (not rest and first[1:].lstrip().startswith("{"))


def _documents(line: bytes, seams: list[bytes]) -> list[bytes]:
    """Split a line into its documents. Joined files may leave two on a line, or a byte order mark."""
    if not any(seam in line for seam in seams):
        return [line]
    with suppress(ValueError, RecursionError):
        text = line.decode()
        found = list(spelled_values(text)) if len(text) <= _BLOCK else [text.strip(SPACE)]
        if "".join(found).translate(_NO_SPACE) == text.translate(_NO_SPACE):
            return [document.encode() for document in found]
    return [line]
