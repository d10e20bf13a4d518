"""The contract of a live database, as one read-only transaction sees it."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from catalog_pipeline.model.errors import StorageError
from catalog_pipeline.schemas.sql.tables import Table

Batches = Generator["pa.RecordBatch", None, None]


@dataclass
class Relation:
    """A table or a view. Its `table` has no generated columns, which a load would refuse."""

    schema: str
    name: str
    table: Table
    is_view: bool = False
    warning: str | None = None


class Snapshot(ABC):
    """Making one connects and begins the transaction. It never connects again.

    Its errors are `InputError`s that quote neither a value nor the URL.
    """

    dialect: ClassVar[str]  # as sqlglot names it
    # How the database's own loader spells these in CSV.
    null: ClassVar[str] = ""
    hex_prefix: ClassVar[str] = ""

    failure: StorageError | None = None  # why the connection was lost

    @abstractmethod
    def __init__(self, url: str, folder: Path) -> None:
        """Connect. A relative path in the URL starts at `folder`."""

    @abstractmethod
    def relations(self) -> list[Relation]:
        """Return the tables and views, except the system's own."""

    def hold(self, relation: Relation) -> None:  # noqa: B027 - it is optional
        """Keep others from emptying or altering a table until the snapshot ends."""

    @abstractmethod
    def batches(self, relation: Relation, most: int | None = None) -> Batches:
        """Yield exact values in at least one batch. Reading may end after `most` rows."""

    def types(self, relation: Relation) -> dict[int, pa.DataType]:
        """Return, by position, the types that hold all values of columns which `batches` gives as text."""
        return {}

    @abstractmethod
    def close(self) -> None:
        """End the transaction and the connection."""
