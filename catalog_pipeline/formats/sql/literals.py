"""Reads and writes the quotes and escapes of one literal."""

import re

from catalog_pipeline.formats.sql.dialect import MYSQL, Dialect
from catalog_pipeline.model.errors import InputError

HEX = re.compile(rb"0x|[Xx]'")
_C_ESCAPES = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_MYSQL_ESCAPES = {
    b"0": b"\0",
    b"b": b"\b",
    b"n": b"\n",
    b"r": b"\r",
    b"t": b"\t",
    b"Z": b"\x1a",
    b"%": rb"\%",
    b"_": rb"\_",
}
_C_ESCAPE = rb"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|(.))"
_CODE_POINTS = re.compile(rb"\\\\|\\(?:u|(?=[0-9A-Fa-f]{4}))([0-9A-Fa-f]{4})|\\(?:\+|U00)([0-9A-Fa-f]{6})")
_PREFIX = re.compile(rb"(?:[Nn]|_\w+ ?)?(?=')")


def unquoted(literal: bytes, dialect: Dialect) -> bytes:
    """Return the bytes that a string, a hex literal or a bit string stands for."""
    if literal.startswith(b"$"):
        tag = literal.index(b"$", 1) + 1
        return literal[tag:-tag]
    if HEX.match(literal):
        return from_hex(literal[2:].rstrip(b"'"))
    mark = literal[-1:]
    prefix, _, text = literal[:-1].partition(mark)
    prefix = prefix.upper()
    if prefix == b"B" and dialect.name == MYSQL and re.fullmatch(rb"[01]{1,64}", text):
        return b"%d" % int(text, 2)
    if b"\\" not in text or not (dialect.backslashes or prefix == b"E"):
        text = text.replace(2 * mark, mark)
        return with_code_points(text) if prefix == b"U&" else text
    if dialect.name == MYSQL:
        escape = rb"\\(.)|%s(%s)" % (mark, mark)
        return re.sub(
            escape, lambda found: found[2] or _MYSQL_ESCAPES.get(found[1], found[1]), text, flags=re.S
        )
    return re.sub(rb"''|\\u[0-9A-Fa-f]{4}|\\U00[0-9A-Fa-f]{6}|" + _C_ESCAPE, _unescaped, text, flags=re.S)


def quoted_like(old: bytes, value: bytes, dialect: Dialect) -> bytes:
    """Return a literal for the value, in hex or with a prefix such as `N` if the old literal was so."""
    if HEX.match(old) and value:
        digits = value.hex().encode()
        digits = digits.upper() if old[2:].isupper() else digits
        return old[:2] + digits + b"'" * old.endswith(b"'")
    if dialect.backslashes:
        value = _escaped(value, b"0nrZ" if dialect.name == MYSQL else b"nr")
    prefix = _PREFIX.match(old)
    return b"%s'%s'" % (prefix[0] if prefix else b"", value.replace(b"'", b"''"))


def from_copy(cell: bytes) -> bytes:
    """Return the bytes that a cell of COPY's text format stands for."""
    return re.sub(_C_ESCAPE, _unescaped, cell, flags=re.S)


def to_copy(value: bytes) -> bytes:
    return _escaped(value, b"nrt")


def from_bytea(text: bytes) -> bytes:
    if text.startswith(rb"\x"):
        return from_hex(text[2:])
    return from_copy(text)


def from_hex(digits: bytes) -> bytes:
    try:
        return bytes.fromhex("0" * (len(digits) % 2) + digits.decode())
    except ValueError:
        raise InputError("a hex literal has a character that is no hex digit") from None


def with_code_points(text: bytes) -> bytes:
    r"""Resolve escapes such as `\00e9` and `\u00e9`."""
    return _CODE_POINTS.sub(
        lambda found: character(int(found[1] or found[2], 16)) if found.lastindex else b"\\", text
    )


def character(number: int) -> bytes:
    return chr(min(number, 0x10FFFF)).encode(errors="replace")


def _unescaped(found: re.Match[bytes]) -> bytes:
    octal, digits, letter = found.groups()
    if octal or digits:
        return bytes([int(octal, 8) & 255 if octal else int(digits, 16)])
    if letter:
        return _C_ESCAPES.get(letter, letter)
    return b"'" if found[0] == b"''" else with_code_points(found[0])


def _escaped(value: bytes, letters: bytes) -> bytes:
    value = value.replace(b"\\", rb"\\")
    for letter in letters:
        value = value.replace(_MYSQL_ESCAPES[bytes([letter])], b"\\%c" % letter)
    return value
