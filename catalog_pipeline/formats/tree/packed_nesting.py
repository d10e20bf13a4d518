"""Works out which items lie in which, from the heads of CBOR or MessagePack.

Each head is one item that was owed, and a container owes more. So the running balance of items first falls
below its level at an item's start where that item ends.
"""

from dataclasses import dataclass

import numpy as np

from catalog_pipeline.formats.tree.packed_heads import (
    ARRAY,
    BREAK,
    ENDLESS_MAP,
    INVALID,
    MAP,
    TAG,
    Heads,
)
from catalog_pipeline.formats.tree.tokens import TOP
from catalog_pipeline.model.buffers import Flags, Ints


@dataclass(frozen=True)
class Nesting:
    """The place of each head among the others."""

    parents: Ints
    nexts: Ints  # the head after its whole item
    are_keys: Flags
    depth: int

    @classmethod
    def of(cls, heads: Heads) -> "Nesting":
        """Work it out for whole items, in which every container states its length."""
        changes, count = _changes(heads), len(heads.kinds)
        owners = np.flatnonzero(changes >= 0)
        ends = owners + changes.take(owners) + 2
        if (ends[:-1] > owners[1:]).any():  # one lies in another
            balance = np.cumsum(changes)
            floors = balance.take(owners) - changes.take(owners) - 1
            by_balance = np.sort(balance * count + np.arange(count))
            ends = by_balance.take(by_balance.searchsorted(floors * count + owners)) % count + 1
        # The depth of an owner is the number of those before it that have not ended.
        depths = np.arange(len(owners)) - np.sort(ends).searchsorted(owners, side="right")
        by_depth = np.sort(depths * count + owners)
        outer = by_depth.take(by_depth.searchsorted((depths - 1) * count + owners) - 1) % count
        moves = owners - np.where(depths > 0, outer, TOP)
        parents = np.zeros(count + 1, np.int64)
        parents[0], parents[owners + 1] = TOP, moves
        np.subtract.at(parents, ends, moves)
        nexts = np.arange(1, count + 1)
        nexts[owners] = ends
        # Before each of a map's keys, the balance has the parity that it had after the map's head.
        is_odd = np.logical_xor.accumulate((changes & 1).astype(bool))
        key_parity = np.full(count + 1, 2, np.uint8)
        maps = owners[heads.kinds.take(owners) == MAP]
        key_parity[maps] = is_odd.take(maps)
        parents = np.cumsum(parents[:-1])
        are_keys = np.append(False, key_parity.take(parents[1:]) == is_odd[:-1])
        return cls(parents, nexts, are_keys, int(depths.max(initial=-1)) + 1)


def item_ends(heads: Heads) -> Ints:
    """Return the byte at which each whole item ends, or nothing if a head is invalid or a break is stray."""
    changes = _changes(heads)
    if (heads.kinds >= ENDLESS_MAP).any():
        levels = _levels(heads)
        changes[levels > 0] = 0  # the `BREAK` stands for all of its container
        if levels.min() < 0 or heads.kinds.max() == INVALID:
            return heads.starts[:0]
    lowest = np.minimum.accumulate(np.cumsum(changes))
    ends: Ints = heads.starts.take(np.flatnonzero(np.diff(np.minimum(lowest, 0), prepend=0)) + 1)
    return ends


def endless_lengths(heads: Heads) -> tuple[Ints, Ints] | None:
    """Return the heads of whole items that `BREAK` ends, and how many items each holds. None is a fault."""
    is_break = heads.kinds == BREAK
    opens = (heads.kinds >= ENDLESS_MAP) & ~is_break
    levels = _levels(heads) + is_break - opens
    # In this order, what a container holds beside other such containers' content is one run, up to its break.
    order = np.argsort(levels, kind="stable")
    inside = order[levels.take(order) > 0]
    balance = np.cumsum(_changes(heads).take(inside) + is_break.take(inside))
    lasts = np.flatnonzero(is_break.take(inside))
    # A break is in its place if its container is empty, or right after an item: a new lowest balance.
    is_boundary = np.diff(np.minimum.accumulate(np.append(0, balance)), prepend=1) < 0
    is_boundary[lasts + 1] = True
    lengths = -np.diff(balance.take(lasts), prepend=0)
    return (order[opens.take(order)], lengths) if is_boundary.take(lasts).all() else None


def _changes(heads: Heads) -> Ints:
    """Return how each head changes the number of items that are owed."""
    changes = (heads.kinds == TAG).astype(np.int64) - 1
    containers = np.flatnonzero(heads.kinds <= ARRAY)
    # A length that lies must not overflow the balance.
    lengths = np.minimum(heads.numbers(containers), len(heads.data)).astype(np.int64)
    changes[containers] += lengths << (heads.kinds.take(containers) == MAP)
    return np.asarray(changes)


def _levels(heads: Heads) -> Ints:
    """Return after each head how many containers wait for their `BREAK`."""
    return np.cumsum((heads.kinds >= ENDLESS_MAP).view(np.int8) - 2 * (heads.kinds == BREAK), dtype=np.int32)
