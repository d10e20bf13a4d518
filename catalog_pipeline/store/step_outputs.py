"""The encrypted batches and results that pass between a run and its workers."""

from sqlalchemy import Column, LargeBinary, Table, delete, insert, select

from catalog_pipeline.store.columns import Text
from catalog_pipeline.store.database import Database
from catalog_pipeline.store.tables import metadata

step_outputs = Table(
    "spool",
    metadata,
    Column("run", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)


class StepOutputRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    def write(self, run: str, name: str, sealed: bytes) -> None:
        with self._database.transaction(writing=True) as connection:
            connection.execute(delete(step_outputs).filter_by(run=run, name=name))
            connection.execute(insert(step_outputs).values(run=run, name=name, sealed=sealed))

    def read(self, run: str, name: str) -> bytes | None:
        with self._database.transaction() as connection:
            sealed: bytes | None = connection.scalar(
                select(step_outputs.c.sealed).filter_by(run=run, name=name)
            )
        return sealed

    def runs(self) -> list[str]:
        with self._database.transaction() as connection:
            return list(connection.scalars(select(step_outputs.c.run).distinct()))

    def remove(self, run: str) -> None:
        with self._database.transaction(writing=True) as connection:
            connection.execute(delete(step_outputs).filter_by(run=run))
