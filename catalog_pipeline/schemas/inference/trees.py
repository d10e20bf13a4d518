"""The type that fits all of some parsed values, and changes none of them.

Text is never taken for a timestamp or a number, since it could not be written back as it was spelled.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from itertools import chain, islice
from types import NoneType
from typing import Any

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS, TOO_MANY_FIELDS
from catalog_pipeline.model.lists import batched
from catalog_pipeline.model.paths import VALUE, FieldPath
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conversions import INTEGERS, digits
from catalog_pipeline.schemas.inference.fit import MIXED, MOST_DIGITS, Fit
from catalog_pipeline.schemas.json_values import KINDS

# Says whether a key of the objects at a path is data, which makes them maps.
IsEntry = Callable[[FieldPath, str], bool]

_BATCH = 256
_DECIMAL = frozenset([Kind.DECIMAL])
_EXACT_IN_FLOAT = 1 << 53


def infer_type(values: Iterable[Any], is_entry: IsEntry = lambda path, key: False) -> EventType:
    """Return the type of some values, which are streamed. It is string where only nulls were seen.

    What has no type, such as a tag of CBOR, is passed over for `conformer` to refuse.
    """
    root = _Seen()
    for batch in batched(values, _BATCH):
        root.add(batch, (), 0, is_entry)
        if root.size() > MAX_FIELDS:
            raise InputError(TOO_MANY_FIELDS)
    if root.fit.kinds in (None, {Kind.MAP}) and not root.has_nulls and not root.entries and not root.members:
        return EventType(Kind.RECORD)
    return root.type()


@dataclass
class _Seen:
    """What the values at one place have been."""

    fit: Fit = field(default_factory=Fit)
    has_nulls: bool = False
    count: int = 0
    objects: int = 0
    members: dict[str, "_Seen"] = field(default_factory=dict)
    entries: "_Seen | None" = None  # the values of objects that are maps
    items: "_Seen | None" = None

    def add(self, values: list[Any], path: FieldPath, depth: int, is_entry: IsEntry) -> None:
        self.count += len(values)
        classes = set(map(type, values))
        self.has_nulls |= NoneType in classes
        for cls in classes & KINDS.keys():
            alike: list[Any] = (
                values if len(classes) == 1 else [value for value in values if type(value) is cls]
            )
            self.fit &= MIXED if cls in (dict, list) and depth >= MAX_DEPTH else _fit(cls, alike)
            if cls is dict and depth < MAX_DEPTH:
                self._add_objects(alike, path, depth + 1, is_entry)
            elif cls is list and depth < MAX_DEPTH:
                self.items = self.items or _Seen()
                self.items.add(list(chain.from_iterable(alike)), path, depth + 1, is_entry)

    def _add_objects(self, objects: list[Any], path: FieldPath, depth: int, is_entry: IsEntry) -> None:
        self.objects += len(objects)
        if self.entries is None:
            columns = defaultdict(list)
            for each in objects:
                for key, value in each.items():
                    columns[key].append(value)
            names = [key for key in columns if type(key) is str]
            new = islice((name for name in names if name not in self.members), MAX_FIELDS)
            if not any(is_entry(path, name) for name in new):
                if len(names) > MAX_FIELDS:
                    raise InputError(TOO_MANY_FIELDS)
                for name in names:
                    member = self.members.get(name) or self.members.setdefault(name, _Seen())
                    member.add(columns[name], (*path, name), depth, is_entry)
                return
        values = list(chain.from_iterable(map(dict.values, objects)))
        self._as_map().add(values, (*path, VALUE), depth, is_entry)

    def _as_map(self) -> "_Seen":
        self.entries = self.entries or _Seen()
        for member in self.members.values():
            self.entries._merge(member)
        self.members = {}
        return self.entries

    def _merge(self, other: "_Seen") -> None:
        self.fit &= other.fit
        self.has_nulls |= other.has_nulls
        self.count += other.count
        self.objects += other.objects
        for name, member in other.members.items():
            self.members.setdefault(name, _Seen())._merge(member)
        if self.entries or other.entries:
            self._as_map()._merge(other.entries or _Seen())
        if other.items:
            self.items = self.items or _Seen()
            self.items._merge(other.items)

    def size(self) -> int:
        inner = [*self.members.values(), self.entries, self.items]
        return len(self.members) + sum(each.size() for each in inner if each)

    def type(self, absent: bool = False) -> EventType:
        found = replace(self.fit.value_type(), nullable=absent or self.has_nulls)
        if found.kind is Kind.MAP and self.members:
            members = {name: each.type(each.count < self.objects) for name, each in self.members.items()}
            return replace(found, kind=Kind.RECORD, members=members)
        if found.kind in (Kind.ARRAY, Kind.MAP):
            return replace(found, item=(self.items or self.entries or _Seen()).type())
        return found


def _fit(cls: type, values: list[Any]) -> Fit:
    """Return the fit of values that are all of one class."""
    if cls is int:
        return _integer_fit(min(values), max(values))
    if cls is float:
        return _float_fit(values)
    if cls is Decimal:
        found = [digits(value) for value in values if value.is_finite()] or [(0, 0)]
        return Fit(_DECIMAL, scales=frozenset(scale for _, scale in found), whole=max(found)[0])
    zoned = {bool(value.tzinfo) for value in values} if issubclass(cls, datetime) else ()
    return Fit(frozenset([KINDS[cls]]), frozenset(zoned))


def _integer_fit(low: int, high: int) -> Fit:
    largest = min(max(-low, high), 10**MOST_DIGITS)
    kinds = [Kind.INT64] * (low in INTEGERS[Kind.INT64] and high in INTEGERS[Kind.INT64])
    kinds += [Kind.FLOAT64] * (largest <= _EXACT_IN_FLOAT)
    return Fit(_DECIMAL.union(kinds), whole=len(str(largest)))


def _float_fit(values: list[float]) -> Fit:
    """Return the fit of floats. Their digits count only beside a decimal, so a bound of 17 will do."""
    if not all(map(math.isfinite, values)):
        return Fit(frozenset([Kind.FLOAT64]))
    if not (sizes := list(filter(None, map(abs, values)))):
        return Fit(_DECIMAL | {Kind.FLOAT64})
    whole, scale = digits(Decimal(f"{max(sizes):.0e}"))
    scale = max(scale, 16 - Decimal(min(sizes)).adjusted())
    return Fit(_DECIMAL | {Kind.FLOAT64}, scales=frozenset([scale]), whole=whole)
