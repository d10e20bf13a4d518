"""Reads and changes the catalog, a transaction at a time.

Names are sorted here, not by the database: PostgreSQL would sort them by its language.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    delete,
    insert,
    select,
    update,
)

from catalog_pipeline.model.changes import changes
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision
from catalog_pipeline.model.lists import batched
from catalog_pipeline.model.paths import FieldPath, parse_path, show_path
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.database import Database
from catalog_pipeline.store.dataset_rows import DatasetRows, Saving
from catalog_pipeline.store.documents import from_document
from catalog_pipeline.store.inserts import SKIP_KNOWN, insert_all
from catalog_pipeline.store.locks import Lock
from catalog_pipeline.store.tables import (
    datasets,
    decisions,
    fields,
    outcomes,
    revisions,
    unindexed,
    versions,
)

_KEYS_PER_STATEMENT = 500
_REPLACE_DATASET = """ON CONFLICT ("key") DO UPDATE
    SET version = excluded.version, removed = excluded.removed, document = excluded.document"""


@dataclass(frozen=True)
class Version:
    dataset: Dataset  # without metrics
    revision: int
    at: datetime
    author: str
    reason: str


class Store:
    def __init__(self, place: str | Path) -> None:
        self.database = Database(place)

    @contextmanager
    def reading(self) -> Iterator["Catalog"]:
        with self.database.transaction() as connection:
            yield Catalog(connection)

    @contextmanager
    def changing(self, author: str, reason: str) -> Iterator["Changes"]:
        """Open a transaction whose changes are committed together as one revision, or not at all."""
        with self.database.transaction(writing=True) as connection:
            yield Changes(connection, author, reason)

    def lock(
        self, name: str, shared: bool = False, wait: float | None = None
    ) -> AbstractContextManager[Lock]:
        """Hold a lock against other threads, processes and machines.

        It is not re-entrant. It dies with its holder. Raise `BusyError` after `wait` seconds. If the lock is
        lost, `Lock.check`, any change of the catalog in the block, and the block's end raise `StoreError`.
        """
        return self.database.lock(name, shared, wait)


class Catalog:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def datasets(self, platform: str | None = None, with_removed: bool = False) -> dict[str, Dataset]:
        conditions = [datasets.c.platform == platform] if platform else []
        return self._load(*conditions, *([] if with_removed else [~datasets.c.removed]))

    def dataset(self, key: str) -> Dataset:
        return self._load(datasets.c.key == key)[key]

    def datasets_at(self, keys: Sequence[str], with_fields: bool = True) -> dict[str, Dataset]:
        found: dict[str, Dataset] = {}
        for some in batched(keys, _KEYS_PER_STATEMENT):
            found |= self._load(datasets.c.key.in_(some), with_fields=with_fields)
        return found

    def outlines(self, platform: str | None = None) -> dict[str, Dataset]:
        """Return all datasets, removed ones too, without their fields."""
        return self._load(*([datasets.c.platform == platform] if platform else []), with_fields=False)

    def keys(self) -> list[str]:
        """Return the keys of all datasets, removed ones too."""
        return sorted(self.connection.scalars(select(datasets.c.key)))

    def platforms(self) -> list[str]:
        return sorted(self.connection.scalars(select(datasets.c.platform).distinct()))

    def changed_at(self, dataset: Dataset) -> datetime:
        """Return when this version of the dataset was made."""
        version = (versions.c.dataset == dataset.key, versions.c.number == dataset.version)
        at: datetime = self.connection.scalars(select(revisions.c.at).join(versions).where(*version)).one()
        return at

    def history(self, key: str) -> list[Version]:
        query = select(versions, revisions).join(revisions).where(versions.c.dataset == key)
        found = []
        nodes: list[Json] = []
        for row in self.connection.execute(query.order_by(versions.c.number)):
            nodes = nodes if row.document["fields"] is None else row.document["fields"]
            dataset = from_document(row.document, nodes, row.number)
            found.append(Version(dataset, row.revision, row.at, row.author, row.own_reason or row.reason))
        return found

    def decisions(self) -> dict[str, list[Decision]]:
        """Return all that people have decided, by the key of the dataset."""
        found = defaultdict(list)
        for row in self.connection.execute(select(decisions).order_by(decisions.c.id)):
            decision = Decision(parse_path(row.path), row.property, row.value, row.author, row.at)
            found[row.dataset].append(decision)
        return found

    def outcome(self, platform: str, job: str, since: datetime | None = None) -> Json | None:
        query = select(outcomes.c.document).filter_by(platform=platform, job=job)
        found: Json | None = self.connection.scalar(query.where(outcomes.c.at >= since) if since else query)
        return found

    def _load(self, *conditions: ColumnElement[bool], with_fields: bool = True) -> dict[str, Dataset]:
        nodes = defaultdict(list)
        if with_fields:
            query = select(fields.c.dataset, fields.c.document).join(datasets).where(*conditions)
            for key, document in self.connection.execute(query.order_by(fields.c.dataset, fields.c.position)):
                nodes[key].append(document)
        rows = sorted(self.connection.execute(select(datasets).where(*conditions)))
        return {row.key: from_document(row.document, nodes.pop(row.key, []), row.version) for row in rows}


class Changes(Catalog):
    def __init__(self, connection: Connection, author: str, reason: str) -> None:
        super().__init__(connection)
        self.author = author
        self.now = datetime.now(UTC)
        self._reason = reason

    def save(self, dataset: Dataset, stored: Dataset | None) -> bool:
        """Store a dataset in place of `stored`, as read in this transaction. True if that made a version."""
        is_new_version = stored is None or bool(changes(stored, dataset))
        dataset.version = (stored.version if stored else 0) + is_new_version
        if dataset != stored:
            self.save_all([Saving(dataset, stored is not None, is_new_version)])
        return is_new_version

    def save_all(self, savings: Collection[Saving]) -> None:
        """Store many datasets, with their fields and versions, in a few statements."""
        rows = DatasetRows()
        for saving in savings:
            rows.add(saving)
        self.write(rows)

    def write(self, rows: DatasetRows) -> None:
        connection = self.connection
        insert_all(connection, datasets, rows.new)
        insert_all(connection, datasets, rows.known, _REPLACE_DATASET)
        for keys in batched(rows.replaced, _KEYS_PER_STATEMENT):
            connection.execute(delete(fields).where(fields.c.dataset.in_(keys)))
        insert_all(connection, fields, rows.fields)
        numbered = ((key, number, self._revision, *rest) for key, number, *rest in rows.versions)
        insert_all(connection, versions, numbered)
        marks = ((key, platform) for key, platform, *_ in (*rows.new, *rows.known))
        insert_all(connection, unindexed, marks, SKIP_KNOWN)

    def decide(self, key: str, path: FieldPath, name: str, value: Any, author: str | None = None) -> None:
        place = {"dataset": key, "path": show_path(path), "property": name}
        self._put(decisions, place, {"value": value, "author": author or self.author, "at": self.now})

    def undecide(self, key: str, path: FieldPath, name: str) -> None:
        self.connection.execute(delete(decisions).filter_by(dataset=key, path=show_path(path), property=name))

    def record_outcome(self, platform: str, job: str, document: Json) -> None:
        self._put(outcomes, {"platform": platform, "job": job}, {"at": self.now, "document": document})

    def rewrite_outcomes(self, platform: str, rewrite: Callable[[Json], Json]) -> None:
        """Change the documents of a platform's outcomes, and leave their times."""
        for row in self.connection.execute(select(outcomes).filter_by(platform=platform)).all():
            there = update(outcomes).filter_by(platform=platform, job=row.job)
            self.connection.execute(there.values(document=rewrite(row.document)))

    @cached_property
    def _revision(self) -> int:
        row = insert(revisions).values(at=self.now, author=self.author, reason=self._reason)
        number: int = self.connection.execute(row.returning(revisions.c.id)).scalar_one()
        return number

    def _put(self, table: Table, place: Json, values: Json) -> None:
        there = and_(*(table.c[column] == value for column, value in place.items()))
        if not self.connection.execute(update(table).where(there).values(values)).rowcount:
            self.connection.execute(insert(table).values({**place, **values}))
