"""A SQLite database that other programs may be using."""

from pathlib import Path
from urllib.parse import unquote

import apsw
import pyarrow as pa

from catalog_pipeline.formats.sqlite.connection import distrust, explained
from catalog_pipeline.formats.sqlite.rows import arrow_schema, batches
from catalog_pipeline.formats.sqlite.schema import StoredTable, read_schema
from catalog_pipeline.model.datasets import MAIN_SCHEMA
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.sources.databases.snapshot import Batches, Relation, Snapshot

_BUSY_MILLISECONDS = 10_000


class SqliteSnapshot(Snapshot):
    """It runs no view, since a file's schema is not to be trusted."""

    dialect = "sqlite"

    def __init__(self, url: str, folder: Path) -> None:
        name = unquote(url.partition(":///")[2].partition("?")[0]).removeprefix("file:")
        if not (path := folder / name).is_file():
            raise InputError("there is no such file: write sqlite:///relative.db or sqlite:////absolute.db")
        with explained():
            self._database = apsw.Connection(str(path), apsw.SQLITE_OPEN_READONLY)
            self._database.set_busy_timeout(_BUSY_MILLISECONDS)
            distrust(self._database, None)
            self._database.execute("PRAGMA temp_store = MEMORY; BEGIN")
            self._tables: dict[str, StoredTable] = read_schema(self._database).tables
        self._types: dict[str, pa.Schema] = {}

    def relations(self) -> list[Relation]:
        return [Relation(MAIN_SCHEMA, name, table) for name, table in self._tables.items() if table.has_rows]

    def batches(self, relation: Relation, most: int | None = None) -> Batches:
        table = self._tables[relation.name]
        with explained():
            if table.name not in self._types:
                self._types[table.name] = arrow_schema(self._database, table)
            yield from batches(self._database, table, self._types[table.name])

    def close(self) -> None:
        self._database.close(True)
