"""Tokens, the audit log, and discoveries that were started over HTTP."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.columns import Text, Utc
from catalog_pipeline.store.tables import metadata

# A row stays when its token is revoked, as the audit log refers to it.
tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("digest", Text, nullable=False, unique=True),
    sa.Column("roles", sa.JSON, nullable=False),
    sa.Column("tenants", sa.JSON, nullable=False),
    sa.Column("created", Utc, nullable=False),
    sa.Column("expires", Utc),
    sa.Column("revoked", Utc),
)

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at", Utc, nullable=False),
    sa.Column("who", Text, nullable=False),
    sa.Column("token", sa.Integer, sa.ForeignKey("tokens.id")),  # null for a person at the workspace
    sa.Column("what", Text, nullable=False),
    sa.Column("tenant", Text, nullable=False),
    sa.Column("kind", Text, nullable=False),  # with `name`, the resource
    sa.Column("name", Text, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
)

discoveries = sa.Table(
    "discoveries",
    metadata,
    sa.Column("id", Text, primary_key=True),  # random: a count would tell of other tenants' work
    sa.Column("source", Text, nullable=False),
    sa.Column("mask", sa.Boolean, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("status", Text, nullable=False),
    sa.Column("started", Utc, nullable=False),
    sa.Column("ended", Utc),
    sa.Column("process", sa.JSON),  # its id, the time of its start, and its machine
    sa.Column("run_id", Text),
    sa.Column("failures", sa.JSON, nullable=False),
    sa.Column("problems", sa.JSON, nullable=False),
)


@dataclass(frozen=True)
class Token:
    id: int
    name: str
    roles: list[str]
    tenants: list[str]
    created: datetime
    expires: datetime | None
    revoked: datetime | None

    @property
    def status(self) -> str:
        if self.revoked:
            return "revoked"
        return "expired" if self.expires and self.expires <= datetime.now(UTC) else "valid"

    @property
    def is_valid(self) -> bool:
        return self.status == "valid"


@dataclass
class Tokens:
    connection: sa.Connection

    def find(self, **where: Any) -> list[Token]:
        query = sa.select(*(column for column in tokens.c if column is not tokens.c.digest))
        return [Token(*row) for row in self.connection.execute(query.filter_by(**where).order_by("id"))]

    def add(self, **values: Any) -> Token:
        number = self.connection.scalar(sa.insert(tokens).values(values).returning(tokens.c.id))
        return self.find(id=number)[0]

    def revoke(self, token: Token, at: datetime) -> None:
        self.connection.execute(sa.update(tokens).filter_by(id=token.id).values(revoked=at))


@dataclass
class AuditLog:
    """The audit log, whose entries are added and never changed."""

    connection: sa.Connection

    def add(self, **values: Any) -> None:
        self.connection.execute(sa.insert(audit).values(values))

    def page(
        self, scopes: Iterable[dict[str, str]], offset: int, limit: int | None, **where: str
    ) -> tuple[list[Json], int]:
        """Return a page of the entries that match any one scope, newest first, and their total count."""
        within = (sa.and_(True, *(audit.c[key] == text for key, text in each.items())) for each in scopes)
        query = sa.select(audit).filter_by(**where).where(sa.or_(False, *within))
        return _page(self.connection, query, audit.c.id, offset, limit)


@dataclass
class Discoveries:
    connection: sa.Connection

    def add(self, **values: Any) -> None:
        self.connection.execute(sa.insert(discoveries).values(values))

    def change(self, id: str, **values: Any) -> None:
        self.connection.execute(sa.update(discoveries).filter_by(id=id).values(values))

    def get(self, id: str) -> Json | None:
        return next(iter(self.find(id=id)), None)

    def find(self, **where: str) -> list[Json]:
        return [row._asdict() for row in self.connection.execute(sa.select(discoveries).filter_by(**where))]

    def page(self, sources: Iterable[str], offset: int, limit: int) -> tuple[list[Json], int]:
        query = sa.select(discoveries).where(discoveries.c.source.in_(sources))
        return _page(self.connection, query, discoveries.c.started, offset, limit)


def _page(
    connection: sa.Connection, query: sa.Select[Any], order: sa.Column[Any], offset: int, limit: int | None
) -> tuple[list[Json], int]:
    total = connection.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one()
    rows = connection.execute(query.order_by(order.desc()).offset(offset).limit(limit))
    return [row._asdict() for row in rows], total
