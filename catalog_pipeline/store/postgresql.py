"""Connections, transactions, locks and error messages for PostgreSQL."""

import hashlib
import logging
import os
import re
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from catalog_pipeline.model.errors import ConfigError, missing_extra
from catalog_pipeline.store.locks import Lock

_WRITER_LOCK = 0x0B0C00  # any number will do, as long as all processes use the same

# Each side notices within a minute that the other's machine is gone, and the server then frees its locks.
_CLIENT_SETTINGS = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
    "client_encoding": "utf8",
    "fallback_application_name": "catalog-pipeline",
}
_SERVER_SETTINGS = """
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 60000
"""

# A writer must see what the one before it committed.
_WRITING = f"""
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {{wait:.0f}};
    SELECT pg_advisory_xact_lock({_WRITER_LOCK})
"""
# A reader sees one state. Its statements are short, and their best plan depends on what is sought.
_READING = """
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL jit = off; SET LOCAL plan_cache_mode = force_custom_plan
"""

# The server's own texts can quote rows. A failed connection has no SQLSTATE, so it is known by its words.
_MISTAKES = {
    "^42501": "the user lacks a privilege",
    "^3F000": "the user has no schema to make tables in",
    "authentication failed|no password supplied|role .* does not exist": "the user or password is refused",
    "database .* does not exist": "there is no such database: make it with `createdb`",
    "pg_hba.conf|permission denied for database": "the server does not admit this user from here",
    "certificate|does not support SSL": "TLS cannot be set up: check `sslmode` and the certificates",
    "invalid .*(option|value|dsn)|bad value": "the URL has a wrong option",
}
_OUTAGES = {
    "^53100": "the server's disk is full",
    "^55P03": "another writer kept it locked for too long",
    "^57014": "the server cancelled a statement",
    "^25006": "the server is read-only",
    "^54000": "a name is too long to be indexed",
    "^(?!08|57P|25P03)[0-9A-Z]{5}": "a statement failed with SQLSTATE {state}",
    "too many|connection slots": "the server has too many connections",
    "host name|resolve host": "the host's name is not known",
    "timeout expired": "the server does not answer",
    "": "the server cannot be reached",
}

_engines: "weakref.WeakSet[Engine]" = weakref.WeakSet()


class PostgreSQL:
    def __init__(self, url: URL, **options: Any) -> None:
        self.name = f"PostgreSQL at {url.host or 'its socket'}:{url.port or 5432}/{url.database or ''}"
        driver = url.drivername.partition("+")[2] or "psycopg"
        if driver not in ("psycopg", "psycopg2"):
            raise ConfigError("store: the driver must be psycopg or psycopg2; plain postgresql:// will do")
        url = url.set(drivername=f"postgresql+{driver}", query={**_CLIENT_SETTINGS, **url.query})
        try:
            self.engine = create_engine(url, pool_pre_ping=True, pool_size=3, max_overflow=-1, **options)
        except ImportError:
            raise missing_extra("store: PostgreSQL", "postgres") from None
        event.listen(self.engine, "connect", _configure)
        logging.getLogger("psycopg").setLevel(logging.ERROR)  # its warnings repeat the server's texts
        _engines.add(self.engine)
        weakref.finalize(self, self.engine.dispose)

    def begin(self, connection: Connection, writing: bool, wait: float) -> None:
        connection.exec_driver_sql(_WRITING.format(wait=wait * 1000) if writing else _READING)

    def cause(self, error: Any) -> str:
        state, known = _state(error), _MISTAKES | _OUTAGES
        return next(text for sign, text in known.items() if _shows(error, sign)).format(state=state)

    def is_mistake(self, error: Any) -> bool:
        return any(_shows(error, sign) for sign in _MISTAKES)

    @contextmanager
    def lock(self, name: str, shared: bool) -> Iterator[Lock]:
        """Yield an advisory lock on a connection of its own. The lock ends with that connection."""
        key = int.from_bytes(hashlib.sha256(ascii(name).encode()).digest()[:7])
        kind = "_shared" * shared
        with closing(self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")) as own:
            own.detach()
            own.exec_driver_sql("SET idle_session_timeout = 0")
            holder = own.exec_driver_sql("SELECT pg_backend_pid()").scalar()

            def take() -> bool:
                return bool(own.exec_driver_sql(f"SELECT pg_try_advisory_lock{kind}({key})").scalar())

            try:
                yield Lock(name, take, is_held=lambda: self._holds(holder, key))
            finally:
                with suppress(DBAPIError):  # the server ends a closed session only a moment later
                    own.exec_driver_sql("SELECT pg_advisory_unlock_all()")

    def _holds(self, holder: int | None, key: int) -> bool:
        """Say whether the holder has the lock. It asks on a new connection, so any thread or fork may."""
        query = f"""SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted
            AND pid = {holder} AND classid = {key >> 32} AND objid = {key & 0xFFFFFFFF}"""
        with suppress(DBAPIError), self.engine.connect() as connection:
            return bool(connection.exec_driver_sql(query).scalar())
        return False


def _configure(connection: Any, _record: Any) -> None:
    if connection.info.parameter_status("server_encoding") != "UTF8":
        connection.close()
        raise ConfigError("store: the database's encoding must be UTF8")
    with connection.cursor() as cursor:
        cursor.execute(_SERVER_SETTINGS)
    connection.commit()


def _state(error: Any) -> str | None:
    return getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)


def _shows(error: Any, sign: str) -> bool:
    return bool(re.search(sign, _state(error) or f" {error}"))


def _leave_connections_to_parent() -> None:
    for engine in _engines:
        engine.dispose(close=False)


os.register_at_fork(after_in_child=_leave_connections_to_parent)
