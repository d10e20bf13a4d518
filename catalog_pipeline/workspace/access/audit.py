"""The audit log: who changed what, and when."""

from typing import Any

from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.access import AuditLog
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.workspace.access.principal import Action, Principal, operator, owners
from catalog_pipeline.workspace.config.access import ANY, REPOSITORY, Resource
from catalog_pipeline.workspace.config.section import DEFAULT_TENANT
from catalog_pipeline.workspace.workspace import Workspace


def audit(
    workspace: Workspace, principal: Principal, what: str, platform: str | None, /, **details: Any
) -> None:
    """Note a change to a source or registry or, with None, to the schema repository."""
    tenants = owners(workspace.config) | {REPOSITORY: workspace.config.access.repository_tenant}
    name = platform or REPOSITORY.name
    # A command may still change the datasets of a source that has left the file.
    resource = next((each for each in tenants if each.name == name), Resource(ANY, name))
    with workspace.store.changing(principal.name, what) as catalog:
        record(catalog, principal, what, resource, tenants.get(resource, DEFAULT_TENANT), details)


def audit_command(
    workspace: Workspace, author: str | None, what: str, platform: str | None, /, **details: Any
) -> None:
    audit(workspace, operator(workspace, author), what, platform, **details)


def record(
    catalog: Changes, principal: Principal, what: str, resource: Resource, tenant: str, details: Json
) -> None:
    AuditLog(catalog.connection).add(
        at=catalog.now,
        who=principal.name,
        token=principal.token or None,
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
    """The newest first, and their count. With no principal, those of every tenant."""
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
