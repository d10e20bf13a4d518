"""Keeps the connections to Dagster's event log in SQLite open while many events are stored."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any

import dagster as dg
from sqlalchemy import Connection, Engine, create_engine, event

_INDEX = "index"  # the database beside those of the runs
_BUSY_SECONDS = 30


@contextmanager
def kept_connections(instance: dg.DagsterInstance) -> Iterator[None]:
    """Spare each event its new engines, which take several times as long as storing it."""
    storage: Any = instance.event_log_storage
    if not hasattr(storage, "conn_string_for_shard") or "run_connection" in vars(storage):
        yield
        return
    engines, connect_once = dict[str, Engine](), storage.run_connection

    def connect(run_id: str) -> AbstractContextManager[Connection]:
        if run_id not in engines:
            with connect_once(run_id):  # Dagster makes the tables
                engines[run_id] = _engine(storage.conn_string_for_shard(run_id))
            stack.callback(engines[run_id].dispose)
        return engines[run_id].begin()

    with ExitStack() as stack:
        storage.run_connection, storage.index_connection = connect, lambda: connect(_INDEX)
        storage.has_table = cache(storage.has_table)  # it is asked for each result of a check
        try:
            yield
        finally:
            del storage.run_connection, storage.index_connection, storage.has_table


def _engine(url: str) -> Engine:
    engine = create_engine(url, connect_args={"timeout": _BUSY_SECONDS})
    # A power cut may then lose the last events, which the next run or the sensor tells again.
    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = NORMAL"))
    return engine
