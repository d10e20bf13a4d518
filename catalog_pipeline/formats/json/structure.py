"""Measures JSON text without parsing it, as parsed values take far more room than their text."""

from collections.abc import Iterator

import numpy as np

from catalog_pipeline.formats.json.bitmaps import Strings, unquoted_marks
from catalog_pipeline.model.buffers import Ints
from catalog_pipeline.model.limits import MAX_RECORD_VALUES

# Shorter text cannot hold too many values: each takes a character and a comma.
SURELY_FEW = 2 * MAX_RECORD_VALUES
_BLOCK = 1 << 20
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


class Scanner:
    """Counts the values in one JSON value and finds its end, a block of text at a time."""

    def __init__(self) -> None:
        self.values = 1
        self.ended = False
        self._depth = 0
        self._unfinished = b""  # the quote and the backslash whose effects go on in the next block

    def feed(self, text: str) -> Ints:
        """Scan more text, and return the positions of the value's own commas and closing bracket."""
        if not text:
            return np.empty(0, np.intp)
        before = self._unfinished
        data = before + text.encode("ascii", "replace")
        codes = np.frombuffer(data + b" ", np.uint8)
        places = unquoted_marks(codes, strings := Strings.of(codes))
        steps = _STEPS[codes[places]]
        depths = self._depth + np.cumsum(steps, dtype=np.intp)
        is_scalar = not self._depth and data[0] not in b"[{"
        outside = np.flatnonzero(depths <= 0)
        self.ended = bool((~strings.inside).any()) if is_scalar else bool(outside.size)
        inside = slice(0 if is_scalar else outside[0] if outside.size else None)
        # A value follows each comma and opening bracket, unless a closing one does.
        self.values += int(((steps >= 0) & (_STEPS[codes[places + 1]] >= 0))[inside].sum())
        self._depth = int(depths[-1]) if depths.size else self._depth
        self._unfinished = b'"' * strings.is_open + b"\\" * ((len(data) - len(data.rstrip(b"\\"))) % 2)
        own = places[inside][((steps == 0) & (depths == 1))[inside]]
        return np.append(own, places[outside[:1]]) - len(before)


def has_too_many_values(text: str | bytes) -> bool:
    """Return whether the first document in the text holds more values than a record may."""
    if len(text) <= SURELY_FEW:
        return False
    scanner = Scanner()
    for block in _blocks(text.lstrip()):
        scanner.feed(block)
        if scanner.ended or scanner.values > MAX_RECORD_VALUES:
            break
    return scanner.values > MAX_RECORD_VALUES


def _blocks(text: str | bytes) -> Iterator[str]:
    for start in range(0, len(text), _BLOCK):
        block = text[start : start + _BLOCK]
        yield block if isinstance(block, str) else block.decode("utf-8-sig", "replace")
