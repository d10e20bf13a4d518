"""The ways in which servers spell SQL, and how to tell them apart."""

import re
from functools import cache
from typing import NamedTuple

POSTGRES, MYSQL, SQLITE = "postgres", "mysql", "sqlite"

NUMBER = rb"(?:\d++\.?\d*+|\.\d++)(?:[Ee][-+]?\d++)?"
DOLLAR_TAG = rb"\$(?:[A-Za-z_\x80-\xff][\w\x80-\xff]{0,63})?\$"
_NESTED_COMMENTS = 8

# The first of these that lies in no text or comment tells the dialect.
_SIGNS = re.compile(
    rb"(?P<postgres>^-- PostgreSQL database|^\\[a-z]|\bFROM stdin|\bpg_catalog\.|::|\$\$|\w +(?:BIG)?SERIAL\b"
    rb"|\bSET (?:search_path|client_encoding|standard_conforming_strings)|\bE')"
    rb"|(?P<mysql>^-- (?:MySQL|MariaDB) dump|/\*M?!|`|^#|\bENGINE\s*=|\bAUTO_INCREMENT\b|\b_binary\b"
    rb"|^\s*(?:USE\s+\w+\s*;|DELIMITER\s|SET\s+NAMES\b|SET\s+FOREIGN_KEY_CHECKS|INSERT\s+IGNORE\b))"
    rb"|(?P<sqlite>^PRAGMA\s|\bAUTOINCREMENT\b|\b(?:TABLE|INTO|EXISTS|USE)\s+\[|^GO\r?$)"
    rb"|--[^\n]*+|/\*.*?(?:\*/|\Z)|'[^']*+'?",
    re.I | re.M | re.S,
)


class Dialect(NamedTuple):
    name: str
    backslashes: bool  # whether a backslash in a plain string starts an escape


def likely_dialects(head: bytes) -> list[Dialect]:
    """Return the dialects in which to try a script, from its start."""
    name = next((found.lastgroup for found in _SIGNS.finditer(head) if found.lastgroup), None)
    if name is None:
        return [Dialect(POSTGRES, False), Dialect(MYSQL, True)]
    return [
        Dialect(name, name == MYSQL),
        Dialect(name, name != MYSQL),
        *[Dialect(MYSQL, True)] * (name != MYSQL),
    ]


def quoted(mark: bytes, backslashes: bool) -> bytes:
    """Return the pattern of a text between two such quotation marks."""
    pattern = rb"Q[^Q\\]*+(?:(?:\\.|QQ)[^Q\\]*+)*+Q" if backslashes else rb"Q[^Q]*+(?:QQ[^Q]*+)*+Q"
    return pattern.replace(b"Q", mark)


@cache
def token_pattern(dialect: Dialect) -> re.Pattern[bytes]:
    """Return the pattern of one token, after any space. Its group is named for the token's kind."""
    space, line_comment, inside = rb"\s|\xef\xbb\xbf", rb"--", rb".*?"
    prefix, names = rb"[NnXxBb]|[Uu]&", [quoted(b"`", False), quoted(b'"', dialect == (MYSQL, True))]
    strings, unclosed = [rb"0x[0-9A-Fa-f]*+"], [rb'["`]|/\*']
    if dialect.name == MYSQL:
        # What lies between `/*!40101` and `*/` is code, so these marks are mere space.
        space += rb"|/\*M?!(?!999999)\d*+|\*/"
        line_comment += rb"|#"
        prefix += rb"|_\w{1,20}+ ?"
    elif dialect.name == SQLITE:
        names.append(rb"\[[^\]\n]*+\]")
    else:
        inside = rb"(?:[^*/]++|\*(?!/)|/(?!\*))*+"
        for _ in range(_NESTED_COMMENTS):
            inside = rb"(?:[^*/]++|\*(?!/)|/(?!\*)|/\*%s\*/)*+" % inside
        strings += [rb"[Ee]" + quoted(b"'", True), rb"(?P<tag>%s).*?(?P=tag)" % DOLLAR_TAG]
        unclosed += [rb"[Ee]'", DOLLAR_TAG]
    kinds = {
        b"comment": rb"(?:%s)[^\r\n]*+|/\*%s\*/" % (line_comment, inside),
        b"string": b"|".join([rb"(?:%s)?%s" % (prefix, quoted(b"'", dialect.backslashes)), *strings]),
        b"name": b"|".join(names),
        b"unclosed": b"|".join([rb"(?:%s)?'" % prefix, *unclosed]),
        b"number": NUMBER + rb"(?![\w\x80-\xff])",
        b"word": rb"[\w\x80-\xff][\w$\x80-\xff]*+",
        b"symbol": rb"::|\|\||[<>!:]=|<>|.",
        b"end": rb"\Z",
    }
    return re.compile(
        rb"(?:%s)*+(?:%s)" % (space, b"|".join(b"(?P<%s>%s)" % kind for kind in kinds.items())), re.S
    )
