"""JSON inside the cells of a text column."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import Cells, ReadOptions
from catalog_pipeline.formats.edits import Edit, spliced
from catalog_pipeline.formats.json.scalars import JsonTable
from catalog_pipeline.formats.json.structure import SURELY_FEW, has_too_many_values
from catalog_pipeline.formats.json.text import DECODER, escaped
from catalog_pipeline.formats.json.tokenizer import tokenize
from catalog_pipeline.formats.row_numbers import RowNumbers
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.token_chunk import TokenChunk
from catalog_pipeline.model.buffers import bytes_of, lengths_of, offsets_of, spans, to_arrow, to_flags
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import TOO_DEEP, TOO_MANY_VALUES
from catalog_pipeline.model.paths import FieldPath


class JsonCells(TokenChunk, Cells):
    """The JSON objects and arrays in the cells of a text column."""

    def __init__(self, values: pa.Array, options: ReadOptions) -> None:
        values = values.cast(pa.string())
        trimmed = pc.utf8_ltrim_whitespace(values)
        is_document = to_flags(pc.starts_with(trimmed, "{")) | to_flags(pc.starts_with(trimmed, "["))
        for long in values.filter(to_arrow(is_document & (lengths_of(values) > SURELY_FEW))).to_pylist():
            if has_too_many_values(long):
                raise InputError(f"a document in a cell {TOO_MANY_VALUES}")
        if not (table := _table(cells := values.filter(to_arrow(is_document)))):
            is_document[is_document] = list(map(_parses, cells.to_pylist()))
            if not (table := _table(cells := values.filter(to_arrow(is_document)))):
                raise InputError(TOO_DEEP)
        # The settings and the schema speak of the file's paths, not of those inside a cell.
        super().__init__(table, Layout(ReadOptions(options.is_personal)), len(values))
        self._cells, self._is_document = cells, is_document
        self.unparsed = to_arrow(~is_document & to_flags(pc.not_equal(trimmed, "")))

    def rows(self, path: FieldPath) -> RowNumbers:
        rows = super().rows(path)
        return replace(rows, records=np.flatnonzero(self._is_document)[rows.records])

    def texts(self) -> pa.Array:
        olds = self._cells
        commas = np.cumsum(lengths_of(olds) + 1)[:-1] - 1
        # No JSON text holds a zero byte, so it can keep the cells apart.
        text = spliced(self.table.data, [*self.edits, Edit(commas, commas + 1, pa.repeat("\0", len(commas)))])
        cuts = np.flatnonzero(text == 0)
        news = spans(text, np.append(0, cuts + 1), np.append(cuts, len(text)))[: len(olds)]
        is_changed = to_flags(pc.not_equal(news, olds))
        to_escape = ~to_flags(pc.string_is_ascii(news)) & to_flags(pc.string_is_ascii(olds))
        if to_escape.any():
            chosen = to_arrow(to_escape & to_flags(pc.match_substring(olds, "\\u")))
            in_ascii = pa.array(map(escaped, news.filter(chosen).to_pylist()), pa.string())
            news = pc.replace_with_mask(news, chosen, in_ascii)
        is_new = self._is_document.copy()
        is_new[is_new] = is_changed
        return news.take(to_arrow(np.cumsum(self._is_document) - 1, is_new))


def _table(cells: pa.Array) -> JsonTable | None:
    """Return the table of the cells joined by commas, or None unless each is one document."""
    offsets = offsets_of(cells)
    ends = offsets[1:] - offsets[0]
    table = tokenize(np.insert(bytes_of(cells), ends[:-1], ord(",")).tobytes())
    # Broken cells may join into valid text, so each document must start just where its cell's text does.
    starts = ends - lengths_of(pc.ascii_ltrim_whitespace(cells)) + np.arange(len(cells))
    return table if table and np.array_equal(table.values.starts[table.documents], starts) else None


def _parses(cell: str) -> bool:
    try:
        DECODER.decode(cell)
    except (json.JSONDecodeError, RecursionError):
        return False
    return True
