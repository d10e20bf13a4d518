"""A MySQL or MariaDB database."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from catalog_pipeline.sources.databases.server import ServerSnapshot
from catalog_pipeline.sources.databases.snapshot import Relation

# A URL that names no database stands for all but the server's own.
_RELATIONS = sa.text("""
    SELECT t.table_schema, t.table_name, t.table_type, e.transactions
    FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine
    WHERE t.table_type <> 'SEQUENCE' AND COALESCE(
        t.table_schema = DATABASE(),
        t.table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
    )
    ORDER BY 1, 2
""")
_NO_SNAPSHOT = "its storage engine has no snapshots, so its rows are read as they are at the time"


class MysqlSnapshot(ServerSnapshot):
    dialect, extra, driver, null = "mysql", "mysql", "pymysql", "NULL"
    begin = (
        "SET NAMES utf8mb4",
        # The server waits for the reader, which masks between two fetches.
        "SET time_zone = '+00:00', net_write_timeout = 86400, wait_timeout = 86400, lock_wait_timeout = 60",
        "SET sql_select_limit = 18446744073709551615",
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    )

    def listed(self) -> Mapping[tuple[str, str], bool]:
        rows = self.connection.execute(_RELATIONS).all()
        self._changing = {(schema, name) for schema, name, _, transactions in rows if transactions == "NO"}
        return {(schema, name): kind == "VIEW" for schema, name, kind, _ in rows}

    def relations(self) -> list[Relation]:
        found = super().relations()
        for relation in found:
            if (relation.schema, relation.name) in self._changing:
                relation.warning = _NO_SNAPSHOT
        return found

    def spelled(self, column: sa.ColumnClause[Any], kind: Any) -> tuple[sa.ColumnElement[Any], pa.DataType]:
        # SQLAlchemy knows no geometries, which are binary.
        if isinstance(kind, sa.types.NullType) or type(kind).__name__.endswith(("BLOB", "BINARY")):
            return sa.cast(column, sa.LargeBinary), pa.binary()
        exact: sa.ColumnElement[Any] = column
        if isinstance(kind, mysql.BIT):
            exact = sa.cast(column, mysql.INTEGER(unsigned=True))
        elif isinstance(kind, mysql.FLOAT):  # which would be spelled with six digits
            exact = column + sa.literal_column("0e0")
        return sa.cast(exact, sa.Text), pa.string()
