"""A part of a source: a file, a topic or a table."""

from dataclasses import dataclass

from catalog_pipeline.sources.files.lake_tables import LakeTable


@dataclass(frozen=True)
class Part:
    """One piece of a dataset, as a listing found it. Each part gets a masked copy of its own."""

    path: str  # relative to the source, with forward slashes
    size: int = 0
    modified: float | None = None
    stamp: str | None = None  # differs whenever the content does; without one, the part is read every time
    table: LakeTable | None = None  # the lake table that holds it
