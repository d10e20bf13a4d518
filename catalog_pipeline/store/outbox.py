"""OpenLineage events that wait to be delivered."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

import lz4.frame
import orjson
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Integer,
    LargeBinary,
    Table,
    delete,
    func,
    insert,
    select,
    update,
)

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.serial import Json, dataset_from_json
from catalog_pipeline.store.columns import Text
from catalog_pipeline.store.tables import datasets, metadata, revisions, versions

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("refusal", Text, index=True),  # why it was set aside; null while it waits
    Column("event", LargeBinary, nullable=False),  # JSON, compressed by LZ4 to about a tenth
    sqlite_autoincrement=True,  # people name events by their number, so none is used twice
)

# For each dataset of files, the last version that has had its event.
announced = Table(
    "announced",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("number", Integer, nullable=False),
)


_LARGEST = 2**31 - 1  # of PostgreSQL's integers
_OVERTAKEN = "; a later event has replaced it"  # the end of its refusal


class Entry(NamedTuple):
    id: int
    event: Json
    refusal: str | None


class Outbox:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, events: Iterable[Json]) -> None:
        """Queue events. Call it in the transaction that stores their cause, so that both or neither stay."""
        self.add_packed(map(packed, events))

    def add_packed(self, events: Iterable[bytes]) -> None:
        if rows := [{"event": event} for event in events]:
            self._connection.execute(insert(outbox), rows)

    def entries(self, limit: int = _LARGEST, refused: bool = False, after: int = 0) -> list[Entry]:
        """Return the oldest events that wait or, with `refused`, that were set aside."""
        query = (
            select(outbox)
            .where(_is(refused), outbox.c.id > after)
            .order_by(outbox.c.id)
            .limit(min(limit, _LARGEST))
        )
        return [
            Entry(row.id, orjson.loads(lz4.frame.decompress(row.event)), row.refusal)
            for row in self._connection.execute(query)
        ]

    def count(self, refused: bool = False) -> int:
        return self._connection.execute(select(func.count(outbox.c.id)).where(_is(refused))).scalar_one()

    def remove(self, ids: Iterable[int]) -> int:
        possible = [id for id in ids if 0 < id <= _LARGEST]
        return self._connection.execute(delete(outbox).where(outbox.c.id.in_(possible))).rowcount

    def clear(self, refused: bool = False) -> int:
        return self._connection.execute(delete(outbox).where(_is(refused))).rowcount

    def set_aside(self, refusals: Mapping[int, str]) -> None:
        for number, refusal in refusals.items():
            self._connection.execute(update(outbox).filter_by(id=number).values(refusal=refusal))

    def mark_overtaken(self, ids: Iterable[int]) -> None:
        """Note that later events have said all that these refused ones would."""
        for number in ids:
            statement = update(outbox).where(outbox.c.id == number, ~outbox.c.refusal.endswith(_OVERTAKEN))
            self._connection.execute(statement.values(refusal=outbox.c.refusal + _OVERTAKEN))

    def bring_back(self) -> list[int]:
        """Queue the refused events again, each in its old place, and return their ids.

        Those that were overtaken are dropped, as they would put an old state over a newer one.
        """
        self._connection.execute(delete(outbox).where(outbox.c.refusal.endswith(_OVERTAKEN)))
        statement = update(outbox).where(_is(refused=True)).values(refusal=None)
        return list(self._connection.scalars(statement.returning(outbox.c.id)))

    def announced(self, platform: str) -> list[str]:
        """Return the keys of the datasets that have had an event."""
        query = select(datasets.c.key).join(announced, announced.c.dataset == datasets.c.key)
        return sorted(self._connection.scalars(query.where(datasets.c.platform == platform)))

    def take_new_versions(self, platform: str) -> list[tuple[Dataset, datetime]]:
        """Mark and return the versions that have had no event, oldest first.

        The caller must add their events in the same transaction.
        """
        query = (
            select(versions, revisions.c.at)
            .select_from(datasets.outerjoin(announced, announced.c.dataset == datasets.c.key))
            .join(versions, versions.c.dataset == datasets.c.key)
            .join(revisions)
            .where(datasets.c.platform == platform, versions.c.number > func.coalesce(announced.c.number, 0))
        )
        rows = sorted(
            self._connection.execute(query), key=lambda row: (row.revision, row.dataset, row.number)
        )
        for key, number in {row.dataset: row.number for row in rows}.items():
            self._connection.execute(delete(announced).filter_by(dataset=key))
            self._connection.execute(insert(announced).values(dataset=key, number=number))
        return [(dataset_from_json(row.document, row.document["fields"], row.number), row.at) for row in rows]


def _is(refused: bool) -> ColumnElement[bool]:
    return outbox.c.refusal.is_not(None) if refused else outbox.c.refusal.is_(None)


def packed(event: Json) -> bytes:
    return bytes(lz4.frame.compress(_encoded(event)))


def _encoded(event: Json) -> bytes:
    try:
        return orjson.dumps(event)
    except TypeError:  # a name that is not valid Unicode, or nesting past orjson's limit
        return json.dumps(event, ensure_ascii=False).encode(errors="replace")
