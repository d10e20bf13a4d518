"""Copies a catalog to another database."""

import pkgutil
from importlib import import_module

from sqlalchemy import Connection, MetaData, Table, column, delete, func, insert, select, table, text

from catalog_pipeline import store
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.store.database import Database
from catalog_pipeline.store.repository import generation
from catalog_pipeline.store.tables import metadata

_BATCH = 500
_SQLITE_COUNTERS = table("sqlite_sequence", column("name"), column("seq"))


def all_tables() -> MetaData:
    for module in pkgutil.iter_modules(store.__path__, f"{store.__name__}."):
        import_module(module.name)  # each defines its own
    return metadata


def copy_catalog(source: Database, destination: Database) -> int:
    """Copy a snapshot of the catalog, whole or not at all. Return the number of rows."""
    tables, copied = all_tables().sorted_tables, 0
    with destination.transaction(writing=True) as ours:
        if source.name == destination.name or any(
            ours.execute(select(each).limit(1)).first() for each in tables if each is not generation
        ):
            raise ConfigError(f"{destination.name} holds a catalog already: give an empty database")
        ours.execute(delete(generation))
        with source.transaction() as theirs:
            for each in tables:
                with theirs.execute(select(each).execution_options(yield_per=_BATCH)) as result:
                    for rows in result.partitions():
                        with destination.explained():
                            ours.execute(insert(each), [row._asdict() for row in rows])
                        copied += len(rows)
                if ours.dialect.name == "postgresql":
                    with destination.explained():
                        _continue_numbers(ours, each, _last_number(theirs, each))
                        ours.execute(text(f'ANALYZE "{each.name}"'))
    return copied


def _last_number(connection: Connection, numbered: Table) -> int | None:
    """Return the last id that a table gave out. The outbox's is in a counter, as its rows are deleted."""
    if numbered.dialect_kwargs.get("sqlite_autoincrement") and connection.dialect.name == "sqlite":
        last: int | None = connection.scalar(select(_SQLITE_COUNTERS.c.seq).filter_by(name=numbered.name))
        return last
    id = numbered.autoincrement_column
    return None if id is None else connection.scalar(select(func.max(id)))


def _continue_numbers(connection: Connection, numbered: Table, last: int | None) -> None:
    if last and numbered.autoincrement_column is not None:
        sequence = func.pg_get_serial_sequence(numbered.name, numbered.autoincrement_column.name)
        connection.execute(select(func.setval(sequence, last)))
