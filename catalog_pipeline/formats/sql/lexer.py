"""Cuts a script into tokens, holding only a window of it in memory."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from catalog_pipeline.formats.sql.dialect import MYSQL, Dialect, token_pattern
from catalog_pipeline.formats.sql.tokens import Token
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES, TOO_LONG

BLOCK = 1 << 20
_MARGIN = 256  # a token that ends nearer to the window's end could read otherwise with more text
_LINE = re.compile(rb"[^\r\n]*+")


class Lexer:
    def __init__(self, stream: BinaryIO, dialect: Dialect, start: int = 0) -> None:
        self.data, self.at = b"", 0  # the window, and the place in it
        self.delimiter = b";"
        self.is_ansi = False  # whether MySQL takes double quotes for those of a name
        self.set_dialect(dialect)
        self._stream, self._offset, self._lines, self._is_whole = stream, start, 0, False

    def set_dialect(self, dialect: Dialect) -> None:
        self.dialect, self._pattern = dialect, token_pattern(dialect)

    @property
    def position(self) -> int:
        return self._offset + self.at

    def next(self) -> Token:
        """Return the next token. The delimiter's kind is `delimiter`, and after the last comes `end`."""
        while True:
            found = self._pattern.match(self.data, self.at)
            assert found is not None
            assert found.lastgroup is not None
            kind, end = found.lastgroup, found.end()
            if (kind != "unclosed" and end < len(self.data) - _MARGIN) or not self.extend():
                break
        start = found.start(kind)
        if kind == "unclosed":
            self.at = start
            raise self.error("a quote or a comment is never closed")
        if self.data.startswith(self.delimiter, start):
            kind, end = "delimiter", start + len(self.delimiter)
        elif kind == "word" and (cut := self.data.find(self.delimiter, start, end)) > 0:  # as in `END$$`
            end = cut
        text, starts_line = self.data[start:end], self.data.find(b"\n", self.at, start) >= 0
        self.at = end
        if kind == "name" and text.startswith(b'"') and self.dialect.name == MYSQL and not self.is_ansi:
            kind = "string"
        key = text.upper().decode("latin-1") if kind in ("word", "symbol") else ""
        return Token(kind, key, text, self._offset + start, self._offset + end, starts_line)

    def back_to(self, position: int) -> None:
        """Return to the start of the latest token, or to a place in it."""
        self.at = position - self._offset

    def match(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        """Match at the present place without moving on. A match longer than a block may be missed."""
        if len(self.data) - self.at < BLOCK:
            self.extend()
        return pattern.match(self.data, self.at)

    def rest_of_line(self) -> Token:
        """Return the text up to the line's end, as a comment."""
        found, start = self.match(_LINE), self.position
        assert found is not None
        self.at = found.end()
        return Token("comment", "", found[0], start, self.position, False)

    def extend(self) -> bool:
        """Drop what has been read and read on. Return whether there was more."""
        left = len(self.data) - self.at
        if self._is_whole or not (more := self._stream.read(max(2 * BLOCK, left))):
            self._is_whole = True
            return False
        if left > MAX_RECORD_BYTES:
            raise self.error(f"a value or row {TOO_LONG}; is a quote never closed?")
        dropped = max(self.at - _MARGIN, 0)  # so that the latest word can be read again
        self._lines += self.data.count(b"\n", 0, dropped)
        self._offset, self.data, self.at = (
            self._offset + dropped,
            self.data[dropped:] + more,
            self.at - dropped,
        )
        return True

    def error(self, problem: str, token: Token | None = None) -> InputError:
        at = max(token.start - self._offset, 0) if token else self.at
        line = self._lines + self.data.count(b"\n", 0, at) + 1
        return InputError(f"line {line}: {problem}")


def tokens_of(text: bytes, dialect: Dialect, start: int = 0) -> Iterator[Token]:
    """Yield the tokens of a text that lies at `start` in its file."""
    lexer = Lexer(io.BytesIO(text), dialect, start)
    while (token := lexer.next()).kind != "end":
        yield token
