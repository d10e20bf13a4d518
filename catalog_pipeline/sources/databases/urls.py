"""Tells the URLs of databases from those of files, without importing a driver."""

import re

from catalog_pipeline.model.errors import ConfigError

# The module and class that read each kind of database, by SQLAlchemy's name for it.
SNAPSHOTS = {
    **dict.fromkeys(("postgresql", "postgres"), "postgresql:PostgresSnapshot"),
    **dict.fromkeys(("mysql", "mariadb"), "mysql:MysqlSnapshot"),
    "sqlite": "sqlite:SqliteSnapshot",
}
_OTHERS = ("mssql", "oracle", "snowflake", "redshift", "bigquery", "duckdb", "db2", "trino", "clickhouse")


def is_database(path: str) -> bool:
    return _kind(path) in (*SNAPSHOTS, *_OTHERS)


def kind_of(url: str) -> str:
    """Return the kind of a database, or raise ConfigError if it cannot be read."""
    if (kind := _kind(url)) not in SNAPSHOTS:
        raise ConfigError(
            f"{kind}:// cannot be read from a read-only snapshot; PostgreSQL, MySQL, MariaDB and SQLite can"
        )
    return kind


def _kind(path: str) -> str:
    found = re.match(r"(\w+)(?:\+\w+)?://", path)
    return found[1].lower() if found else ""
