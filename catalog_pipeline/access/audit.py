"""The audit log: who changed what, and when."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from catalog_pipeline.access.principal import Action, Principal, operator, owners
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.access import AuditLog
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.workspace.config.access import ANY, REPOSITORY, Resource
from catalog_pipeline.workspace.config.section import DEFAULT_TENANT
from catalog_pipeline.workspace.workspace import Workspace

Author = Principal | str  # a name stands for whoever runs a command


@contextmanager
def audited(workspace: Workspace, author: Author | None, reason: str) -> Iterator[tuple[Changes, "Audit"]]:
    """Open a transaction that holds a change and its audit entry, so that both are stored or neither."""
    principal = author if isinstance(author, Principal) else operator(workspace, author)
    with workspace.store.changing(principal.name, reason) as catalog:
        yield catalog, Audit(catalog, principal)


@dataclass(frozen=True)
class Audit:
    catalog: Changes
    principal: Principal

    def note(self, what: str, platform: str | None, /, **details: Any) -> None:
        """Log a change to a source or registry or, with None, to the schema repository."""
        config = self.principal.config
        tenants = owners(config) | {REPOSITORY: config.access.repository_tenant}
        name = platform or REPOSITORY.name
        # A command may still change the datasets of a source that has left the file.
        resource = next((each for each in tenants if each.name == name), Resource(ANY, name))
        self.record(what, resource, tenants.get(resource, DEFAULT_TENANT), details)

    def record(self, what: str, resource: Resource, tenant: str, details: Json) -> None:
        AuditLog(self.catalog.connection).add(
            at=self.catalog.now,
            who=self.principal.name,
            token=self.principal.token or None,
            what=what,
            tenant=tenant,
            details=details,
            **resource._asdict(),
        )


def read_audit(
    workspace: Workspace,
    principal: Principal | None,
    offset: int = 0,
    limit: int | None = None,
    **where: str | None,
) -> tuple[list[Json], int]:
    """Return audit entries, the newest first, and their count. With no principal, of every tenant."""
    scopes: list[dict[str, str]] = [{}]
    if principal:
        scopes = [
            {"tenant": tenant, **{key: part for key, part in resource._asdict().items() if part != ANY}}
            for tenant in principal.tenants
            for resource in principal.resources(Action.AUDIT)
        ]
    given = {key: value for key, value in where.items() if value is not None}
    with workspace.store.reading() as catalog:
        rows, total = AuditLog(catalog.connection).page(scopes, offset, limit, **given)
    return [_entry(row) for row in rows], total


def count_corrections(workspace: Workspace) -> int:
    return sum(read_audit(workspace, None, limit=0, what=what)[1] for what in ("review", "revert"))


def _entry(row: Json) -> Json:
    return {
        "at": row["at"].isoformat(timespec="seconds"),
        "who": row["who"],
        "token_id": row["token"],
        "what": row["what"],
        "tenant": row["tenant"],
        "resource": [row["kind"], row["name"]],
        "details": row["details"],
    }
