"""Fills the table of tokens from a run of CBOR or MessagePack items."""

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.edits import spliced
from catalog_pipeline.formats.tree import packed_heads as kinds
from catalog_pipeline.formats.tree.packed import Syntax
from catalog_pipeline.formats.tree.packed_heads import Heads
from catalog_pipeline.formats.tree.packed_nesting import Nesting
from catalog_pipeline.formats.tree.packed_shortest import (
    IrregularError,
    respelled_scalars,
    with_shortest_heads,
)
from catalog_pipeline.formats.tree.packed_table import KINDS, PackedTable
from catalog_pipeline.formats.tree.tokens import TOP, Tokens
from catalog_pipeline.model.buffers import Flags, Ints, bytes_of, spans
from catalog_pipeline.model.limits import MAX_DEPTH

_KEY_KINDS = np.isin(
    np.arange(kinds.INVALID), (kinds.TEXT, kinds.BYTES, kinds.UNSIGNED, kinds.NEGATIVE, kinds.SIGNED)
)


def tokenize(syntax: Syntax, data: bytes) -> PackedTable:
    """Return the table of some whole items. Its bytes have the spelling that a copy has."""
    heads = with_shortest_heads(syntax.forms.heads(data))
    nesting = Nesting.of(heads)
    if nesting.depth >= MAX_DEPTH // 2:
        raise IrregularError
    is_value, parents = _without_tags(syntax, heads, nesting)
    keys = np.flatnonzero(nesting.are_keys & is_value)
    if not _KEY_KINDS.take(heads.kinds.take(keys)).all():
        raise IrregularError
    shown = np.flatnonzero(is_value & ~nesting.are_keys)
    if edit := respelled_scalars(syntax, heads, np.flatnonzero(is_value), nesting.nexts):
        heads = syntax.forms.heads(spliced(heads.data, [edit]).tobytes())
    _check_texts(heads)
    _check_keys(heads, keys, parents.take(keys))
    rows = np.full(len(parents) + 1, TOP)
    rows[shown] = np.arange(len(shown))
    starts, sorts = heads.starts.astype(np.int32), KINDS.take(heads.kinds)
    # A member's key is the head before its value, or before the tags of that.
    before = _first_tags(heads, shown) - 1
    return PackedTable(
        syntax,
        heads.data,
        Tokens(sorts.take(shown), starts.take(shown), starts.take(nesting.nexts.take(shown))),
        Tokens(sorts.take(before), starts.take(before), starts.take(before + 1)),
        rows.take(parents.take(shown)),
    )


def _without_tags(syntax: Syntax, heads: Heads, nesting: Nesting) -> tuple[Flags, Ints]:
    """Flag the heads that are tokens, and return their parents.

    A tag that only labels an array or a map is no token. Any other tag is one, with all that it holds.
    """
    count = len(heads.kinds)
    if not len(tags := heads.where(kinds.TAG)):
        return np.ones(count, bool), nesting.parents
    if nesting.are_keys[tags].any():
        raise IrregularError
    numbers = heads.numbers(tags)
    meant = [tag for tag in np.unique(numbers).tolist() if syntax.reads_array(tag)]
    is_label = (heads.kinds[tags + 1] <= kinds.ARRAY) & ~np.isin(numbers, np.array(meant, np.uint64))
    labels, scalars = tags[is_label], tags[~is_label]
    opened = np.bincount(scalars + 1, minlength=count + 1)
    is_value = np.cumsum(opened - np.bincount(nesting.nexts[scalars], minlength=count + 1))[:-1] == 0
    is_value[labels] = False
    parents = nesting.parents.copy()
    parents[labels + 1] = parents[labels]
    return is_value, parents


def _first_tags(heads: Heads, values: Ints) -> Ints:
    """Return the head of each value's label, or else its own."""
    return values - (heads.kinds.take(values - 1) == kinds.TAG)


def _check_texts(heads: Heads) -> None:
    chosen = heads.where(kinds.TEXT)
    starts = heads.starts.take(chosen) + 1 + heads.forms.widths.take(heads.firsts.take(chosen))
    texts = spans(heads.data, starts, heads.starts.take(chosen + 1))
    try:
        if bytes_of(texts).max(initial=0) > 127:
            texts.validate(full=True)
    except pa.ArrowInvalid:
        raise IrregularError from None


def _check_keys(heads: Heads, keys: Ints, owners: Ints) -> None:
    """Find a key that its map has twice."""
    coded = spans(heads.data, heads.starts.take(keys), heads.starts.take(keys + 1)).dictionary_encode()
    pairs = np.sort(owners * len(coded.dictionary) + np.from_dlpack(coded.indices))
    if (pairs[1:] == pairs[:-1]).any():
        raise IrregularError
