"""Cuts a stream of JSON text into pieces of whole records, and of what lies around them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

from catalog_pipeline.formats.json.cursor import Cursor
from catalog_pipeline.formats.json.cutter import Cutter
from catalog_pipeline.formats.json.piece import Piece, Run
from catalog_pipeline.formats.tree.places import Part
from catalog_pipeline.model.limits import MAX_DEPTH, TOO_DEEP
from catalog_pipeline.model.paths import DOCUMENT, VALUE, FieldPath

PIECE_SIZE = 8 << 20  # of a block that is cut off. A piece that is parsed ends at a sixteenth of it.
_TO_COME = b"[]"


class Splitter:
    """Splits a file's documents into pieces.

    It parses what lies around the records, and the first few of each series. The rest of a series is cut off
    in blocks, as far as it is regular. So whatever is odd or broken comes to the parser, which names it.
    """

    def __init__(
        self,
        read: Callable[[int], bytes],
        most_records: int | None = None,
        has_header: bool = False,
        unchecked: Cutter | None = None,
    ) -> None:
        """Prepare to split the UTF-8 that `read` gives. With `has_header`, the first record holds names.

        With the cutter `unchecked`, blocks are not validated. An error may then follow from an earlier fault.
        """
        self._cursor, self._cutter = Cursor(read, checks=not unchecked), unchecked or Cutter()
        self._most = most_records or PIECE_SIZE
        self._piece, self._size = Piece(), 0
        self._parsed = 0  # the bytes of this series that were parsed since the last try to cut it
        self._at_header = has_header
        self.is_empty = True
        self.missed_wrapper = False  # some object had nothing at the wrapper's path

    def pieces(
        self, wrapper: FieldPath = (), open_arrays: bool = True, whole: bool = True
    ) -> Iterator[Piece]:
        """Yield the pieces of the file.

        A document is a record, unless it is an array to open or an object with records at `wrapper`. Unless
        `whole` is set, a long object comes in parts.
        """
        cursor, openers = self._cursor, "{" * (not wrapper) + "[" * (not open_arrays)
        while first := cursor.peek():
            self.is_empty = False
            if first == "[" and open_arrays:
                yield from self._array()
            elif first == "{" and wrapper:
                yield from self._wrapper(wrapper, (DOCUMENT,))
            else:
                if self._is_series() and first in openers:
                    yield from self._series(openers, b"")
                yield from self._document(whole or cursor.peek() != "{")
                if first not in "[{" and not cursor.is_at_break():
                    raise cursor.error("not valid JSON: two values have no space between them")
        yield self._finish()

    def _add(self, run: Run) -> None:
        self._piece.runs.append(run)
        self._piece.records += run.records
        self._size += len(run.gap) + len(run.text)

    def _finish(self, next_root: FieldPath = ()) -> Piece:
        done, self._piece, self._size = self._piece, Piece(next_root), 0
        done.tail = self._cursor.take()
        return done

    def _is_long(self) -> bool:
        return self._size + self._cursor.kept >= PIECE_SIZE >> 4

    def _is_full(self) -> bool:
        return bool(self._piece.root) or self._piece.records >= self._most or self._is_long()

    def _is_series(self) -> bool:
        """Return whether enough records were parsed in a row to try cutting off the next ones."""
        return self._parsed > PIECE_SIZE >> 7

    def _document(self, whole: bool = True) -> Iterator[Piece]:
        cursor = self._cursor
        if self._at_header:  # names are no data, so they become part of a gap
            self._at_header = False
            cursor.skip_value()
            return
        if self._is_full():
            yield self._finish()
        gap = cursor.take()
        if cursor.skip_value(whole):
            self._add(run := Run(gap, cursor.take(), records=1))
            self._parsed += len(run.text)
            return
        yield replace(self._finish(), tail=gap)
        for number, piece in enumerate(self._parts(())):
            yield replace(piece, records=int(not number), is_in_record=True)
        yield replace(self._finish(), is_in_record=True)

    def _series(self, openers: str, separator: bytes) -> Iterator[Piece]:
        """Cut off the records from here on, and stop at the start of one that must be parsed."""
        # Blocks start small, for a sample and for a short series.
        sizes, self._parsed = _block_sizes(3 * self._parsed), 0
        for run in self._cursor.series(self._cutter, sizes, openers, separator):
            room = self._most if self._is_full() else self._most - self._piece.records
            for each in run.split(chain([room], repeat(self._most))) if run.records > room else [run]:
                if self._is_full():
                    yield self._finish()
                self._add(each)
            if self._is_full():
                yield self._finish()

    def _elements(self, opening: str, closing: str) -> Iterator[str]:
        """Pass the punctuation of an array or object, stopping at the first character of each element."""
        cursor = self._cursor
        cursor.skip(opening)
        if cursor.peek() == closing:
            cursor.skip(closing)
            return
        yield cursor.peek()
        while cursor.skip("," + closing) == ",":
            yield cursor.peek()

    def _array(self) -> Iterator[Piece]:
        self._parsed = 0
        for first in self._elements("[", "]"):
            if self._is_series() and first in ("[", "{"):
                yield from self._series("[{", b",")
            yield from self._document()

    def _wrapper(self, wrapper: FieldPath, root: FieldPath) -> Iterator[Piece]:
        if wrapper == (VALUE,):
            yield self._finish()
            yield from self._parts((), of_records=True)
            return
        cursor, gap, members, found = self._cursor, b"", bytearray(), False
        for _ in self._elements("{", "}"):
            if not members:
                yield from self._leave_records(root)
                gap = cursor.take()
            key, first = cursor.key(), cursor.peek()
            found |= key == wrapper[0]
            leads_on = key == wrapper[0] and first in (("{",) if wrapper[1:] else ("[", "{"))
            is_passed = not leads_on and cursor.skip_value(whole=False)
            members += cursor.take()
            if not is_passed or len(members) >= PIECE_SIZE >> 4:
                self._add(Run(gap, bytes(members), b"{", b"}" if is_passed else _TO_COME + b"}"))
                members.clear()
            if leads_on and wrapper[1:]:
                yield from self._wrapper(wrapper[1:], (*root, key))
            elif leads_on:  # an object is a lone record, as some exporters write a list of one
                yield from self._array() if first == "[" else self._document()
            elif not is_passed:
                yield self._finish()
                yield from self._parts(root, (key,))
        if members:
            self._add(Run(gap, bytes(members), b"{", b"}"))
        self.missed_wrapper |= not found

    def _leave_records(self, root: FieldPath) -> Iterator[Piece]:
        if not self._piece.runs:
            self._piece.root = root
        elif self._piece.root != root or self._is_long():
            yield self._finish(root)

    def _parts(
        self, root: FieldPath, keys: tuple[Any, ...] = (), of_records: bool = False
    ) -> Iterator[Piece]:
        """Yield the array or object here in parts. Its entries may be records."""
        cursor, part = self._cursor, Part(keys, of_records)
        if len(keys) >= MAX_DEPTH:
            raise cursor.error(TOO_DEEP)
        opening, closing = "{}" if cursor.peek() == "{" else "[]"
        for _ in self._elements(opening, closing):
            gap, key, is_passed = cursor.take(), Part.ITEM, True
            if not (count := cursor.skip_elements(opening, closing)):
                key = cursor.key() if opening == "{" else key
                count, is_passed = 1, cursor.skip_value(whole=of_records)
            rest = _TO_COME * (not is_passed) + closing.encode()
            run = Run(gap, cursor.take(), opening.encode(), rest, records=count * of_records)
            yield Piece(root, [run], records=run.records, part=part)
            if not is_passed:
                yield from self._parts(root, (*keys, key))


def _block_sizes(size: int) -> Iterator[int]:
    """Yield sizes that double from this one, up to the size of a piece."""
    while size < PIECE_SIZE:
        yield size
        size *= 2
    yield from repeat(PIECE_SIZE)
