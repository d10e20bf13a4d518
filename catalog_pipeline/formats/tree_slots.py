"""Many values of a tree at once, each with the place that it came from."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, repeat
from operator import itemgetter, setitem
from types import NoneType
from typing import Any

import pyarrow as pa

from catalog_pipeline.formats.tree_scalars import Scalar, Scalars, without_surrogates


@dataclass
class Slots:
    """`values[i]` was found at `owners[i][keys[i]]`. Each step down the tree is taken for all at once."""

    owners: list[Any]
    keys: Sequence[Any]
    values: list[Any]

    @classmethod
    def of(cls, values: list[Any]) -> "Slots":
        return cls([values] * len(values), range(len(values)), values.copy())

    @classmethod
    def joined(cls, parts: Sequence["Slots"]) -> "Slots":
        whole = cls([], keys := [], [])
        for part in parts:
            whole.owners += part.owners
            keys += part.keys
            whole.values += part.values
        return whole

    @cached_property
    def types(self) -> set[type]:
        return set(map(type, self.values))

    def where(self, keep: list[bool]) -> "Slots":
        return Slots(*(list(compress(each, keep)) for each in (self.owners, self.keys, self.values)))

    def of_types(self, types: set[type]) -> "Slots":
        return self if self.types <= types else self.where([type(value) in types for value in self.values])

    def member(self, key: Any) -> "Slots":
        """What the values, all dicts, hold under a key that each has."""
        return Slots(self.values, [key] * len(self.values), list(map(itemgetter(key), self.values)))

    def members(self) -> dict[Any, "Slots"]:
        """What the values, all dicts, hold under each key that any has."""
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

    def items(self) -> "Slots":
        """What the values, all lists, hold."""
        return self._contents(map(range, map(len, self.values)), self.values)

    def entries(self) -> "Slots":
        """What the values, all dicts, hold under any key."""
        return self._contents(self.values, map(dict.values, self.values))

    def _contents(self, keys: Iterable[Iterable[Any]], values: Iterable[Iterable[Any]]) -> "Slots":
        owners: Iterable[Iterable[Any]] = map(repeat, self.values, map(len, self.values))
        return Slots(*(list(chain.from_iterable(each)) for each in (owners, keys, values)))


class Values:
    """Slots that hold scalars or nulls: a stretch of a leaf column."""

    def __init__(self, slots: Slots, scalars: Scalars) -> None:
        self.slots = slots
        self.scalars: dict[type, Scalar] = {kind: scalars(kind) for kind in slots.types - {NoneType}}

    def __len__(self) -> int:
        return len(self.slots.values)

    def column(self) -> pa.Array:
        texts = self.slots.values
        if any(scalar.show for scalar in self.scalars.values()):
            shows = {kind: scalar.show or str for kind, scalar in self.scalars.items()}
            texts = [None if value is None else shows[type(value)](value) for value in texts]
        try:
            return pa.array(texts, pa.string())
        except UnicodeEncodeError:
            return pa.array([text and without_surrogates(text) for text in texts], pa.string())

    def replace(self, column: pa.Array) -> None:
        slots, texts = self.slots, column.to_numpy(zero_copy_only=False).tolist()
        if column.null_count or NoneType in slots.types:
            keep = [new is not None and old is not None for new, old in zip(texts, slots.values, strict=True)]
            slots, texts = slots.where(keep), list(compress(texts, keep))
        if len(self.scalars) == 1:
            (scalar,) = self.scalars.values()
            news = scalar.fit_all(texts, slots.values)
        else:
            news = [
                self.scalars[type(old)].fit(new, old) for new, old in zip(texts, slots.values, strict=True)
            ]
        deque(map(setitem, slots.owners, slots.keys, news), maxlen=0)  # a loop that runs in C


class Keys(Values):
    """The keys of map entries. Values are found by their old keys, so these are replaced last."""

    def __init__(self, entries: Slots, scalars: Scalars) -> None:
        super().__init__(Slots(entries.owners, entries.keys, list(entries.keys)), scalars)
        self.string = scalars(str)

    def replace(self, column: pa.Array) -> None:
        renames: dict[int, tuple[dict[Any, Any], dict[Any, str]]] = {}
        for owner, key, text in zip(self.slots.owners, self.slots.keys, column.to_pylist(), strict=True):
            if text is not None and key is not None:
                renames.setdefault(id(owner), (owner, {}))[1][key] = text
        for owner, texts in renames.values():
            self._rename(owner, texts)

    def _rename(self, owner: dict[Any, Any], texts: dict[Any, str]) -> None:
        """Keep the order, and number a new key that is taken so that no entry is lost."""
        taken = {
            self.string.parse(without_surrogates(key)) if isinstance(key, str) else key
            for key in owner
            if key not in texts
        }
        numbers: defaultdict[str, int] = defaultdict(lambda: 1)
        entries = list(owner.items())
        owner.clear()
        for key, value in entries:
            if (text := texts.get(key)) is not None:
                key = self.scalars[type(key)].fit(text, key)
                while key in taken:
                    numbers[text] += 1
                    key = self.string.parse(f"{text}_{numbers[text]}")
                taken.add(key)
            owner[key] = value
