"""Writes a new Iceberg table of one snapshot, whose metadata names its files where they will lie."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any
from uuid import UUID

import pyarrow as pa
from pyiceberg.io.pyarrow import PyArrowFile
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    write_manifest,
    write_manifest_list,
)
from pyiceberg.partitioning import PartitionField
from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil
from pyiceberg.typedef import Record

from catalog_pipeline.formats.iceberg.metadata import HINT
from catalog_pipeline.formats.iceberg.schema import leaf_of, route_to
from catalog_pipeline.formats.lake import data_files
from catalog_pipeline.formats.lake.data_files import DataFiles, Partition, partition_folder

_METADATA = "metadata/v1.metadata.json"


class IcebergCopy:
    def __init__(self, empty: TableMetadata, folder: Path) -> None:
        """`empty` describes the table before it has a snapshot."""
        self._table, self._folder, self._id = empty, folder, UUID(str(empty.table_uuid))
        self._schema, self._spec = empty.schema(), empty.spec()
        self._partition_types = [each.field_type for each in self._spec.partition_type(self._schema).fields]
        self._snapshot_id = self._id.int >> 65
        self._sequence = 0 if empty.format_version == 1 else 1

    def write(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> list[str]:
        """Write the table, and return its files in the order in which to publish them."""
        writer = DataFiles(self._folder, schema, self._path_for, store_decimal_as_integer=True)
        files = writer.write(batches, lambda rows: [self._key(rows, each) for each in self._spec.fields])
        (self._folder / "metadata").mkdir()
        manifests = [f"metadata/{self._id}-m0.avro"] if files else []
        listing = f"metadata/snap-{self._snapshot_id}-0-{self._id}.avro"
        with write_manifest_list(
            self._table.format_version,
            self._file(listing),
            self._snapshot_id,
            None,
            self._sequence,
            "deflate",
        ) as out:
            out.add_manifests([self._manifest(name, files) for name in manifests])
        (self._folder / _METADATA).write_text(self._with_snapshot(listing, files).model_dump_json(), "utf-8")
        (self._folder / HINT).write_text("1")
        return [*(file.path for file in files), *manifests, listing, _METADATA, HINT]

    def _key(self, rows: pa.RecordBatch, field: PartitionField) -> pa.Array:
        """Return each row's value of a partition field, worked out once for each distinct masked value."""
        first, *route = route_to(field.source_id, self._schema.fields)
        source = leaf_of(rows.column(first), route).dictionary_encode()
        transform = field.transform.transform(self._schema.find_type(field.source_id))
        return pa.array(map(transform, source.dictionary.to_pylist())).take(source.indices)

    def _path_for(self, partition: Partition, number: int) -> str:
        folders = (
            partition_folder(field.name, field.transform.to_human_string(kind, value))
            for field, kind, value in zip(self._spec.fields, self._partition_types, partition, strict=True)
        )
        return f"data/{''.join(folders)}00000-{number}-{self._id}.parquet"

    def _manifest(self, name: str, files: list[data_files.DataFile]) -> ManifestFile:
        with write_manifest(
            self._table.format_version,
            self._spec,
            self._schema,
            self._file(name),
            self._snapshot_id,
            "deflate",
        ) as out:
            for file in files:
                described = DataFile.from_args(
                    content=DataFileContent.DATA,
                    file_path=self._location(file.path),
                    file_format=FileFormat.PARQUET,
                    partition=Record(*file.partition),
                    record_count=file.rows,
                    file_size_in_bytes=(self._folder / file.path).stat().st_size,
                )
                out.add(ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, data_file=described))
        return out.to_manifest_file()

    def _with_snapshot(self, listing: str, files: list[data_files.DataFile]) -> TableMetadata:
        counts = {"data-files": len(files), "records": sum(file.rows for file in files)}
        summary = {
            f"{kind}-{key}": str(count) for kind in ("added", "total") for key, count in counts.items()
        }
        summary |= {f"total-{key}": "0" for key in ("delete-files", "position-deletes", "equality-deletes")}
        made: dict[str, Any] = {"snapshot-id": self._snapshot_id, "timestamp-ms": self._table.last_updated_ms}
        snapshot = made | {
            "sequence-number": self._sequence,
            "manifest-list": self._location(listing),
            "schema-id": self._schema.schema_id,
            "summary": {"operation": "append", **summary},
        }
        added = {"current-snapshot-id": self._snapshot_id, "snapshots": [snapshot], "snapshot-log": [made]}
        return TableMetadataUtil.parse_obj(
            self._table.model_dump() | added | {"last-sequence-number": self._sequence}
        )

    def _location(self, name: str) -> str:
        return f"{self._table.location}/{name}"

    def _file(self, name: str) -> PyArrowFile:
        return PyArrowFile(self._location(name), str(self._folder / name), pa.fs.LocalFileSystem())
