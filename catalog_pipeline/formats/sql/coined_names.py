"""Finds the names that statements give to objects, such as views and indexes, if they could be people's."""

import re
from collections.abc import Iterator

from catalog_pipeline.formats.sql.tokens import NAMES, Token, Tokens, key_at, name_of
from catalog_pipeline.model.screen import Screen, Word

_OBJECTS = """
AS CONSTRAINT DATABASE DOMAIN EVENT FUNCTION INDEX KEY POLICY PROCEDURE PUBLICATION RULE SCHEMA SEQUENCE
SERVER STATISTICS TABLE TABLESPACE TRIGGER TYPE USE VIEW
"""
_BEFORE_NAME = frozenset(_OBJECTS.split())
_BETWEEN = {"IF", "NOT", "EXISTS", "ONLY", "CONCURRENTLY"}
_WORD = re.compile(r"[A-ZÀ-Þ]?[^\W\d_A-ZÀ-Þ]+|[A-ZÀ-Þ]{2,}(?![a-z])")


def coined_names(tokens: Tokens, screen: Screen) -> Iterator[Token]:
    """Yield each part of such a name that has a listed name, an unknown word or a long number."""
    if key_at(tokens, 0) not in ("CREATE", "ALTER", "USE"):
        return
    is_next = False
    for at, token in enumerate(tokens):
        if is_next and token.key in _BETWEEN:
            continue
        is_name = is_next and token.kind in NAMES and token.key not in _BEFORE_NAME
        if is_name and _is_rare(name_of(token), screen):
            yield token
        is_primary = token.key == "KEY" and key_at(tokens, at - 1) == "PRIMARY"
        is_next = (token.key in _BEFORE_NAME and not is_primary) or (is_next and token.key == ".")
        is_next |= is_name and key_at(tokens, at + 1) == "."


def _is_rare(name: str, screen: Screen) -> bool:
    kinds = screen.look_up(_WORD.findall(name))
    return Word.NAME in kinds or Word.UNKNOWN in kinds or bool(re.search(r"@|\d{7}", name))
