"""Turns what SQLAlchemy's inspector finds on a server into declared tables."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine.reflection import ObjectKind
from sqlalchemy.exc import CompileError

from catalog_pipeline.schemas.sql.tables import Column, ForeignKey, Table
from catalog_pipeline.sources.databases.snapshot import Relation

_FACTS = ("columns", "pk_constraint", "indexes", "foreign_keys", "check_constraints", "table_comment")


class Reflected(NamedTuple):
    relation: Relation
    types: dict[str, Any]  # SQLAlchemy's, by the column's name


def reflect(connection: sa.Connection, listed: Mapping[tuple[str, str], bool]) -> Iterator[Reflected]:
    """Yield the listed relations. Each is given by its schema and name, with whether it is a view."""
    inspector, by_schema = sa.inspect(connection), defaultdict(list)
    for schema, name in listed:
        by_schema[schema].append(name)
    for schema, names in by_schema.items():
        found = {
            fact: getattr(inspector, f"get_multi_{fact}")(
                schema=schema, filter_names=names, kind=ObjectKind.ANY
            )
            for fact in _FACTS
        }
        for name in names:
            facts = {fact: found[fact].get((schema, name)) for fact in _FACTS}
            if stored := [each for each in facts["columns"] or () if not each.get("computed")]:
                table = Table(qualified(schema, name), [_column(each, connection.dialect) for each in stored])
                _add_constraints(table, facts, inspector.default_schema_name or schema)
                types = {each["name"]: _base(each["type"]) for each in stored}
                yield Reflected(Relation(schema, name, table, listed[schema, name]), types)


def qualified(schema: str, name: str) -> str:
    return f"{schema}\0{name}"  # either may hold a dot


def _add_constraints(table: Table, facts: Mapping[str, Any], default_schema: str) -> None:
    table.primary_key = (facts["pk_constraint"] or {}).get("constrained_columns") or ()
    table.unique = [_indexed(index, table) for index in facts["indexes"] or () if index["unique"]]
    table.checks = [check["sqltext"] for check in facts["check_constraints"] or ()]
    table.comment = (facts["table_comment"] or {}).get("text")
    for key in facts["foreign_keys"] or ():
        parent = qualified(key["referred_schema"] or default_schema, key["referred_table"])
        table.foreign_keys.append(ForeignKey(key["constrained_columns"], parent, key["referred_columns"]))


def _indexed(index: Mapping[str, Any], table: Table) -> list[str]:
    """Return the columns of an index, with those that its expressions mention."""
    words = re.findall(r'"((?:[^"]|"")+)"|(\w+)', " ".join(index.get("expressions", ())))
    names = {*index["column_names"], *(quoted.replace('""', '"') or plain for quoted, plain in words)}
    return [column.name for column in table.columns if column.name in names]


def _column(found: Mapping[str, Any], dialect: sa.Dialect) -> Column:
    kind, spelled = _base(found["type"]), ""
    with suppress(CompileError):  # SQLAlchemy does not know the type
        spelled = "enum" if isinstance(kind, sa.Enum) else kind.compile(dialect)
    symbols = kind.enums if isinstance(kind, sa.Enum) else kind.values if spelled.startswith("SET(") else ()
    check = getattr(found["type"], "check", None)
    checks = [] if check is None else [str(check)]
    return Column(found["name"], spelled, found["nullable"], found.get("comment"), symbols, checks)


def _base(kind: Any) -> Any:
    """Return the type beneath a domain."""
    return _base(kind.data_type) if hasattr(kind, "data_type") else kind
