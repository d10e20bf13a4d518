"""SQL expressions over events, checked against their type before any data is read."""

import re
from dataclasses import dataclass

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.events import sql
from catalog_pipeline.events.fields import column, resolve, type_at, without_lists
from catalog_pipeline.model.arrow_types import arrow_schema
from catalog_pipeline.model.batches import tabulated
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.events import Events, InvalidEventError, OnReject, Reject
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.types import EventType, Kind, as_record

_CLOCK = ("current_date", "current_timestamp")
_TEXT, _NUMBER, _BOOLEAN, _TIME = "text", "a number", "a boolean", "a timestamp"
_LIST, _RECORD, _MIXED = "a list (write `value IN list`)", "a record", "of mixed types"
# DuckDB has dates that Python has not, and a failing cast turns their events away.
_WITHIN_YEARS = "IF({0} IS NULL OR year({0}) BETWEEN 1 AND 9999, {0}, CAST('!' || {0} AS DATE))"
_INSTANT = re.compile(r"'\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+ ?(Z|[-+][\d:]+)?)?'")
_FAMILIES = {
    r"(?s).*\[\]": _LIST,
    r"(?s)(STRUCT|MAP)\(.*": _RECORD,
    "VARCHAR": _TEXT,
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)": _NUMBER,
    "BOOLEAN": _BOOLEAN,
    r"DATE|TIMESTAMP[A-Z_ ]*": _TIME,
}


@dataclass(frozen=True)
class _Operand:
    node: sql.Node
    sql: str
    type: str
    family: str | None


