"""Cuts formulas into tokens, so that their texts, names and references can be told apart."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from catalog_pipeline.formats.xlsx.addresses import LAST_COLUMN, LAST_ROW, column_letters, column_number

ERRORS = r"\#(?:NULL!|DIV/0!|VALUE!|REF!|NAME\?|NUM!|N/A|SPILL!|CALC!|GETTING_DATA)"
BROKEN = "#REF!"

_COLUMN, _ROW = r"\$?[A-Za-z]{1,3}", r"\$?[0-9]{1,7}"
_NAME = r"""[^\s"'!#$%&()*+,\-/:;<=>@\[\]^{|}~]++"""
_TOKEN = re.compile(
    rf"""(?P<text>"(?:[^"]|"")*+")
    |(?P<date>(?i:DATE)\(\ *[0-9]{{4}},\ *[0-9]{{1,2}},\ *[0-9]{{1,2}}\ *\))
    |(?P<error>{ERRORS})
    |(?P<area>(?:{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})(?![\w.(\[!]))
    |(?P<sheet>(?:'(?:[^']|'')*+'|{_NAME}(?::{_NAME})?)!)
    |(?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?(?!\w))
    |(?P<function>{_NAME}(?=\())
    |(?P<name>{_NAME})
    |(?P<columns>\[(?:[^\[\]']|'.|\[(?:[^\[\]']|'.)*+\])*+\](?![\w!]))
    |(?P<mark>[-+*/^&=<>%(),;:{{}}@\#\s])
    |(?P<unknown>.+)""",
    re.X | re.S,
)
_CORNER = re.compile(r"(\$?)([A-Za-z]+)|(\$?)([0-9]+)")


class Token(NamedTuple):
    kind: (
        str  # a group of `_TOKEN`. A link to another workbook is `unknown`, or a `sheet` that this one lacks
    )
    text: str

    @property
    def value(self) -> str:
        """Return a literal as a cell would show it, or a sheet's name without its quotes."""
        if self.kind == "text":
            return self.text[1:-1].replace('""', '"')
        if self.kind == "sheet":
            return self.text[1:-2].replace("''", "'") if self.text[0] == "'" else self.text[:-1]
        if self.kind == "date":
            with suppress(ValueError):
                return date(*map(int, re.findall("[0-9]+", self.text))).isoformat()
        return self.text


@lru_cache(1024)
def tokens(formula: str) -> list[Token]:
    return [Token(found.lastgroup or "", found[0]) for found in _TOKEN.finditer(formula)]


def moved(formula: Iterable[Token], rows: int, columns: int) -> str:
    """Return a formula as it reads when it is copied so many rows down and columns to the right."""

    def move(found: re.Match[str]) -> str:
        if found[1] or found[3]:
            return found[0]
        if found[2]:
            return column_letters((column_number(found[2]) + columns - 1) % LAST_COLUMN + 1)
        return str((int(found[4]) + rows - 1) % LAST_ROW + 1)

    return "".join(_CORNER.sub(move, text) if kind == "area" else text for kind, text in formula)


def constant(formula: str) -> str | None:
    """Return the value that a formula without references spells out, or else that formula itself."""
    found = tokens(formula)
    kinds = {token.kind for token in found}
    if kinds & {"area", "name", "columns", "unknown"} or not kinds & {"text", "date", "number"}:
        return None
    return found[0].value if len(found) == 1 else formula
