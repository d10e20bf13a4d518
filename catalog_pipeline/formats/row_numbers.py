"""The numbers that tell which record, and which list item, each value of a leaf belongs to."""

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
