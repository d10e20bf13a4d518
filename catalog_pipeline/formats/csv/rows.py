"""Finds the rows and cell boundaries in a block of delimited text, on one bit per byte."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from catalog_pipeline.formats.bits import Bits, after, bits, few_positions, parity, positions, unpacked
from catalog_pipeline.model.buffers import Bytes, Flags, Ints, any_of, lengths_of, spans, to_flags
from catalog_pipeline.model.limits import MAX_FIELDS

LINE_ENDS = "\r\n"
_SLICE = 512 << 10  # work of a byte per byte is done in slices that stay in the processor's cache
_FILLER = "\0\x1a"  # old systems pad the end of a file with these
_RULE = "-+=|"


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # empty for a file of one column
    quote: str = '"'  # empty if cells are never quoted
    escape: str = ""  # what escapes a quote; empty if it is doubled

    @property
    def separators(self) -> str:
        return self.delimiter + LINE_ENDS

    @property
    def padding(self) -> str:
        return " \t".replace(self.delimiter, "")


class Cells(NamedTuple):
    """The cell boundaries of a block: cell `n` lies between the bytes `bounds[n]` and `bounds[n + 1]`."""

    bounds: Ints
    first_bytes: Bytes
    last_bytes: Bytes


class Rows:
    """The complete rows in a block of UTF-8 text that begins at the start of a row.

    Blank rows are left out, as are the rules that database clients draw. The first `skip` bytes are whole
    lines that are passed over, whatever they hold.
    """

    def __init__(self, data: bytes, dialect: Dialect, skip: int = 0) -> None:
        self.data = data
        self.dialect = dialect
        last_line = data.rfind(b"\n") + 1
        self.bytes = np.frombuffer(data, np.uint8, max(last_line, data.rfind(b"\r", last_line) + 1))
        # Where a quoted cell starts whose closing quote is followed by more text.
        self.misquoted: int | None = None

        line_ends, delimiters, quotes = _find(
            self.bytes, _line_ends_in(data), dialect.delimiter, dialect.quote
        )
        separators = line_ends | delimiters
        outside = ~self._quoted(separators, quotes, skip)
        self._separators = separators & outside
        self._ranks = np.zeros(len(separators) + 1, np.int64)  # the separators before each word of bits
        np.cumsum(np.bitwise_count(self._separators), dtype=np.int64, out=self._ranks[1:])

        edges = np.concatenate(([-1], few_positions(line_ends & outside)))
        self.line_ends: Ints = edges[1:]
        self.size = int(edges[-1]) + 1  # the bytes that complete rows take
        starts, ends = edges[:-1] + 1, edges[1:]
        filled = (ends > starts) & (starts >= skip)
        firsts = self.bytes.take(starts)
        maybe_blank = np.flatnonzero(filled & any_of(firsts, self._blanks))
        filled[maybe_blank] = self.trimmed(starts[maybe_blank], ends[maybe_blank]) > starts[maybe_blank]
        maybe_rule = np.flatnonzero(filled & any_of(firsts, _RULE))
        if len(maybe_rule) and dialect.delimiter and b"---" in data:
            filled[maybe_rule] = ~self._are_rules(starts[maybe_rule], ends[maybe_rule])
        self.starts: Ints = starts[filled]
        self.ends: Ints = ends[filled]
        self.first_bytes: Bytes = firsts[filled]
        self.first_cells = self._cell_at(self.starts)
        self.widths: Ints = self._cell_at(self.ends) - self.first_cells + 1

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def cells(self) -> Cells:
        # The bytes around each separator are taken while they are in the processor's cache.
        # Going for them a column at a time would fetch the whole block again for each.
        step, count = _SLICE // 64, self._ranks[-1]
        bounds = np.full(count + 1, -1, np.int32)
        firsts, lasts = np.empty(count + 1, np.uint8), np.empty(count, np.uint8)
        firsts[:1] = self.bytes[:1] if count else 0
        for at in range(0, len(self._separators), step):
            found = positions(self._separators[at : at + step])
            found += 64 * at
            ended = slice(self._ranks[at], self._ranks[at] + len(found))  # the cells that these end
            bounds[1:][ended] = found
            self.bytes.take(found - 1, mode="clip", out=lasts[ended])
            self.bytes.take(found + 1, mode="clip", out=firsts[1:][ended])
        return Cells(bounds, firsts, lasts)

    def line(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]]

    def texts(self, row: int) -> list[str]:
        """Return a row's cells without unescaping them, which is cheap and enough to judge the row by."""
        texts = self.line(row).decode(errors="replace").split(self.dialect.delimiter or "\n", MAX_FIELDS)
        if len(texts) != self.widths[row] or len(texts) > MAX_FIELDS:  # a separator may be quoted
            texts = [cell.decode(errors="replace") for cell in self._cells_of(row)]
        around = f" \t\ufeff{self.dialect.quote}"
        return [text.strip(around) for text in texts]

    def _cells_of(self, row: int) -> list[bytes]:
        start, end = int(self.starts[row]), int(self.ends[row])
        words = self._separators[start // 64 : end // 64 + 1]
        found = positions(words) + start // 64 * 64
        bounds = [start - 1, *found[(found >= start) & (found <= end)][:MAX_FIELDS].tolist()]
        return [self.data[left + 1 : right] for left, right in pairwise(bounds)]

    def used_widths(self, rows: Ints) -> Ints:
        """Return the number of cells in each of these rows, up to the last that is not empty."""
        ends = self.trimmed(self.starts[rows], self.ends[rows])
        return self._cell_at(ends) - self.first_cells[rows] + 1

    def trimmed(self, starts: Ints, ends: Ints) -> Ints:
        """Return where lines end without their trailing separators and padding."""
        if not len(starts):
            return ends
        return starts + lengths_of(pc.ascii_rtrim(spans(self.data, starts, ends), self._blanks))

    def past_line_ends(self, rows: Ints) -> Ints:
        """Return the position after each row's line end, which is LF, CR, CR LF or CR CR LF."""
        ends = self.ends[rows]
        first, second, third = (self.bytes.take(ends + step, mode="clip") for step in range(3))
        cr, lf = LINE_ENDS.encode()
        found: Ints = ends + 1 + (first == cr) * ((second == lf) + 2 * ((second == cr) & (third == lf)))
        return found

    def follows_blank(self, row: int) -> bool:
        gap = self.data[self.ends[row - 1] : self.starts[row]] if row else b""
        return len(gap.replace(b"\r\r\n", b"\n").splitlines()) > 1

    @property
    def _blanks(self) -> str:
        return self.dialect.delimiter + self.dialect.padding + _FILLER

    def _are_rules(self, starts: Ints, ends: Ints) -> Flags:
        lines = spans(self.data, starts, ends)
        only_marks: Flags = lengths_of(pc.ascii_ltrim(lines, f"{_RULE}:{self._blanks}")) == 0
        return only_marks & to_flags(pc.match_substring(lines, "---"))

    def _cell_at(self, positions: Ints) -> Ints:
        """Return how many separators lie before each position."""
        words = positions >> 6
        below = (np.uint64(1) << (positions & 63).astype(np.uint64)) - np.uint64(1)
        found: Ints = self._ranks.take(words) + np.bitwise_count(self._separators.take(words) & below)
        return found

    def _quoted(self, separators: Bits, quotes: Bits, skip: int) -> Bits:
        """Return a bit mask of the bytes inside quotes."""
        if not quotes.any():
            return quotes
        if skip or self.dialect.escape:
            marks = unpacked(quotes)[: len(self.bytes)]
            marks[:skip] = False
            if self.dialect.escape:
                _, last = _odd_runs(any_of(self.bytes, self.dialect.escape))
                marks[last + 1] = False
            quotes = bits(marks)
        inside = parity(quotes)
        # Counting quotes is enough if each one opens a cell, closes one or is doubled.
        edges = separators | quotes
        opens_late = quotes & inside & ~after(edges, first=True)
        closes_early = after(quotes & ~inside) & ~edges
        if opens_late.any() or closes_early.any():
            return parity(bits(self._enclosing(unpacked(quotes)[: len(self.bytes)])))
        return inside

    def _enclosing(self, quotes: Flags) -> Flags:
        """Flag the quotes that open or close a cell, in text that also has stray or padded ones.

        An even run of quotes changes nothing. An odd run after a separator opens a cell or closes the open
        one. After any other odd run no cell is open: it closed one, or it was a stray.
        """
        first, last = _odd_runs(quotes)
        is_separator = any_of(self.bytes, self.dialect.separators)
        # Before the first byte comes index -1, which is a line end as it should be.
        toggles = is_separator[self._past_padding(first, -1)]
        count = np.cumsum(toggles)
        is_open = (count - np.maximum.accumulate(np.where(toggles, 0, count))) % 2
        marks = last[np.diff(is_open, prepend=0) != 0]

        closing = marks[1::2]
        early = np.flatnonzero(~is_separator[self._past_padding(closing, 1)])
        if len(early):
            # `"Big" Jim` is harmless. With a separator inside, a lost quote may have joined cells.
            opened, closed = marks[2 * early], closing[early]
            separators = np.flatnonzero(is_separator)
            joined = np.searchsorted(separators, opened) != np.searchsorted(separators, closed)
            unsafe = opened[joined | (self.bytes[closed - 1] == ord("\\"))]
            self.misquoted = int(unsafe[0]) if len(unsafe) else None

        enclosing = np.zeros_like(quotes)
        enclosing[marks] = True
        return enclosing

    def _past_padding(self, positions: Ints, step: int) -> Ints:
        """Return the position of the nearest byte before or after each position that is not padding."""
        found = positions + step
        if (padded := any_of(self.bytes[found], self.dialect.padding)).any():
            edges = np.flatnonzero(np.diff(any_of(self.bytes, self.dialect.padding), prepend=False))
            after = np.searchsorted(edges, found[padded], "right")
            found[padded] = edges[after] if step > 0 else edges[after - 1] - 1
        return found


def count_line_ends(blocks: Iterable[Bytes], quote: str) -> int:
    """Count the CRs and LFs outside quotes, assuming that each quote opens or closes a cell or is doubled."""
    total, is_open = 0, False
    for block in blocks:
        line_ends, quotes = _find(block, LINE_ENDS, quote)
        inside = ~parity(quotes) if is_open else parity(quotes)
        total += int(np.bitwise_count(line_ends & ~inside).sum())
        is_open = bool(inside[-1] >> np.uint64(63))
    return total


def _line_ends_in(data: bytes) -> str:
    """Return the line-end characters to search for. Ruling out CR is far quicker than marking each one."""
    return LINE_ENDS if b"\r" in data else "\n"


def _odd_runs(flags: Flags) -> tuple[Ints, Ints]:
    """Return the first and last position of each run of odd length."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    first, after = edges[::2], edges[1::2]
    odd = (after - first) % 2 == 1
    return first[odd], after[odd] - 1


def _find(data: Bytes, *wanted: str) -> list[Bits]:
    """Return a bit mask for each set of characters, marking the bytes that are in the set."""
    found = [np.zeros(len(data) // 64 + 1, "<u8") for _ in wanted]
    for start in range(0, len(data), _SLICE):
        for words, characters in zip(found, wanted, strict=True):
            packed = np.packbits(any_of(data[start : start + _SLICE], characters), bitorder="little")
            words.view(np.uint8)[start // 8 :][: len(packed)] = packed
    return found
