"""A PostgreSQL database."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import BYTEA, INET

from catalog_pipeline.sources.databases.reflection import qualified
from catalog_pipeline.sources.databases.server import ServerSnapshot
from catalog_pipeline.sources.databases.snapshot import Relation

_SETTINGS = {
    "client_encoding": "UTF8",
    "search_path": "pg_catalog",  # so that each foreign key names its schema
    "datestyle": "ISO, YMD",
    "intervalstyle": "postgres",
    "timezone": "UTC",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "row_security": "off",  # fail, rather than copy a part of a table
    "synchronize_seqscans": "off",  # each pass gives the same order
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "lock_timeout": "60s",
}
# The tables that an extension brings are not the user's. A foreign table counts as a view.
_RELATIONS = sa.text("""
    SELECT n.nspname, c.relname, c.relkind::text, c.relispartition, rn.nspname, root.relname
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_catalog.pg_class root ON root.oid = pg_catalog.pg_partition_root(c.oid)
    LEFT JOIN pg_catalog.pg_namespace rn ON rn.oid = root.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    AND NOT EXISTS (
        SELECT FROM pg_catalog.pg_depend d
        WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e'
    )
    ORDER BY 1, 2
""")


class PostgresSnapshot(ServerSnapshot):
    """A partitioned table is read whole. Any other is read without the tables that inherit from it."""

    dialect, extra, driver, hex_prefix = "postgres", "postgres", "psycopg", r"\x"
    begin = (
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        *(f"SET LOCAL {name} = '{value}'" for name, value in _SETTINGS.items()),
    )

    def listed(self) -> Mapping[tuple[str, str], bool]:
        rows = self.connection.execute(_RELATIONS).all()
        self._plain = {(schema, name) for schema, name, kind, *_ in rows if kind == "r"}
        self._roots = {(row[0], row[1]): qualified(row[4], row[5]) for row in rows if row[3]}
        return {(schema, name): kind in "vmf" for schema, name, kind, *_ in rows}

    def relations(self) -> list[Relation]:
        """Give each partitioned table the keys that only its partitions declare."""
        found = {each.table.name: each for each in super().relations()}
        for (schema, name), root in self._roots.items():
            if (part := found.pop(qualified(schema, name), None)) and root in found:
                whole = found[root].table
                whole.unique += [key for key in (part.table.primary_key, *part.table.unique) if key]
                whole.foreign_keys += part.table.foreign_keys
        return list(found.values())

    def spelled(self, column: sa.ColumnClause[Any], kind: Any) -> tuple[sa.ColumnElement[Any], pa.DataType]:
        if isinstance(kind, BYTEA):
            return sa.cast(column, BYTEA), pa.binary()
        # As text, a single address would gain the length of its netmask.
        is_address = isinstance(kind, INET)
        return sa.func.abbrev(column) if is_address else sa.cast(column, sa.Text), pa.string()

    def select(self, relation: Relation, positions: Sequence[int] | None = None) -> sa.Select[Any]:
        query = super().select(relation, positions)
        is_plain = (relation.schema, relation.name) in self._plain
        return query.with_hint(query.get_final_froms()[0], "ONLY") if is_plain else query

    def attempt(self) -> AbstractContextManager[object]:
        return self.connection.begin_nested()
