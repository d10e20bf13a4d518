"""An Iceberg table as a container. Its copy keeps the current schema, partitioning and sort order."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from catalog_pipeline.formats.container import Copy
from catalog_pipeline.formats.lake.container import LakeContainer, id_of
from catalog_pipeline.formats.lake.files import unsupported

if TYPE_CHECKING:
    from pyiceberg.schema import Schema

    from catalog_pipeline.formats.iceberg.snapshot import IcebergSnapshot

_WRITTEN_VERSION = 2  # the latest that pyiceberg writes
_RESERVED = re.compile(r"(write|read|commit|history|schema|encryption)\.|comment$")
_BEFORE_PARTITION_IDS = 999


class IcebergContainer(LakeContainer):
    format = "iceberg"
    snapshot: "IcebergSnapshot"

    def read_snapshot(self) -> "IcebergSnapshot":
        from catalog_pipeline.formats.iceberg.snapshot import IcebergSnapshot

        return IcebergSnapshot(self.original)

    def write(self, copies: Mapping[str, Copy], folder: Path, url: str) -> list[str]:
        copy, location = copies[self.ROWS], f"file://{url}" if url.startswith("/") else url
        from pyiceberg.table.metadata import TableMetadataUtil

        from catalog_pipeline.formats.iceberg.copy import IcebergCopy

        stated = self._metadata() | {"table-uuid": str(id_of(copy, location)), "location": location}
        table = IcebergCopy(TableMetadataUtil.parse_obj(stated), folder)
        return table.write(self.tree.schema, self.masked_batches(copy))

    def _metadata(self) -> dict[str, Any]:
        from pyiceberg.schema import Schema

        from catalog_pipeline.formats.iceberg.schema import copied_fields

        original = self.snapshot.metadata
        if original.format_version > _WRITTEN_VERSION:
            self.warn(f"its copy has the Iceberg format version {_WRITTEN_VERSION}, and no column defaults")
        fields = copied_fields(original.schema().fields, self.tree.schema, self.screened)
        schema = Schema(*fields, identifier_field_ids=original.schema().identifier_field_ids)
        partition, order = self._partition_fields(schema), original.sort_order()
        properties = self.screened_properties(original.properties, _RESERVED)
        if comment := self.screened(self.snapshot.description):
            properties["comment"] = comment
        stated = {
            "format-version": min(original.format_version, _WRITTEN_VERSION),
            "last-updated-ms": original.last_updated_ms,
            "last-column-id": original.last_column_id,
            "schemas": [schema.model_dump()],
            "current-schema-id": schema.schema_id,
            "partition-specs": [{"spec-id": 0, "fields": partition}],
            "default-spec-id": 0,
            "last-partition-id": max((each["field-id"] for each in partition), default=_BEFORE_PARTITION_IDS),
            "sort-orders": [order.model_dump()],
            "default-sort-order-id": order.order_id,
            "properties": properties,
        }
        first_version = {"schema": schema.model_dump(), "partition-spec": partition}
        return stated | first_version if original.format_version == 1 else stated

    def _partition_fields(self, schema: "Schema") -> list[dict[str, Any]]:
        from pyiceberg.transforms import UnknownTransform, VoidTransform

        original, fields = self.snapshot.metadata, []
        for field in original.spec().fields:
            if isinstance(field.transform, UnknownTransform):
                raise unsupported("partition transform", field.transform.root)
            if not isinstance(field.transform, VoidTransform):  # that stands for a dropped field
                names = {each.find_column_name(field.source_id) for each in (schema, original.schema())}
                is_named_safely = len(names) == 1 and not self.is_personal(field.name)
                name = field.name if is_named_safely else f"partition{field.field_id}"
                fields.append(field.model_dump() | {"name": name})
        return fields
