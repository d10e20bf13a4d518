"""Batches of values from a tree, each with the list or dict that holds it."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, repeat
from operator import is_not, itemgetter, setitem
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from catalog_pipeline.formats.base import NULL
from catalog_pipeline.formats.tree.scalars import Scalar, Scalars, without_surrogates
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_FIELDS, MAX_RECORD_VALUES, TOO_MANY_FIELDS

# Identifies a slot by the `id` of its owner and by its key.
Address = tuple[int, Any]


@dataclass
class Slots:
    """Values with their places in a tree: `values[i]` was found at `owners[i][keys[i]]`."""

    owners: list[Any]
    keys: Sequence[Any]
    values: list[Any]

    @classmethod
    def of(cls, values: list[Any]) -> "Slots":
        return cls([values] * len(values), range(len(values)), values.copy())

    @classmethod
    def joined(cls, parts: Sequence["Slots"]) -> "Slots":
        keys: list[Any] = []
        whole = cls([], keys, [])
        for part in parts:
            whole.owners += part.owners
            keys += part.keys
            whole.values += part.values
        return whole

    @cached_property
    def types(self) -> set[type]:
        return set(map(type, self.values))

    def addresses(self) -> Iterator[Address]:
        return zip(map(id, self.owners), self.keys, strict=True)

    def where(self, keep: list[bool]) -> "Slots":
        return Slots(*(list(compress(each, keep)) for each in (self.owners, self.keys, self.values)))

    def of_types(self, types: set[type]) -> "Slots":
        return self if self.types <= types else self.where([type(value) in types for value in self.values])

    def member(self, key: Any) -> "Slots":
        """Return the slots under `key` in the values, which are all dicts that have it."""
        return Slots(self.values, [key] * len(self.values), list(map(itemgetter(key), self.values)))

    def transposed(self) -> list["Slots"]:
        """Return the slots under each key. The values must be dicts with the same keys in the same order."""
        keys, flat = self.values[0], list(chain.from_iterable(map(dict.values, self.values)))
        return [
            Slots(self.values, [key] * len(self.values), flat[at :: len(keys)]) for at, key in enumerate(keys)
        ]

    def members(self) -> dict[Any, "Slots"]:
        """Return the slots under each key that any of the values has. The values must be dicts."""
        first = self.values[0]
        if set(map(len, self.values)) == {len(first)}:
            try:
                return {key: self.member(key) for key in first}
            except KeyError:
                pass
        holders = defaultdict(list)
        for value in self.values:
            for key in value:
                holders[key].append(value)
        return {key: Slots([], [], dicts).member(key) for key, dicts in holders.items()}

    def cells(self) -> list["Slots"]:
        """Return the slots at each position of the values, which must be lists."""
        rows, found = self.values, list[Slots]()
        while rows := [row for row in rows if len(row) > len(found)]:
            found.append(Slots([], [], rows).member(len(found)))
            if len(found) > MAX_FIELDS:
                raise InputError(TOO_MANY_FIELDS)
        return found

    def items(self) -> "Slots":
        """Return the slots of all items of the values, which must be lists."""
        return self._contents(map(range, map(len, self.values)), self.values)

    def entries(self) -> "Slots":
        """Return the slots of all entries of the values, which must be dicts."""
        return self._contents(self.values, map(dict.values, self.values))

    def _contents(self, keys: Iterable[Iterable[Any]], values: Iterable[Iterable[Any]]) -> "Slots":
        owners: Iterable[Iterable[Any]] = map(repeat, self.values, map(len, self.values))
        return Slots(*(list(chain.from_iterable(each)) for each in (owners, keys, values)))


class Values:
    """A part of a leaf column, made of slots that hold scalars or nulls."""

    def __init__(self, slots: Slots, scalars: Scalars) -> None:
        self.slots = slots
        self.scalars: dict[type, Scalar] = {kind: scalars(kind) for kind in slots.types - {NoneType}}

    def __len__(self) -> int:
        return len(self.slots.values)

    def column(self) -> pa.Array:
        texts = self.slots.values
        if any(scalar.show for scalar in self.scalars.values()):
            shows = {kind: scalar.show for kind, scalar in self.scalars.items() if scalar.show}
            texts = [shows[type(value)](value) if type(value) in shows else value for value in texts]
        try:
            return pa.array(texts, pa.string())
        except UnicodeEncodeError:
            return pa.array([without_surrogates(t) if isinstance(t, str) else t for t in texts], pa.string())

    def changes(self, column: pa.Array) -> tuple[Slots, pa.Array]:
        """Return the slots that a column replaces, and their texts. A null on either side changes nothing."""
        changed = column.is_valid().to_numpy(zero_copy_only=False)
        if NoneType in self.slots.types:
            changed = changed & np.fromiter(map(is_not, self.slots.values, repeat(None)), np.bool_)
        if changed.all():
            return self.slots, column
        return self.slots.where(changed.tolist()), column.filter(changed)

    def fit(self, slots: Slots, column: pa.Array) -> list[Any]:
        """Convert each text to the type of the value that it replaces."""
        texts = column.to_numpy(zero_copy_only=False).tolist()
        if len(self.scalars) == 1 and NULL not in texts:
            (scalar,) = self.scalars.values()
            return scalar.fit_all(texts, slots.values)
        pairs = zip(texts, slots.values, strict=True)
        return [None if new == NULL else self.scalars[type(old)].fit(new, old) for new, old in pairs]

    def put(self, slots: Slots, news: Iterable[Any]) -> None:
        deque(map(setitem, slots.owners, slots.keys, news), maxlen=0)  # a loop that runs in C


class Keys(Values):
    """The keys of map entries. Values are found by their old keys, so these are replaced last."""

    def __init__(self, entries: Slots, scalars: Scalars, earlier: set[Any] | None = None) -> None:
        """Take the keys of the entries. `earlier` collects the new keys of a map that comes in parts."""
        super().__init__(Slots(entries.owners, entries.keys, list(entries.keys)), scalars)
        self._earlier = earlier

    def fit(self, slots: Slots, column: pa.Array) -> list[Any]:
        """Convert the new keys, and number any that its map already has, so that no entry is lost."""
        news = super().fit(slots, column)
        for owner, renames in _by_owner(slots, range(len(news))):
            taken = set() if self._earlier is None else self._earlier
            taken |= owner.keys() - renames.keys()
            if len(taken) > MAX_RECORD_VALUES:
                raise InputError(f"a map has more than {MAX_RECORD_VALUES:,} keys to mask")
            uses: Counter[Any] = Counter()
            for index in (renames[key] for key in owner if key in renames):
                wanted = news[index]
                while news[index] in taken:
                    uses[wanted] += 1
                    news[index] = f"{wanted}_{uses[wanted] + 1}"
                taken.add(news[index])
        return news

    def put(self, slots: Slots, news: Iterable[Any]) -> None:
        for owner, renames in _by_owner(slots, news):
            entries = [(renames.get(key, key), value) for key, value in owner.items()]
            owner.clear()
            owner.update(entries)


def _by_owner(slots: Slots, news: Iterable[Any]) -> Iterable[tuple[dict[Any, Any], dict[Any, Any]]]:
    """Return each dict with a mapping from its keys to their new values."""
    found: dict[int, tuple[dict[Any, Any], dict[Any, Any]]] = {}
    for owner, key, new in zip(slots.owners, slots.keys, news, strict=True):
        found.setdefault(id(owner), (owner, {}))[1][key] = new
    return found.values()
