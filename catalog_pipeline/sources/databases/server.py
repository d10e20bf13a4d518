"""What the database servers share: SQLAlchemy reflects their tables, and they spell each value as text."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, SAWarning, SQLAlchemyError

from catalog_pipeline.formats.base import bounded_lists
from catalog_pipeline.model.errors import ConfigError, InputError, StorageError, missing_extra
from catalog_pipeline.sources.databases.reflection import Reflected, reflect
from catalog_pipeline.sources.databases.snapshot import Batches, Relation, Snapshot
from catalog_pipeline.sources.databases.typed_columns import arrow_type, fits

_CONNECT_SECONDS = 20
_BATCH_ROWS, _BATCH_BYTES = 20_000, 4 << 20
_FETCHED_ROWS = 1000
# A driver's message may quote the URL or a value, so only its cause is told.
_CAUSES = {
    "authentication failed": "the server refused the user or password",
    "no password supplied": "the server asks for a password",
    "access denied": "the server refused the user or password, or its access to the database",
    "pg_hba.conf": "the server admits no such connection: see its pg_hba.conf",
    "row-level security": "row-level security would hide some of its rows: use a role that bypasses it",
    "denied": "the user may not read it",
    "read-only transaction": "reading it would write to the database",
    "read only transaction": "reading it would write to the database",
    "lock timeout": "another session has locked it",
    "lock wait timeout": "another session has locked it",
    "definition has changed": "it was altered after the run began",
    "unknown database": "the server has no such database",
    "does not exist": "it does not exist",
    "refused": "the server cannot be reached",
    "can't connect": "the server cannot be reached",
    "host": "the server cannot be reached",
    "timeout": "the server did not answer in time",
    "ssl": "the server's TLS is not as the URL demands",
}


class ServerSnapshot(Snapshot):
    extra: ClassVar[str]
    driver: ClassVar[str]  # for a URL that names none
    begin: ClassVar[Sequence[str]]  # the statements that begin the snapshot

    def __init__(self, url: str, folder: Path) -> None:
        engine = self._engine(url)
        try:
            self.connection = engine.connect()
            for statement in self.begin:
                self.connection.exec_driver_sql(statement)
        except (SQLAlchemyError, TypeError, ValueError, RuntimeError) as error:
            raise StorageError(_cause(error)) from None
        self._reflected: dict[str, Reflected] = {}

    @abstractmethod
    def listed(self) -> Mapping[tuple[str, str], bool]:
        """Return for each schema and name whether it is a view."""

    @abstractmethod
    def spelled(self, column: sa.ColumnClause[Any], kind: Any) -> tuple[sa.ColumnElement[Any], pa.DataType]:
        """Return an expression for a column's exact values, and whether it gives text or bytes."""

    def relations(self) -> list[Relation]:
        with self._explained(), warnings.catch_warnings(action="ignore", category=SAWarning):
            found = list(reflect(self.connection, self.listed()))
        self._reflected = {each.relation.table.name: each for each in found}
        return [each.relation for each in found]

    def hold(self, relation: Relation) -> None:
        with self._explained():
            self.connection.execute(self.select(relation).limit(0)).close()

    def batches(self, relation: Relation, most: int | None = None) -> Batches:
        return self._read(relation, range(len(relation.table.columns)), most)

    def types(self, relation: Relation) -> dict[int, pa.DataType]:
        """Read the dates, times and decimals, whose Arrow types lack such values as infinity."""
        stated = (arrow_type(column.type, self.dialect) for column in relation.table.columns)
        found = {at: kind for at, kind in enumerate(stated) if kind}
        doubtful = [
            at for at, kind in found.items() if pa.types.is_temporal(kind) or pa.types.is_decimal(kind)
        ]
        for batch in self._read(relation, doubtful, None) if doubtful else ():
            for at, texts in zip(doubtful, batch.columns, strict=True):
                if at in found and not fits(texts, found[at]):
                    del found[at]
        return found

    def close(self) -> None:
        with suppress(SQLAlchemyError):
            self.connection.close()

    def select(self, relation: Relation, positions: Sequence[int] | None = None) -> sa.Select[Any]:
        columns = self._columns(relation)
        chosen = range(len(columns)) if positions is None else positions
        source = sa.table(_quoted(relation.name), schema=_quoted(relation.schema))
        return sa.select(*(columns[at][0].label(f"c{at}") for at in chosen)).select_from(source)

    def attempt(self) -> AbstractContextManager[object]:
        """Return a context after whose failure the snapshot can still be read."""
        return nullcontext()

    def _columns(self, relation: Relation) -> list[tuple[sa.ColumnElement[Any], pa.DataType]]:
        kinds = self._reflected[relation.table.name].types
        return [self.spelled(sa.column(_quoted(name)), kind) for name, kind in kinds.items()]

    def _read(self, relation: Relation, positions: Sequence[int], most: int | None) -> Batches:
        columns, own = self._columns(relation), relation.table.columns
        schema = pa.schema((own[at].name, columns[at][1]) for at in positions)
        query = self.select(relation, positions).limit(most).execution_options(stream_results=True)
        with self._explained(), self.connection.execute(query) as result:
            for rows in bounded_lists(_sized_rows(result), _BATCH_ROWS, _BATCH_BYTES):
                values = zip(*rows, strict=True) if rows else [()] * len(schema)
                yield pa.record_batch(list(map(pa.array, values, schema.types)), schema=schema)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if self.failure:
            raise self.failure
        try:
            with self.attempt():
                yield
        except SQLAlchemyError as error:
            if self.connection.invalidated:
                self.failure = StorageError(
                    "the connection to the database was lost, and its snapshot with it"
                )
                raise self.failure from None
            raise InputError(_cause(error), transient=True) from None

    def _engine(self, text: str) -> sa.Engine:
        try:
            url = sa.make_url(text)
            if "@" in (url.host or "") + (url.database or ""):
                raise ValueError
            kind, _, driver = url.drivername.lower().partition("+")
            kind = "postgresql" if kind == "postgres" else kind
            url = url.set(drivername=f"{kind}+{driver or self.driver}")
            url = url.set(query={"connect_timeout": str(_CONNECT_SECONDS), **url.query})
            return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
        except ImportError:
            if driver in ("", self.driver):
                raise missing_extra(f"{kind}://", self.extra) from None
            raise ConfigError(
                f"{driver} is not installed: write {kind}:// and use catalog-pipeline[{self.extra}]"
            ) from None
        except (ArgumentError, ValueError):
            raise ConfigError(
                "give a URL like KIND://USER:PASSWORD@HOST:PORT/DATABASE, with its password percent-encoded"
            ) from None


def _sized_rows(result: sa.Result[Any]) -> Iterator[tuple[Sequence[Any], int]]:
    """Yield rows with their sizes. The larger they are, the fewer are fetched at once."""
    count = 8
    while rows := result.fetchmany(count):
        sizes = [8 * len(row) + sum(map(len, filter(None, row))) for row in rows]
        yield from zip(rows, sizes, strict=True)
        count = min(2 * count, _FETCHED_ROWS, _BATCH_BYTES // max(sizes) + 1)


def _quoted(name: str) -> sa.quoted_name:
    return sa.quoted_name(name, quote=True)


def _cause(error: Exception) -> str:
    cause = error.orig if isinstance(error, DBAPIError) else error
    said = str(cause).lower()
    return next(
        (text for words, text in _CAUSES.items() if words in said),
        f"the database gave an error ({type(cause).__name__}; its text is withheld, as it may quote data)",
    )
