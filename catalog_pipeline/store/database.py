"""Connects to the catalog database and brings it up to date."""

from importlib import import_module
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, NullPool, Table, create_engine, event
from sqlalchemy.exc import ArgumentError, DatabaseError

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.store.documents import deserialized, serialized

_LOCK_WAIT_SECONDS = 120
_WRITER_LOCK = 0x0B0C00  # any number will do, as long as all processes use the same


def connect(place: str | Path) -> Engine:
    """To a database URL, or a SQLite file."""
    url = URL.create("sqlite", database=str(place)) if isinstance(place, Path) else place
    try:
        # Without `hide_parameters`, an error would quote the values of its statement.
        engine = create_engine(
            url,
            hide_parameters=True,
            poolclass=NullPool,
            json_serializer=serialized,
            json_deserializer=deserialized,
        )
    except (ArgumentError, ImportError) as error:
        raise ConfigError(f"store: cannot use this URL ({type(error).__name__})") from None
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _configure_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
    elif engine.dialect.name == "postgresql":
        event.listen(engine, "begin", _begin_postgresql)
    try:
        _migrate(engine)
    except DatabaseError as error:
        raise ConfigError(f"store: cannot open the database: {error.orig}") from None
    return engine


def upsert(connection: Connection, table: Table) -> Any:
    """An insert that takes `on_conflict_do_nothing` or `on_conflict_do_update`, alike in both databases."""
    return import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)


def _migrate(engine: Engine) -> None:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    with engine.execution_options(writing=True).begin() as connection:
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError:
            raise ConfigError("store: the catalog was written by a newer catalog-pipeline; upgrade") from None


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # we begin transactions ourselves
    connection.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA cache_size = -32768")  # in KiB; a batch that spills is synced twice
    # A purged metric must not linger in a free page.
    connection.execute("PRAGMA secure_delete = ON")


def _begin_sqlite(connection: Connection) -> None:
    # A writer takes the lock before it reads, so what it read still holds when it commits.
    is_writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if is_writing else "BEGIN")


def _begin_postgresql(connection: Connection) -> None:
    if connection.get_execution_options().get("writing"):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")
