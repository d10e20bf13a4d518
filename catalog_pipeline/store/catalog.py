"""Reads and changes the catalog, a transaction at a time."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, and_, delete, insert, select, update

from catalog_pipeline.model.changes import changes
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath, parse_path, show_path
from catalog_pipeline.model.serial import (
    Json,
    dataset_from_json,
    dataset_to_json,
    field_from_json,
    field_to_json,
)
from catalog_pipeline.store.database import connect
from catalog_pipeline.store.tables import datasets, decisions, fields, outcomes, revisions, versions


@dataclass(frozen=True)
class Version:
    dataset: Dataset  # without metrics
    revision: int
    at: datetime
    author: str
    reason: str


class Store:
    def __init__(self, place: str | Path) -> None:
        self._engine = connect(place)

    @contextmanager
    def reading(self) -> Iterator["Catalog"]:
        with self._engine.begin() as connection:
            yield Catalog(connection)

    @contextmanager
    def changing(self, author: str, reason: str) -> Iterator["Changes"]:
        """All that is done here is committed together, as one revision, or not at all."""
        with self._engine.execution_options(writing=True).begin() as connection:
            yield Changes(connection, author, reason)


class Catalog:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def datasets(self, platform: str | None = None, with_removed: bool = False) -> dict[str, Dataset]:
        conditions = [datasets.c.platform == platform] if platform else []
        return self._load(*conditions, *([] if with_removed else [~datasets.c.removed]))

    def dataset(self, key: str) -> Dataset:
        return self._load(datasets.c.key == key)[key]

    def keys(self) -> list[str]:
        """Of all datasets, removed ones too."""
        return list(self.connection.scalars(select(datasets.c.key).order_by(datasets.c.key)))

    def search(
        self, text: str = "", classification: str | None = None, pii: bool | None = None, min_score: float = 0
    ) -> list[tuple[str, Field]]:
        """Leaves, each with the id of its dataset."""
        conditions = [
            fields.c.search_text.contains(word, autoescape=True) for word in text.casefold().split()
        ]
        if classification:
            conditions.append(fields.c.classification == classification)
        if pii is not None:
            conditions.append(fields.c.pii == pii)
        query = (
            select(datasets.c.document["id"].as_string(), fields.c.document)
            .join_from(fields, datasets)
            .where(fields.c.is_leaf, ~datasets.c.removed, fields.c.score >= min_score, *conditions)
            .order_by(fields.c.dataset, fields.c.position)
        )
        return [(name, field_from_json(document)) for name, document in self.connection.execute(query)]

    def history(self, key: str) -> list[Version]:
        query = select(versions, revisions).join(revisions).where(versions.c.dataset == key)
        return [
            Version(
                dataset_from_json(row.document, row.document["fields"], row.number),
                row.revision,
                row.at.replace(tzinfo=UTC),
                row.author,
                row.reason,
            )
            for row in self.connection.execute(query.order_by(versions.c.number))
        ]

    def decisions(self) -> dict[str, list[Decision]]:
        """By the key of their dataset."""
        found = defaultdict(list)
        for row in self.connection.execute(select(decisions)):
            at = row.at.replace(tzinfo=UTC)
            found[row.dataset].append(Decision(parse_path(row.path), row.property, row.value, row.author, at))
        return found

    def outcome(self, platform: str, job: str, since: datetime | None = None) -> Json | None:
        query = select(outcomes.c.document).filter_by(platform=platform, job=job)
        found: Json | None = self.connection.scalar(
            query.where(outcomes.c.at >= since.replace(tzinfo=None)) if since else query
        )

        return found

    def _load(self, *conditions: ColumnElement[bool]) -> dict[str, Dataset]:
        nodes = defaultdict(list)
        query = select(fields.c.dataset, fields.c.document).join(datasets).where(*conditions)
        for key, document in self.connection.execute(query.order_by(fields.c.dataset, fields.c.position)):
            nodes[key].append(document)
        rows = self.connection.execute(select(datasets).where(*conditions).order_by(datasets.c.key))
        return {row.key: dataset_from_json(row.document, nodes[row.key], row.version) for row in rows}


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
        if dataset == stored:
            return False
        document = {"id": dataset.id, **dataset_to_json(dataset)}
        row = {"platform": dataset.platform, "version": dataset.version, "document": document}
        self._put(datasets, {"key": dataset.key}, {**row, "removed": bool(dataset.get("removed"))})
        self.connection.execute(delete(fields).filter_by(dataset=dataset.key))
        rows = [_field_row(dataset, position, node) for position, node in enumerate(dataset.fields.values())]
        if rows:
            self.connection.execute(insert(fields), rows)
        if is_new_version:
            # File names stay out: a partition's value may turn out to be personal.
            nodes = [{**row["document"], "metrics": {}} for row in rows]
            frozen = {**document, "files": [], "checks": [], "fields": nodes}
            version = {"dataset": dataset.key, "number": dataset.version, "revision": self._revision}
            self.connection.execute(insert(versions).values(**version, document=frozen))
        return is_new_version

    def decide(self, key: str, path: FieldPath, name: str, value: Any) -> None:
        place = {"dataset": key, "path": show_path(path), "property": name}
        self._put(decisions, place, {"value": value, "author": self.author, "at": self._stored_now})

    def undecide(self, key: str, path: FieldPath, name: str) -> None:
        self.connection.execute(delete(decisions).filter_by(dataset=key, path=show_path(path), property=name))

    def record_outcome(self, platform: str, job: str, document: Json) -> None:
        self._put(
            outcomes, {"platform": platform, "job": job}, {"at": self._stored_now, "document": document}
        )

    def forget_outcomes(self, platform: str) -> None:
        self.connection.execute(delete(outcomes).filter_by(platform=platform))

    @property
    def _stored_now(self) -> datetime:
        return self.now.replace(tzinfo=None)  # the columns hold UTC

    @cached_property
    def _revision(self) -> int:
        row = insert(revisions).values(at=self._stored_now, author=self.author, reason=self._reason)
        number: int = self.connection.execute(row.returning(revisions.c.id)).scalar_one()
        return number

    def _put(self, table: Table, place: Json, values: Json) -> None:
        there = and_(*(table.c[column] == value for column, value in place.items()))
        if not self.connection.execute(update(table).where(there).values(values)).rowcount:
            self.connection.execute(insert(table).values({**place, **values}))


def _field_row(dataset: Dataset, position: int, node: Field) -> Json:
    return {
        "dataset": dataset.key,
        "position": position,
        "search_text": f"{dataset.id} {show_path(node.path)} {node.get('description') or ''}".casefold(),
        "is_leaf": node.is_leaf,
        "classification": node.classification,
        "pii": node.pii,
        "score": node.verdict.score,
        "document": field_to_json(node),
    }
