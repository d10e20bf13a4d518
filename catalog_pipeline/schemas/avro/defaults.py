"""The defaults of an Avro record's fields, as values of events."""

from contextlib import suppress
from typing import Any

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.schemas.avro.logical import logical_of
from catalog_pipeline.schemas.avro.types import AvroType

_FAULTS = (InputError, LookupError, TypeError, AttributeError, ValueError, RecursionError)


def defaults_of(record: AvroType) -> dict[str, Any]:
    """Return a record's readable defaults, by the names that its fields have in events."""
    found = {}
    for definition, own in zip(record.definition["fields"], record.own_names.values(), strict=True):
        with suppress(*_FAULTS):
            found[own] = _default(definition["default"], record.fields[definition["name"]])
    return found


def _default(value: Any, avro: AvroType) -> Any:
    """Convert a default from the JSON of a schema to the value of an event."""
    match None if value is None else avro.kind:
        case None:
            return None
        case "union":
            return _default(value, next((each for each in avro.inner if each.kind != "null"), avro.inner[0]))
        case "record":
            given = {each["name"]: each.get("default") for each in avro.definition["fields"]} | value
            return {own: _default(given[name], avro.fields[name]) for name, own in avro.own_names.items()}
        case "array":
            return [_default(item, avro.inner[0]) for item in value]
        case "map":
            return {key: _default(item, avro.inner[0]) for key, item in value.items()}
        case "enum":
            return avro.own_names[value]
        case "bytes" | "fixed":
            value = value.encode("latin-1")
    logical = logical_of(avro)
    return logical.read(value) if logical else value
