"""Parquet."""

from catalog_pipeline.formats.format import Format

PARQUET = Format(
    "parquet",
    [".parquet", ".pq"],
    reader=f"{__name__}.reader:ParquetReader",
    codec=f"{__name__}.codec:ParquetCodec",
    media_types={"parquet": ".parquet"},
)
