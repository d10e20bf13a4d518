"""Reads the values of CSV cells, and splices new ones into the bytes around them."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.base import NULL, Selection, SharedChunk
from catalog_pipeline.formats.csv.rows import LINE_ENDS, Rows
from catalog_pipeline.formats.edits import Edit, spliced
from catalog_pipeline.formats.row_numbers import OUTSIDE, RowNumbers
from catalog_pipeline.model.buffers import (
    Bytes,
    Flags,
    Ints,
    any_of,
    bytes_of,
    lengths_of,
    offsets_of,
    pieces,
    spans,
    to_arrow,
    to_flags,
)
from catalog_pipeline.model.columns import Leaf
from catalog_pipeline.model.paths import FieldPath

Span = tuple[int, int]

_FEW_CELLS = 10_000
_VALUE = Leaf(None)
_NOTE = Leaf(None, repeated=True)


@dataclass(frozen=True)
class Values:
    """The positions of some cells' values, without their padding and quotes."""

    rows: Rows
    starts: Ints
    ends: Ints
    quoted: Flags
    formulas: Flags  # `="00417"`, which makes a spreadsheet keep the zeros

    @classmethod
    def inside(
        cls, rows: Rows, starts: Ints, ends: Ints, edges: tuple[Bytes, Bytes] | None = None, trim: bool = True
    ) -> "Values":
        """Locate the values in the cells between `starts` and `ends`.

        `edges` are the first and last byte of each cell. Without `trim`, an unquoted cell keeps its padding.
        """
        padding, quote = rows.dialect.padding, rows.dialect.quote
        first, last = edges or (rows.bytes.take(starts, mode="clip"), rows.bytes.take(ends - 1, mode="clip"))
        if (first == BOM_UTF8[0]).any():  # where files were joined end to end
            marked = (rows.bytes.take(starts[:, None] + np.arange(3), mode="clip") == list(BOM_UTF8)).all(
                axis=1
            )
            starts = starts + 3 * (marked & any_of(rows.bytes[starts - 1], LINE_ENDS))
            first = rows.bytes.take(starts, mode="clip")
        whole = starts, ends
        if any_of(first, padding).any() or any_of(last, padding).any():
            texts = pc.ascii_ltrim(spans(rows.data, starts, ends), padding)
            starts = ends - lengths_of(texts)
            ends = starts + lengths_of(pc.ascii_rtrim(texts, padding))
            first, last = rows.bytes.take(starts, mode="clip"), rows.bytes.take(ends - 1, mode="clip")
        quoted = any_of(first, quote) & any_of(last, quote) & (ends - starts > 1)
        if (formulas := first == ord("=")).any():
            formulas &= any_of(rows.bytes.take(starts + 1, mode="clip"), quote) & any_of(last, quote)
            formulas &= to_flags(
                pc.equal(pc.count_substring(spans(rows.data, starts, ends), quote or '"'), 2)
            )
            starts, quoted = starts + formulas, quoted | formulas
        if not trim and starts is not whole[0]:
            starts, ends = np.where(quoted, starts, whole[0]), np.where(quoted, ends, whole[1])
        return cls(rows, starts + quoted, ends - quoted, quoted, formulas)

    def texts(self) -> pa.Array:
        dialect = self.rows.dialect
        texts = spans(self.rows.data, self.starts, self.ends, self.quoted | (self.ends > self.starts))
        if not self.quoted.any() or not any_of(bytes_of(texts), dialect.escape or dialect.quote).any():
            return texts
        if dialect.escape:
            pattern = f"{re.escape(dialect.escape)}([{re.escape(dialect.escape + dialect.quote)}])"
            plain = pc.replace_substring_regex(texts, pattern, r"\1")
        else:
            plain = pc.replace_substring(texts, 2 * dialect.quote, dialect.quote)
        return pc.if_else(to_arrow(self.quoted), plain, texts)

    def only(self, chosen: Flags) -> "Values":
        return Values(
            self.rows, self.starts[chosen], self.ends[chosen], self.quoted[chosen], self.formulas[chosen]
        )


