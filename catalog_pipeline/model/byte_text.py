"""Shows any bytes as text, without loss, so that a bytes field is a column like any other.

Valid UTF-8 is shown as the text that it spells. Any other byte is shown as a private character, from U+F780
for 0x80 to U+F7FF for 0xFF, as in the WHATWG encoding `x-user-defined`.
"""

import re

# These are patterns for both Python and Arrow.
ESCAPED_BYTE = "[\uf780-\uf7ff]"
NOT_TEXT = "[\x00-\x08\x0e-\x1f\uf780-\uf7ff]"

_ESCAPED_IN_UTF8 = re.compile(rb"\xef[\x9e\x9f][\x80-\xbf]")
_ESCAPES = re.compile(ESCAPED_BYTE)


def show_bytes(data: bytes) -> str:
    text = data.decode(errors="surrogateescape")
    if text.isascii():
        return text
    # Python shows such a byte as a surrogate, which Arrow refuses. Replacing in UTF-8 is the quickest way.
    spelled = _ESCAPED_IN_UTF8.sub(_as_surrogates, text.encode(errors="surrogatepass"))
    return spelled.replace(b"\xed\xb2", b"\xef\x9e").replace(b"\xed\xb3", b"\xef\x9f").decode()


def parse_bytes(text: str) -> bytes:
    """Return the bytes that `show_bytes` shows as this text."""
    spelled = text.encode()
    if not has_escapes(text):
        return spelled
    spelled = spelled.replace(b"\xef\x9e", b"\xed\xb2").replace(b"\xef\x9f", b"\xed\xb3")
    return spelled.decode(errors="surrogatepass").encode(errors="surrogateescape")


def has_escapes(text: str) -> bool:
    """Return whether a text shows bytes that are no UTF-8."""
    return not text.isascii() and bool(_ESCAPES.search(text))


def _as_surrogates(match: re.Match[bytes]) -> bytes:
    """Escape the bytes of a private character that the data itself holds."""
    return match[0].decode("ascii", "surrogateescape").encode(errors="surrogatepass")
