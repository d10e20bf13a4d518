"""The compatibility matrix, found by taking a value of each type through each format."""

import json
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from io import BytesIO
from typing import Any

from catalog_pipeline.events.transforms.translation import translation
from catalog_pipeline.formats.codec import Codec
from catalog_pipeline.formats.codecs import decoder, encoder
from catalog_pipeline.formats.registry import all_formats, get_format
from catalog_pipeline.model.batches import ValueEvents, raise_error
from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.model.events import Events
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.languages import event_type
from catalog_pipeline.sources.files.format_choice import options_for

_INT = EventType(Kind.INT32)
_INNER = {"name": "n", "type": "int", "size": 32}


@dataclass(frozen=True)
class Probe:
    type: EventType
    value: Any
    layout: dict[str, Any]  # as a field of CBC, which is never derived


_TEXT = {"type": "string", "size": 200}
_LEVELS = {"type": "enum", "size": 1, "enum": {"0": "LOW", "1": "HIGH"}}
_EPOCH = {"type": "int", "size": 64, "timestamp": True}
_PROBES = (
    Probe(EventType(Kind.STRING), 'Zoë, "00417"', _TEXT),
    Probe(_INT, -(2**31), {"type": "int", "size": 32}),
    Probe(EventType(Kind.INT64), 2**53 + 1, {"type": "int", "size": 64}),
    Probe(EventType(Kind.FLOAT32), 0.10000000149011612, {"type": "float", "size": 32}),
    Probe(EventType(Kind.FLOAT64), 0.1 + 0.2, {"type": "float", "size": 64}),
    Probe(EventType(Kind.BOOLEAN), True, {"type": "bool"}),
    Probe(EventType(Kind.BYTES), b"\x00\xff", {"type": "data", "size": 200}),
    Probe(EventType(Kind.ARRAY, item=_INT), [1, 2], {"type": "array", "size": 100, "fields": [_INNER]}),
    Probe(EventType(Kind.RECORD, members={"n": _INT}), {"n": 1}, {"type": "struct", "fields": [_INNER]}),
    Probe(EventType(Kind.ENUM, symbols=("LOW", "HIGH")), "HIGH", _LEVELS),
    Probe(EventType(Kind.TIMESTAMP), datetime(2026, 3, 1, 9, 30, 0, 123000, UTC), _EPOCH),
    Probe(EventType(Kind.DATE), date(2026, 3, 1), _TEXT),
    Probe(EventType(Kind.TIME), time(9, 30), _TEXT),
    Probe(EventType(Kind.DECIMAL, precision=9, scale=2), Decimal("3.10"), _TEXT),
    Probe(EventType(Kind.MAP, item=_INT), {"a b": 1}, _TEXT),
)
PROBES = {probe.type.kind: probe for probe in _PROBES}


def cbc_schema(kinds: list[Kind]) -> Schema:
    """Return a CBC schema for a record with a member named after each kind."""
    fields = [{"name": kind.value, **PROBES[kind].layout} for kind in kinds]
    return Schema(
        Language.CBC, json.dumps({"messages": [{"name": "Probe", "messageKey": 49152, "fields": fields}]})
    )


def structured_formats() -> list[str]:
    """Return the names of the formats that the matrix compares."""
    return [each.name for each in all_formats() if each.in_matrix]


def type_matrix() -> dict[str, dict[str, str]]:
    """Return for each type and format `yes`, `no`, or the type that a value comes back as without loss."""
    return {
        kind.value: {format: _outcome(kind, format) for format in structured_formats()} for kind in PROBES
    }


def _outcome(kind: Kind, format: str) -> str:
    probe = PROBES[kind]
    type = EventType(Kind.RECORD, members={kind.value: probe.type})
    sent = ValueEvents(type, [{kind.value: probe.value}], [1])
    schema = cbc_schema([kind]) if get_format(format).default_for is Language.CBC else None
    try:
        writer = encoder(format, event_type(schema) if schema else type, schema, options_for())
        found = _through(sent, writer, format)
        back = translation(found.type, type).apply(found, raise_error)
    except CatalogError:
        return "no"
    if back.values() != sent.values():
        return "no"
    came_as = found.type.members[kind.value].kind
    return "yes" if came_as == kind else f"as {came_as}"


def _through(events: Events, writer: Codec, format: str) -> Events:
    """Write a file, and read it as `convert` would: by the schema in it or beside it."""
    file = BytesIO()
    writer.write([translation(events.type, writer.type).apply(events, raise_error)], file, raise_error)

    def opener() -> nullcontext[BytesIO]:
        return nullcontext(BytesIO(file.getvalue()))

    if writer.carries_schema:
        reader = type(writer)(*writer.infer(opener, writer.options), writer.options)
    else:
        reader = decoder(format, writer.schema, writer.options)
    values = [value for batch in reader.read(opener, raise_error) for value in batch.values()]
    return ValueEvents(reader.type, values, range(1, len(values) + 1))
