"""Opaque bytes, for payloads that have no schema."""

from catalog_pipeline.formats.format import Format

RAW = Format("raw", codec=f"{__name__}.codec:RawCodec", holds_raw=True, in_matrix=False)
