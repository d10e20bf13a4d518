"""Gives stored datasets other names, and rewrites the texts about them, so that no trace of the old stays."""

from collections.abc import Callable, Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, update

from catalog_pipeline.store.access import audit, discoveries
from catalog_pipeline.store.database import upsert
from catalog_pipeline.store.index import Index
from catalog_pipeline.store.index_rows import IndexRows
from catalog_pipeline.store.index_tables import outcome_parts
from catalog_pipeline.store.outbox import announced
from catalog_pipeline.store.tables import datasets, decisions, fields, outcomes, unindexed, versions

_PARTS_OF_A_DATASET = (fields, versions, decisions)


def move_dataset(connection: Connection, old: str, new: str) -> None:
    """Give a dataset's rows a key that no dataset has. Its versions are announced again, by the new name."""
    row = connection.execute(select(datasets).filter_by(key=old)).one()
    connection.execute(insert(datasets).values(row._asdict() | {"key": new}))
    for table in _PARTS_OF_A_DATASET:
        connection.execute(update(table).filter_by(dataset=old).values(dataset=new))
    delete_dataset(connection, old)
    _index_again(connection, row.platform, [new])


def delete_dataset(connection: Connection, key: str) -> None:
    """Delete a dataset with its history."""
    Index(connection).put([key], IndexRows())
    for table in (*_PARTS_OF_A_DATASET, announced, unindexed):
        connection.execute(delete(table).filter_by(dataset=key))
    connection.execute(delete(datasets).filter_by(key=key))


def rewrite_platform(connection: Connection, platform: str, change: Callable[[Any], Any]) -> None:
    """Change all that is stored about a platform: datasets, history, decisions, outcomes and audit log."""
    keys = select(datasets.c.key).filter_by(platform=platform)
    changed = {
        row.key for row in _rewrite(connection, datasets, "document", datasets.c.key.in_(keys), change)
    }
    for table, column in ((fields, "document"), (versions, "document"), (decisions, "path")):
        changed |= {
            row.dataset for row in _rewrite(connection, table, column, table.c.dataset.in_(keys), change)
        }
    _index_again(connection, platform, changed)
    _rewrite(connection, outcomes, "document", outcomes.c.platform == platform, change)
    connection.execute(delete(outcome_parts).filter_by(platform=platform))  # the next reader cuts them again
    _rewrite(connection, audit, "details", audit.c.name == platform, change)
    for column in ("failures", "problems"):
        _rewrite(connection, discoveries, column, discoveries.c.source == platform, change)


def _rewrite(
    connection: Connection,
    table: Table,
    column: str,
    where: ColumnElement[bool],
    change: Callable[[Any], Any],
) -> list[Any]:
    """Change one column of some rows, and return those that it changed."""
    rows = ((row, change(getattr(row, column))) for row in connection.execute(select(table).where(where)))
    changed = [(row, new) for row, new in rows if new != getattr(row, column)]
    for row, new in changed:
        place = {each.name: getattr(row, each.name) for each in table.primary_key}
        connection.execute(update(table).filter_by(**place).values({column: new}))
    return [row for row, _ in changed]


def _index_again(connection: Connection, platform: str, keys: Collection[str]) -> None:
    for key in keys:
        Index(connection).put([key], IndexRows())
        mark = upsert(connection, unindexed).values(dataset=key, platform=platform)
        connection.execute(mark.on_conflict_do_nothing())
