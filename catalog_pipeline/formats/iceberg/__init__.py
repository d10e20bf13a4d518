"""Iceberg tables."""

from catalog_pipeline.formats.format import Format

ICEBERG = Format(
    "iceberg",
    container=f"{__name__}.container:IcebergContainer",
    reader="catalog_pipeline.formats.sqlite.reader:TableReader",
    in_matrix=False,
)
