"""Recognises lake tables by the names of the files that they keep beside their data.

Such a table's data files are not its rows: its log says which files and rows still count, and holds
statistics of their values. Read one by one, the files would bring back deleted people.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from catalog_pipeline.sources.files.volumes.base import Volume

_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ICEBERG_VERSION = rf"0\d{{4}}-{_UUID}(?:\.gz)?\.metadata\.json(?:\.gz)?"
_ICEBERG_MANIFEST = rf"(?:snap-[\d-]+{_UUID}|{_UUID}-m\d+)\.avro"
# What marks a table, as a path from its folder. A name that people choose too, such as `v1.metadata.json` or
# `snapshot-1`, marks none: a table that has data also has manifests.
_MARKS = {
    "Delta": r"_delta_log(?:/.*)?",
    "Hudi": r"\.hoodie(?:/.*)?",
    "Iceberg": rf"metadata/(?:{_ICEBERG_VERSION}|version-hint\.text)|(?:metadata/)?{_ICEBERG_MANIFEST}",
    "Paimon": rf"manifest/manifest-(?:list-)?{_UUID}-\d+",
}
_MARK = re.compile("/(?:" + "|".join(f"(?P<{kind}>{mark})" for kind, mark in _MARKS.items()) + ")$")
_MARKED_FOLDERS = ("_delta_log", ".hoodie", "metadata", "manifest")
_TABLE_SUFFIXES = (".parquet", ".avro", ".metadata.json", ".metadata.json.gz")


class LakeTable(NamedTuple):
    folder: str  # its path in the volume, ending in a slash
    kind: str


def table_marked_by(path: str) -> LakeTable | None:
    """Return the table whose log or metadata lies at this absolute path, if there is one."""
    found = _MARK.search(path)
    return LakeTable(path[: found.start() + 1], str(found.lastgroup)) if found else None


def tables_around(volume: Volume, path: str, files: Iterable[str]) -> Iterator[LakeTable]:
    """Look for tables in the folders above a path, if any of its files could belong to one."""
    if not any(file.endswith(_TABLE_SUFFIXES) for file in files):
        return
    for folder in (str(parent / name) for parent in PurePosixPath(path).parents for name in _MARKED_FOLDERS):
        # Most do not exist, and a login may end at the source. A store that is down fails the next read too.
        with suppress(OSError):
            yield from filter(None, (table_marked_by(f"{folder}/{name}") for name in volume.peek(folder)))


class LakeTables:
    """A set of lake tables that finds the outermost one that holds a file."""

    def __init__(self, tables: Iterable[LakeTable]) -> None:
        self._by_folder = {table.folder: table for table in sorted(set(tables), reverse=True)}

    def holding(self, path: str) -> LakeTable | None:
        found = None
        while self._by_folder and path != (path := posixpath.dirname(path)):
            found = self._by_folder.get(posixpath.join(path, ""), found)
        return found
