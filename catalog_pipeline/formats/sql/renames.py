"""The names that a copy's statements change: those of people, and those of partitions that lose rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from catalog_pipeline.formats.sql.rows import HEAD
from catalog_pipeline.formats.sql.runs import Layout, Style
from catalog_pipeline.formats.sql.schema import Relation, Schema

_HEADS = re.compile(rb";\s*+" + HEAD)
_FILLED = re.compile(rb'(?i)\b((?:COPY|INSERT INTO) )((?:"[^"]*+"|[^\s("])++)')
_RENAMED = "a table or a column is named for a person, so the copy renames it"
_DISPLACED = "masks move rows to other partitions, so the copy loads them through their parent table"


def displaced_partitions(schema: Schema, differs: Callable[[int, Collection[str]], bool]) -> list[Relation]:
    """Return the partitions whose key was masked. `differs` tells that for a member's columns."""
    keys: dict[Relation, set[str]] = defaultdict(set)
    for each in schema.relations:
        keys[each.root] |= {each.column_name(name) or name for name in each.partition_key}
    roots = {each.root for each in schema.relations if each.parent and each.has_rows and each.root.is_own}
    changed = {root for root in roots if differs(root.number, keys[root])}
    return [each for each in schema.relations if each.parent and each.root in changed]


class Renames:
    def __init__(self, schema: Schema, members: Mapping[str, str], displaced: Collection[Relation]) -> None:
        """`members` gives the masked name of each member."""
        pairs = [
            (old, re.sub(r"\W", "_", new))
            for name, masked in members.items()
            for old, new in zip(name.split("/"), masked.split("/"), strict=True)
            if old != new
        ]
        pairs += schema.hidden_columns.items()
        self._names = {old.encode().lower(): new.encode() for old, new in pairs}
        # A name is also replaced as a part of another, such as that of its key.
        either = b"|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._pattern = re.compile(rb"(?<![^\W_])(?:%s)(?![^\W_])" % either, re.I)
        self._parents = {each.spelled.encode(): each.root.spelled.encode() for each in displaced}
        self.warnings = [_RENAMED] * bool(pairs) + [_DISPLACED] * bool(displaced)

    def in_code(self, text: bytes) -> bytes:
        if self._parents:
            text = _FILLED.sub(lambda found: found[1] + self._parents.get(found[2], found[2]), text)
        return self._pattern.sub(lambda found: self._names[found[0].lower()], text) if self._names else text

    def in_run(self, text: bytes, layout: Layout) -> bytes:
        if not self.warnings or layout.style not in (Style.PLAIN, Style.ANY):
            return text
        return _HEADS.sub(lambda head: self.in_code(head[0]), text)
