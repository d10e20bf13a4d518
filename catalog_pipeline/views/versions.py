"""A dataset's versions, and what changed between two of them."""

from collections.abc import Collection
from typing import Any, cast

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from catalog_pipeline.access.errors import NotFoundError
from catalog_pipeline.catalog.history import history_of, phrases
from catalog_pipeline.model.changes import changes
from catalog_pipeline.views.dataset import find
from catalog_pipeline.workspace.workspace import Workspace


class Version(TypedDict):
    version: int
    revision: int
    at: str
    author: str
    reason: str
    changes: list[str]
    lineage_version: int | None


class Change(TypedDict):
    field: str | None
    what: str  # "added", "removed", or the name of what changed
    before: Any
    after: Any


class Diff(TypedDict):
    old: int
    new: int
    changes: list[Change]
    phrases: list[str]


def history(workspace: Workspace, platforms: Collection[str], id: str) -> list[Version]:
    """Return a dataset's versions, the newest first."""
    with workspace.store.reading() as catalog:
        entries = history_of(catalog, find(catalog, platforms, id))
    return [cast(Version, {"lineage_version": None} | entry) for entry in reversed(entries)]


def diff(workspace: Workspace, platforms: Collection[str], id: str, old: int, new: int | None = None) -> Diff:
    """Return the changes between two versions of a dataset. `new` defaults to the current one."""
    with workspace.store.reading() as catalog:
        versions = catalog.history(find(catalog, platforms, id).key)
    new = len(versions) if new is None else new
    for number in (old, new):
        if not 1 <= number <= len(versions):
            raise NotFoundError(f"there is no version {number}; choose from 1 to {len(versions)}")
    pair = versions[old - 1].dataset, versions[new - 1].dataset
    found = [cast(Change, vars(change)) for change in changes(*pair)]
    return {"old": old, "new": new, "changes": found, "phrases": phrases(*pair)}
