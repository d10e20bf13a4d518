"""Catalog files, find the personal data in them, and write masked copies.

The names here are the whole public interface. They load on first use, so that a command starts quickly.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from catalog_pipeline.crawl.source import Source
    from catalog_pipeline.model.datasets import Dataset
    from catalog_pipeline.model.errors import CatalogError, ConfigError, InputError
    from catalog_pipeline.model.fields import Field, Property
    from catalog_pipeline.model.snapshots import Snapshot
    from catalog_pipeline.workspace.one_off import mask, scan

__all__ = [
    "CatalogError",
    "ConfigError",
    "Dataset",
    "Field",
    "InputError",
    "Property",
    "Snapshot",
    "Source",
    "mask",
    "scan",
]

_MODULES = {
    "crawl.source": ("Source",),
    "model.datasets": ("Dataset",),
    "model.errors": ("CatalogError", "ConfigError", "InputError"),
    "model.fields": ("Field", "Property"),
    "model.snapshots": ("Snapshot",),
    "workspace.one_off": ("mask", "scan"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return pkgutil.resolve_name(f"{__name__}.{module}:{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
