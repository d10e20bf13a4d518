"""The tables of the schema repository. An entry never changes once it is stored."""

import hashlib
import json
import os
import threading
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.serial import Json, field_from_json, field_to_json
from catalog_pipeline.store.tables import metadata

schemas = sa.Table(
    "repository_schemas",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("format", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("at", sa.DateTime, nullable=False),
    sa.Column("schema", sa.JSON),
    sa.Column("fields", sa.JSON, nullable=False),
    sa.UniqueConstraint("name", "version"),
)

bindings = sa.Table(
    "repository_bindings",
    metadata,
    sa.Column("topic", sa.Text, primary_key=True),
    sa.Column("is_pattern", sa.Boolean, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("pinned", sa.Integer, sa.ForeignKey("repository_schemas.id")),
)

# One row, which counts the changes. It tells each process when its cache is stale.
generation = sa.Table("repository_generation", metadata, sa.Column("number", sa.Integer, nullable=False))


@dataclass(frozen=True)
class Registered:
    id: int
    name: str
    version: int
    format: str  # of its payloads
    schema: Schema | None  # None for raw
    fields: list[Field] = field(repr=False)


class Summary(NamedTuple):
    id: int
    name: str
    version: int
    format: str
    author: str
    at: datetime


class Binding(NamedTuple):
    topic: str
    is_pattern: bool
    name: str
    pinned: int | None  # an id; None follows the latest version


class Generation:
    """Reads the count of changes on a connection that stays open: opening one takes far longer."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._own = threading.local()

    def read(self) -> int:
        if getattr(self._own, "process", None) == os.getpid():
            with suppress(self._engine.dialect.loaded_dbapi.Error):  # the server may have hung up
                return self._ask()
        pooled = self._engine.raw_connection()
        pooled.detach()  # or the pool would reset it when it is dropped, even broken or after a fork
        self._own.connection, self._own.process = pooled.dbapi_connection, os.getpid()
        return self._ask()

    def _ask(self) -> int:
        with closing(self._own.connection.cursor()) as cursor:
            cursor.execute("SELECT number FROM repository_generation")
            number: int = cursor.fetchall()[0][0]
        self._own.connection.rollback()
        return number


class StoredSchemas:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def find(self, **where: Any) -> Registered | None:
        """The latest entry with these values."""
        query = sa.select(schemas).filter_by(**where).order_by(schemas.c.version.desc()).limit(1)
        if (row := self._connection.execute(query).first()) is None:
            return None
        schema = _schema_from_json(row.schema) if row.schema else None
        return Registered(
            row.id, row.name, row.version, row.format, schema, [*map(field_from_json, row.fields)]
        )

    def summaries(self, **where: Any) -> list[Summary]:
        """By name, the oldest version first."""
        query = sa.select(*schemas.c[Summary._fields]).filter_by(**where)
        rows = self._connection.execute(query.order_by(schemas.c.name, schemas.c.version))
        return [Summary(*row)._replace(at=row.at.replace(tzinfo=UTC)) for row in rows]

    def latest(self) -> dict[str, Summary]:
        return {summary.name: summary for summary in self.summaries()}

    def bindings(self) -> list[Binding]:
        return [Binding(*row) for row in self._connection.execute(sa.select(bindings))]

    def add(
        self, name: str, format: str, schema: Schema | None, fields: list[Field], author: str
    ) -> tuple[Registered, bool]:
        """The entry, and whether it is new."""
        self._count_change()
        document = asdict(schema) if schema else None
        digest = hashlib.sha256(json.dumps([format, document], sort_keys=True).encode()).hexdigest()
        if same := self.find(name=name, digest=digest):
            return same, False
        version = len(self.summaries(name=name)) + 1
        row = sa.insert(schemas).values(
            name=name,
            version=version,
            format=format,
            digest=digest,
            author=author,
            at=datetime.now(UTC).replace(tzinfo=None),
            schema=document,
            fields=[*map(field_to_json, fields)],
        )
        number = self._connection.execute(row.returning(schemas.c.id)).scalar_one()
        return Registered(number, name, version, format, schema, fields), True

    def bind(self, binding: Binding) -> None:
        self.unbind(binding.topic, binding.is_pattern)
        self._connection.execute(sa.insert(bindings).values(binding._asdict()))

    def unbind(self, topic: str, is_pattern: bool) -> bool:
        self._count_change()
        removed = self._connection.execute(sa.delete(bindings).filter_by(topic=topic, is_pattern=is_pattern))
        return bool(removed.rowcount)

    def _count_change(self) -> None:
        """It comes first in a change: in PostgreSQL, the row's lock makes writers take turns."""
        self._connection.execute(sa.update(generation).values(number=generation.c.number + 1))


def _schema_from_json(data: Json) -> Schema:
    references = {name: _schema_from_json(each) for name, each in data["references"].items()}
    return Schema(Language(data["language"]), data["text"], references, data["message"])
