"""Shows the scalars in a table of CBOR or MessagePack tokens as text, and spells new ones."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from types import NoneType
from typing import Any, ClassVar, cast
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.formats.edits import Edit
from catalog_pipeline.formats.tree import packed_heads as heads
from catalog_pipeline.formats.tree.packed import Syntax
from catalog_pipeline.formats.tree.packed_shortest import IrregularError, as_array, floats
from catalog_pipeline.formats.tree.scalars import python_scalar
from catalog_pipeline.formats.tree.tags import Opening
from catalog_pipeline.formats.tree.tokens import ARRAY, NOTHING, OBJECT, STRING, Tokens, TokenTable
from catalog_pipeline.model.buffers import (
    Bytes,
    Ints,
    bytes_of,
    lengths_of,
    offsets_of,
    pieces,
    spans,
    to_arrow,
)
from catalog_pipeline.model.fields import FieldType

INTEGER, FLOAT, FLOAT32, BOOLEAN, BYTES, WRAPPED = range(STRING + 1, STRING + 7)
# What a tag or an extension holds has a kind for its type, from `WRAPPED` on.
_CONTENTS = (str, int, float, bool, bytes, datetime, date, Decimal, UUID)
_WRAPPED_KINDS = {NoneType: NOTHING} | {each: kind for kind, each in enumerate(_CONTENTS, WRAPPED)}
_TYPES = {STRING: str, INTEGER: int, FLOAT: float, FLOAT32: float, BOOLEAN: bool, BYTES: bytes}
_TYPES |= dict(enumerate(_CONTENTS, WRAPPED))

# The kind of token for each kind of head.
KINDS = np.full(heads.INVALID, WRAPPED, np.uint8)
KINDS[[heads.MAP, heads.ARRAY, heads.NIL, heads.TEXT, heads.BYTES]] = OBJECT, ARRAY, NOTHING, STRING, BYTES
KINDS[[heads.UNSIGNED, heads.NEGATIVE, heads.SIGNED]] = INTEGER
KINDS[[heads.FLOAT16, heads.FLOAT32, heads.FLOAT64, heads.BOOLEAN]] = FLOAT, FLOAT32, FLOAT, BOOLEAN


class PackedTable(TokenTable):
    """A table whose spans are whole items.

    Texts, natural numbers and floats are read a column at a time. For any other scalars, the library decodes
    the distinct ones in one call.
    """

    types: ClassVar[Mapping[int, FieldType]] = {
        kind: python_scalar(each).type for kind, each in _TYPES.items()
    }

    def __init__(self, syntax: Syntax, data: bytes, values: Tokens, keys: Tokens, parents: Ints) -> None:
        super().__init__(data, values, keys, parents)
        self._syntax, self.null = syntax, syntax.dumps(None)  # type: ignore[misc]
        self._is_unchecked = np.append(values.kinds == OBJECT, False)  # for a repeated key
        wrapped = np.flatnonzero(values.kinds == WRAPPED)
        self._wrapped_starts = values.starts[wrapped]
        self._wrapped_codes, distinct = self._distinct(values[wrapped])
        self._opening = Opening(syntax, distinct, for_copy=True)
        try:
            kinds = [_WRAPPED_KINDS[type(content)] for content in self._opening.value]
        except KeyError:
            raise IrregularError from None  # it holds an array or a map
        values.kinds[wrapped] = np.array(kinds, np.uint8)[self._wrapped_codes]

    def members(self, objects: Ints) -> tuple[Ints, Ints, list[Any]]:
        rows, numbers, names = super().members(objects)
        self._check_distinct(rows, numbers)
        self._is_unchecked[objects] = False
        return rows, numbers, names

    def check_keys(self) -> None:
        """Look for a repeated key in the maps whose `members` nobody asked for."""
        if self._is_unchecked.any():
            rows = np.flatnonzero(self._is_unchecked.take(self.parents))
            self._check_distinct(rows, self._distinct(self.keys[rows])[0])

    def _check_distinct(self, members: Ints, keys: Ints) -> None:
        pairs = np.ravel(self.parents.take(members) << 32 | keys)
        if (pairs[1:] <= pairs[:-1]).any() and not np.diff(np.sort(pairs)).all():
            raise IrregularError

    def names(self, keys: Tokens) -> list[Any]:
        return list(self._syntax.loads(as_array(self._syntax, spans_of(self.data, keys))))

    def show(self, kind: int, tokens: Tokens) -> pa.Array:
        forms, firsts = self._syntax.forms, self._firsts(tokens)
        if kind == STRING:
            return spans(self.data, tokens.starts + 1 + forms.widths.take(firsts), tokens.ends)
        if kind == INTEGER and (forms.kinds.take(firsts) == heads.UNSIGNED).all():
            return to_arrow(forms.numbers(self.data, tokens.starts)).cast(pa.string())
        if kind == FLOAT32:
            shortest = to_arrow(floats(self.data, tokens.starts, 4)).cast(pa.string())
            return _reprs(shortest.cast(pa.float64()))
        if kind == FLOAT and (firsts == self._syntax.FLOAT64[0]).all():
            return _reprs(to_arrow(floats(self.data, tokens.starts, 8)))
        if kind >= WRAPPED:
            distinct = np.unique(codes := self._codes(tokens))
            codes = distinct.searchsorted(codes)
            values = [self._opening.value[code] for code in distinct.tolist()]
        else:
            codes, array = self._distinct(tokens)
            values = self._syntax.loads(array)
        return self._shown(kind, values).take(to_arrow(codes))

    def fit(self, kind: int, texts: pa.Array) -> pa.Array:
        """Fit the kinds that a key may have. `spell` fits the others, which may depend on the old value."""
        if kind == INTEGER and (numbers := _naturals(texts)) is not None:
            return numbers.cast(pa.string())
        return self._shown(kind, self._parsed(kind, texts)) if kind in (INTEGER, BYTES) else texts

    def spell(self, kind: int, tokens: Tokens, texts: pa.Array) -> Edit:
        syntax = self._syntax
        if kind == STRING:
            news = _joined(syntax.forms.spelled(heads.TEXT, lengths_of(texts)), texts)
        elif kind == INTEGER and (numbers := _naturals(texts)) is not None:
            news = syntax.forms.spelled(heads.UNSIGNED, cast(Ints, np.from_dlpack(numbers)))
        else:
            news = syntax.split(syntax.dumps(self._new_values(kind, tokens, texts)))
        return Edit(tokens.starts, tokens.ends, news)

    def _new_values(self, kind: int, tokens: Tokens, texts: pa.Array) -> list[Any]:
        if kind < WRAPPED:
            values = self._parsed(kind, texts)
            return list(map(self._opening.narrow, values)) if kind == FLOAT32 else values
        fit, olds, closers = self._syntax.scalar(_TYPES[kind]).fit, self._opening.value, self._opening.closers
        pairs = zip(texts.to_pylist(), self._codes(tokens).tolist(), strict=True)
        return [closers[code](fit(text, olds[code])) for text, code in pairs]

    def _parsed(self, kind: int, texts: pa.Array) -> list[Any]:
        return self._syntax.scalar(_TYPES[kind]).fit_all(texts.to_pylist(), [None] * len(texts))

    def _shown(self, kind: int, values: list[Any]) -> pa.Array:
        show = self._syntax.scalar(_TYPES[kind]).show
        return pa.array(list(map(show, values)) if show else values, pa.string())

    def _firsts(self, tokens: Tokens) -> Bytes:
        return np.frombuffer(self.data, np.uint8).take(tokens.starts)

    def _distinct(self, tokens: Tokens) -> tuple[Ints, bytes]:
        """Return each token's position in an encoded array of the distinct ones, and that array."""
        coded = spans_of(self.data, tokens).dictionary_encode()
        return cast(Ints, np.from_dlpack(coded.indices)), as_array(self._syntax, coded.dictionary)

    def _codes(self, wrapped: Tokens) -> Ints:
        return self._wrapped_codes[self._wrapped_starts.searchsorted(wrapped.starts)]


