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
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.serial import Json, field_from_json, field_to_json
from catalog_pipeline.store.columns import Text, Utc
from catalog_pipeline.store.database import Database
from catalog_pipeline.store.tables import metadata

schemas = sa.Table(
    "repository_schemas",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("format", Text, nullable=False),
    sa.Column("digest", Text, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("at", Utc, nullable=False),
    sa.Column("schema", sa.JSON),
    sa.Column("fields", sa.JSON, nullable=False),
    sa.UniqueConstraint("name", "version"),
)

bindings = sa.Table(
    "repository_bindings",
    metadata,
    sa.Column("topic", Text, primary_key=True),
    sa.Column("is_pattern", sa.Boolean, primary_key=True),
    sa.Column("name", Text, nullable=False),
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

    def identity(self) -> Json:
        return {"id": self.id, "name": self.name, "version": self.version, "format": self.format}

    def to_json(self) -> Json:
        """Return the entry with its schema and fields, as the CLI and the API show it."""
        fields = [
            {
                "path": show_path(node.path),
                "type": node.type.value,
                "repeated": node.repeated,
                "nullable": node.nullable,
                "description": node.get("description"),
            }
            for node in self.fields
        ]
        return {**self.identity(), "schema": self.schema and asdict(self.schema), "fields": fields}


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
    """Reads the count of changes on a connection that stays open: a transaction takes far longer."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._own: dict[int, tuple[threading.Lock, Any]] = {}  # by process

    def read(self) -> int:
        if own := self._own.get(os.getpid()):
            with suppress(self._database.engine.dialect.loaded_dbapi.Error):  # the server may have hung up
                return _ask(*own)
        with self._database.explained():
            pooled = self._database.engine.raw_connection()
            pooled.detach()  # or the pool would reset it when it is dropped, even broken or after a fork
            own = self._own[os.getpid()] = threading.Lock(), pooled.dbapi_connection
            return _ask(*own)


def _ask(turn: threading.Lock, connection: Any) -> int:
    with turn, closing(connection.cursor()) as cursor:
        cursor.execute("SELECT number FROM repository_generation")
        number: int = cursor.fetchall()[0][0]
        connection.rollback()
    return number


class StoredSchemas:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def find(self, **where: Any) -> Registered | None:
        """Return the latest entry that has these values, or None."""
        query = sa.select(schemas).filter_by(**where).order_by(schemas.c.version.desc()).limit(1)
        if (row := self._connection.execute(query).first()) is None:
            return None
        schema = _schema_from_json(row.schema) if row.schema else None
        return Registered(
            row.id, row.name, row.version, row.format, schema, [*map(field_from_json, row.fields)]
        )

    def summaries(self, **where: Any) -> list[Summary]:
        """List the entries that have these values, by name and then by version."""
        query = sa.select(*schemas.c[Summary._fields]).filter_by(**where)
        found = (Summary(*row) for row in self._connection.execute(query))
        return sorted(found, key=lambda summary: (summary.name, summary.version))

    def latest(self) -> dict[str, Summary]:
        return {summary.name: summary for summary in self.summaries()}

    def bindings(self) -> list[Binding]:
        return [Binding(*row) for row in self._connection.execute(sa.select(bindings))]

    def add(
        self, name: str, format: str, schema: Schema | None, fields: list[Field], author: str
    ) -> tuple[Registered, bool]:
        """Store a schema unless its name has it already. Return the entry, and whether it is new."""
        document = asdict(schema) if schema else None
        digest = hashlib.sha256(json.dumps([format, document], sort_keys=True).encode()).hexdigest()
        if same := self.find(name=name, digest=digest):
            return same, False
        self._count_change()
        version = len(self.summaries(name=name)) + 1
        row = sa.insert(schemas).values(
            name=name,
            version=version,
            format=format,
            digest=digest,
            author=author,
            at=datetime.now(UTC),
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
        self._connection.execute(sa.update(generation).values(number=generation.c.number + 1))


def _schema_from_json(data: Json) -> Schema:
    references = {name: _schema_from_json(each) for name, each in data["references"].items()}
    return Schema(Language(data["language"]), data["text"], references, data["message"])
