"""Finds the names that statements give to objects, such as views and indexes, if they could be people's."""

import re
from collections.abc import Iterator

from catalog_pipeline.formats.sql.tokens import (
    NAMES,
    Token,
    Tokens,
    bracketed,
    find,
    key_at,
    name_of,
    outermost,
)
from catalog_pipeline.model.screen import Screen, Word

_OBJECTS = """
DATABASE DOMAIN EVENT FUNCTION INDEX POLICY PROCEDURE PUBLICATION RULE SCHEMA SEQUENCE SERVER STATISTICS TABLE
TABLESPACE TRIGGER TYPE USE VIEW
"""
_PARTS = {"CONSTRAINT", "INDEX", "KEY"}
_BEFORE_NAME = frozenset(_OBJECTS.split())
_BETWEEN = {"IF", "NOT", "EXISTS", "ONLY", "CONCURRENTLY"}
_WORD = re.compile(r"[A-ZÀ-Þ]?[^\W\d_A-ZÀ-Þ]+|[A-ZÀ-Þ]{2,}(?![a-z])")


def coined_names(tokens: Tokens, screen: Screen) -> Iterator[Token]:
    """Yield each part of such a name that has a listed name, an unknown word or a long number."""
    if key_at(tokens, 0) not in ("CREATE", "ALTER", "USE"):
        return
    first, is_next = find(tokens, _BEFORE_NAME), False
    starts = _starts_of_columns(tokens) if key_at(tokens, first) == "TABLE" else ()
    for at, token in enumerate(tokens):
        before = key_at(tokens, at - 1)
        if is_next and token.key in _BETWEEN:
            continue
        # A plain word after AS may be a type.
        is_alias = before == "AS" and (token.kind == "name" or "_" in token.key)
        is_column = at in starts or (before in ("COLUMN", "ADD", "TO") and key_at(tokens, first) == "TABLE")
        is_name = (is_next or is_alias or is_column) and token.kind in NAMES
        if is_name and not token.key.startswith("PG_") and _is_rare(name_of(token), screen):
            yield token
        goes_on = is_next and "." in (token.key, key_at(tokens, at + 1))
        is_next = at == first or goes_on or (token.key in _PARTS and before != "PRIMARY")


def _starts_of_columns(tokens: Tokens) -> set[int]:
    """Return the index at which each item in the first brackets starts."""
    start = find(tokens, ("(",)) + 1
    inside = bracketed(tokens)[0]
    return {start, *(start + at + 1 for at in outermost(inside) if inside[at].key == ",")}


def _is_rare(name: str, screen: Screen) -> bool:
    kinds = screen.look_up(_WORD.findall(name))
    return Word.NAME in kinds or Word.UNKNOWN in kinds or bool(re.search(r"@|\d{7}", name))
