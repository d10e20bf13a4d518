"""The rows of a Delta table's latest version."""

import base64
import json
import posixpath
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

import pyarrow as pa
from pyroaring import BitMap64

from catalog_pipeline.formats.container import Original
from catalog_pipeline.formats.delta.log import Action, AddedFile, Log
from catalog_pipeline.formats.delta.schema import columns_of
from catalog_pipeline.formats.lake.columns import Column, read_columns
from catalog_pipeline.formats.lake.files import unsupported
from catalog_pipeline.formats.lake.positions import stored_vector, vector, without
from catalog_pipeline.model.errors import InputError

_READER_VERSION = 3
# A column of the type `variant` is refused, but the feature is often on in a table that has none.
_READER_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint"),
    *("vacuumProtocolCheck", "variantShredding", "variantType"),
}
_COMMITS_ELSEWHERE = {"coordinatedCommits", "managedCommit"}  # so the log in the folder may be behind
_Z85_TO_BASE85 = str.maketrans(
    string.ascii_letters + ".-:+=^!/*?&<>()[]{}@%$#",
    string.ascii_letters.swapcase() + "!#$%&()*+-;<=>?@^_`{|}~",
)


class DeltaSnapshot:
    def __init__(self, original: Original) -> None:
        self.log = Log(original.files, original.url)
        metadata, has_mapping = self.log.metadata, "columnMapping" in _reader_features(self.log.protocol)
        self.properties: dict[str, str] = dict(metadata.get("configuration") or {})
        self.description: str | None = metadata.get("description")
        self.schema = json.loads(metadata["schemaString"])
        mapping = self.properties.get("delta.columnMapping.mode", "none").lower() if has_mapping else "none"
        columns = columns_of(self.schema, mapping)
        names = [column.field.name.lower() for column in columns]
        self.partitioned_by = [names.index(name.lower()) for name in metadata.get("partitionColumns") or ()]
        # The log has a partition column's values, whatever a data file holds.
        self._in_log: dict[Column, str] = {}
        for at in self.partitioned_by:
            if columns[at].field.type == pa.binary():
                raise unsupported("partition type", "binary")
            name, columns[at] = columns[at].stored_as[0], replace(columns[at], id=None, stored_as=())
            self._in_log[columns[at]] = name.lower()
        self.columns: Sequence[Column] = columns
        self._openers = [self.log.files.opener(file.location) for file in self.log.added.values()]
        if len({key[0] for key in self.log.added}) < len(self._openers):
            raise InputError("its log is damaged: it holds one data file twice")

    def batches(self) -> Iterator[pa.RecordBatch]:
        for file, opener in zip(self.log.added.values(), self._openers, strict=True):
            deleted = self._deleted(file.vector) if file.vector else BitMap64()
            yield from without(deleted, read_columns(opener, self.columns, self._partition_of(file).get))

    @cached_property
    def has_zoned_partitions(self) -> bool:
        """Return whether the log spells times in UTC. Spark takes others to be in its session's zone."""
        texts = (text or "" for file in self.log.added.values() for text in file.partition.values())
        return any(re.fullmatch(r"[\d-]{10}T[\d:.]+Z", text) for text in texts)

    def _partition_of(self, file: AddedFile) -> dict[Column, Any]:
        texts = {name.lower(): text for name, text in file.partition.items()}
        return {column: _parsed(texts.get(name), column.field.type) for column, name in self._in_log.items()}

    def _deleted(self, described: Action) -> BitMap64:
        storage, text = described["storageType"], described["pathOrInlineDv"]
        if storage == "i":
            deleted = vector(_z85(text)[: described["sizeInBytes"]])
        else:
            if storage == "u":
                text = posixpath.join(text[:-20], f"deletion_vector_{UUID(bytes=_z85(text[-20:]))}.bin")
            opener = self.log.files.opener(self.log.location_of(text))
            deleted = stored_vector(opener, described.get("offset") or 1)
        if len(deleted) != described["cardinality"]:
            raise InputError("a deletion vector does not have the number of rows that the log states")
        return deleted


def _reader_features(protocol: Action) -> set[str]:
    """Return the features that a reader needs, or refuse one that is not supported."""
    version = protocol["minReaderVersion"]
    if version > _READER_VERSION:
        raise unsupported("reader version", version)
    readers, writers = (
        {name.removesuffix("-preview") for name in protocol.get(key) or ()}
        for key in ("readerFeatures", "writerFeatures")
    )
    if refused := (readers - _READER_FEATURES) | (writers & _COMMITS_ELSEWHERE):
        raise unsupported("feature", min(refused))
    return {"columnMapping"} if version == 2 else readers


def _parsed(text: str | None, kind: pa.DataType) -> Any:
    if not text:
        return None
    return datetime.fromisoformat(text) if pa.types.is_timestamp(kind) else pa.scalar(text).cast(kind).as_py()


def _z85(text: str) -> bytes:
    return base64.b85decode(text.translate(_Z85_TO_BASE85))
