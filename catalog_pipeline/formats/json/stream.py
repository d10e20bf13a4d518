"""Cuts a stream of JSON text into pieces of whole records, and of what lies around them."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from catalog_pipeline.formats.json.text import CAREFUL_DECODER, DECODER, Piece, object_of
from catalog_pipeline.formats.tree.chunk import TOO_DEEP
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES
from catalog_pipeline.model.paths import DOCUMENT, FieldPath

PIECE_SIZE = 1 << 20
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
# This near the end of the text at hand, a value or a fault may only be a token that is cut in two.
_MARGIN = 16


class Cursor:
    """A place in a stream of text. What it has passed is kept until `take`."""

    def __init__(self, read: Callable[[int], str]) -> None:
        self._read = read
        self._text = ""
        self._start = self._at = 0
        self._ended = False
        self.line = 1  # where the kept text starts

    @property
    def kept(self) -> int:
        return self._at - self._start

    def take(self) -> str:
        text = self._text[self._start : self._at]
        self._start = self._at
        self.line += text.count("\n")
        return text

    def peek(self) -> str:
        """Move to the next character that is no space and give it; "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if self._ended:
                return ""
            self._fill()
        self._at = found.start()
        return found[0]

    def skip(self, expected: str) -> str:
        """Pass the next character, which must be one of these."""
        found = self.peek()
        if not found or found not in expected:
            raise self.invalid("expecting " + " or ".join(f"'{each}'" for each in expected))
        self._at += 1
        return found

    def value(self, decoder: json.JSONDecoder = DECODER) -> Any:
        """Parse the value that starts here."""
        while True:
            try:
                value, end = decoder.raw_decode(self._text, self._at)
                if self._ended or end < len(self._text) - _MARGIN:
                    self._at = end
                    return value
            except json.JSONDecodeError as error:
                cut = error.pos >= len(self._text) - _MARGIN or error.msg.startswith("Unterminated")
                if self._ended or not cut:
                    self._at = error.pos
                    # These messages are fixed phrases.
                    raise self.invalid(
                        error.msg.lower().removesuffix(" at").removesuffix(" starting")
                    ) from None
            except RecursionError:
                raise self._error(TOO_DEEP) from None
            self._fill()

    def lines(self, size: int, most: int) -> list[Any]:
        """The objects on the next whole lines, parsed in one call, which is twice as fast as one by one.

        Gives none where the text is anything else or at fault; `value` then finds out which.
        """
        if len(self._text) - self._at < size and not self._ended:
            self._fill()
        end = self._text.rfind("\n{", self._at, self._at + max(size, 0))
        text = self._text[self._at : max(end, 0)]
        array = "[" + text.replace("\n{", ",\n{") + "]"
        count = len(array) - len(text) - 1
        with suppress(json.JSONDecodeError, RecursionError):
            if (
                count <= most
                and len(values := DECODER.decode(array)) == count
                and set(map(type, values)) == {dict}
            ):
                self._at = end
                return list(values)
        return []

    def invalid(self, cause: str) -> InputError:
        at_end = self._ended and self._at == len(self._text)
        return self._error(f"not valid JSON: {'the file ends too early' if at_end else cause}")

    def _error(self, message: str) -> InputError:
        line = self.line + self._text.count("\n", self._start, self._at)
        return InputError(f"line {line}: {message}")

    def _fill(self) -> None:
        held = len(self._text) - self._start
        room = MAX_RECORD_BYTES + PIECE_SIZE - held
        if room <= 0:
            raise self._error(
                f"a record is larger than {MAX_RECORD_BYTES >> 20} MiB; "
                "if it is a wrapper around the records, give their path in the setting 'records'"
            )
        # A long value is parsed anew after each read, so the reads grow with it.
        more = self._read(min(max(PIECE_SIZE, len(self._text) - self._at), room))
        self._text = self._text[self._start :] + more
        self._start, self._at = 0, self.kept
        self._ended = not more


class Splitter:
    """Walks a file's documents. The pieces, end to end, are its whole text."""

    def __init__(self, cursor: Cursor, most_records: int | None = None) -> None:
        self._cursor = cursor
        self._most = most_records or PIECE_SIZE
        self._piece = Piece()
        self.missed_wrapper = False  # some object had nothing at the wrapper's path

    def pieces(self, wrapper: FieldPath = (), open_arrays: bool = True) -> Iterator[Piece]:
        """A document is a record, unless it is an array to open or an object with records at `wrapper`."""
        while first := self._cursor.peek():
            if first == "[" and open_arrays:
                yield from self._array()
            elif first == "{" and wrapper:
                yield from self._wrapper(wrapper, (DOCUMENT,))
            else:
                if done := self._record():
                    yield done
                if len(self._piece.values) == 1 and first == "{" and not wrapper:
                    self._lines()
        yield self._finish()

    def _finish(self, next_root: FieldPath = ()) -> Piece:
        done, self._piece = self._piece, Piece(next_root)
        done.line = self._cursor.line
        done.text = self._cursor.take()
        return done

    def _record(self) -> Piece | None:
        """Read a record. Gives the piece before it, if the record starts a new one."""
        piece, cursor, done = self._piece, self._cursor, None
        start = cursor.kept
        if piece.root or start >= PIECE_SIZE or len(piece.values) >= self._most:
            done, piece, start = self._finish(), self._piece, 0
        piece.values.append(cursor.value())
        piece.runs.append((start, 1))
        piece.ends.append(cursor.kept)
        return done

    def _lines(self) -> None:
        """Fill a piece that has its first record, if the file turns out to be JSON Lines."""
        cursor = self._cursor
        if cursor.peek() == "{":
            start = cursor.kept
            most = self._most - 1
            values = cursor.lines(min(PIECE_SIZE - start, most * start * 3 // 4), most)
            self._piece.values += values
            self._piece.runs.append((start, len(values)))
            self._piece.ends.append(cursor.kept)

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
        for _ in self._elements("[", "]"):
            if done := self._record():
                yield done

    def _wrapper(self, wrapper: FieldPath, root: FieldPath) -> Iterator[Piece]:
        cursor = self._cursor
        outside: list[tuple[str, Any]] = []
        found = False
        for first in self._elements("{", "}"):
            if not outside:
                yield from self._leave_records(root)
            if first != '"':
                raise cursor.invalid("expecting a key in double quotes")
            key = cursor.value()
            cursor.skip(":")
            first = cursor.peek()
            found |= key == wrapper[0]
            if key != wrapper[0] or first not in (("{",) if wrapper[1:] else ("[", "{")):
                outside.append((key, cursor.value(CAREFUL_DECODER)))
                continue
            self._piece.values.append(object_of([*outside, (key, [])]))
            outside = []
            if wrapper[1:]:
                yield from self._wrapper(wrapper[1:], (*root, key))
            elif first == "[":
                yield from self._array()
            elif done := self._record():  # a lone record, as some exporters write a list of one
                yield done
        if outside:
            self._piece.values.append(object_of(outside))
        self.missed_wrapper |= not found

    def _leave_records(self, root: FieldPath) -> Iterator[Piece]:
        if not self._piece.values:
            self._piece.root = root
        elif self._piece.root != root or self._cursor.kept >= PIECE_SIZE:
            yield self._finish(root)
