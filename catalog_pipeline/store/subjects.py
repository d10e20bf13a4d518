"""Mappings, and what each subject's dataset was made from."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, Table, delete, func, insert, select, update

from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.documents import serialized
from catalog_pipeline.store.inserts import Row, insert_all
from catalog_pipeline.store.tables import mappings, subject_schemas, subjects


class MappingVersion(NamedTuple):
    registry: str
    language: str
    version: int
    document: Json | None  # None if this version deleted it
    file: str | None  # that catalog.yaml named; None if a command set it
    author: str
    at: datetime


class State(NamedTuple):
    stamp_version: int | None  # the stamp that the registry last gave
    stamp_id: str
    language: str | None  # of the last schema that could be read, if there was one
    mapping_version: int | None
    classifier: str  # a digest of the settings that its fields were classified under
    problem: str | None  # why its latest schema cannot be read
    is_removed: bool
    issues: int

    def row(self, key: str, registry: str) -> Row:
        problem = None if self.problem is None else serialized(self.problem)
        return (key, registry, *self._replace(problem=problem))


class StoredSchema(NamedTuple):
    input: str  # for jq
    paths: list[str]  # of the nodes in it
    annotated: dict[str, bool]  # what its own `pii` annotations say, by shown path
    parents: dict[str, str]  # of its nested fields, the outer ones first
    facet: Json
    cuts: list[str]  # the fields whose own fields are left out

    def row(self, key: str) -> Row:
        return (key, self.input, *map(serialized, self[1:]))


class Mappings:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def history(self, registry: str, language: str | None = None) -> list[MappingVersion]:
        """Return the versions of a registry's mappings, or of one schema type's, the oldest first."""
        query = select(mappings).filter_by(registry=registry)
        rows = self._connection.execute(query.filter_by(language=language) if language else query)
        return sorted(MappingVersion(*row) for row in rows)

    def latest(self, registry: str, language: str) -> MappingVersion | None:
        """Return a mapping's last version, even if that deleted it."""
        query = select(mappings).filter_by(registry=registry, language=language)
        row = self._connection.execute(query.order_by(mappings.c.version.desc()).limit(1)).first()
        return MappingVersion(*row) if row else None

    def in_force(self, registry: str) -> dict[str, MappingVersion]:
        """Return a registry's current mappings, by schema type."""
        latest = {found.language: found for found in self.history(registry)}
        return {language: found for language, found in latest.items() if found.document is not None}

    def put(self, registry: str, language: str, document: Json | None, file: str | None, author: str) -> bool:
        """Store a mapping's document, or None to delete it. Return True if that made a new version."""
        place = {"registry": registry, "language": language}
        last = self.latest(registry, language)
        version = last.version if last else 0
        if document == (last and last.document):
            self._connection.execute(update(mappings).filter_by(**place, version=version).values(file=file))
            return False
        now = datetime.now(UTC)
        row = {"version": version + 1, "document": document, "file": file, "author": author, "at": now}
        self._connection.execute(insert(mappings), {**place, **row})
        return True


class Subjects:
    """The stored states and schemas of subjects, by the keys of their datasets."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def states(self, registry: str, keys: Collection[str] | None = None) -> dict[str, State]:
        query = select(subjects.c.dataset, *(subjects.c[name] for name in State._fields))
        query = query.where(subjects.c.registry == registry if keys is None else subjects.c.dataset.in_(keys))
        rows = sorted(map(tuple, self._connection.execute(query).all()))
        return {row[0]: State._make(row[1:]) for row in rows}

    def schemas(self, keys: Collection[str]) -> dict[str, StoredSchema]:
        query = select(subject_schemas).where(subject_schemas.c.dataset.in_(keys))
        return {key: StoredSchema(*values) for key, *values in self._connection.execute(query)}

    def counts(self, registry: str) -> Json:
        issues = subjects.c.issues
        query = select(
            func.count().label("subjects"),
            func.coalesce(func.sum(issues), 0).label("issues"),
            func.count(func.nullif(issues, 0)).label("subjects_with_issues"),
        )
        row = self._connection.execute(query.where(subjects.c.registry == registry, ~subjects.c.is_removed))
        return dict(row.mappings().one())

    def put_states(self, registry: str, states: Mapping[str, State]) -> None:
        self._replace(subjects, [state.row(key, registry) for key, state in states.items()])

    def put_schemas(self, rows: Sequence[Row]) -> None:
        """Store what `StoredSchema.row` gives."""
        self._replace(subject_schemas, rows)

    def _replace(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            self._connection.execute(delete(table).where(table.c.dataset.in_([key for key, *_ in rows])))
            insert_all(self._connection, table, rows)
