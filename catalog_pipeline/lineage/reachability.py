"""Remembers whether a registry answered, so that a page can tell without asking it."""

from collections.abc import Iterator
from contextlib import contextmanager

from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.workspace.workspace import Workspace

_JOB = "reachability"  # the job of its stored outcome


@contextmanager
def asking(workspace: Workspace, registry: str) -> Iterator[None]:
    try:
        yield
    except RegistryError as error:
        _note(workspace, registry, str(error))
        raise
    _note(workspace, registry, None)


def last_failure(catalog: Catalog, registry: str) -> str | None:
    """Return why the registry failed when it was last asked, or None if it answered."""
    return (catalog.outcome(registry, _JOB) or {}).get("failure")


def _note(workspace: Workspace, registry: str, failure: str | None) -> None:
    with workspace.store.reading() as catalog:
        is_news = last_failure(catalog, registry) != failure
    if is_news:
        with workspace.store.changing(_JOB, f"answer of {registry}") as catalog:
            catalog.record_outcome(registry, _JOB, {"failure": failure})
