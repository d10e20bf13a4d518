"""Turns Arrow batches into typed events, and the type of events into an Arrow schema."""

import io
import json
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from catalog_pipeline.formats.arrow.fitter import Fitter
from catalog_pipeline.formats.arrow.names import unique_names
from catalog_pipeline.formats.arrow.tree import Tree
from catalog_pipeline.model.arrow_types import arrow_schema, columns_of, event_type_of
from catalog_pipeline.model.batches import (
    TableEvents,
    ValueEvents,
    each_value,
)
from catalog_pipeline.model.buffers import to_arrow
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import Events, OnReject, Reject
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conversions import refuse

# The stored type says what the columns do not: symbols, which text is JSON, and which fields are required.
_STATED = ("kind", "nullable", "members", "item", "symbols", "precision", "scale", "zoned", "nanoseconds")
TYPE_KEY = b"catalog_pipeline.type"


def events_of(
    batch: pa.RecordBatch, type: EventType, first: int, reject: OnReject, passes_whole: bool
) -> Events:
    fitter, rows = Fitter(any_value=passes_whole), np.arange(len(batch))
    columns = zip(batch.columns, columns_of(type).items(), strict=True)
    arrays = [fitter.fit(array, each, (name,), rows) for array, (name, each) in columns]
    events = TableEvents(type, pa.table(arrays, arrow_schema(type)), range(first, first + len(batch)))
    for row, error in sorted(fitter.errors.items()):
        payload = io.BytesIO()  # Python has no form for such a value
        pq.write_table(pa.Table.from_batches([batch.slice(row, 1)]), payload)
        reject(Reject(first + row, error, payload.getvalue()))
    return events.where(to_arrow(~np.isin(rows, list(fitter.errors)))) if fitter.errors else events


def type_of(schema: pa.Schema) -> EventType:
    Tree(schema, lambda _: False)  # refuses one that is past the limits
    names = unique_names(schema.names) if len(set(schema.names)) < len(schema) else schema.names
    found = event_type_of(pa.struct([each.with_name(name) for each, name in zip(schema, names, strict=True)]))
    # Other programs keep the metadata when they change the columns.
    with suppress(LookupError, ValueError, TypeError, AttributeError, RecursionError):
        stated = _loaded(json.loads(schema.metadata[TYPE_KEY]))
        if arrow_schema(stated) == arrow_schema(found):
            return stated
    return found


def _loaded(stated: dict[str, Any]) -> EventType:
    return replace(
        EventType(**{key: stated[key] for key in _STATED if key in stated}),
        kind=Kind(stated["kind"]),
        members={name: _loaded(member) for name, member in stated["members"].items()},
        item=stated["item"] and _loaded(stated["item"]),
        symbols=tuple(map(str, stated["symbols"])),
    )


def schema_of(type: EventType) -> pa.Schema:
    columns = columns_of(type)
    for name, each in columns.items():
        _check_storable(each, (name,))
    fields = [each.with_nullable(columns[each.name].nullable) for each in arrow_schema(type)]
    stated = asdict(type, dict_factory=lambda pairs: {key: each for key, each in pairs if key in _STATED})
    return pa.schema(fields, {TYPE_KEY: json.dumps(stated)})


def _check_storable(type: EventType, path: FieldPath) -> None:
    if type.kind is Kind.RECORD and not type.members:
        raise InputError(f"{show_path(path)}: Parquet cannot hold a record without fields")
    for name, member in type.members.items():
        _check_storable(member, (*path, name))
    if type.item:
        _check_storable(type.item, path)


def as_rows(events: Events, type: EventType, reject: OnReject) -> Events:
    """Reject the events that no row of a table can hold."""

    def as_row(value: Any) -> Any:
        if value is None or not type.members:
            refuse("is null, or a record without fields: no row of a table can hold that")
        return value

    if type.kind is Kind.RECORD and (type.nullable or not type.members):
        return ValueEvents(type, *each_value(events, as_row, reject))
    return events


def duration_warnings(schema: pa.Schema) -> list[str]:
    durations = (each for each in schema if pa.types.is_duration(each.type))
    return [f"{each.name}: a duration is read as a number of {each.type.unit}" for each in durations]
