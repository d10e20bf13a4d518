"""Finds and reads an Iceberg table's current metadata file, without its catalog."""

import gzip
import io
import json
import posixpath
import re
from collections.abc import Mapping
from typing import Any, BinaryIO, cast

import orjson
from pyiceberg.table.metadata import TableMetadata, TableMetadataUtil

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.lake.files import read_whole, unsupported
from catalog_pipeline.model.errors import InputError

HINT = "metadata/version-hint.text"

_FILE = re.compile(r"metadata/(?:v?(\d+)(?=[-.]))?[^/]*\.metadata\.json(?:\.gz)?")
_LATEST_VERSION = 3
_NEW_TYPE = re.compile(r'"(?:type|element|key|value)": "(variant|unknown|geo[a-z]+|timestamp(?:tz)?_ns)')


def current_metadata(files: Mapping[str, Opener]) -> TableMetadata:
    stated = _read(files[_current_file(files)])
    if stated["format-version"] > _LATEST_VERSION:
        raise unsupported("format version", stated["format-version"])
    if found := _NEW_TYPE.search(json.dumps(stated.get("schemas"))):
        raise unsupported("type", found[1])
    if stated.get("encryption-keys"):
        raise unsupported("feature", "encryption")
    return TableMetadataUtil.parse_obj(stated)


def places_of(metadata: TableMetadata) -> set[str]:
    """Return where the table's folder lay when its files were written."""
    written = [each.manifest_list for each in metadata.snapshots]
    written += [each.metadata_file for each in metadata.metadata_log]
    folders = (posixpath.split(posixpath.dirname(file)) for file in written)
    return {metadata.location, *(place for place, folder in folders if folder == "metadata")}


def _current_file(files: Mapping[str, Opener]) -> str:
    """Return the highest version. Where numbers repeat, as after a table is made anew, return the newest."""
    versions = {found[0]: int(found[1] or 0) for found in map(_FILE.fullmatch, files) if found}
    if not versions:
        raise InputError("it has no metadata file in its folder `metadata`")
    if len({*versions.values()}) == len(versions):
        return max(versions, key=versions.__getitem__)
    times, parents = {}, {}
    for name in versions:
        stated = _read(files[name])
        times[name] = stated["last-updated-ms"], versions[name]
        parents[name] = [each["metadata-file"] for each in stated.get("metadata-log") or ()][-1:]
    newest = max(times, key=times.__getitem__)
    rivals = [name for name in versions if name == newest or parents[name] == parents[newest] != []]
    if len(rivals) > 1 and HINT in files:
        with files[HINT]() as stream:
            hint = stream.read(1024).decode().strip()
        rivals = [name for name in rivals if name.startswith(f"metadata/{hint}")]
    if len(rivals) != 1:
        raise InputError(
            "two metadata files claim to be its latest, and only its catalog knows which was committed; "
            f"write that file's name to {HINT}"
        )
    return rivals[0]


def _read(opener: Opener) -> Any:
    with opener() as stream:
        data = read_whole(stream)
    if data.startswith(b"\x1f\x8b"):
        data = read_whole(cast(BinaryIO, gzip.GzipFile(fileobj=io.BytesIO(data))))
    return orjson.loads(data)
