"""Writes events that came from delimited text, with each cell that no transform changed as it was spelled."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import BinaryIO

import pyarrow as pa

from catalog_pipeline.formats.csv.codec_table import EventReader
from catalog_pipeline.model.batches import TableEvents, ValueEvents
from catalog_pipeline.model.buffers import bytes_of
from catalog_pipeline.model.events import Events, Originals
from catalog_pipeline.model.types import EventType, Kind

_TEXT = EventType(Kind.STRING, nullable=True)


def originals_of(positions: range, cells: Mapping[str, pa.Array], lines: pa.Array) -> Originals:
    """Return a table of each field's cells, and last of the whole rows."""
    return Originals(positions, pa.table([*cells.values(), lines], [*cells, ""]))


def write_rows(batches: Iterable[Events], reader: EventReader, out: BinaryIO) -> None:
    """Write the reader's rows whole, below what its file has above them."""
    out.write(reader.encoded(reader.above, is_start=True))
    for batch in batches:
        assert batch.originals
        lines = batch.originals.at(batch.positions).columns[-1].combine_chunks()
        out.write(reader.encoded(bytes(bytes_of(lines))))
    out.write(reader.encoded(reader.below))


def spelled_type(type: EventType) -> EventType:
    """Return the type in which each field that is still a cell of the input is text."""
    return replace(type, members={**type.members, **dict.fromkeys(_sources(type), _TEXT)})


def spelled(events: Events, originals: Originals, type: EventType) -> Events:
    """Return the events as of `spelled_type(type)`."""
    table = originals.at(events.positions)
    cells = {name: table.column(table.column_names.index(old)) for name, old in _sources(type).items()}
    if len(cells) == len(type.members):
        return TableEvents(spelled_type(type), pa.table(cells), events.positions)
    values = [dict(value) for value in events.values()]
    for name, column in cells.items():
        for value, text in zip(values, column.to_pylist(), strict=True):
            value[name] = text
    return ValueEvents(spelled_type(type), values, events.positions)


def _sources(type: EventType) -> dict[str, str]:
    routes = {name: type.route_to(member) for name, member in type.members.items() if member.is_intact}
    return {name: route[0] for name, route in routes.items() if route and len(route) == 1}
