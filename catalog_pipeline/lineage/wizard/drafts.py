"""A mapping while someone edits it: rows that may be blank or wrong, each with its own fault."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from catalog_pipeline.lineage.jq.sandbox import Sandbox
from catalog_pipeline.lineage.mapping import DOCUMENTATION, OWNERSHIP, RESOURCES, TAGS, Entry, Mapping
from catalog_pipeline.lineage.wizard.trials import check_once
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.serial import Json

OPS, CUSTOM_TAGS, COLUMN_TAGS = PARTS = ("ops", "custom_tags", "column_tags")


@dataclass
class Row:
    part: str
    key: str = ""  # an operation, or the key of a tag
    expression: str = ""
    is_required: bool = False
    key_fault: str | None = None
    fault: str | None = None

    @property
    def is_blank(self) -> bool:
        return not (self.expression or self.is_required or (self.key and self.part != OPS))

    @property
    def is_wrong(self) -> bool:
        return bool(self.fault or self.key_fault)

    def caused(self, issues: list[Json]) -> list[Json]:
        own = (self.key, self.part == COLUMN_TAGS)
        return [issue for issue in issues if (issue["mapping"], issue["field"] is not None) == own]


class Draft:
    """The rows of a mapping that is being edited. Every operation has a row, even if it is unused."""

    def __init__(self, rows: list[Row]) -> None:
        ops = {row.key: row for row in rows if row.part == OPS}
        self.rows = [ops.get(name, Row(OPS, name)) for name in (OWNERSHIP, TAGS, DOCUMENTATION, RESOURCES)]
        self.rows += [row for row in rows if row.part != OPS]

    @classmethod
    def of(cls, document: Json | None) -> "Draft":
        return cls(list(map(_row, Mapping.from_json(document).entries)))

    def part(self, name: str) -> list[Row]:
        return [row for row in self.rows if row.part == name]

    def put(self, new: Row) -> Row:
        """Add a row, or update the one that has its key. Return the row that is in the draft."""
        old = next((row for row in self.part(new.part) if new.key and row.key == new.key), None)
        if old:
            old.expression, old.is_required = new.expression, new.is_required
        else:
            self.rows.append(new)
        return old or new

    def remove(self, row: Row) -> None:
        self.rows = Draft([each for each in self.rows if each is not row]).rows

    def checked(self) -> Mapping:
        """Mark the wrong rows, and return a mapping of the rest. Raise `ConfigError` if it is too big."""
        given = [row for row in self.rows if not row.is_blank]
        seen = set()
        for row in given:
            repeated = "Another row has this key." if (row.part, row.key) in seen else None
            row.key_fault = repeated if row.key else "Give the tag a key."
            row.fault = None if row.expression else "Give an expression."
            seen.add((row.part, row.key))
        entries = _mapping([row for row in given if not row.is_wrong]).entries
        sound = {(row.part, row.key): row for row in given if not row.is_wrong}
        with closing(Sandbox()) as sandbox:
            for entry in entries:
                sound[_row(entry).part, entry.name].fault = _fault(entry, sandbox)
        return _mapping([row for row in given if not row.is_wrong])

    def differences(self, old: "Draft") -> Iterator[tuple[Row | None, Row | None]]:
        """Yield the old and the new form of each row that differs."""
        before, after = ({(r.part, r.key): r for r in each.rows if not r.is_blank} for each in (old, self))
        for key in sorted({**after, **before}, key=lambda key: PARTS.index(key[0])):
            if before.get(key) != after.get(key):
                yield before.get(key), after.get(key)


def _row(entry: Entry) -> Row:
    part = OPS if entry.operation else COLUMN_TAGS if entry.is_for_columns else CUSTOM_TAGS
    return Row(part, entry.name, entry.expression, entry.is_required)


def _mapping(rows: list[Row]) -> Mapping:
    def tags(part: str) -> list[Json]:
        return [{"key": row.key, **body(row)} for row in rows if row.part == part]

    def body(row: Row) -> Json:
        return {"expression": row.expression, "is_required": row.is_required}

    own = {"ops": {row.key: body(row) for row in rows if row.part == OPS}, "custom_tags": tags(CUSTOM_TAGS)}
    return Mapping.parse(json.dumps({"mappings": own, "column_mappings": {"custom_tags": tags(COLUMN_TAGS)}}))


def _fault(entry: Entry, sandbox: Sandbox) -> str | None:
    try:
        check_once(entry, sandbox)
    except ConfigError as error:
        return f"This {str(error).removeprefix(f'{entry.place}.expression: ')}."
    return None
