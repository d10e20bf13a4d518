"""Inserts many rows with few statements, as SQLAlchemy and the drivers are slow row by row."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import orjson
from sqlalchemy import Connection, Table

from catalog_pipeline.model.lists import batched
from catalog_pipeline.store.columns import Text, escaped

# A value for each of a table's columns, in their order. JSON is given as the text that `serialized` makes.
Row = tuple[Any, ...]

SKIP_KNOWN = "ON CONFLICT DO NOTHING"

_SQLITE_VALUES = 500  # in one statement
_POSTGRESQL_ROWS = 10_000


def insert_all(connection: Connection, table: Table, rows: Iterable[Row], on_conflict: str = "") -> None:
    values, width = list(chain.from_iterable(rows)), len(table.columns)
    if not values:
        return
    for number, column in enumerate(table.columns):
        if isinstance(column.type, Text):
            values[number::width] = escaped(values[number::width], connection.dialect.name)
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    insert = _insert_sqlite if connection.dialect.name == "sqlite" else _insert_postgresql
    insert(connection, table, f'INSERT INTO "{table.name}" ({names}) {{}} {on_conflict}', values)


def _insert_sqlite(connection: Connection, table: Table, statement: str, values: list[Any]) -> None:
    width = len(table.columns)
    row, start = f"({', '.join('?' * width)})", 0
    for count in (_SQLITE_VALUES // width, 1):  # the rest go singly, so that few statements are compiled
        step = count * width
        if groups := [tuple(values[at : at + step]) for at in range(start, len(values) - step + 1, step)]:
            connection.exec_driver_sql(statement.format("VALUES " + ", ".join([row] * count)), groups)
        start += len(groups) * step


def _insert_postgresql(connection: Connection, table: Table, statement: str, values: list[Any]) -> None:
    """Send each column as one JSON array, which both drivers pass on untouched."""
    width = len(table.columns)
    casts = ", ".join(f'"{each.name}"::{type(each.type).__name__}' for each in table.columns)
    names = ", ".join(f'"{each.name}"' for each in table.columns)
    arrays = ", ".join(["json_array_elements_text(%s::json)"] * width)
    statement = statement.format(f"SELECT {casts} FROM ROWS FROM ({arrays}) AS given ({names})")
    for some in batched(values, _POSTGRESQL_ROWS * width):
        columns = tuple(orjson.dumps(some[number::width]).decode() for number in range(width))
        connection.exec_driver_sql(statement, columns)
