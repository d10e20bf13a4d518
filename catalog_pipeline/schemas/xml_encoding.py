"""The encoding of an XML document or schema."""

from catalog_pipeline.model.encodings import exact_codec


def encoding_of(head: bytes) -> str:
    """Return the Unicode encoding that the bytes show, or else the declared one. XML's default is UTF-8."""
    import chardet

    found = chardet.detect(head, max_bytes=len(head) + 1, exclude_encodings=["utf-7"])
    name = exact_codec(found["encoding"] or "utf-8", head)
    return name if name.startswith(("utf", "iso2022")) or found["mime_type"] == "text/xml" else "utf-8"
