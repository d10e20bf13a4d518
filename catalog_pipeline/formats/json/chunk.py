"""The chunk of a piece of a JSON file. It is tokenized only by the process that works on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.base import NULL, Selection
from catalog_pipeline.formats.bits import count
from catalog_pipeline.formats.edits import Edit, spliced
from catalog_pipeline.formats.json.bitmaps import unquoted_brackets
from catalog_pipeline.formats.json.holes import with_holes
from catalog_pipeline.formats.json.piece import Piece
from catalog_pipeline.formats.json.uniform import tokenize_records
from catalog_pipeline.formats.lazy import LazyChunk
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.token_chunk import TokenChunk
from catalog_pipeline.formats.tree.tokens import ARRAY
from catalog_pipeline.model.buffers import Bytes, bytes_of, spans
from catalog_pipeline.model.errors import ChangedError, InputError
from catalog_pipeline.model.paths import KEY, FieldPath

Columns = Mapping[FieldPath, pa.Array]


class Written(NamedTuple):
    text: bytes
    is_intact: bool  # it has all the arrays and objects of the original, and no others


@dataclass(eq=False)
class JsonChunk(LazyChunk[TokenChunk, Written | Columns]):
    piece: Piece
    layout: Layout
    ascii_only: bool
    find_fault: Callable[[], InputError]  # gives the file's first fault, once one is known to exist
    has_holes: bool = False

    null = NULL

    def __post_init__(self) -> None:
        self.records = self.piece.records
        self._postponed: Columns = {}

    def filter(self, selection: Selection) -> Self:
        if selection.is_whole:
            return self
        return replace(self, piece=with_holes(self.piece, selection), has_holes=True)

    def replace(self, columns: Columns) -> None:
        """Replace the values, or leave that to the writer if keys must differ from those of other parts."""
        if self.piece.part and any(path[-1:] == (KEY,) for path in columns):
            self._postponed = columns
        else:
            self.decoded.replace(columns)

    def written(self) -> Written:
        """Return the new text. This must be called in the order of the file, and in one process."""
        if isinstance(changes := self.changes(), Written):
            return changes
        self.decoded.replace(changes)
        return self._spliced()

    @cached_property
    def _documents(self) -> tuple[bytes, Edit]:
        return self.piece.documents()

    def _decode(self) -> TokenChunk:
        runs = self.piece.runs
        documents = len(runs) if self.piece.root or self.piece.part else self.records
        strings = runs[0].strings if len(runs) == 1 else None
        if not (table := tokenize_records(self._documents[0], documents, strings)):
            raise self.find_fault()
        if len(table.documents) != documents:
            raise ChangedError  # since another process cut it
        table.ascii_only = self.ascii_only
        return TokenChunk(table, self.layout, self.records, self.piece.root, self.piece.part)

    def _encode(self) -> Written | Columns:
        return self._postponed or self._spliced()

    def _spliced(self) -> Written:
        data, restore = self._documents
        text = spliced(data, [*self.decoded.edits, restore])
        added = _brackets(bytes_of(restore.news)) - _brackets(
            bytes_of(spans(data, restore.starts, restore.ends))
        )
        containers = np.count_nonzero(self.decoded.table.values.kinds <= ARRAY)
        self.adopt(written := Written(text.tobytes(), bool(_brackets(text) == 2 * containers + added)))
        return written


def _brackets(text: Bytes) -> int:
    return count(unquoted_brackets(text))
