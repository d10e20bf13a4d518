"""Tells what some bytes hold: text in one charset or another, a packed document, or nothing readable."""

import codecs
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from catalog_pipeline.formats.encodings.compression import Inflater, UnreadableError, is_compressed
from catalog_pipeline.formats.encodings.runs import Run
from catalog_pipeline.model.byte_text import NOT_TEXT, parse_bytes, show_bytes
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.limits import TOO_DEEP, TOO_MANY_VALUES

if TYPE_CHECKING:
    from catalog_pipeline.formats.tree.packed import Syntax
    from catalog_pipeline.formats.tree.tags import Opening

PACKED = ("cbor", "msgpack")
# The first bytes of an array or a map in CBOR or MessagePack.
PACKED_START = rb"[\x80-\xbf\xdc-\xdf]|\xd9\xd9\xf7"
# UTF-16 has a byte order mark, or starts with letters of an alphabet, whose high bytes are small.
UTF16_LE = rb"\xff\xfe|(?:[\x09-\xff][\x00-\x06]){3}"
UTF16_BE = rb"\xfe\xff|(?:[\x00-\x06][\x09-\xff]){3}"

_PACKED_START = re.compile(PACKED_START)
_UTF16 = {"utf-16-le": re.compile(UTF16_LE), "utf-16-be": re.compile(UTF16_BE)}
_NOT_TEXT = re.compile(NOT_TEXT)
_LATIN = re.compile(rb"(?:[\t\n\r -~]|[\xc0-\xff](?![\xc0-\xff]{2}))*+")
_ASCII = bytes(range(32, 127))
_SHORTEST_LATIN = 6
_SHORT_WORDS = re.compile(r"[^\x00-\x1f\x7f\uf780-\uf7ff]{3,}")
_LONG_WORDS = re.compile(r"[\w .,@'+:=/-]{10,}|[A-Z]?[a-z]{5,}|[A-Z][a-z]{4}|[A-Z]{5,}", re.ASCII)
_THREE_LETTERS = re.compile(rb"[A-Za-z0-9]{3}")


def is_binary(text: str) -> bool:
    return bool(_NOT_TEXT.search(text))


def is_readable(data: bytes) -> bool:
    """Return whether bytes hold text or a known structure, which random bytes seldom seem to."""
    if not is_binary(show_bytes(data)) or is_compressed(data):
        return True
    return bool(_charset(data) or open_packed(data))


def starts_readably(head: bytes) -> bool:
    """Return whether readable bytes may start with these six, which may end within a character."""
    is_text = not all(is_binary(show_bytes(head[:size])) for size in (4, 5, 6))
    return (
        is_text or is_compressed(head) or any(each.match(head) for each in (_PACKED_START, *_UTF16.values()))
    )


def binary_layer(text: str, inflater: Inflater) -> Run | None:
    """Return the compression or the charset of a whole binary value, as a run."""
    data = parse_bytes(text)
    if inflated := inflater.inflate(data):
        compression, content = inflated

        def compress(new: str) -> str:
            return show_bytes(compression.compress(parse_bytes(new)))

        return Run(0, len(text), compression.name, show_bytes(content), compress)
    if (charset := _charset(data)) and not open_packed(data):
        mark = next((each for each in (codecs.BOM_LE, codecs.BOM_BE) if data.startswith(each)), b"")
        content_text = data[len(mark) :].decode(charset)
        padding = content_text[len(content_text.rstrip("\0")) :]

        def encode(new: str) -> str:
            try:
                return show_bytes(mark + (new + padding).encode(charset))
            except UnicodeEncodeError:
                raise InputError(f"a mask has a character that a value in {charset} cannot hold") from None

        name = charset.removesuffix("-le").removesuffix("-be")
        return Run(0, len(text), name, content_text.rstrip("\0"), encode)
    return None


def _charset(data: bytes) -> str | None:
    """Return the charset in which bytes that are no UTF-8 text read as text."""
    for charset, start in _UTF16.items():
        if start.match(data):
            with suppress(UnicodeError):
                if "".join(data.decode(charset).rstrip("\0").lstrip("\ufeff").split()).isprintable():
                    return charset
    if len(data) >= _SHORTEST_LATIN and _LATIN.fullmatch(data) and _ascii_share(data) >= 0.75:
        return None if data.startswith((codecs.BOM_LE, codecs.BOM_BE)) else "latin-1"
    return None


def _ascii_share(data: bytes) -> float:
    return 1 - len(data.translate(None, _ASCII)) / len(data)


def readable_words(text: str) -> list[str]:
    """Return the stretches of text in opaque bytes. Among mostly unreadable bytes, short ones are chance."""
    is_dense = _ascii_share(parse_bytes(text)) >= 0.7
    return (_SHORT_WORDS if is_dense else _LONG_WORDS).findall(text)


def packed_syntax(name: str) -> "Syntax":
    if name == "cbor":
        from catalog_pipeline.formats.cbor.syntax import CborReader

        return CborReader.syntax
    from catalog_pipeline.formats.msgpack.syntax import MessagePackReader

    return MessagePackReader.syntax


def open_packed(data: bytes, names: tuple[str, ...] = PACKED) -> "tuple[str, Opening] | None":
    """Return the format and the content of bytes that are exactly one array or map with some text in it."""
    if not (_PACKED_START.match(data) and _THREE_LETTERS.search(data)):
        return None
    from catalog_pipeline.formats.tree.tags import Opening

    for name in names:
        syntax = packed_syntax(name)
        try:
            if syntax.container(data):
                syntax.check_whole(data)
                return name, Opening(syntax, data, for_copy=True)
        except InvalidEventError as error:
            if error.reason in (TOO_DEEP, TOO_MANY_VALUES):
                raise UnreadableError from None
    return None
