"""The type that fits all of some values, and changes none of them.

So text is never taken for a timestamp or a number: it could not be written back as it was spelled.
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
from catalog_pipeline.model.nanoseconds import NanoDatetime
from catalog_pipeline.model.paths import VALUE, FieldPath
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conversions import INTEGERS, digits
from catalog_pipeline.schemas.json_values import KINDS

# Says whether a key of the objects at a path is data, which makes them maps.
IsEntry = Callable[[FieldPath, str], bool]

_BATCH = 256
_EXACT_IN_FLOAT = 1 << 53
_MOST_PRECISION = 76  # of a decimal column in Arrow and Parquet


def infer_type(values: Iterable[Any], is_entry: IsEntry = lambda path, key: False) -> EventType:
    """Streams the values. What has no type, such as a tag of CBOR, is passed over for `conformer` to refuse.

    Where only nulls or empty lists were seen, the type is string.
    """
    root = _Seen()
    for batch in batched(values, _BATCH):
        root.add(batch, (), 0, is_entry)
        if root.size() > MAX_FIELDS:
            raise InputError(TOO_MANY_FIELDS)
    if root.classes <= {dict} and not root.entries and not root.members:
        return EventType(Kind.RECORD)
    return root.type()


@dataclass
class _Seen:
    """What the values at one place have been."""

    classes: set[type] = field(default_factory=set)
    count: int = 0
    objects: int = 0
    members: dict[str, "_Seen"] = field(default_factory=dict)
    entries: "_Seen | None" = None  # the values of objects that are maps
    items: "_Seen | None" = None
    low: int = 0  # of the integers
    high: int = 0
    whole: int = 0  # the most digits of a decimal before its point, and after it
    scale: int = 0
    traits: set[str] = field(default_factory=set)

    def add(self, values: list[Any], path: FieldPath, depth: int, is_entry: IsEntry) -> None:
        self.count += len(values)
        classes = set(map(type, values))
        if NanoDatetime in classes:
            self._add_scalars(datetime, [value for value in values if type(value) is NanoDatetime])
            self.classes.add(datetime)
        self.classes |= classes & {*KINDS, NoneType} - {NanoDatetime}
        for cls in classes & {dict, list, int, float, Decimal, datetime}:
            alike: list[Any] = (
                values if len(classes) == 1 else [value for value in values if type(value) is cls]
            )
            if cls not in (dict, list):
                self._add_scalars(cls, alike)
            elif depth >= MAX_DEPTH:
                self.traits.add("too deep")
            elif cls is dict:
                self._add_objects(alike, path, depth + 1, is_entry)
            else:
                self.items = self.items or _Seen()
                self.items.add(list(chain.from_iterable(alike)), path, depth + 1, is_entry)

    def _add_scalars(self, cls: type, values: list[Any]) -> None:
        if cls is int:
            self.low, self.high = min(self.low, *values), max(self.high, *values)
        elif cls is datetime:
            self.traits |= {"zoned" if value.tzinfo else "local" for value in values}
        elif cls is float:
            self._add_floats(values)
        else:
            self._add_digits(value for value in values if value.is_finite())

    def _add_floats(self, values: list[float]) -> None:
        """Their digits count only beside a decimal, so a bound will do: a float has at most 17."""
        if not all(map(math.isfinite, values)):
            self.traits.add("not finite")
        elif sizes := list(filter(None, map(abs, values))):
            self._add_digits([Decimal(f"{max(sizes):.0e}")])
            self.scale = max(self.scale, 16 - Decimal(min(sizes)).adjusted())

    def _add_digits(self, numbers: Iterable[Decimal]) -> None:
        for whole, scale in map(digits, numbers):
            self.whole, self.scale = max(self.whole, whole), max(self.scale, scale)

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
        self.classes |= other.classes
        self.traits |= other.traits
        self.count += other.count
        self.objects += other.objects
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.whole, self.scale = max(self.whole, other.whole), max(self.scale, other.scale)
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
        return replace(self._type(self.classes - {NoneType}), nullable=absent or NoneType in self.classes)

    def _type(self, classes: set[Any]) -> EventType:
        if not classes:
            return EventType(Kind.STRING)
        if classes <= {int, float, Decimal}:
            return self._number(classes)
        if len(classes) > 1 or "too deep" in self.traits or self.traits >= {"zoned", "local"}:
            return EventType(Kind.ANY)
        if self.members:
            members = {name: each.type(each.count < self.objects) for name, each in self.members.items()}
            return EventType(Kind.RECORD, members=members)
        kind = KINDS[classes.pop()]
        if kind in (Kind.ARRAY, Kind.MAP):
            return EventType(kind, item=(self.items or self.entries or _Seen()).type())
        return EventType(kind, zoned="local" not in self.traits)

    def _number(self, classes: set[Any]) -> EventType:
        largest = max(-self.low, self.high)
        if classes == {int} and self.low in INTEGERS[Kind.INT64] and self.high in INTEGERS[Kind.INT64]:
            return EventType(Kind.INT64)
        if Decimal not in classes and largest <= _EXACT_IN_FLOAT:
            return EventType(Kind.FLOAT64)
        if "not finite" in self.traits:
            return EventType(Kind.ANY)
        if largest >= 10**_MOST_PRECISION:
            return EventType(Kind.DECIMAL, scale=None if self.scale else 0)
        precision = max(self.whole, len(str(largest))) + self.scale
        if precision > _MOST_PRECISION:
            return EventType(Kind.DECIMAL)
        return EventType(Kind.DECIMAL, precision=precision, scale=self.scale)
