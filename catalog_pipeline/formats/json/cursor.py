"""A cursor that parses values from a stream of JSON text, within the limits on their size."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from catalog_pipeline.formats.json.cutter import Cutter
from catalog_pipeline.formats.json.piece import Run
from catalog_pipeline.formats.json.structure import Scanner
from catalog_pipeline.formats.json.text import DECODER, SPACE
from catalog_pipeline.formats.json.uniform import tokenize_records
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import (
    MAX_RECORD_BYTES,
    MAX_RECORD_VALUES,
    TOO_DEEP,
    TOO_LONG,
    TOO_MANY_VALUES,
    WRAPPER_HINT,
)
from catalog_pipeline.schemas.json_values import json_fault

_LONG = object()  # stands for an array or object that is better read in parts
LONG_SIZE = 1 << 20
TOO_BLANK = f"a stretch of white space {TOO_LONG}"
_NOT_SPACE = re.compile(f"[^{SPACE}]")
# This near the end of the text at hand, a value or a fault may only be a token that is cut in two.
_MARGIN = 16


class Cursor:
    """A position in JSON text. It keeps the text that it has passed until `take`, and reads little ahead."""

    def __init__(self, read: Callable[[int], bytes], checks: bool) -> None:
        """Start at the UTF-8 that `read` gives.

        Without `checks`, what is passed in bulk is not validated, and errors may name the wrong line.
        """
        self._checks = checks
        self._source, self._decoder = read, codecs.getincrementaldecoder("utf-8")()
        self._unread = b""  # what was read from the source, and is not in the text yet
        self._text = ""
        self._start = self._at = 0
        self._ended = False
        self.line = 1  # where the kept text starts

    @property
    def kept(self) -> int:
        return self._at - self._start

    def take(self) -> bytes:
        text = self._text[self._start : self._at]
        self._start = self._at
        self.line += text.count("\n")
        return text.encode()

    def is_at_break(self) -> bool:
        """Return whether no scalar starts right here."""
        return self._text[self._at : self._at + 1] in f"{SPACE}[]{{}},:"

    def peek(self) -> str:
        """Move to the next character that is not white space and return it, or "" at the end."""
        passed = 0
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            passed += len(self._text) - self._at
            self._at = len(self._text)
            if passed > MAX_RECORD_BYTES:
                raise self.error(TOO_BLANK)
            if self._ended:
                return ""
            self._fill()
        self._at = found.start()
        return found[0]

    def skip(self, expected: str) -> str:
        """Consume and return the next character, which must be one of `expected`."""
        found = self.peek()
        if not found or found not in expected:
            raise self.invalid("expecting " + " or ".join(f"'{each}'" for each in expected))
        self._at += 1
        return found

    def key(self) -> str:
        """Parse an object's key, and move on to its value."""
        if self.peek() != '"':
            raise self.invalid("expecting a key in double quotes")
        key: str = self._value()
        self.skip(":")
        self.peek()
        return key

    def skip_value(self, whole: bool = True) -> bool:
        """Pass the value that starts here. Unless `whole` is set, return False for a long one and stay."""
        return self._value(whole) is not _LONG

    def _value(self, whole: bool = True) -> Any:
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
                if self._ended or end < len(self._text) - _MARGIN:
                    break
            except json.JSONDecodeError as error:
                is_cut = error.pos >= len(self._text) - _MARGIN or error.msg.startswith("Unterminated")
                if self._ended or not is_cut:
                    self._at = error.pos
                    raise self.invalid(error.msg) from None
            except RecursionError:
                raise self.error(TOO_DEEP) from None
            if len(self._text) - self._at < LONG_SIZE:
                self._fill()
            elif self._text[self._at] not in '"[{':
                raise self.error("a number has too many digits")
            elif whole or self._text[self._at] not in "[{":
                self._fill_value()
            else:
                return _LONG
        self._at = end
        return value

    def skip_elements(self, opening: str, closing: str) -> int:
        """Pass the next elements of an open array or object, and count them: none if the first is long."""
        while len(self._text) - self._at < LONG_SIZE and not self._ended:
            self._fill()
        text = opening + self._text[self._at : self._at + LONG_SIZE]
        if not (ends := Scanner().feed(text)).size:
            return 0
        end = int(ends[-1])
        try:
            if self._checks:
                DECODER.decode(text[:end] + closing)
        except json.JSONDecodeError as error:
            self._at += error.pos - 1
            raise self.invalid(error.msg) from None
        except RecursionError:
            raise self.error(TOO_DEEP) from None
        self._at += end - 1
        if end == 1:
            raise self.invalid("expecting value")
        return len(ends)

    def series(self, cutter: Cutter, sizes: Iterable[int], openers: str, separator: bytes) -> Iterator[Run]:
        """Yield and pass the records that the cutter finds from here on, in blocks of about these sizes."""
        self._unread = self._text[self._at :].encode() + self._decoder.getstate()[0] + self._unread
        self._decoder.reset()
        self._text, self._ended = self._text[: self._at], False
        for size in sizes:
            block = self._read_bytes(size)
            cut, strings = cutter.cut(block, openers, separator, LONG_SIZE)
            text = block[: cut.end]
            if not text or (self._checks and not tokenize_records(text, cut.records, strings)):
                self._unread = block + self._unread
                break
            yield Run(self.take(), text, records=cut.records, strings=strings)
            self.line += text.count(b"\n") if self._checks else 0
            self._text = block[cut.end : cut.next_start].decode()
            self._unread = block[cut.next_start :] + self._unread
            self._start, self._at = 0, len(self._text)
        self.peek()

    def invalid(self, complaint: str) -> InputError:
        if self._ended and self._at == len(self._text):
            complaint = "the file ends too early"
        return self.error(json_fault(complaint, self._text, self._at))

    def error(self, message: str) -> InputError:
        line = self.line + self._text.count("\n", self._start, self._at)
        return InputError(f"line {line}: {message}")

    def _read_bytes(self, size: int) -> bytes:
        """Return only so many bytes, as a value that lies within the text at hand is not measured."""
        data, self._unread = self._unread[:size], self._unread[size:]
        return data + self._source(size - len(data))

    def _read(self, size: int) -> str:
        """Return more text, or "" at the end."""
        while True:
            data = self._read_bytes(size)
            if (text := self._decoder.decode(data, not data)) or not data:
                return text

    def _fill(self) -> None:
        self._append([self._read(LONG_SIZE)])

    def _fill_value(self) -> None:
        """Read to the end of a long value, measuring it before anything more of it is parsed."""
        scanner, blocks = Scanner(), list[str]()
        scanner.feed(block := self._text[self._at :])
        size = len(block.encode())
        while not blocks or (block and not scanner.ended):
            if size > MAX_RECORD_BYTES:
                raise self.error(f"a record {TOO_LONG}; {WRAPPER_HINT}")
            # The last blocks are small, so that a record is refused soon after the limit.
            blocks.append(block := self._read(min(LONG_SIZE, MAX_RECORD_BYTES + 2 * _MARGIN - size)))
            size += len(block.encode())
            if not scanner.ended:
                scanner.feed(block)
            if scanner.values > MAX_RECORD_VALUES:
                raise self.error(f"a record {TOO_MANY_VALUES}; {WRAPPER_HINT}")
        self._append(blocks)

    def _append(self, blocks: list[str]) -> None:
        self._text = "".join([self._text[self._start :], *blocks])
        self._start, self._at = 0, self.kept
        self._ended = not blocks[-1]
