"""The text in a schema that could name a person: its comments, its literals and its objects' names."""

import re
from collections.abc import Mapping
from functools import cached_property

import pyarrow as pa

from catalog_pipeline.formats.sqlite.schema import Schema
from catalog_pipeline.formats.sqlite.tokens import Token, quoted, tokens
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.screen import Screen

MEMBER = "sqlite_schema"  # no table can have this name

_LONG_NUMBER = re.compile(r"[0-9]{7,}")


class SchemaText:
    """Comments must pass the screen. The rest is shown as a kept column, in which people are masked."""

    def __init__(self, schema: Schema, screen: Screen) -> None:
        self._schema, self._screen = schema, screen
        columns = (column.name for table in schema.tables.values() for column in table.columns)
        self._columns = {name.casefold() for name in columns}
        self._tables = {name.casefold() for name in schema.tables}
        self._objects = {entry.name.casefold(): entry.name for entry in schema.entries}

    @cached_property
    def texts(self) -> list[str]:
        found = (self._text_of(token) for entry in self._schema.entries for token in tokens(entry.sql))
        return sorted(text for text in set(found) if text and not self._screen.passes(text))

    def batch(self) -> pa.RecordBatch:
        return pa.record_batch({"text": pa.array(self.texts, pa.string())})

    @staticmethod
    def field() -> Field:
        """Return the column's field. It is never personal as a whole, or all literals would change."""
        stated = {"classification": None, "pii": False, "holds_names": True}
        return Field(("text",), properties={name: Property(value, SCHEMA) for name, value in stated.items()})

    def rewritten(self, sql: str, masks: Mapping[str, str], names: Mapping[str, str]) -> str:
        """Return a statement with new texts, and new names of tables and columns, by their folded ones."""
        return "".join(self._spelled(token, masks, names) for token in tokens(sql))

    def _text_of(self, token: Token) -> str | None:
        """Return what a token shows. A text in double quotes may be a name or a literal."""
        name = token.value.casefold()
        if token.kind == "blob":
            return show_bytes(bytes.fromhex(token.spelling[2:-1]))
        if token.kind == "number":
            return token.spelling if _LONG_NUMBER.fullmatch(token.spelling) else None
        if token.kind in ("comment", "mark") or name in self._columns or name in self._tables:
            return None
        return token.value if token.kind == "text" else self._objects.get(name, _if_quoted(token))

    def _spelled(self, token: Token, masks: Mapping[str, str], names: Mapping[str, str]) -> str:
        if token.kind == "comment":
            return self._comment(token.spelling)
        if token.kind in ("word", "quoted", "text") and token.value.casefold() in names:
            return quoted(names[token.value.casefold()], "'" if token.kind == "text" else '"')
        old = self._text_of(token)
        if old is None or (new := masks.get(old, old)) == old:
            return token.spelling
        if token.kind == "blob":
            return f"x'{parse_bytes(new).hex()}'"
        if token.kind == "number" and _LONG_NUMBER.fullmatch(new):
            return new
        return quoted(new, "'" if token.kind in ("text", "number") else '"')

    def _comment(self, spelling: str) -> str:
        text = re.sub(r"(?m)^\s*--+|^/\*+|\*+/$", "", spelling).strip()
        if self._knowing.passes(text):
            return spelling
        kept = self._knowing.description(text)
        return f"/* {kept.replace('*/', '* /')} */" if kept else " "

    @cached_property
    def _knowing(self) -> Screen:
        return self._screen.knowing(name for name in self._columns if not self._screen.finds_personal(name))


def _if_quoted(token: Token) -> str | None:
    return token.value if token.kind == "quoted" else None
