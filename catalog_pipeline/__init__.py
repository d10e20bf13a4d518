"""Catalog files, find the personal data in them, write masked copies, and convert typed events.

The names here are the whole public interface. They load on first use, so that a command starts quickly.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from catalog_pipeline.crawl.connector import Connector
    from catalog_pipeline.crawl.source import Source
    from catalog_pipeline.events.conversion import convert
    from catalog_pipeline.events.event import Event
    from catalog_pipeline.events.file_statistics import statistics
    from catalog_pipeline.events.payloads import Payloads, read_events
    from catalog_pipeline.formats.format import Format
    from catalog_pipeline.masking.one_off import mask
    from catalog_pipeline.model.datasets import Dataset
    from catalog_pipeline.model.errors import CatalogError, ConfigError, InputError
    from catalog_pipeline.model.fields import Field, Property
    from catalog_pipeline.model.snapshots import Snapshot
    from catalog_pipeline.orchestration.component import CatalogPipelineComponent
    from catalog_pipeline.orchestration.definitions import build_definitions
    from catalog_pipeline.runs.scan import scan
    from catalog_pipeline.sources.part import Part

__all__ = [
    "CatalogError",
    "CatalogPipelineComponent",
    "ConfigError",
    "Connector",
    "Dataset",
    "Event",
    "Field",
    "Format",
    "InputError",
    "Part",
    "Payloads",
    "Property",
    "Snapshot",
    "Source",
    "build_definitions",
    "convert",
    "mask",
    "read_events",
    "scan",
    "statistics",
]

_MODULES = {
    "crawl.connector": ("Connector",),
    "sources.part": ("Part",),
    "crawl.source": ("Source",),
    "events.event": ("Event",),
    "formats.format": ("Format",),
    "model.datasets": ("Dataset",),
    "model.errors": ("CatalogError", "ConfigError", "InputError"),
    "model.fields": ("Field", "Property"),
    "model.snapshots": ("Snapshot",),
    "events.conversion": ("convert",),
    "events.file_statistics": ("statistics",),
    "events.payloads": ("Payloads", "read_events"),
    "runs.scan": ("scan",),
    "masking.one_off": ("mask",),
    "orchestration.component": ("CatalogPipelineComponent",),
    "orchestration.definitions": ("build_definitions",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return pkgutil.resolve_name(f"{__name__}.{module}:{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    """List the lazy names too, as `dg` finds a Component only among these."""
    return [*__all__, *globals().keys() - __all__]
