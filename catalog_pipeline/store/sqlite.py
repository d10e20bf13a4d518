"""Connections, transactions, locks and error messages for SQLite."""

import fcntl
import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, NullPool, create_engine, event

from catalog_pipeline.model.errors import StoreError, safe_message
from catalog_pipeline.store.locks import Lock


class SQLite:
    def __init__(self, url: URL, **options: Any) -> None:
        self.name = str(url.database)
        self.engine = create_engine(
            url, poolclass=NullPool, connect_args={"check_same_thread": False}, **options
        )
        event.listen(self.engine, "connect", _configure)

    def begin(self, connection: Connection, writing: bool, wait: float) -> None:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {wait * 1000:.0f}")
        # A writer takes the lock before it reads, so what it read still holds when it commits.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    def cause(self, error: Any) -> str:
        # SQLite's own texts name tables and columns, never a value; those of Python's driver may.
        return str(error) if hasattr(error, "sqlite_errorcode") else type(error).__name__

    def is_mistake(self, error: Any) -> bool:
        return getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)

    @contextmanager
    def lock(self, name: str, shared: bool) -> Iterator[Lock]:
        folder = Path(f"{self.name}.locks")
        try:
            folder.mkdir(exist_ok=True)
            file = (folder / hashlib.sha256(ascii(name).encode()).hexdigest()[:16]).open("a+b")
        except OSError as error:
            raise StoreError(f"store: cannot write in {folder}: {safe_message(error)}") from None

        def take() -> bool:
            try:
                fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True

        with file:
            try:
                yield Lock(name, take, is_held=lambda: not file.closed)
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # closing is not enough while a fork has the file


def _configure(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # we begin transactions ourselves
    connection.execute("PRAGMA busy_timeout = 120000")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA cache_size = -32768")  # in KiB; a batch that spills is synced twice
    # A purged metric must not linger in a free page.
    connection.execute("PRAGMA secure_delete = ON")
