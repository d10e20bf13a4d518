"""Reads the lines of a text file, and writes each back in the encoding that it had."""

import io
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.csv.encoding import Encoding
from catalog_pipeline.formats.csv.stand_ins import with_stand_ins
from catalog_pipeline.model.errors import InputError

MAX_LINE_LENGTH = 8 << 20
# So many bytes that fit no encoding of the file may be a name in another.
UNREAD_WORD = r"[\udc80-\udcfd](?:[@-~]?[\udc80-\udcfd]){2,}+|[\udc80-\udcfd][@-~][\udc80-\udcfd][@-~]"

_MARK_BYTES = 4
_BYTES = "latin-1"  # gives each byte a character
# Among bytes that are no UTF-8, these may be a word in a code page, or an accented letter of one.
_WORD = re.compile("[\udc80-\udcfd][@-~]?[\udc80-\udcfd]")
_ACCENT = re.compile("[A-Za-z][\udc80-\udcfd]|[\udc80-\udcfd][A-Za-z]")
_STRAY = re.compile("[\udc80-\udcff]")


class Line(NamedTuple):
    text: str  # A byte that is no text is a lone surrogate.
    end: str
    codec: str | None  # None for ASCII, which most encodings share


class Lines:
    """A file's lines. Many programs write to one log, so each line may have an encoding of its own."""

    def __init__(self, opener: Opener, stated: str | None) -> None:
        with opener() as source:
            head = source.read(_MARK_BYTES)
        # A log that was truncated while its program wrote on starts with NULs, which are no UTF-32.
        self._encoding = Encoding(opener, head if any(head) else b"", stated)
        self._opener, self._given = opener, self._encoding.known
        self.mark = self._encoding.mark
        self._wide = self._given if (self._given or "").startswith(("utf-16", "utf-32")) else None

    @property
    def guessed(self) -> str | None:
        """Return the code page that was taken for the lines that are not UTF-8, if any."""
        return None if self._given or self._encoding.known == "utf-8" else self._encoding.known

    def __iter__(self) -> Iterator[Line]:
        with self._opener() as source:
            source.read(len(self.mark))
            stream = io.TextIOWrapper(source, self._wide or _BYTES, "surrogatepass", newline="")
            try:
                for number, whole in enumerate(iter(partial(stream.readline, MAX_LINE_LENGTH + 2), ""), 1):
                    text = whole.rstrip("\r\n")
                    if len(text) > MAX_LINE_LENGTH:
                        raise InputError(f"line {number} is longer than {MAX_LINE_LENGTH >> 20} MiB")
                    if self._wide or text.isascii():
                        yield Line(text, whole[len(text) :], self._given)
                    else:
                        yield self._decoded(text, whole[len(text) :])
            except UnicodeDecodeError:
                raise InputError(f"the text is not valid {self._wide}, or is cut short") from None

    def encode(self, text: str, codec: str | None) -> bytes:
        """Encode a line. A mask's letter that the encoding lacks gets a stand-in."""
        if self._wide:
            return text.encode(self._wide, "surrogatepass")
        if text.isascii():
            return text.encode()
        codec = codec or self._encoding.of(text.encode(errors="replace"))
        try:
            return text.encode(codec, "surrogateescape")
        except UnicodeEncodeError:
            parts = re.split(f"({_STRAY.pattern})", text)
            parts[::2] = [with_stand_ins(part, codec) for part in parts[::2]]
            return "".join(parts).encode(codec, "surrogateescape")

    def _decoded(self, text: str, end: str) -> Line:
        data = text.encode(_BYTES)
        codec = self._codec_of(data)
        text = data.decode(codec, "surrogateescape")
        if text.encode(codec, "surrogateescape") != data:  # a few code pages spell a letter in two ways
            return Line(data.decode(_BYTES), end, _BYTES)
        return Line(text, end, codec)

    def _codec_of(self, data: bytes) -> str:
        """Choose UTF-8, unless the bytes that do not fit it look like words."""
        if self._given not in (None, "utf-8"):
            return str(self._given)
        text = data.decode(errors="surrogateescape")
        if not (_WORD.search(text) or (_ACCENT.search(text) and _STRAY.sub("", text).isascii())):
            return "utf-8"
        found = self._encoding.of(data)
        return "cp1252" if found == "utf-8" and not re.search(UNREAD_WORD, text) else found
