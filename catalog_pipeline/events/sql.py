"""A sandboxed DuckDB, and the syntax tree of one expression that may run on it."""

import json
import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import duckdb

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.limits import MAX_DEPTH

Node = dict[str, Any]

MAX_LENGTH = 100_000  # characters
MEMORY_LIMIT = "512MB"

_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": MEMORY_LIMIT,
    "temp_directory": "",  # so that no value is spilled to disk
    "threads": 1,
}
_CLASSES = {"BETWEEN", "CASE", "CAST", "COLUMN_REF", "COMPARISON", "CONJUNCTION", "CONSTANT", "FUNCTION"}
_CLASSES |= {"OPERATOR", "TYPE"}
# Each gives one value for a row, from its arguments or the clock.
_FUNCTIONS = """
    + - * / // % ** ^ & | ~ << >> || ~~ !~~ ~~* !~~* ~~~ ^@ && @> <@ ->> like_escape not_like_escape
    ilike_escape not_ilike_escape if nullif greatest least
    abs acos asin atan atan2 cbrt ceil ceiling cos degrees exp floor isfinite isinf isnan ln log log10 log2
    mod pi pow power radians round round_even sign sin sqrt tan trunc xor bit_count
    char_length concat concat_ws contains ends_with instr left len length levenshtein lower lpad ltrim md5
    octet_length position regexp_extract regexp_full_match regexp_matches regexp_replace replace reverse right
    rpad rtrim sha256 split_part starts_with string_split strip_accents strpos substr substring trim upper
    decode encode from_base64 from_hex hex to_base64
    date_add date_diff date_part date_trunc day dayname dayofweek dayofyear epoch epoch_ms epoch_us hour
    isodow last_day make_date make_timestamp minute month monthname now quarter second strftime strptime
    time_bucket timezone to_days to_hours to_milliseconds to_minutes to_months to_seconds to_timestamp
    to_weeks to_years today try_strptime week year
    array_contains array_length array_to_string cardinality list_avg list_concat list_contains list_distinct
    list_has_all list_has_any list_max list_min list_position list_sort list_sum list_value map_contains
    map_keys map_values struct_extract struct_pack
    json_array_length json_extract_string json_valid
"""
FUNCTIONS = frozenset(_FUNCTIONS.split())
_TYPES = re.compile(
    r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER|32|64|[1248])?|LONG|FLOAT|REAL|DOUBLE|DECIMAL|NUMERIC|BOOL(EAN)?|VARCHAR|"
    r"TEXT|STRING|BLOB|DATE(TIME)?|TIME|TIMESTAMP(TZ| WITH TIME ZONE)?|INTERVAL|LIST",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\w+\(?""")


def connect() -> duckdb.DuckDBPyConnection:
    """Return a new connection, for use by one thread."""
    return _database().cursor()


@cache
def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config=_SETTINGS)
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
    database.execute("SET lock_configuration = true")
    return database


def parse(text: str, fields: Collection[str] = ()) -> Node:
    """Parse an expression. `fields` need no quotes even if they are SQL keywords, such as `order`."""
    if len(text) > MAX_LENGTH or not text.replace("\n", "").replace("\r", "").replace("\t", "").strip():
        raise ConfigError(f"an expression has 1 to {MAX_LENGTH:,} characters")
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise ConfigError("the expression is not valid text")
    answer = _serialized(text)
    if answer["error"] and not (again := _serialized(_with_quotes(text, fields)))["error"]:
        answer = again
    if answer["error"]:
        place = int(answer.get("position", 0)) - len("SELECT ") + 1
        raise ConfigError(
            f"not one valid SQL expression{f', at character {place}' if place > 0 else ''}. Text goes in "
            "'single quotes'; a name with spaces or signs, or one that is a word of SQL, in \"double quotes\""
        )
    found = answer["statements"][0]["node"].get("select_list", []) if answer["statements"] else []
    # All else in the statement must be as in a bare SELECT.
    if len(found) != 1 or found[0]["alias"] or _bare(answer) != _bare(_template()):
        raise ConfigError("give exactly one expression, with no clause or statement after it")
    _vet(found[0], 1)
    node: Node = found[0]
    return node


def to_sql(node: Node) -> str:
    statement = _template()["statements"][0]
    whole = {
        "error": False,
        "statements": [{**statement, "node": {**statement["node"], "select_list": [node]}}],
    }
    return _call("json_deserialize_sql", json.dumps(whole)).removeprefix("SELECT ")


def quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, mark * 2) + mark


def children(node: Any) -> Iterator[Node]:
    for part in node.values() if isinstance(node, dict) else node:
        if isinstance(part, dict) and "class" in part:
            yield part
        elif isinstance(part, dict | list):
            yield from children(part)


def rewrite(node: Node, sql: str) -> None:
    """Make a node stand for SQL of our own."""
    new = _serialized(sql)["statements"][0]["node"]["select_list"][0] | {"alias": node["alias"]}
    node.clear()
    node.update(new)


def _with_quotes(text: str, fields: Collection[str]) -> str:
    names = {name.casefold() for name in fields}
    return _TOKEN.sub(lambda word: f'"{word[0]}"' if word[0].casefold() in names else word[0], text)


def _vet(node: Node, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ConfigError(f"the expression is nested more than {MAX_DEPTH} levels deep")
    if node["class"] not in _CLASSES:
        hint = "; for a list, write `value IN field`" if node["class"] == "SUBQUERY" else ""
        raise ConfigError(f"an expression may hold no {node['class'].lower().replace('_', ' ')}{hint}")
    if node["class"] == "FUNCTION" and node["function_name"].lower() not in FUNCTIONS:
        choices = " ".join(sorted(name for name in FUNCTIONS if name[0].isalpha()))
        raise ConfigError(f"the function {node['function_name']} is not available; choose from: {choices}")
    if node["class"] == "TYPE" and not _TYPES.fullmatch(node["type_name"]):
        raise ConfigError(f"no field of an event has the type {node['type_name']}")
    if node.get("function_name", "").lower() in ("lpad", "rpad"):
        # They build their text outside the memory that DuckDB counts.
        width = [child.get("literal", {}).get("text", "") for child in children(node)][1:2]
        if not (width and re.fullmatch(r"\d{1,4}", width[0])):
            raise ConfigError("the width of lpad and rpad is a number below 10,000")
    for child in children(node):
        _vet(child, depth + 1)


def _serialized(expression: str) -> Node:
    try:
        found: Node = json.loads(_call("json_serialize_sql", f"SELECT {expression}"))
    except (RecursionError, duckdb.Error):
        raise ConfigError("the expression is too deeply nested or too large") from None
    return found


@cache
def _template() -> Node:
    return _serialized("1")


def _bare(answer: Node) -> list[Node]:
    return [{**statement["node"], "select_list": None} for statement in answer["statements"]]


def _call(function: str, argument: str) -> str:
    return str(connect().execute(f"SELECT {function}({quoted(argument)})").fetchall()[0][0])
