"""Connects to the catalog database, brings it up to date, and says in one line what went wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from catalog_pipeline.model.errors import ConfigError, StoreError
from catalog_pipeline.store.documents import deserialized, serialized
from catalog_pipeline.store.locks import Lock
from catalog_pipeline.store.postgresql import PostgreSQL
from catalog_pipeline.store.sqlite import SQLite

_WRITER_WAIT_SECONDS = 120
_MIGRATIONS = Path(__file__).parent / "migrations"

_held: ContextVar[tuple[Lock, ...]] = ContextVar("held", default=())


class _MistakeError(StoreError, ConfigError):
    """A failure to open the store that waiting will not mend, such as a wrong password."""


class Database:
    def __init__(self, place: str | Path) -> None:
        """Open the database at a URL or in a SQLite file, and migrate it."""
        self._kind = _connect(place)
        self.name, self.engine = self._kind.name, self._kind.engine
        with self.explained(is_opening=True):
            self._migrate()

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[Connection]:
        """Open a transaction. Writers take turns, and one that has lost a lock commits nothing."""
        with self.explained(), self._begin(writing) as connection:
            yield connection
            for lock in _held.get() if writing else ():
                lock.check()

    @contextmanager
    def lock(self, name: str, shared: bool, wait: float | None) -> Iterator[Lock]:
        with self.explained(), self._kind.lock(name, shared) as lock:
            lock.acquire(wait)
            _held.set((*_held.get(), lock))
            try:
                yield lock
                lock.check()
            finally:
                _held.set(tuple(other for other in _held.get() if other is not lock))

    @contextmanager
    def explained(self, is_opening: bool = False) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            original = getattr(error, "orig", error)
            kind = _MistakeError if is_opening and self._kind.is_mistake(original) else StoreError
            raise kind(f"store: cannot use {self.name}: {self._kind.cause(original)}") from None

    @contextmanager
    def _begin(self, writing: bool) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            self._kind.begin(connection, writing, _WRITER_WAIT_SECONDS)
            yield connection

    def _migrate(self) -> None:
        """Migrate the database. If it is up to date, neither load Alembic nor wait for a writer."""
        latest = max(file.name[1:4] for file in _MIGRATIONS.glob("versions/v*.py"))
        with self._begin(writing=False) as connection:
            if _revision(connection) == latest:
                return
        with self._begin(writing=True) as connection:
            _upgrade(connection)


def upsert(connection: Connection, table: Table) -> Any:
    """Return an insert that takes `on_conflict_do_nothing` or `on_conflict_do_update`."""
    return import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)


def _connect(place: str | Path) -> SQLite | PostgreSQL:
    kinds: dict[str, type[SQLite | PostgreSQL]] = {
        "sqlite": SQLite,
        "postgresql": PostgreSQL,
        "postgres": PostgreSQL,
    }
    try:
        url = URL.create("sqlite", database=str(place)) if isinstance(place, Path) else make_url(place)
        # The rest of such a password would be taken for the host, and be shown.
        if url.password is not None and str(place).split(":", 2)[2].count("@") > 1:
            raise ConfigError("store: write an @ in the URL's password as %40, or set PGPASSWORD instead")
        # Without `hide_parameters`, an error would quote the values of its statement.
        return kinds[url.get_backend_name()](
            url, hide_parameters=True, json_serializer=serialized, json_deserializer=deserialized
        )
    except (ArgumentError, KeyError, ValueError):
        raise ConfigError("store: give a URL like postgresql://USER:PASSWORD@HOST:5432/DATABASE") from None


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError:
        raise ConfigError("store: the catalog was written by a newer catalog-pipeline; upgrade") from None
