"""XML."""

from catalog_pipeline.formats.format import Format
from catalog_pipeline.model.schemas import Language

XML = Format(
    "xml",
    [".xml"],
    settings={"records": str},
    reader=f"{__name__}.reader:XmlReader",
    codec=f"{__name__}.codec:XmlCodec",
    media_types={"xml": ".xml"},
    default_for=Language.XSD,
    is_untyped=True,
    repeats_items=True,
)
