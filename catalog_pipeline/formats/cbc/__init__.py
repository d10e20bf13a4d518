"""The Compact Binary Codec, in the dialects of Viasat and MAPS Messaging."""

from catalog_pipeline.formats.format import Format
from catalog_pipeline.model.schemas import Language

CBC = Format(
    "cbc",
    [".cbc"],
    reader=f"{__name__}.reader:CbcReader",
    codec=f"{__name__}.codec:CbcCodec",
    default_for=Language.CBC,
    needs_schema=True,
)
