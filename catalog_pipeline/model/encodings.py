"""Names of text encodings."""

import codecs

BOM = "\ufeff"


def exact_codec(name: str, head: bytes) -> str:
    """Return the form of a codec that fits this text and neither adds nor drops a byte order mark."""
    name = codecs.lookup(name).name.removesuffix("-sig")
    if name in ("utf-16", "utf-32"):
        return f"{name}-be" if head.startswith(BOM.encode(f"{name}-be")) else f"{name}-le"
    return name
