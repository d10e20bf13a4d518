"""The numbers that tell which record, and which list item, each value of a leaf belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]

# The record of a value in a title, a footer or a wrapper. It stays negative when a count is added to it.
OUTSIDE = -(1 << 62)
# The record that began in an earlier chunk, because it is too large for one.
CONTINUED = -1
# The item of a value that lies in no list, map or nested instance of a recursive type.
NO_ITEM = -1


@dataclass(frozen=True)
class RowNumbers:
    """Says where each value of a leaf lies. `records[i]` and `items[i]` describe `Chunk.column(path)[i]`.

    Records are counted from 0 in each chunk, so adding the records of the earlier chunks gives the place in
    the file, for `CONTINUED` too. Values need not come in the order of their records.

    An item is an element of a list, an entry of a map (its key and its value), or a nested instance of a
    recursive type. In XML it is an element of a kind that repeats within one parent somewhere in the chunk.
    Each has a number that no other item of the chunk has, and that means nothing in another chunk. A value
    has the number of the innermost item around it. So two values are neighbours exactly if they have the
    same record and the same item, whichever branch of a union they took. Where a record is cut across
    chunks, an item that began in an earlier one may go without a number.

    A null in the column is numbered like any other value. An empty list has no values, and formats differ in
    whether an absent member gives a null, so pair values by these numbers and never by their positions.
    The arrays may be shared, and must not be changed.
    """

    records: Numbers
    items: Numbers
    # For each item of the chunk, the item around it or `NO_ITEM`. All leaves of a chunk have the same.
    parents: Numbers = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def flat(cls, records: Numbers) -> "RowNumbers":
        """Return the numbers for a chunk that has no items."""
        return cls(records, np.full(len(records), NO_ITEM))

    def take(self, positions: Numbers) -> "RowNumbers":
        """Return the numbers of the values at these positions."""
        return RowNumbers(self.records[positions], self.items[positions], self.parents)


def neighbours(first: RowNumbers, second: RowNumbers) -> tuple[Numbers, Numbers]:
    """Return the positions of two leaves' values that lie in the same record and list item."""
    ours, theirs = _places(first), _places(second)
    if np.array_equal(ours, theirs):
        return np.arange(len(ours)), np.arange(len(ours))
    _, own, others = np.intersect1d(ours, theirs, return_indices=True)
    return own, others


def nearest(own: RowNumbers, other: RowNumbers) -> Numbers:
    """Return for each value the position of the other leaf's nearest value in its record, or -1.

    That is the first one in the value's own item, or else in the innermost item around it that has any.
    """
    if np.array_equal(_places(own), _places(other)) and (np.diff(_places(own)) > 0).all():
        return np.arange(len(own.records))
    positions, places = map(np.concatenate, zip(*_outwards(other), strict=True))
    places, firsts = np.unique(places, return_index=True)
    found = np.full(len(own.records), -1)
    for asking, wanted in _outwards(own) if len(places) else ():
        at = np.minimum(places.searchsorted(wanted), len(places) - 1)
        hit = (places[at] == wanted) & (found[asking] < 0)
        found[asking[hit]] = positions[firsts[at[hit]]]
    return found


def _places(rows: RowNumbers) -> Numbers:
    """Combine each value's record and item into one number."""
    return np.asarray(np.maximum(rows.records, CONTINUED - 1) * (len(rows.parents) + 1) + rows.items)


def _outwards(rows: RowNumbers) -> Iterator[tuple[Numbers, Numbers]]:
    """Yield the positions and places of the values, then those of the items around them, and so on."""
    positions = np.arange(len(rows.records))
    yield positions, _places(rows)
    while (inside := rows.items != NO_ITEM).any():
        rows = RowNumbers(rows.records[inside], rows.parents[rows.items[inside]], rows.parents)
        positions = positions[inside]
        yield positions, _places(rows)


class ItemCounter:
    """Gives out the item numbers of one chunk, many at a time."""

    def __init__(self) -> None:
        self._parents = [np.zeros(0, np.int64)]
        self.count = 0

    def add(self, parents: Numbers) -> Numbers:
        """Return the numbers of new items that lie in these items."""
        self._parents.append(parents)
        self.count += len(parents)
        return np.arange(self.count - len(parents), self.count)

    def parents(self) -> Numbers:
        """Return the item around each item that was added."""
        return np.concatenate(self._parents)
