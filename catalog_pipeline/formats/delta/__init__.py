"""Delta tables."""

from catalog_pipeline.formats.format import Format

DELTA = Format(
    "delta",
    container=f"{__name__}.container:DeltaContainer",
    reader="catalog_pipeline.formats.sqlite.reader:TableReader",
    in_matrix=False,
)
