"""Respells CBOR or MessagePack as the libraries write it, which is how a copy has it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from catalog_pipeline.formats.edits import Edit, spliced
from catalog_pipeline.formats.tree import packed_heads as kinds
from catalog_pipeline.formats.tree.packed import Syntax
from catalog_pipeline.formats.tree.packed_heads import Heads
from catalog_pipeline.formats.tree.packed_nesting import endless_lengths, item_ends
from catalog_pipeline.model.buffers import Flags, Ints, bytes_of, spans, windows


class IrregularError(Exception):
    """Some items are faulty, or of a rare sort, so the library has to decode them one by one."""


def with_shortest_heads(heads: Heads) -> Heads:
    """Return the same items with every length stated, and every number in its shortest head."""
    edits = [*_stated_lengths(heads), *_shorter_heads(heads)]
    return heads.forms.heads(spliced(heads.data, edits).tobytes()) if edits else heads


def _stated_lengths(heads: Heads) -> Iterator[Edit]:
    if heads.kinds.max() < kinds.ENDLESS_MAP:
        return
    if len(heads.where(kinds.ENDLESS_STRING, kinds.INVALID)) or not (found := endless_lengths(heads)):
        raise IrregularError
    opens, lengths = found
    starts, are_maps = heads.starts[opens], heads.kinds[opens] == kinds.ENDLESS_MAP
    if (lengths[are_maps] & 1).any():
        raise IrregularError
    yield Edit(starts[are_maps], starts[are_maps] + 1, heads.forms.spelled(kinds.MAP, lengths[are_maps] // 2))
    yield Edit(starts[~are_maps], starts[~are_maps] + 1, heads.forms.spelled(kinds.ARRAY, lengths[~are_maps]))
    breaks = heads.starts[heads.where(kinds.BREAK)]
    yield Edit(breaks, breaks + 1, pa.repeat("", len(breaks)))


def _shorter_heads(heads: Heads) -> Iterator[Edit]:
    wasteful = heads.forms.wasteful(heads)
    for kind in set(heads.kinds[wasteful].tolist()):
        chosen = wasteful[heads.kinds[wasteful] == kind]
        starts, widths = heads.starts[chosen], heads.forms.widths[heads.firsts[chosen]]
        yield Edit(starts, starts + 1 + widths, heads.forms.spelled(kind, heads.numbers(chosen)))


def respelled_scalars(syntax: Syntax, heads: Heads, chosen: Flags, nexts: Ints) -> Edit | None:
    """Return the edit that gives the chosen scalars the library's spelling, or None if all have it."""
    scalars = heads.where(kinds.TAG, kinds.SIGNED, kinds.WRAPPED, kinds.FLOAT16, kinds.FLOAT32, kinds.FLOAT64)
    scalars = scalars[chosen.take(scalars)]
    sorts, in_doubt = heads.kinds.take(scalars), np.ones(len(scalars), bool)
    doubles = np.flatnonzero(sorts == kinds.FLOAT64)
    in_doubt[doubles] = ~np.isfinite(floats(heads.data, heads.starts.take(scalars.take(doubles)), 8))
    halves = scalars[sorts == kinds.FLOAT16]
    if len(halves) and _stay_narrow(syntax, heads, heads.starts[halves], 2).any():
        raise IrregularError
    if len(singles := np.flatnonzero(sorts == kinds.FLOAT32)):
        in_doubt[singles] = ~_stay_narrow(syntax, heads, heads.starts[scalars[singles]], 4)
    if not len(doubted := scalars[in_doubt]):
        return None
    starts, ends = heads.starts[doubted], heads.starts[nexts[doubted]]
    old = as_array(syntax, spans(heads.data, starts, ends))
    return None if (new := syntax.dumps(syntax.loads(old))) == old else Edit(starts, ends, syntax.split(new))


def as_array(syntax: Syntax, items: pa.Array) -> bytes:
    """Return one array of encoded items, so that one call decodes them all."""
    return syntax.head(len(items), is_map=False) + bytes_of(items).tobytes()


def floats(data: bytes, starts: Ints, width: int) -> NDArray[np.floating[Any]]:
    """Return the floats of one width in the heads that start there."""
    raw = windows(data, width)[starts + 1] if len(starts) else np.zeros(0, f"V{width}")
    return raw.view(f">f{width}").astype(f"f{width}")


def _stay_narrow(syntax: Syntax, heads: Heads, starts: Ints, width: int) -> Flags:
    """Flag the floats whose values `Syntax.floats32` gives for their records."""
    ends, data = item_ends(heads), heads.data

    def in_records(starts: Ints, width: int) -> NDArray[np.complex128]:
        records = ends.searchsorted(starts, side="right")
        fits = starts + width < ends[records]
        with np.errstate(invalid="ignore"):  # for a signalling NaN
            pairs = np.stack([records[fits], floats(data, starts[fits], width)], axis=1, dtype=np.float64)
        return pairs.view(np.complex128).ravel()

    def marked(marker: bytes) -> Ints:
        return np.flatnonzero(np.frombuffer(data, np.uint8) == marker[0])

    own = in_records(starts, width)
    are_single = own == own if width == 4 else np.isin(own, in_records(marked(syntax.FLOAT32), 4))
    return are_single & ~np.isin(own, in_records(marked(syntax.FLOAT64), 8))
