"""Fills the table of tokens from a run of CBOR or MessagePack items."""

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.edits import spliced
from catalog_pipeline.formats.tree import packed_heads as kinds
from catalog_pipeline.formats.tree.packed import Syntax
from catalog_pipeline.formats.tree.packed_heads import Heads, looked_up
from catalog_pipeline.formats.tree.packed_nesting import Nesting
from catalog_pipeline.formats.tree.packed_shortest import (
    IrregularError,
    respelled_scalars,
    with_shortest_heads,
)
from catalog_pipeline.formats.tree.packed_table import KINDS, PackedTable
from catalog_pipeline.formats.tree.tokens import TOP, Tokens
from catalog_pipeline.model.buffers import Flags, Ints, pieces, windows
from catalog_pipeline.model.limits import MAX_DEPTH

_KEY_KINDS = np.zeros(kinds.INVALID, np.uint8)
_KEY_KINDS[[kinds.TEXT, kinds.BYTES, kinds.UNSIGNED, kinds.NEGATIVE, kinds.SIGNED]] = True


def tokenize(syntax: Syntax, data: bytes) -> PackedTable:
    """Return the table of some whole items. Its bytes have the spelling that a copy has."""
    heads = syntax.forms.heads(data)
    # A length may still lie: to cut, msgpack takes an extension of 2**32 - 1 bytes for an empty one.
    if heads.starts[-1] != len(data):
        raise IrregularError
    heads = with_shortest_heads(heads)
    nesting = Nesting.of(heads)
    if nesting.depth >= MAX_DEPTH // 2:
        raise IrregularError
    is_token, parents = _without_tags(syntax, heads, nesting)
    is_key_kind = looked_up(_KEY_KINDS, heads.kinds).view(bool)
    if (nesting.are_keys & is_token & ~is_key_kind).any():
        raise IrregularError
    shown = np.flatnonzero(is_token & ~nesting.are_keys)
    if edit := respelled_scalars(syntax, heads, is_token, nesting.nexts):
        heads = syntax.forms.heads(spliced(heads.data, [edit]).tobytes())
    _check_texts(heads)
    rows = np.full(len(parents) + 1, TOP)
    rows[shown] = np.arange(len(shown))
    starts, sorts = heads.starts.astype(np.int32), looked_up(KINDS, heads.kinds)
    # A member's key is the head before its value, or before that value's label.
    before = shown - 1
    before -= heads.kinds.take(before) == kinds.TAG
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
    is_token = np.cumsum(opened - np.bincount(nesting.nexts[scalars], minlength=count + 1))[:-1] == 0
    is_token[labels] = False
    parents = nesting.parents.copy()
    parents[labels + 1] = parents[labels]
    return is_token, parents


def _check_texts(heads: Heads) -> None:
    """Check that all texts are UTF-8, in one copy of the data in which all else is blank."""
    blanked = np.frombuffer(heads.data, np.uint8).copy()
    blanked[heads.starts[:-1]] = 0
    starts, widths = heads.starts.take(heads.wide) + 1, heads.forms.widths.take(heads.firsts.take(heads.wide))
    for width in np.flatnonzero(np.bincount(widths)).tolist():
        windows(blanked, width)[starts[widths == width]] = bytes(width)
    if len(binary := heads.where(kinds.BYTES, kinds.WRAPPED)):
        bounds = np.stack([heads.starts.take(binary), heads.starts.take(binary + 1)], axis=1).ravel()
        blanked *= np.repeat(
            np.arange(len(bounds) + 1) % 2 == 0, np.diff(bounds, prepend=0, append=len(blanked))
        )
    try:
        pieces(blanked, np.array([0, len(blanked)])).validate(full=True)
    except pa.ArrowInvalid:
        raise IrregularError from None
