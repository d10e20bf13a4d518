"""Lists the data and delete files of an Iceberg snapshot.

fastavro reads the manifests, since pyiceberg's entries lack the place of a deletion vector.
"""

import io
from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any, NamedTuple
from uuid import UUID

import fastavro
from pyiceberg.manifest import DataFileContent, ManifestEntryStatus
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.utils.datetime import date_to_days, datetime_to_micros, time_to_micros

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.lake.files import TableFiles, read_whole, unsupported
from catalog_pipeline.model.errors import InputError

_CUT_SHORT = "one of its manifests is cut short"


class Entry(NamedTuple):
    content: DataFileContent
    name: str | None  # in the table's folder
    open: Opener
    rows: int
    sequence: int
    spec_id: int
    partition: tuple[Any, ...]
    equality_ids: tuple[int, ...]
    referenced: str | None  # the name of the one data file that it deletes from
    vector_offset: int | None


def live_entries(snapshot: Snapshot, files: TableFiles) -> Iterator[Entry]:
    manifests = _records(files.opener(snapshot.manifest_list))
    if not manifests and snapshot.summary and int(snapshot.summary["total-records"] or 0):
        raise InputError(_CUT_SHORT)
    for manifest in manifests:
        entries = _records(files.opener(manifest["manifest_path"]))
        if len(entries) < sum(count or 0 for key, count in manifest.items() if key.endswith("_files_count")):
            raise InputError(_CUT_SHORT)
        for entry in entries:
            if entry["status"] != ManifestEntryStatus.DELETED:
                yield _entry(entry, manifest, files)


def plain(value: Any) -> Any:
    """Return a value as Iceberg stores it: a date or a time as a number, and a UUID as bytes."""
    match value:
        case datetime():
            return datetime_to_micros(value)
        case date():
            return date_to_days(value)
        case time():
            return time_to_micros(value)
        case UUID():
            return value.bytes
    return value


def _entry(entry: dict[str, Any], manifest: dict[str, Any], files: TableFiles) -> Entry:
    file, sequence = entry["data_file"], entry.get("sequence_number")
    kind, referenced = file["file_format"].upper(), file.get("referenced_data_file")
    if kind not in ("PARQUET", "PUFFIN"):
        raise unsupported("file format", kind)
    if file.get("key_metadata"):
        raise unsupported("feature", "encryption")
    return Entry(
        DataFileContent(file.get("content") or 0),
        files.name_of(file["file_path"]),
        files.opener(file["file_path"]),
        file["record_count"],
        manifest.get("sequence_number", 0) if sequence is None else sequence,
        manifest["partition_spec_id"],
        tuple(map(plain, file["partition"].values())),
        tuple(file.get("equality_ids") or ()),
        files.name_of(referenced) if referenced else None,
        file["content_offset"] if kind == "PUFFIN" else None,
    )


def _records(opener: Opener) -> list[Any]:
    with opener() as stream:
        return list(fastavro.reader(io.BytesIO(read_whole(stream))))