class Expression:
    """A checked SQL expression. DuckDB sees one column for each path that it names, and no other."""

    def __init__(self, text: str, type: EventType) -> None:
        self._record = as_record(type)
        self._connection = sql.connect()
        self._columns: dict[FieldPath, str] = {}
        self._mixed: set[str] = set()  # the SQL that reads fields of the type `any`
        tree = sql.parse(text, self._record.members)
        try:
            self._bind(tree)
            self._empty = self._inputs(arrow_schema(self._record).empty_table())
            self._check(tree)
            self._sql = sql.to_sql(tree)
            self.arrow_type: pa.DataType = self._run(self._sql, self._empty).type
            if pa.types.is_timestamp(self.arrow_type) or pa.types.is_date(self.arrow_type):
                self._sql = _WITHIN_YEARS.format(self._sql)
        except duckdb.Error as error:
            # No data has been read, so this can quote none.
            cause = re.split(r"\n|\. You might", str(error).partition("Error: ")[2])[0]
            raise ConfigError(cause or "the expression cannot be evaluated") from None

    @property
    def paths(self) -> list[FieldPath]:
        return list(self._columns)

    def evaluate(self, events: Events, reject: OnReject) -> tuple[Events, pa.Array]:
        """Return the events on which the expression can be evaluated, and its value for each."""
        events, table = tabulated(events, reject, list(dict.fromkeys(path[0] for path in self._columns)))
        inputs = self._inputs(table)
        try:
            return events, self._run(self._sql, inputs)
        except duckdb.Error:
            outcomes = self._try_each(inputs)
        error = InvalidEventError(
            self.paths[0] if len(self.paths) == 1 else (),
            f"the expression on {', '.join(map(show_path, self.paths)) or 'constants'} cannot be evaluated",
        )
        failed = events.where(outcomes.is_null())
        for position, value in zip(failed.positions, failed.values(), strict=True):
            reject(Reject(position, error, value))
        return events.where(outcomes.is_valid()), pc.struct_field(outcomes.drop_null(), [0])

    def _try_each(self, inputs: pa.Table) -> pa.Array:
        """Evaluate each row into a struct, so that a failure (no struct) differs from a null result."""
        try:
            return self._run(f"TRY(struct_pack(result := {self._sql}))", inputs)
        except duckdb.OutOfMemoryException:
            raise InputError(f"the expression needs more than {sql.MEMORY_LIMIT} of memory") from None
        except duckdb.Error:
            raise InputError("the expression cannot be evaluated") from None

    def _run(self, expression: str, inputs: pa.Table) -> pa.Array:
        return self._connection.from_arrow(inputs).project(expression).to_arrow_table()[0].combine_chunks()

    def _inputs(self, table: pa.Table) -> pa.Table:
        columns = {name: _in_utc(column(table, path)) for path, name in self._columns.items()}
        return pa.table(columns or {"#row": pa.nulls(len(table), pa.bool_())})

    def _bind(self, node: sql.Node) -> None:
        if node["class"] == "COLUMN_REF":
            names = node["column_names"]
            if len(names) > 1 or names[0].lower() not in _CLOCK or names[0] in self._record.members:
                sql.rewrite(node, self._reference(resolve(self._record, names)))
        elif node["class"] == "TYPE" and node["type_name"].upper() in ("TIMESTAMP", "DATETIME"):
            # A plain TIMESTAMP would drop the offset of '2026-03-01T09:00+02:00'.
            node |= {"type_name": "TIMESTAMPTZ", "qualified_name": {"path": ["TIMESTAMPTZ"]}}
        else:
            for child in sql.children(node):
                self._bind(child)

    def _reference(self, path: FieldPath) -> str:
        kinds = [without_lists(type_at(self._record, path[: at + 1])).kind for at in range(len(path))]
        depth = kinds.index(Kind.ANY) + 1 if Kind.ANY in kinds else len(path)
        path, inside = path[:depth], path[depth:]
        if path not in self._columns:
            name = show_path(path)
            taken = name.casefold() in map(str.casefold, self._columns.values())  # DuckDB ignores case
            self._columns[path] = f"{name} #{len(self._columns)}" if taken else name
        reference = sql.quoted(self._columns[path], '"')
        if Kind.ANY not in kinds:
            return reference
        pointer = sql.quoted("".join("/" + name.replace("~", "~0").replace("/", "~1") for name in inside))
        empty = column(arrow_schema(self._record).empty_table(), path)
        if pa.types.is_list(empty.type):
            return f"list_transform({reference}, lambda item: json_extract_string(item, {pointer}))"
        reference = f"json_extract_string({reference}, {pointer})"
        self._mixed.add(sql.to_sql(sql.parse(reference)))
        return reference

    def _check(self, node: sql.Node) -> None:
        if node["class"] == "LAMBDA":  # one of ours
            return
        parts = list(sql.children(node))
        for part in parts:
            self._check(part)
        if node["class"] in ("COMPARISON", "BETWEEN") or node["type"] in ("COMPARE_IN", "COMPARE_NOT_IN"):
            self._compare(node, self._operands(parts))
        elif node["class"] == "CONJUNCTION" or node["type"] == "OPERATOR_NOT":
            for operand in self._operands(parts):
                if operand.family not in (_BOOLEAN, _MIXED, None):
                    raise ConfigError(f"AND, OR and NOT take conditions, but {_shown(operand)}")

    def _operands(self, nodes: list[sql.Node]) -> list[_Operand]:
        return [self._operand(node) for node in nodes]

    def _operand(self, node: sql.Node) -> _Operand:
        if node["class"] == "CONSTANT":  # without a query, as a list after IN may be long
            literal = node["literal"]
            family = {"STRING": _TEXT, "INTEGER": _NUMBER, "NUMERIC": _NUMBER, "BOOLEAN": _BOOLEAN}
            return _Operand(node, sql.quoted(literal.get("text", "")), "", family.get(literal["kind"]))
        text = sql.to_sql(node)
        type = str(self._connection.from_arrow(self._empty).project(text).types[0])
        found = next((name for pattern, name in _FAMILIES.items() if re.fullmatch(pattern, type)), None)
        return _Operand(node, text, type, _MIXED if text in self._mixed else found)

    def _compare(self, node: sql.Node, operands: list[_Operand]) -> None:
        """Rewrite a comparison so that text compares as an instant with a constant that spells one."""
        constants = [operand.sql for operand in operands if not operand.type]
        all_text = all(operand.family in (_TEXT, _MIXED) for operand in operands)
        if not (all_text and len(operands) > len(constants) > 0 and all(map(_INSTANT.fullmatch, constants))):
            self._align(operands)
            return
        as_text = sql.to_sql(node)
        for operand in operands:
            sql.rewrite(operand.node, f"TRY_CAST({operand.sql} AS TIMESTAMPTZ)")
        sql.rewrite(node, f"COALESCE({sql.to_sql(node)}, {as_text})")

    def _align(self, operands: list[_Operand]) -> None:
        """Cast operands to comparable types, where DuckDB's own casts would fail or be missing."""
        families = {operand.family for operand in operands}
        if _TIME in families <= {_TIME, _TEXT, _MIXED} and any(map(_has_nanoseconds, operands)):
            self._as_nanoseconds(operands)
            return
        for operand in operands:
            if operand.family == _MIXED and families & {_NUMBER, _BOOLEAN}:
                wanted = "DOUBLE" if _NUMBER in families else "BOOLEAN"
                sql.rewrite(operand.node, f"TRY_CAST({operand.sql} AS {wanted})")
            elif operand.family in (_TEXT, _MIXED) and _TIME in families:
                self._as_timestamp(operand, _NUMBER in families)
            elif operand.family == _TIME and _NUMBER in families:
                sql.rewrite(operand.node, f"epoch_ms(CAST({operand.sql} AS TIMESTAMPTZ))")
            elif operand.family in (_TEXT, _BOOLEAN, _LIST, _RECORD):
                rivals = [other for other in operands if other.family not in (operand.family, _MIXED, None)]
                if rivals:
                    raise ConfigError(f"cannot compare: {_shown(operand)} and {_shown(rivals[0])}")

    def _as_nanoseconds(self, operands: list[_Operand]) -> None:
        """Compare counts, as a timestamp of nanoseconds cannot hold a year such as 9999."""
        for operand in operands:
            if operand.family != _TIME:
                self._as_timestamp(operand, as_number=False)  # which refuses a constant that is none
            fine = f"CAST(epoch_ns(CAST({operand.sql} AS TIMESTAMPTZ_NS)) AS HUGEINT)"
            coarse = f"CAST(epoch_us(CAST({operand.sql} AS TIMESTAMPTZ)) AS HUGEINT) * 1000"
            sql.rewrite(operand.node, fine if _has_nanoseconds(operand) else coarse)

    def _as_timestamp(self, operand: _Operand, as_number: bool) -> None:
        cast = f"CAST({operand.sql} AS TIMESTAMPTZ)"
        if not operand.type and self._connection.execute(f"SELECT TRY_{cast} IS NULL").fetchall()[0][0]:
            raise ConfigError("text that is compared with a timestamp must read like '2026-03-01T09:30:00Z'")
        sql.rewrite(operand.node, f"epoch_ms({cast})" if as_number else cast)


def _shown(operand: _Operand) -> str:
    name = operand.node["column_names"][0] if operand.node["class"] == "COLUMN_REF" else "one side"
    return f"{name if operand.type else 'the constant'} is {operand.family}"


def _has_nanoseconds(operand: _Operand) -> bool:
    return operand.type.endswith("_NS") or (
        not operand.type and bool(re.search(r":\d\d\.\d{7}", operand.sql))
    )


def _in_utc(values: pa.Array) -> pa.Array:
    return (
        values.cast(pa.timestamp(values.type.unit, "UTC")) if pa.types.is_timestamp(values.type) else values
    )
