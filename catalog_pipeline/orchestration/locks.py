"""Tells from the catalog's locks who is still at work."""

from contextlib import suppress

from catalog_pipeline.model.errors import BusyError
from catalog_pipeline.store.catalog import Store


def is_held(store: Store, lock: str) -> bool:
    """A lock dies with its holder, so no timeout has to guess whether that is dead or slow."""
    with suppress(BusyError), store.lock(lock, shared=True, wait=0):
        return False
    return True
