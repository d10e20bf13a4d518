"""Payloads that are one scalar: UTF-8 text, or a little-endian number."""

from catalog_pipeline.formats.format import Format
from catalog_pipeline.model.schemas import Language

NATIVE = Format(
    "native",
    codec=f"{__name__}.codec:NativeCodec",
    default_for=Language.NATIVE,
    needs_schema=True,
    in_matrix=False,
)
