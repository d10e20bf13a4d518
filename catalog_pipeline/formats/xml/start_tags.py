"""Reads the names and attributes in the start tags of normal XML, which is spelled as lxml writes it.

There, a single space precedes each attribute, `"` bounds its value, and namespace declarations come first.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.xml.markup import Markup
from catalog_pipeline.model.buffers import Ints, any_of, bytes_of, offsets_of, spans

_HEAD = re.compile(r'[^\s=]+(?: xmlns(?::[^\s=]+)?="[^"]*")*', re.ASCII)
_BEFORE_VALUE = re.compile(r"[^\s=]* ([^\s=]+)=", re.ASCII)
_RESPELLED_DECLARATION = re.compile("[&\t\n]|xmlns:xml=")


class NotNormalError(Exception):
    """The text is not spelled as lxml would write it."""


class StartTags:
    """A row for each element of well-formed text, in document order, and one for each attribute."""

    def __init__(self, markup: Markup) -> None:
        self.markup = markup
        self.tags = np.flatnonzero(markup.steps >= 0)  # the number of each among all tags
        starts = markup.opens.take(self.tags) + 1
        ends = markup.closes.take(self.tags) - (markup.steps.take(self.tags) == 0)
        # Of each attribute: its element's row, the span of its value, and its number among `names`.
        self.owners = self.value_starts = self.value_ends = self.name_codes = np.zeros(0, np.int64)
        self.names: list[str] = []
        if b'"' in markup.data:
            self._read_attributes(starts, ends)
        # A head is an element's name with its namespace declarations.
        self.head_codes, self.heads = coded(spans(markup.data, starts, ends))
        _require(all(map(_HEAD.fullmatch, self.heads)))

    def require_normal(self) -> None:
        """Raise if the tags of respelled text still differ from what lxml would write."""
        markup = self.markup
        _require(not any(map(_RESPELLED_DECLARATION.search, self.heads)))
        _require(markup.bytes.take(markup.closes - 1).min() > ord(" "))
        _require(not any_of(bytes_of(spans(markup.data, self.value_starts, self.value_ends)), "\t\n").any())

    def _read_attributes(self, starts: Ints, ends: Ints) -> None:
        """Find the attributes, and move each tag's end to before the first that declares no namespace."""
        tags = spans(self.markup.data, starts, ends)
        quotes, offsets = np.flatnonzero(bytes_of(tags) == ord('"')), offsets_of(tags)
        rows = offsets.searchsorted(quotes.astype(offsets.dtype), "right") - 1
        quotes += starts.take(rows) - offsets.take(rows)
        _require(np.array_equal(rows[::2], rows[1::2]))
        if not len(quotes):
            return
        rows, opening, closing = rows[::2], quotes[::2], quotes[1::2]
        is_first = np.diff(rows, prepend=-1) > 0
        is_last = np.roll(is_first, -1)
        _require(np.array_equal(closing[is_last] + 1, ends[rows[is_last]]))
        after = np.where(is_first, starts[rows], np.roll(closing, 1) + 1)
        codes, texts = coded(spans(self.markup.data, after, opening))
        self.names = [found[1] for text in texts if (found := _BEFORE_VALUE.fullmatch(text))]
        _require(len(self.names) == len(texts))
        declares = np.array([name.partition(":")[0] == "xmlns" for name in self.names])[codes]
        may_declare = is_first | np.roll(declares, 1)
        _require(not (declares & ~may_declare).any())
        leads, sizes = may_declare & ~declares, np.array([len(f" {name}=".encode()) for name in self.names])
        ends[rows[leads]] = opening[leads] - sizes[codes[leads]]
        self.owners, self.name_codes = rows[~declares], codes[~declares]
        self.value_starts, self.value_ends = opening[~declares] + 1, closing[~declares]


def coded(values: pa.Array) -> tuple[Ints, list[Any]]:
    """Return each value's number among the distinct ones, and those in the order in which they occur."""
    encoded = values.dictionary_encode()
    return np.frombuffer(encoded.indices.buffers()[1], np.int32, len(values)), encoded.dictionary.to_pylist()


def _require(condition: object) -> None:
    if not condition:
        raise NotNormalError