def cells_of(rows: Rows, row: int) -> Values:
    first = rows.first_cells[row]
    bounds = rows.cells.bounds[first : first + rows.widths[row] + 1]
    return Values.inside(rows, bounds[:-1] + 1, bounds[1:])


class CsvChunk(SharedChunk):
    """A part of a block, with its `records` and its `notes`, the text outside the records."""

    null = NULL

    def __init__(
        self,
        rows: Rows,
        stretch: Span,
        records: Ints,
        columns: Mapping[FieldPath, int],
        notes: Mapping[FieldPath, Sequence[Span]],
        labels: Sequence[str] = (),
    ) -> None:
        self.records = len(records)
        self.content: Bytes = np.frombuffer(rows.data, np.uint8)[stretch[0] : stretch[1]]
        self._rows = rows
        self._stretch = stretch
        self._records, self._labels = records, labels
        self._first_cells = rows.first_cells[records]
        self._widths = rows.widths[records]
        self._narrowest = self._widths.min(initial=len(columns))
        self._columns = columns
        self._notes = notes
        self._leaves = dict.fromkeys(columns, _VALUE) | dict.fromkeys(notes, _NOTE)
        self._leaves |= {path: Leaf(None, label=label) for path, label in zip(columns, labels, strict=False)}
        self._found: dict[FieldPath, Values] = {}

    def leaves(self) -> Mapping[FieldPath, Leaf]:
        return self._leaves

    def column(self, path: FieldPath) -> pa.Array:
        return self._small_columns[path] if path in self._small_columns else self._values(path).texts()

    def rows(self, path: FieldPath) -> RowNumbers:
        if path in self._notes:
            return RowNumbers.flat(np.full(len(self._notes[path]), OUTSIDE))
        return RowNumbers.flat(np.arange(self.records))

    def untrimmed(self, path: FieldPath) -> pa.Array:
        """Return a column with the padding of its unquoted cells kept."""
        return self._locate(path, trim=False).texts()

    def replace(self, columns: Mapping[FieldPath, pa.Array]) -> None:
        edits = []
        for path, texts in columns.items():
            values = self._values(path)
            chosen = to_flags(texts.is_valid())
            if path in self._columns:
                chosen &= self._widths > self._columns[path]  # a short row has no such cell
            if not chosen.all():
                values, texts = values.only(chosen), texts.filter(to_arrow(chosen))
            if len(texts):
                edits.append(Edit(values.starts, values.ends, _spelled(texts.cast(pa.string()), values)))
        if edits:
            self.content = spliced(self._rows.data, edits, self._stretch)

    def filter(self, selection: Selection) -> Self:
        """Cut the dropped rows out of the text, so that cells are looked for only in the others."""
        if selection.flags.all():
            return self
        rows, (start, end), dropped = self._rows, self._stretch, self._records[~selection.flags]
        starts, ends = rows.starts[dropped], np.minimum(self._cut_ends(dropped), end)
        text = bytes_of(spans(rows.data, np.append(start, ends), np.append(starts, end))).tobytes()
        shifts = start + np.append(0, np.cumsum(ends - starts))
        firsts = rows.starts[self._records[selection.flags]]
        firsts = firsts - shifts[starts.searchsorted(firsts)]
        notes = {
            path: (np.array(found) - shifts[starts.searchsorted([at for at, _ in found]), None]).tolist()
            for path, found in self._notes.items()
        }
        left = Rows(text + b"\n", rows.dialect, int(firsts[0]) if len(firsts) else len(text))
        records = left.starts.searchsorted(firsts)
        return type(self)(left, (0, len(text)), records, self._columns, notes, self._labels)

    def _cut_ends(self, dropped: Ints) -> Ints:
        """Return where the text that goes with each of these rows ends."""
        return self._rows.past_line_ends(dropped)

    def changes(self) -> Bytes:
        return self.content

    def adopt(self, changes: Bytes) -> None:
        self.content = changes

    @cached_property
    def _small_columns(self) -> dict[FieldPath, pa.Array]:
        """Return all columns of a small, regular table, which cost hardly more than one of them."""
        count, width = self.records, len(self._columns)
        if not 0 < count * width <= _FEW_CELLS or self._narrowest <= max(self._columns.values()):
            return {}
        cells: Ints = (self._first_cells[:, None] + np.array(sorted(self._columns.values()))).ravel()
        bounds, firsts, lasts = self._rows.cells
        edges = firsts.take(cells), lasts.take(cells)
        texts = Values.inside(self._rows, bounds.take(cells) + 1, bounds[1:].take(cells), edges).texts()
        texts = texts.take(to_arrow(np.arange(count * width).reshape(count, width).T.ravel()))
        paths = sorted(self._columns, key=self._columns.__getitem__)
        return {path: pa.concat_arrays([texts.slice(at * count, count)]) for at, path in enumerate(paths)}

    def _values(self, path: FieldPath) -> Values:
        if path not in self._found:
            self._found[path] = self._locate(path)
        return self._found[path]

    def _locate(self, path: FieldPath, trim: bool = True) -> Values:
        if path in self._notes:
            return Values.inside(self._rows, *np.array(self._notes[path]).T)
        (bounds, first_bytes, last_bytes), index = self._rows.cells, self._columns[path]
        if index < self._narrowest:
            cells = self._first_cells + index
            edges = first_bytes.take(cells), last_bytes.take(cells)
            return Values.inside(self._rows, bounds.take(cells) + 1, bounds[1:].take(cells), edges, trim)
        cells = self._first_cells + np.minimum(index, self._widths - 1)
        ends = bounds[cells + 1]
        return Values.inside(
            self._rows, np.where(index < self._widths, bounds[cells] + 1, ends), ends, trim=trim
        )


