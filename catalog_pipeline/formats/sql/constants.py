"""Finds the value in an expression of a row, such as a cast, a call or a concatenation."""

import re
from collections.abc import Callable
from typing import NamedTuple

from catalog_pipeline.formats.sql.dialect import MYSQL, Dialect
from catalog_pipeline.formats.sql.literals import character, from_hex, unquoted, with_code_points
from catalog_pipeline.formats.sql.tokens import Token, Tokens, bracketed, find, key_at, split

# The pattern of a date, or the name of a method, as a function takes it beside a value.
FORMAT = re.compile(
    rb"(?:%\w|Y{2,4}|MONTH|MON|M[MIS]|DD|HH(?:12|24)?|[SU]S|FF\d?|TZ[HM]?|[AP]M|[-\s:./,T])++"
    rb"|bf|md5|sha\d+|hex|base64|escape|utc|utf-?8|english|simple",
    re.I,
)
_SMALL = 5  # digits, as in the size of a type or the number of a coordinate system
_DEEPEST = 20


class Constant(NamedTuple):
    """A value, with the part of the expression that a new value takes the place of."""

    value: bytes
    start: int
    end: int


def is_text(token: Token) -> bool:
    """Return whether a token is a string where a value stands. MySQL and SQLite take double quotes too."""
    return token.kind == "string" or token.text.startswith(b'"')


def constant_in(tokens: Tokens, dialect: Dialect) -> Constant | None:
    """Return what an expression comes to, or else its only string. None if it has several, or none."""
    if found := _folded(tokens, dialect, _DEEPEST):
        return found
    texts = [token for token in tokens if is_text(token)]
    is_alone = all(FORMAT.fullmatch(unquoted(other.text, dialect)) for other in texts[1:])
    has_figures = any(token.kind == "number" and len(token.text) > _SMALL for token in tokens)
    return _folded(texts[:1], dialect, 1) if is_alone and not has_figures else None


def _folded(tokens: Tokens, dialect: Dialect, depth: int) -> Constant | None:
    if not tokens or not depth:
        return None

    def combined(parts: list[Tokens], combine: Callable[[list[bytes]], bytes | None]) -> Constant | None:
        found = [_folded(part, dialect, depth - 1) for part in parts]
        value = combine([each.value for each in found if each]) if all(found) else None
        return None if value is None else Constant(value, tokens[0].start, tokens[-1].end)

    if len(parts := split(tokens, "||")) > 1:
        return combined(parts, b"".join)
    if not any(map(is_text, tokens[(cast := find(tokens, ("::", "AS"))) :])):
        tokens = tokens[:cast]
    if literal := _literal(tokens, dialect):
        return literal
    function, (inside, rest) = key_at(tokens, 0), bracketed(tokens)
    if rest or not (function == "(" or key_at(tokens, 1) in ("(", "[")):
        return None
    if function in ("(", "CAST"):
        return _folded(inside, dialect, depth - 1)
    if function == "ARRAY":
        return combined(split(inside), lambda items: _array(items, is_nested=key_at(inside, 0) == "ARRAY"))
    return combined(split(inside), lambda arguments: _called(function, arguments, dialect))


def _literal(tokens: Tokens, dialect: Dialect) -> Constant | None:
    """Return a number with its sign, a truth value, or strings that stand side by side."""
    if not tokens:
        return None
    *signs, last = tokens
    if all(map(is_text, tokens)):
        value = b"".join(unquoted(token.text, dialect) for token in tokens)
    elif (last.kind == "number" or last.key in ("TRUE", "FALSE")) and all(s.key in ("-", "+") for s in signs):
        value = b"".join(token.text for token in tokens)
    else:
        return None
    return Constant(value, tokens[0].start, last.end)


def _called(function: str, arguments: list[bytes], dialect: Dialect) -> bytes | None:
    match function, arguments:
        case "CONCAT", _:
            return b"".join(arguments)
        case "CHR" | "CHAR" | "NCHAR", _ if all(each.isdigit() and len(each) < 8 for each in arguments):
            numbers = list(map(int, arguments))
            is_bytes = dialect.name == MYSQL and max(numbers) < 256
            return bytes(numbers) if is_bytes else b"".join(map(character, numbers))
        case "REPLACE", [text, old, new] if len(new) <= len(old):
            return text.replace(old, new)
        case "MAKE_DATE", [year, month, day]:
            return b"-".join([year, month.zfill(2), day.zfill(2)])
        case "UNISTR", [text]:
            return with_code_points(text)
        case "DECODE", [digits, b"hex"]:
            return rb"\x" + from_hex(digits).hex().encode()
    return None


def _array(items: list[bytes], is_nested: bool) -> bytes:
    """Return PostgreSQL's text for an array."""
    quoted = (b'"%s"' % re.sub(rb'["\\]', rb"\\\g<0>", item) for item in items)
    return b"{%s}" % b",".join(items if is_nested else quoted)
