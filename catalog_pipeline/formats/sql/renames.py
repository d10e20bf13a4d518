"""Gives other names to the tables and columns that are named for people."""

import re
from collections.abc import Mapping

from catalog_pipeline.formats.sql.rows import HEAD
from catalog_pipeline.formats.sql.runs import Layout, Style
from catalog_pipeline.formats.sql.schema import Schema

_HEADS = re.compile(rb";\s*+" + HEAD)


class Renames:
    def __init__(self, schema: Schema, members: Mapping[str, str]) -> None:
        """`members` gives the masked name of each member."""
        pairs = [
            (old, re.sub(r"\W", "_", new))
            for name, masked in members.items()
            for old, new in zip(name.split("/"), masked.split("/"), strict=True)
            if old != new
        ]
        self._names = {
            old.encode().lower(): new.encode() for old, new in (*pairs, *schema.hidden_columns.items())
        }
        # A name is also replaced as a part of another, such as that of its key.
        either = b"|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._pattern = re.compile(rb"(?<![^\W_])(?:%s)(?![^\W_])" % either, re.I)
        self.warnings = ["a table or a column is named for a person, so the copy renames it"] * bool(
            self._names
        )

    def in_code(self, text: bytes) -> bytes:
        return self._pattern.sub(lambda found: self._names[found[0].lower()], text) if self._names else text

    def in_run(self, text: bytes, layout: Layout) -> bytes:
        if not self._names or layout.style not in (Style.PLAIN, Style.ANY):
            return text
        return _HEADS.sub(lambda head: self.in_code(head[0]), text)