def spans_of(data: bytes, tokens: Tokens) -> pa.Array:
    return spans(data, tokens.starts, tokens.ends)


def _joined(firsts: pa.Array, seconds: pa.Array) -> pa.Array:
    """Join each value to the one in the other array. A `take` does that in half the time of Arrow's join."""
    order = np.arange(2 * len(firsts), dtype=np.int32).reshape(2, -1).T.ravel()
    both = pc.take(pa.concat_arrays([firsts, seconds]), to_arrow(order), boundscheck=False)
    return pieces(bytes_of(both), offsets_of(both)[::2].copy())


def _naturals(texts: pa.Array) -> pa.Array | None:
    """Return the texts as numbers if they are all plain digits that fit 64 bits."""
    with suppress(pa.ArrowInvalid):
        if not pc.ascii_is_decimal(texts).false_count:
            return texts.cast(pa.uint64())
    return None


def _reprs(numbers: pa.Array) -> pa.Array:
    """Return floats as Python spells them. Arrow differs in whole numbers and in its exponents."""
    values, texts = np.from_dlpack(numbers), numbers.cast(pa.string())
    with np.errstate(invalid="ignore"):  # for a signalling NaN
        sizes, is_whole = np.abs(values), values == np.trunc(values)
    texts = _joined(texts, pieces(b".0" * int(is_whole.sum()), np.append(0, 2 * is_whole.cumsum())))
    if (is_other := ~((sizes < 1e9) & ((sizes >= 1e-4) | is_whole))).any():
        others = pa.array(list(map(repr, values[is_other].tolist())), pa.string())
        return pc.replace_with_mask(texts, to_arrow(is_other), others)
    return texts
