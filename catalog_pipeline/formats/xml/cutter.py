"""Decodes an XML file, and cuts its text before start tags into stretches of a bounded size."""

import codecs
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import BinaryIO

from catalog_pipeline.formats.xml import text as xml_text
from catalog_pipeline.model.encodings import xml_encoding
from catalog_pipeline.model.errors import ChangedError
from catalog_pipeline.model.limits import (
    MAX_FIELDS,
    MAX_RECORD_BYTES,
    MAX_RECORD_VALUES,
    TOO_LONG,
    TOO_MANY_VALUES,
)
from catalog_pipeline.model.paths import FieldPath

_CROWDED_TAG = re.compile(rf"""<[^\s>]++(?:\s++[^\s=>]++\s*=\s*(?:"[^"]*+"|'[^']*+')){{{MAX_FIELDS + 1}}}""")
_NOT_MARKUP = f"{xml_text.COMMENT}|{xml_text.CDATA}|{xml_text.INSTRUCTION}"
_SECTION = re.compile(f"<(?:{_NOT_MARKUP})", re.DOTALL)


def sections(text: str, start: int, end: int) -> list[re.Match[str]]:
    """Return the comments, CDATA sections and processing instructions between two positions."""
    likely = text.find("!", start, end) >= 0 or text.find("?", start, end) >= 0
    return list(_SECTION.finditer(text, start, end)) if likely else []


def _may_be_in_section(text: str, start: int, position: int) -> bool:
    """Say whether the last opening of some kind of section before a position is not closed by then."""
    return any(
        text.find(opening[1], start, position) >= 0  # a single character is far quicker to find
        and (at := text.rfind(opening, start, position)) >= 0
        and text.find(closing, at + len(opening), position) < 0
        for opening, closing in (("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>"))
    )


class Tags:
    """Finds start tags in text, stepping over the places where a `<` is not markup."""

    def __init__(self, name: str) -> None:
        self.pattern = re.compile(rf"<(?:({name})|{_NOT_MARKUP})", re.DOTALL)
        self._last = re.compile(rf".+(<{name})", re.DOTALL)

    def after(self, count: int, text: str, start: int, end: int) -> int | None:
        """Return the position of the tag that follows the first `count` tags, or None."""
        starts = (found.start() for found in self.pattern.finditer(text, start, end) if found[1])
        return next(islice(starts, count, None), None)

    def last(self, text: str, start: int, end: int) -> int | None:
        """Return the position of the last tag, or None if there is none after `start`."""
        found = self._last.match(text, start, end)
        if not (found and _may_be_in_section(text, start, found.start(1))):
            return found.start(1) if found else None
        spans = [found.span() for found in sections(text, start, end)]
        # A gap starts on the last character of a section, as `_last` steps over one.
        starts, ends = [start, *(b - 1 for _, b in spans)], [*(a for a, _ in spans), end]
        gaps = list(zip(starts, ends, strict=True))
        return next(
            (found.start(1) for gap in reversed(gaps) if (found := self._last.match(text, *gap))), None
        )


_ANY_TAG = Tags("[^/!?]")


@lru_cache(64)
def record_tag(records: FieldPath) -> Tags | None:
    return Tags(rf"(?:[\w.-]++:)?{re.escape(records[-1])}[\s/>]") if records[1:] else None


class Cutter:
    """Decodes a file's text and hands it out in stretches, from its root element on."""

    def __init__(self, stream: BinaryIO, is_personal: Callable[[str], bool], size: int) -> None:
        self._stream, self._size = stream, size
        head = stream.read(xml_text.MAX_PROLOG)
        self.encoding = xml_encoding(head)
        self._decoder = codecs.getincrementaldecoder(self.encoding)()
        self._text, self._at, self.lines, self._ended = "", 0, 0, False
        self._append(head)
        first_break = re.search("\r?\n", self._text)
        self.newline = first_break[0] if first_break else "\n"
        self.prolog = xml_text.read_prolog(self._text, is_personal)
        self.take(self.prolog.length)

    def ahead(self, size: int | None) -> str:
        """Return the next characters without consuming them. With no size, return all that are buffered."""
        return self._text[self._at : None if size is None else self._at + size]

    def next_cut(self, records: Tags | None, most: int | None, scale: int = 1) -> int | None:
        """Return the length of the next stretch, or None if it is all that is left."""
        self._fill(scale * self._size)
        window = (self._text, self._at, self._at + scale * self._size)
        if records and most and (cut := records.after(most, *window)):
            return cut - self._at
        if self._ended and len(self._text) <= window[2]:
            return None
        cut = (records and records.last(*window)) or _ANY_TAG.last(*window)
        return cut - self._at if cut else self._long_cut()

    def _long_cut(self) -> int | None:
        """Return the distance to the next tag, however far that is, or None if there is no other."""
        size = self._size
        while size < MAX_RECORD_BYTES:
            self._fill(size := min(2 * size, MAX_RECORD_BYTES))
            if _CROWDED_TAG.match(self._text, self._at):
                raise self._error(xml_text.TOO_MANY_ATTRIBUTES)
            cut = _ANY_TAG.after(1, self._text, self._at, self._at + size)
            if self._text.count("<", self._at, cut or self._at + size) > MAX_RECORD_VALUES:
                raise self._error(f"the text between two tags {TOO_MANY_VALUES}")
            if cut or (self._ended and len(self._text) - self._at <= size):
                return cut and cut - self._at
        raise self._error(f"a value, a comment or a stretch of white space {TOO_LONG}")

    def _error(self, message: str) -> xml_text.MalformedError:
        return xml_text.MalformedError(f"line {self.lines + 1}: {message}")

    def take(self, size: int | None) -> str:
        text = self.ahead(size)
        self.skip(len(text), text.count("\n"))
        return text

    def take_bytes(self, size: int, lines: int) -> bytes:
        """Take a stretch of a UTF-8 file whose extent is known, without decoding it."""
        held = self.ahead(None).encode() + self._decoder.getstate()[0]
        held += self._stream.read(max(size - len(held), 0))
        if len(held) < size:
            raise ChangedError
        self._decoder.reset()
        self._text, self._at = self._decoder.decode(held[size:]), 0
        self.lines += lines
        return held[:size]

    def skip(self, size: int, lines: int) -> None:
        self._at += size
        self.lines += lines

    def _fill(self, size: int) -> None:
        while not self._ended and (held := len(self._text) - self._at) <= size:
            # A character may take several bytes, and each read copies all that is held.
            self._append(self._stream.read(size - held + 1 + size // 4))

    def _append(self, block: bytes) -> None:
        self._ended = not block
        rest = self._text[self._at :]
        try:
            self._text, self._at = rest + self._decoder.decode(block, final=self._ended), 0
        except UnicodeDecodeError as error:
            line = 1 + self.lines + rest.count("\n") + error.object.count(b"\n", 0, error.start)
            raise xml_text.MalformedError(
                f"line {line}: the text is not {self.encoding}; the XML declaration must name its encoding"
            ) from None
