"""Chooses the codec for a text from its first bytes."""

import codecs

BOM = "\ufeff"


def exact_codec(name: str, head: bytes) -> str:
    """Return the form of a codec that fits this text and neither adds nor drops a byte order mark."""
    name = codecs.lookup(name).name.removesuffix("-sig")
    if name in ("utf-16", "utf-32"):
        return f"{name}-be" if head.startswith(BOM.encode(f"{name}-be")) else f"{name}-le"
    return name


def xml_encoding(head: bytes) -> str:
    """Return the Unicode encoding that the bytes show, or else the declared one. XML's default is UTF-8."""
    import chardet

    found = chardet.detect(head, max_bytes=len(head) + 1, exclude_encodings=["utf-7"])
    name = exact_codec(found["encoding"] or "utf-8", head)
    return name if name.startswith(("utf", "iso2022")) or found["mime_type"] == "text/xml" else "utf-8"
