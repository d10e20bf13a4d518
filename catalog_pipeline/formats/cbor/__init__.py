"""CBOR (RFC 8949), and sequences of it (RFC 8742)."""

from catalog_pipeline.formats.format import Format

CBOR = Format(
    "cbor",
    [".cbor"],
    settings={"records": str, "maps": list},
    reader=f"{__name__}.syntax:CborReader",
    codec=f"{__name__}.codec:CborCodec",
    media_types={"cbor": ".cbor"},
)
