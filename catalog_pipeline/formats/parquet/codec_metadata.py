"""Updates a Parquet file's key-value metadata to match its columns after transforms."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

from catalog_pipeline.model.types import EventType

# What GeoParquet says of a column without describing its values, as `bbox` does.
_GEO_LAYOUT = ("encoding", "geometry_types", "crs", "edges", "orientation", "epoch")
_FOREIGN = (LookupError, ValueError, TypeError, AttributeError)  # an entry is absent, or has another form


def edited_metadata(source: pa.Schema, type: EventType, masks: bool) -> dict[bytes, bytes]:
    """Return the file's key-value metadata that is still true after a transform to `type`.

    With `masks`, keep only the cleaned `pandas` and `geo` entries.
    """
    stated = source.metadata or {}
    # The new name of each column that is intact.
    names = {
        member.origin.path[0]: name
        for name, member in type.members.items()
        if member.origin and member.is_intact and len(member.origin.path) == 1
    }
    # An entry that names a column is another program's schema, which would now be wrong.
    quoted = [json.dumps(name).encode() for name in source.names]
    kept = {key: each for key, each in stated.items() if not (masks or any(name in each for name in quoted))}

    with suppress(*_FOREIGN):
        unchanged = {name for name, new in names.items() if new == name}
        kept[b"pandas"] = json.dumps(_pandas(json.loads(stated[b"pandas"]), unchanged, masks)).encode()
    with suppress(*_FOREIGN, StopIteration):  # no geometry may be left
        kept[b"geo"] = json.dumps(_geo(json.loads(stated[b"geo"]), names, masks)).encode()
    return kept


def _pandas(stated: dict[str, Any], names: set[str], masks: bool) -> dict[str, Any]:
    def holds(index: Any) -> bool:
        # A range is stored here alone. Unless it just numbers the rows, it may be people's ids.
        return index in names if isinstance(index, str) else not masks or index["start"] in (0, 1)

    return {
        **({} if masks else stated),
        "index_columns": list(filter(holds, stated["index_columns"])),
        "columns": [column for column in stated["columns"] if column["field_name"] in names],
        "column_indexes": [],  # their type may not suit a new name
    }


def _geo(stated: dict[str, Any], names: dict[str, str], masks: bool) -> dict[str, Any]:
    def holds(key: str, value: Any) -> bool:
        if key == "covering":
            return all(names.get(path[0]) == path[0] for path in value["bbox"].values())
        return key in _GEO_LAYOUT or not masks

    columns = {
        names[name]: {key: each for key, each in column.items() if holds(key, each)}
        for name, column in stated["columns"].items()
        if name in names
    }
    primary = names.get(stated["primary_column"]) or next(iter(columns))
    others = {"version": stated["version"]} if masks else stated
    return {**others, "primary_column": primary, "columns": columns}
