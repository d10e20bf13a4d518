"""Batches of events, held as trees of values or as Arrow columns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from catalog_pipeline.model.arrow_types import columns_of
from catalog_pipeline.model.arrow_values import to_array, to_records, to_values
from catalog_pipeline.model.buffers import to_flags
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject, Reject
from catalog_pipeline.model.nanoseconds import TOO_FINE, NanoDatetime, NanoTime
from catalog_pipeline.model.paths import VALUE, FieldPath
from catalog_pipeline.model.types import EventType, Kind


class ValueEvents(Events):
    def __init__(self, type: EventType, values: list[Any], positions: Sequence[int]) -> None:
        self.type, self._values, self.positions = type, values, positions

    def values(self) -> list[Any]:
        return self._values

    def table(self, names: Sequence[str] | None = None) -> pa.Table:
        """Build the table, or raise `InvalidEventError` for a value that its column cannot hold."""
        columns = columns_of(self.type)
        names = list(columns) if names is None else names
        if not names:
            return pa.table([pa.nulls(len(self))], [VALUE]).select([])  # no columns, but as many rows
        arrays = [to_array(self._column(name), columns[name], (name,)) for name in names]
        return pa.table(arrays, list(names))

    def where(self, keep: pa.Array) -> "ValueEvents":
        kept = to_flags(keep.fill_null(False))
        values = list(compress(self._values, kept.tolist()))
        return ValueEvents(self.type, values, _positions(self.positions, kept))

    def _column(self, name: str) -> list[Any]:
        if self.type.kind != Kind.RECORD:
            return self._values
        return [value.get(name) if value else None for value in self._values]


class TableEvents(Events):
    """Events held as an Arrow table that has the columns of `arrow_schema(type)`."""

    def __init__(self, type: EventType, table: pa.Table, positions: Sequence[int]) -> None:
        self.type, self._table, self.positions = type, table, positions

    def values(self) -> list[Any]:
        columns = {name: to_values(self._table[name], each) for name, each in columns_of(self.type).items()}
        return to_records(columns, len(self)) if self.type.kind == Kind.RECORD else columns[VALUE]

    def table(self, names: Sequence[str] | None = None) -> pa.Table:
        return self._table if names is None else self._table.select(list(names))

    def where(self, keep: pa.Array) -> "TableEvents":
        positions = _positions(self.positions, to_flags(keep.fill_null(False)))
        return TableEvents(self.type, self._table.filter(keep), positions)


def tabulated(
    events: Events, reject: OnReject, names: Sequence[str] | None = None
) -> tuple[Events, pa.Table]:
    """Return the events that Arrow can hold, and their table. The others go to `reject`."""

    def checked(value: Any) -> Any:
        ValueEvents(events.type, [value], [0]).table(names)
        return value

    try:
        return events, events.table(names)
    except InvalidEventError:
        kept = ValueEvents(events.type, *each_value(events, checked, reject))
    return kept, kept.table(names)


def within_units(events: Events, reject: OnReject, only: Sequence[FieldPath] = ((),)) -> Events:
    """Return the events whose timestamps and times fit the unit of their columns, and reject the others."""
    paths = list(_coarse_paths(events.type, ())) if isinstance(events, ValueEvents) else []
    paths = [path for path in paths if any(path[: len(each)] == each for each in only)]
    if not any(_has_nanoseconds(events.values(), events.type, path) for path in paths):
        return events

    def checked(value: Any) -> Any:
        for path in paths:
            if _has_nanoseconds([value], events.type, path):
                raise InvalidEventError(path, TOO_FINE)
        return value

    return ValueEvents(events.type, *each_value(events, checked, reject))


def _coarse_paths(type: EventType, path: FieldPath) -> Iterator[FieldPath]:
    if type.kind in (Kind.TIMESTAMP, Kind.TIME) and not type.nanoseconds:
        yield path
    if type.item:
        yield from _coarse_paths(type.item, (*path, VALUE) if type.kind is Kind.MAP else path)
    for name, member in type.members.items():
        yield from _coarse_paths(member, (*path, name))


def _has_nanoseconds(values: list[Any], type: EventType, path: FieldPath) -> bool:
    if type.item:
        is_map = type.kind is Kind.MAP
        items = [item for value in values if value for item in (value.values() if is_map else value)]
        return _has_nanoseconds(items, type.item, path[is_map:])
    if path:
        return _has_nanoseconds(
            [value.get(path[0]) for value in values if value], type.members[path[0]], path[1:]
        )
    return any(isinstance(value, NanoDatetime | NanoTime) for value in values)


def each_value(events: Events, change: Callable[[Any], Any], reject: OnReject) -> tuple[list[Any], list[int]]:
    """Apply `change` to each event, and return the results and their positions. Failures go to `reject`."""
    results, positions = [], []
    for position, value in zip(events.positions, events.values(), strict=True):
        try:
            results.append(change(value))
            positions.append(position)
        except InvalidEventError as error:
            reject(Reject(position, error, value))
    return results, positions


def raise_error(found: Reject) -> NoReturn:
    """Raise a rejected event's error. This is the `OnReject` for converting a single payload."""
    raise found.error


def _positions(positions: Sequence[int], kept: Any) -> list[int]:
    whole = (
        np.arange(positions.start, positions.stop) if isinstance(positions, range) else np.array(positions)
    )
    found: list[int] = whole[kept].tolist()
    return found
