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

import pyarrow as pa
import pyarrow.compute as pc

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

BATCH = 256  # values that are judged together
_DECIMAL = frozenset([Kind.DECIMAL])
_EXACT_IN_FLOAT = 1 << 53


def infer_type(values: Iterable[Any], is_entry: IsEntry = lambda path, key: False) -> EventType:
    """Return the type of some values, which are streamed. It is string where only nulls were seen.

    What has no type, such as a tag of CBOR, is passed over for `conformer` to refuse.
    """
    inference = Inference(is_entry)
    inference.add(values)
    return inference.type()


class Inference:
    """The type of all the values that have been added so far."""

    def __init__(self, is_entry: IsEntry) -> None:
        self._root, self._is_entry = _Seen(), is_entry

    def add(self, values: Iterable[Any]) -> None:
        for batch in batched(values, BATCH):
            self._root.add(batch, (), 0, self._is_entry)
            if self._root.size() > MAX_FIELDS:
                raise InputError(TOO_MANY_FIELDS)

    def add_table(self, table: pa.Table) -> None:
        """Add records that were parsed as of the present `type`, or of that with more nullable fields.

        A table shows neither the digits of its floats nor which nulls were absent members. So the type is
        exact only as long as it has no decimal, and no map has entries.
        """
        for records in table.to_struct_array().chunks:
            self._root.add_column(records, 0)

    @property
    def has_entries(self) -> bool:
        return self._root.has_entries()

    def type(self) -> EventType:
        root = self._root
        is_blank = not (root.has_nulls or root.entries or root.members)
        return EventType(Kind.RECORD) if is_blank and root.fit.kinds in (None, {Kind.MAP}) else root.type()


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

    def add_column(self, column: pa.Array, outer_nulls: int) -> None:
        """Add a column of a known type. `outer_nulls` of its nulls only stand below a null record."""
        self.count += len(column) - outer_nulls
        self.has_nulls |= column.null_count > outer_nulls
        if column.null_count == len(column):
            return
        if pa.types.is_struct(column.type):
            self.objects += len(column) - column.null_count
            for each, member in zip(column.type, column.flatten(), strict=True):
                self.members[each.name].add_column(member, column.null_count)
        elif pa.types.is_map(column.type):  # of objects that are all empty
            self.objects += len(column) - column.null_count
        elif pa.types.is_list(column.type) and self.items:
            self.items.add_column(column.flatten(), 0)
        elif pa.types.is_integer(column.type):
            self.fit &= _integer_fit(*pc.min_max(column).as_py().values())
        elif pa.types.is_string(column.type):  # the type of a place that has held only nulls, too
            self.fit &= _fit(str, [])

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

    def has_entries(self) -> bool:
        return bool(self.entries) or any(
            each.has_entries() for each in (*self.members.values(), self.items) if each
        )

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
