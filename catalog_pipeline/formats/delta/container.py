"""A Delta table as a container. Its copy is a new table of one commit."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pyarrow as pa

from catalog_pipeline.formats.container import Copy
from catalog_pipeline.formats.lake.container import LakeContainer, id_of
from catalog_pipeline.formats.lake.data_files import DataFile, DataFiles, Partition, partition_folder

if TYPE_CHECKING:
    from catalog_pipeline.formats.delta.snapshot import DeltaSnapshot

_COMMIT = f"_delta_log/{0:020}.json"
_NULL = "__HIVE_DEFAULT_PARTITION__"
_RESERVED = re.compile(r"delta\.", re.I)
_RULES = re.compile(r"delta\.(constraints\.|invariants|generationExpression|identity\.)|CURRENT_DEFAULT")
_FLOATS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


class DeltaContainer(LakeContainer):
    format = "delta"
    snapshot: "DeltaSnapshot"

    def read_snapshot(self) -> "DeltaSnapshot":
        from catalog_pipeline.formats.delta.snapshot import DeltaSnapshot

        return DeltaSnapshot(self.original)

    def write(self, copies: Mapping[str, Copy], folder: Path, url: str) -> list[str]:
        copy, schema = copies[self.ROWS], self.tree.schema
        table_id, keys = id_of(copy), [schema.names[at] for at in self.snapshot.partitioned_by]

        def path_for(partition: Partition, number: int) -> str:
            folders = map(partition_folder, keys, (_text(value) or _NULL for value in partition))
            return f"{''.join(folders)}part-{number:05}-{table_id}-c000.snappy.parquet"

        stored = pa.schema(field for field in schema if field.name not in keys and field.type != pa.null())
        files = DataFiles(folder, stored, path_for).write(
            self.masked_batches(copy), lambda rows: rows.select(keys).columns
        )
        metadata = self._metadata(str(table_id), keys)
        (folder / _COMMIT).parent.mkdir()
        with (folder / _COMMIT).open("w") as commit:
            time = metadata["createdTime"]
            print(json.dumps({"commitInfo": {"timestamp": time, "operation": "CREATE TABLE"}}), file=commit)
            print(json.dumps({"protocol": _protocol(metadata["schemaString"])}), file=commit)
            print(json.dumps({"metaData": metadata}), file=commit)
            for file in files:
                print(json.dumps({"add": self._added(file, folder, keys, time)}), file=commit)
        return [*(file.path for file in files), _COMMIT]

    def _added(self, file: DataFile, folder: Path, keys: list[str], time: int) -> dict[str, Any]:
        texts = (_text(value, self.snapshot.has_zoned_partitions) for value in file.partition)
        return {
            "path": quote(file.path, safe="/="),
            "partitionValues": dict(zip(keys, texts, strict=True)),
            "size": (folder / file.path).stat().st_size,
            "modificationTime": time,
            "dataChange": True,
            "stats": json.dumps({"numRecords": file.rows}),
        }

    def _metadata(self, table_id: str, keys: list[str]) -> dict[str, Any]:
        from catalog_pipeline.formats.delta.schema import copied_type

        snapshot, original = self.snapshot, self.snapshot.log.metadata
        if _RULES.search(" ".join([original["schemaString"], *snapshot.properties])):
            self.warn("its copy has the values, but no CHECK constraints, defaults or generation rules")
        schema = copied_type(snapshot.schema, pa.struct(self.tree.schema), self.screened)
        return {
            "id": table_id,
            "name": name if (name := original.get("name")) and self.screen.passes(name) else None,
            "description": self.screened(snapshot.description),
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(schema),
            "partitionColumns": keys,
            "configuration": self.screened_properties(snapshot.properties, _RESERVED),
            "createdTime": int(original.get("createdTime") or 0),
        }


def _protocol(schema: str) -> dict[str, Any]:
    """Return the lowest protocol that can hold the schema, so that every reader of the original can read."""
    if not re.search(r'[tT]ype": "timestamp_ntz"', schema):
        return {"minReaderVersion": 1, "minWriterVersion": 2}
    features = {
        "readerFeatures": ["timestampNtz"],
        "writerFeatures": ["timestampNtz", "appendOnly", "invariants"],
    }
    return {"minReaderVersion": 3, "minWriterVersion": 7} | features


def _text(value: Any, is_zoned: bool = False) -> str | None:
    """Spell a partition value as the log has it."""
    match value:
        case None:
            return None
        case bool():
            return str(value).lower()
        case float():
            return _FLOATS.get(str(value), str(value))
        case Decimal():
            return f"{value:f}"
        case datetime() if is_zoned and value.tzinfo:
            return value.replace(tzinfo=None).isoformat("T", "microseconds") + "Z"
        case datetime():
            return value.replace(tzinfo=None).isoformat(" ", "microseconds")
    return str(value)
