"""Traces the slots of a tree back to their records and list items."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from catalog_pipeline.formats.row_numbers import NO_ITEM, RowNumbers
from catalog_pipeline.formats.tree.slots import Address, Slots


class Ancestry:
    """An index of the record and the list item that each list and dict of a chunk lies in."""

    def __init__(
        self, steps: Iterable[tuple[Slots, bool]], records: Mapping[Address, int], rest: int
    ) -> None:
        """Follow the steps that were taken down the tree. Each says whether its slots are items.

        `records` numbers the slots that hold a record each, and `rest` is the record of all other values.
        """
        self._records, self._top = records, (rest, NO_ITEM)
        self._items: dict[Address, int] = {}
        self._containers: dict[int, tuple[int, int]] = {}
        parents: list[int] = []
        for slots, are_items in steps:
            for address, value, (record, item) in zip(
                slots.addresses(), slots.values, self._locate(slots), strict=True
            ):
                if are_items:
                    parents.append(item)
                    item = self._items[address] = len(parents) - 1
                self._containers[id(value)] = record, item
        self.parents = np.array(parents, np.int64)

    def rows(self, column: Iterable[Slots]) -> RowNumbers:
        """Return the numbers of the slots that make up a column."""
        pairs = [pair for slots in column for pair in self._locate(slots)]
        records, items = np.array(pairs, np.int64).reshape(-1, 2).T
        return RowNumbers(records, items, self.parents)

    def _locate(self, slots: Slots) -> Iterator[tuple[int, int]]:
        """Yield each slot's record and item, which are those of its owner unless it begins one itself."""
        for address in slots.addresses():
            record, item = self._containers.get(address[0], self._top)
            yield self._records.get(address, record), self._items.get(address, item)
