"""Plain SQL dumps and scripts of PostgreSQL, MySQL, MariaDB and SQLite."""

from catalog_pipeline.formats.format import Format

SQL = Format(
    "sql",
    [".sql", ".dump", ".pgsql", ".psql", ".mysql", ".ddl"],
    container=f"{__name__}.dump:SqlDump",
    reader=f"{__name__}.reader:RunReader",
    in_matrix=False,
)