def _spelled(texts: pa.Array, old: Values) -> pa.Array:
    """Return new texts quoted and escaped for the file. A quoted cell keeps its existing quotes."""
    quoted, dialect = old.quoted, old.rows.dialect
    if not bytes_of(texts).min(initial=1) and (nulls := pc.equal(texts, NULL)).true_count:
        return pc.if_else(nulls, "", _spelled(pc.if_else(nulls, "", texts), old))
    # Other programs take a file of one column to be separated by commas.
    special = dialect.separators + ("" if dialect.delimiter else ",") + dialect.quote
    if not dialect.quote:
        return pc.replace_substring_regex(texts, f"[{re.escape(special)}]", "_")
    if old.formulas.any():  # its quotes protect no separator
        plain = pc.replace_substring_regex(texts, f"[{re.escape(special)}]", " ")
        texts = pc.if_else(to_arrow(old.formulas), plain, texts)
    enclose = np.zeros_like(quoted) if quoted.all() else ~quoted & _needs_quotes(texts, special)
    if any_of(bytes_of(texts), dialect.quote + dialect.escape).any():
        escaped = texts
        for character in dialect.escape + dialect.quote:
            escaped = pc.replace_substring(escaped, character, (dialect.escape or character) + character)
        texts = pc.if_else(to_arrow(quoted | enclose), escaped, texts)
    if enclose.any():
        marks = pieces(dialect.quote.encode() * len(texts), np.concatenate(([0], np.cumsum(enclose))))
        texts = pc.binary_join_element_wise(marks, texts, marks, pieces(b"", np.zeros(2, np.int32))[0])
    return texts


def _needs_quotes(texts: pa.Array, special: str) -> Flags:
    """Flag the texts that would not read back the same from an unquoted cell."""
    data, offsets = bytes_of(texts), offsets_of(texts)
    offsets = offsets - offsets[0]
    needed: Flags = offsets[1:] == offsets[:-1]
    if len(data):
        needed[np.searchsorted(offsets, np.flatnonzero(any_of(data, special)), "right") - 1] = True
        for edge in (offsets[:-1], offsets[1:] - 1):
            needed |= any_of(data.take(edge, mode="clip"), " \t")
    return needed
