"""Avro container files."""

from catalog_pipeline.formats.format import Format
from catalog_pipeline.model.schemas import Language

AVRO = Format(
    "avro",
    [".avro"],
    reader=f"{__name__}.reader:AvroReader",
    codec=f"{__name__}.codec:AvroCodec",
    media_types={"avro": ".avro"},
    default_for=Language.AVRO,
    has_unions=True,
)
