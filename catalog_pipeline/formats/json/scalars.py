"""Shows the scalars of JSON text as columns, and spells new ones. A number keeps its spelling."""

import json
from collections.abc import Callable, Mapping
from functools import cached_property
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import ClassVar

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.edits import Edit
from catalog_pipeline.formats.json.text import escaped
from catalog_pipeline.formats.tree.scalars import without_surrogates
from catalog_pipeline.formats.tree.tokens import NOTHING, STRING, Tokens, TokenTable, coded
from catalog_pipeline.model.buffers import Flags, Ints, any_of, bytes_of, offsets_of, pieces, spans, to_arrow
from catalog_pipeline.model.fields import FieldType

INTEGER, FLOAT, BOOLEAN = range(STRING + 1, STRING + 4)

_NUMBER = r"^(?:\+|(-))?0*([0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)$"


class JsonTable(TokenTable):
    types: ClassVar[Mapping[int, FieldType]] = {
        STRING: FieldType.STRING,
        INTEGER: FieldType.INTEGER,
        FLOAT: FieldType.FLOAT,
        BOOLEAN: FieldType.BOOLEAN,
    }
    null = b"null"
    ascii_only = False  # other characters in new texts are escaped

    def column(self, rows: Ints) -> pa.Array:
        """Take scalars of all kinds in one step, since each is its own text."""
        picks = to_arrow(2 * rows + 1, self.values.kinds.take(rows) != NOTHING)
        return self._unescaped(pc.take(self._contents, picks, boundscheck=False))

    def show(self, kind: int, tokens: Tokens) -> pa.Array:
        quotes = kind == STRING
        return self._unescaped(spans(self.data, tokens.starts + quotes, tokens.ends - quotes))

    def names(self, keys: Tokens) -> list[str]:
        bounds = zip(keys.starts.tolist(), keys.ends.tolist(), strict=True)
        return _parsed([self.data[start + 1 : end - 1].decode() for start, end in bounds])

    def fit(self, kind: int, texts: pa.Array) -> pa.Array:
        if kind == BOOLEAN:
            return pc.equal(pc.ascii_lower(texts), "true").cast(pa.string())
        if kind == STRING or _are_plain_integers(texts):
            return texts
        numbers = pc.replace_substring_regex(texts, _NUMBER, r"\1\2")
        return pc.if_else(pc.match_substring_regex(texts, _NUMBER), numbers, "0")

    def spell(self, kind: int, tokens: Tokens, texts: pa.Array) -> Edit:
        if kind != STRING:
            return Edit(tokens.starts, tokens.ends, texts)
        codes = bytes_of(texts)
        # As signed bytes, those outside ASCII are below the control characters.
        special = any_of(codes, '"\\') | ((codes.view(np.int8) if self.ascii_only else codes) < ord(" "))
        return Edit(tokens.starts + 1, tokens.ends - 1, _converted(texts, special, self._escaped))

    @cached_property
    def _contents(self) -> pa.Array:
        """Return the data cut so that every second piece is a row's value, without its quotes."""
        values, offsets = self.values, np.zeros(2 * len(self.values) + 1, np.int32)
        quotes = values.kinds == STRING
        offsets[1::2], offsets[2::2] = values.starts + quotes, values.ends - quotes
        return pieces(self.data, offsets)

    @cached_property
    def _has_escapes(self) -> bool:
        return b"\\" in self.data

    def _unescaped(self, texts: pa.Array) -> pa.Array:
        return _converted(texts, bytes_of(texts) == ord("\\"), _shown) if self._has_escapes else texts

    def _escaped(self, texts: list[str]) -> list[str]:
        if self.ascii_only and "\x7f" in "".join(texts):  # which the encoder for ASCII would escape too
            return [escaped(encode_basestring(text))[1:-1] for text in texts]
        encode = encode_basestring_ascii if self.ascii_only else encode_basestring
        return "".join(['"\n', "\n".join(map(encode, texts)), '\n"']).split('"\n"')[1:-1]


def _converted(texts: pa.Array, special: Flags, convert: Callable[[list[str]], list[str]]) -> pa.Array:
    """Convert the texts that hold a special byte, each distinct one once. The others stay as they are."""
    if not special.any():
        return texts
    offsets = offsets_of(texts)
    chosen = np.zeros(len(texts), bool)
    chosen[offsets.searchsorted(offsets[0] + np.flatnonzero(special), "right") - 1] = True
    numbers, distinct = coded(texts.filter(to_arrow(chosen)))
    news = pa.array(convert(distinct.to_pylist()), pa.string())
    places = np.arange(len(texts))
    places[chosen] = len(texts) + numbers
    return pc.take(pa.concat_arrays([texts, news]), to_arrow(places), boundscheck=False)


def _parsed(texts: list[str]) -> list[str]:
    array = '["' + '","'.join(texts) + '"]'
    try:
        return list(orjson.loads(array))
    except orjson.JSONDecodeError:  # at a lone surrogate
        return list(json.loads(array))


def _shown(texts: list[str]) -> list[str]:
    return list(map(without_surrogates, _parsed(texts)))


def _are_plain_integers(texts: pa.Array) -> bool:
    offsets = offsets_of(texts)
    if pc.ascii_is_decimal(texts).false_count:
        return False
    return not ((bytes_of(texts)[offsets[:-1] - offsets[0]] == ord("0")) & (np.diff(offsets) > 1)).any()
