"""Reads text in any encoding as UTF-8, so that one scanner serves them all."""

import codecs
import io
import json
import re
from functools import partial
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.csv.stand_ins import lacking, with_stand_ins
from catalog_pipeline.model.buffers import Bytes
from catalog_pipeline.model.encodings import BOM, exact_codec

_CANDIDATES = ["utf-8", "cp874", "cp932", "cp949", "cp950", "gb18030", *(f"cp125{n}" for n in range(8))]
_HEAD_START = {"cp1252": 0.02}  # a few accents fit several code pages, and this is the most common
_WORD = re.compile(rb"(?:[\x81-\xfe]\d[\x81-\xfe]\d|[@-\xff])+")  # GB18030 has digits inside some characters


class Encoding:
    """A file's encoding. It is detected only when text outside ASCII appears, as code pages share ASCII."""

    def __init__(self, opener: Opener, head: bytes, stated: str | None) -> None:
        self._opener, shown = opener, json.detect_encoding(head)
        is_stray_nul = head[:4].isascii() and head[:4].count(0) == 1
        self._is_given = bool(stated) or not (shown == "utf-8" or is_stray_nul)
        self.known = exact_codec(stated or shown, head) if self._is_given else None
        mark = BOM.encode(self.known or "ascii", "ignore")
        self.mark = mark if head.startswith(mark) else b""

    def of(self, data: bytes | memoryview) -> str:
        """Return the codec for this part of the file, or of its copy."""
        if not self._is_given and np.frombuffer(data, np.uint8).max(initial=0) < 128:
            return "utf-8"
        self.known = self.known or codecs.lookup(self._detect()).name
        return self.known

    def encode(self, text: Bytes) -> bytes | memoryview:
        """Encode UTF-8 text for the file. A mask's letter that the encoding lacks gets a stand-in."""
        name = self.of(text.data)
        if name == "utf-8":
            return text.data
        decoded = str(text.data, "utf-8")
        try:
            return decoded.encode(name)
        except UnicodeEncodeError:
            return with_stand_ins(decoded, name).encode(name)

    def can_hold(self, text: str) -> bool:
        return not lacking(text, self.of(text.encode()))

    def _detect(self) -> str:
        with self._opener() as source:
            blocks = iter(partial(source.read, 1 << 20), b"")
            sample = next((block for block in blocks if not block.isascii()), b"") + source.read(1 << 16)
        text = sample.decode(errors="ignore")
        if len(text) - len(text.encode("ascii", "ignore")) > 2 * (len(sample) - len(text.encode())):
            return "utf-8"  # any bad bytes are then reported, where a code page would garble the rest
        from chardet import detect_all

        # The evidence is each distinct word outside ASCII, with its neighbours to show the language.
        pairs = (pair for pair in pairwise([b"", *_WORD.findall(sample)]) if not b"".join(pair).isascii())
        words = b",".join(dict.fromkeys(word for pair in pairs for word in pair))
        found = detect_all(words, True, max_bytes=2 << 20, include_encodings=_CANDIDATES, compat_names=False)
        best = max(found, key=lambda each: each["confidence"] + _HEAD_START.get(each["encoding"] or "", 0))
        return best["encoding"] or "utf-8"


class Utf8Stream:
    """A file's text as UTF-8. Undecodable bytes come out invalid, to be reported with their line."""

    def __init__(self, source: BinaryIO, encoding: Encoding) -> None:
        source.read(len(encoding.mark))
        self._source, self._encoding = source, encoding
        self._decoder: codecs.IncrementalDecoder | None = None

    @property
    def can_jump(self) -> bool:
        """Return whether the text so far is the very bytes of a file that is cheap to seek in."""
        return self._decoder is None and isinstance(self._source, io.BufferedReader)

    def read_at(self, offset: int, size: int) -> bytes:
        """Jump to a stretch of the text that is known to need no decoding, and return it."""
        self._source.seek(len(self._encoding.mark) + offset)
        return self._source.read(size)

    def read_on(self, last: bytes, size: int) -> bytes:
        """Return `last`, the end of what was read before, followed by about `size` more bytes."""
        if self.can_jump:
            self._source.seek(-len(last), io.SEEK_CUR)  # reading a little again beats copying the block
            return self.read(len(last) + size)
        return last + self.read(size)

    def read(self, size: int) -> bytes:
        """Return the text of about `size` bytes, which is empty only at the end."""
        data = self._source.read(size)
        if self._decoder is None:
            if (name := self._encoding.of(data)) == "utf-8":
                return data
            self._decoder = codecs.getincrementaldecoder(name)()
        try:
            return self._decoder.decode(data, final=not data).encode() or (data and self.read(size))
        except UnicodeDecodeError as error:
            self._decoder.reset()
            return self._decoder.decode(error.object[: error.start]).encode() + b"\xff\n"
