"""A caller, and what `catalog.yaml` lets it do."""

import getpass
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from catalog_pipeline.access.errors import ForbiddenError, NotFoundError
from catalog_pipeline.workspace.config import Config
from catalog_pipeline.workspace.config.access import (
    ANY,
    REPOSITORY,
    SCHEMA,
    SOURCE,
    Action,
    Grant,
    Resource,
)
from catalog_pipeline.workspace.config.section import DEFAULT_TENANT
from catalog_pipeline.workspace.workspace import Workspace

__all__ = ["Action", "Principal", "operator", "owners"]


@dataclass(frozen=True)
class Principal:
    """A caller with its rights. It is made for each request, so it follows the file and the token."""

    name: str
    token: int | None  # its id
    roles: Collection[str]
    tenants: Collection[str]
    grants: Collection[Grant]
    config: Config

    def platforms(self, action: Action) -> list[str]:
        """Return the sources and registries on which the caller may do this."""
        return [name for name in self._platforms if self.may(action, name)]

    def may(self, action: Action, platform: str) -> bool:
        return platform in self._platforms and self._is_granted(action, self._platforms[platform])

    def require(self, action: Action, platform: str) -> None:
        if platform not in self._platforms:
            raise NotFoundError(f"there is no source or registry '{platform}'")
        self._require(action, self._platforms[platform])

    def require_registry(self, action: Action, registry: str) -> None:
        if self._platforms.get(registry) != Resource(SCHEMA, registry):
            raise NotFoundError(f"there is no registry '{registry}'")
        self.require(action, registry)

    def require_repository(self, action: Action) -> None:
        if self.config.access.repository_tenant not in self.tenants:
            raise ForbiddenError("the schema repository belongs to another tenant")
        self._require(action, REPOSITORY)

    def require_any(self, action: Action) -> None:
        """Refuse a caller who may do this nowhere. A route checks it before it knows the resource."""
        if not self.resources(action):
            raise ForbiddenError(f"this needs {action}, which no role of {self.name} grants")

    def resources(self, action: Action) -> list[Resource]:
        """Return the resources on which the roles grant this action, wildcards included."""
        granted = [grant for grant in self.grants if action in grant.actions or ANY in grant.actions]
        return [resource for grant in granted for resource in grant.resources]

    def within(self, tenant: str | None) -> "Principal":
        """Return the caller narrowed to one of its tenants. With None, it acts in them all."""
        if tenant is None:
            return self
        if tenant not in self.tenants:
            raise ForbiddenError("the token does not belong to that tenant")
        return replace(self, tenants=[tenant])

    @cached_property
    def _platforms(self) -> dict[str, Resource]:
        return {each.name: each for each, tenant in owners(self.config).items() if tenant in self.tenants}

    def _is_granted(self, action: Action, resource: Resource) -> bool:
        return any(granted.covers(resource) for granted in self.resources(action))

    def _require(self, action: Action, resource: Resource) -> None:
        if not self._is_granted(action, resource):
            raise ForbiddenError(f'this needs {action} on ["{resource.kind}", "{resource.name}"]')


def owners(config: Config) -> dict[Resource, str]:
    """Return the tenant of each source and registry."""
    sources = {Resource(SOURCE, name): source.tenant for name, source in config.sources.items()}
    return sources | {Resource(SCHEMA, name): each.tenant for name, each in config.registries.items()}


def operator(workspace: Workspace, name: str | None = None) -> Principal:
    """Return the principal of whoever runs a command. They can edit the file, so they may do everything."""
    config = workspace.config
    tenants = sorted({DEFAULT_TENANT, config.access.repository_tenant, *owners(config).values()})
    everything = Grant.model_validate({"actions": ANY, "resources": ANY})
    return Principal(name or getpass.getuser(), None, [], tenants, [everything], config)
