"""The tables, indexes, views and triggers that a SQLite database declares."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby
from typing import Any, NamedTuple

import apsw

from catalog_pipeline.formats.sqlite.tokens import bracketed, tokens
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.schemas.sql.tables import Column, ForeignKey, Table

_ROWIDS = ("rowid", "_rowid_", "oid")
_FULL_TEXT = ("fts3", "fts4", "fts5")
_VIEWS_OF_INDEXES = ("fts5vocab", "fts4aux", "fts3tokenize", "dbstat")


class Entry(NamedTuple):
    """A row of `sqlite_schema`."""

    type: str
    name: str
    sql: str


class Kind(Enum):
    PLAIN = auto()
    FULL_TEXT = auto()  # It holds its own texts.
    BOXES = auto()  # It is an R-tree.
    INDEX = auto()  # It is a full-text index of another table.
    EMPTY = auto()  # It is virtual, and stores no rows that could be read.


@dataclass
class StoredTable(Table):
    """A table whose `columns` are those that store values, so none that is generated."""

    kind: Kind = Kind.PLAIN
    rowid: str | None = None  # a name for its rowid, unless that is one of the columns or it has none

    @property
    def has_rows(self) -> bool:
        return self.kind not in (Kind.INDEX, Kind.EMPTY)


@dataclass
class Schema:
    entries: list[Entry] = field(default_factory=list)  # those that a copy must create, in order
    tables: dict[str, StoredTable] = field(default_factory=dict)
    internal: set[str] = field(default_factory=set)  # SQLite's own tables, such as `sqlite_sequence`
    warnings: list[str] = field(default_factory=list)


def read_schema(database: apsw.Connection) -> Schema:
    rows = database.execute("SELECT type, name, sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY rowid")
    entries, schema = [Entry(*row) for row in rows], Schema()
    if not all(isinstance(part, str) for entry in entries for part in entry):
        raise InputError("the database is damaged: its schema is not text")
    listed = {row[1]: row for row in database.execute("PRAGMA main.table_list")}
    modules = {each.name: _module(each.sql) for each in entries if _type_in(listed, each.name) == "virtual"}
    known = (*_FULL_TEXT, *_VIEWS_OF_INDEXES, "rtree", "rtree_i32")
    foreign = [name for name, module in modules.items() if module not in known]
    # An extension keeps its data in tables named after its own, in a form that only it can read.
    left_out = {*foreign, *(name for name in listed if name.startswith(tuple(f"{f}_" for f in foreign)))}
    owners = dict(database.execute("SELECT name, tbl_name FROM sqlite_schema"))
    for entry in entries:
        if entry.name.lower().startswith("sqlite_"):
            schema.internal.add(entry.name)
        elif _type_in(listed, owners[entry.name]) != "shadow" and owners[entry.name] not in left_out:
            schema.entries.append(entry)
            if entry.type.lower() == "table":
                has_rowid = not listed[entry.name][4] if entry.name in listed else False
                schema.tables[entry.name] = _table(database, entry, modules.get(entry.name), has_rowid)
    if foreign:
        schema.warnings.append(f"{len(left_out)} table(s) of an extension cannot be read, and are left out")
    if any(table.kind is Kind.EMPTY and modules[name] in _FULL_TEXT for name, table in schema.tables.items()):
        schema.warnings.append("a full-text index without content cannot be masked, so it is left empty")
    return schema


def _type_in(listed: dict[str, Any], name: str) -> str | None:
    return listed[name][2] if name in listed else None


def _module(sql: str) -> str:
    words = [each for each in tokens(sql) if each.kind not in ("comment", "mark")]
    using = next((at for at, word in enumerate(words[:-1]) if word.spelling.upper() == "USING"), -1)
    return words[using + 1].value.lower()


def _kind(module: str | None, sql: str) -> Kind:
    if module not in _FULL_TEXT:
        return Kind.PLAIN if module is None else Kind.EMPTY if module in _VIEWS_OF_INDEXES else Kind.BOXES
    content = re.search(r"""(?i)[(,]\s*content\s*=\s*(''|""|)""", next(bracketed(sql, "USING"), ""))
    if content is None or module == "fts3":
        return Kind.FULL_TEXT
    return Kind.EMPTY if content[1] else Kind.INDEX


def _table(database: apsw.Connection, entry: Entry, module: str | None, has_rowid: bool) -> StoredTable:
    table = StoredTable(entry.name, kind=_kind(module, entry.sql), checks=[*bracketed(entry.sql, "CHECK")])
    if not table.has_rows:
        return table
    columns = _pragma(database, 'name, type, "notnull", pk, hidden', "table_xinfo", entry.name)
    table.columns = [
        Column(name, kind, not needed) for name, kind, needed, _, hidden in columns if not hidden
    ]
    table.primary_key = [row[0] for row in sorted(columns, key=lambda row: row[3]) if row[3]]
    indexes = _pragma(database, 'name, "unique", origin', "index_list", entry.name)
    table.unique = [_indexed(database, name, table) for name, is_unique, _ in indexes if is_unique]
    references = _pragma(database, 'id, "table", "from", "to"', "foreign_key_list", entry.name)
    for _, group in groupby(references, key=lambda row: row[0]):
        _, parents, own, keys = zip(*group, strict=True)
        table.foreign_keys.append(ForeignKey(own, parents[0], keys if all(keys) else ()))
    is_rowid_a_column = table.primary_key and all(origin != "pk" for _, _, origin in indexes)
    if has_rowid and not is_rowid_a_column and table.kind is not Kind.BOXES:
        table.rowid = next((name for name in _ROWIDS if all(name != row[0].lower() for row in columns)), None)
    if table.rowid and table.kind is Kind.FULL_TEXT:  # it is the key of a text, which may be personal
        table.columns.insert(0, Column(table.rowid, "integer"))
        table.primary_key, table.rowid = [table.rowid], None
    return table


def _indexed(database: apsw.Connection, index: str, table: Table) -> list[str]:
    """Return the columns of an index, with those that its expressions mention."""
    names = [name for (name,) in _pragma(database, "name", "index_info", index)]
    if all(names):
        return names
    sql = database.execute("SELECT sql FROM sqlite_schema WHERE name = ? AND type = 'index'", (index,)).get
    mentioned = {token.value.casefold() for token in tokens(next(bracketed(sql or "", "ON"), ""))}
    return [column.name for column in table.columns if column.name.casefold() in mentioned]


def _pragma(database: apsw.Connection, columns: str, pragma: str, name: str) -> list[Any]:
    return database.execute(f"SELECT {columns} FROM pragma_{pragma}(?)", (name,)).fetchall()
