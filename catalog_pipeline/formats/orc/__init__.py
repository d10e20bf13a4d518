"""ORC."""

from catalog_pipeline.formats.format import Format

ORC = Format(
    "orc",
    [".orc"],
    reader=f"{__name__}.reader:OrcReader",
    codec=f"{__name__}.codec:OrcCodec",
    in_matrix=False,
)
