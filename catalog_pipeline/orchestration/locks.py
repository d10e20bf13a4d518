"""Tells from the catalog's locks who is still at work."""

from contextlib import AbstractContextManager, suppress

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.model.errors import BusyError
from catalog_pipeline.store.catalog import Store


def is_held(store: Store, lock: str) -> bool:
    """Tell whether anyone holds the lock. It dies with its holder, so no timeout is needed."""
    with suppress(BusyError), store.lock(lock, shared=True, wait=0):
        return False
    return True


def reporting(platform: Platform) -> AbstractContextManager[object]:
    """Return the lock that a step holds while it changes a source, so that no sensor reports it too."""
    return platform.workspace.store.lock(f"nodes of {platform.name}", shared=True)


def is_changing(platform: Platform) -> bool:
    """Tell whether a step or a command is changing the source's datasets or copies."""
    store = platform.workspace.store
    with suppress(BusyError), store.lock(f"nodes of {platform.name}", wait=0):
        return is_held(store, f"masking {platform.name}")
    return True
