"""The types of SQL columns, and what each has room for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from catalog_pipeline.model.constraints import NONE, Bound, Constraints
from catalog_pipeline.model.fields import FieldType

_INTEGER_BITS = {
    "tinyint": 8,
    **dict.fromkeys(("smallint", "int2", "smallserial"), 16),
    "mediumint": 24,
    **dict.fromkeys(("int", "integer", "int4", "serial"), 32),
    **dict.fromkeys(("bigint", "int8", "bigserial"), 64),
}
_NAMES = {
    FieldType.STRING: r"n?(var)?char(acter)?2?|national|bpchar|\w*text|n?clob|jsonb?|xml|uuid|inet|set",
    FieldType.INTEGER: "|".join([*_INTEGER_BITS, "year"]),
    FieldType.DECIMAL: "numeric|decimal|dec|number",
    FieldType.FLOAT: "real|double|float[48]?",
    FieldType.BOOLEAN: "bool(ean)?",
    FieldType.BYTES: r"bytea|\w*blob|(var)?binary",
    FieldType.DATE: "date",
    FieldType.TIME: "time(tz)?",
    FieldType.TIMESTAMP: "timestamp(tz)?|datetime2?",
}
_FIXED = {
    "uuid": Constraints(format="uuid"),
    "year": Constraints.of_integers(range(1901, 2156)),
    "tinytext": Constraints(max_bytes=255),
}
_MYSQL_TIMESTAMP = Constraints(minimum=Bound("1970-01-01 23:59:59"), maximum=Bound("2037-12-31 23:59:59"))
_MOST_DIGITS = 100


def column_type(
    spelled: str, dialect: str, symbols: Sequence[str] = ()
) -> tuple[FieldType | None, Constraints]:
    """Return a column's type, or None where its values must tell, and the constraints of that type."""
    text = spelled.strip().lower().removeprefix("pg_catalog.")
    name = re.split(r"\W", text)[0]
    if text.endswith(("]", " array")) or name == "array":
        return FieldType.STRING, NONE
    if symbols and name == "set":
        member = "|".join(map(re.escape, symbols))
        return FieldType.STRING, Constraints(patterns=(f"^(?:(?:{member})(?:,(?:{member}))*)?$",))
    if symbols:
        return FieldType.ENUM, Constraints(enum=tuple(symbols))
    kind = next((kind for kind, names in _NAMES.items() if re.fullmatch(names, name)), None)
    if dialect == "sqlite":  # which lets any column hold any value, and any integer have 64 bits
        room = _room("bigint", "", kind) if kind is FieldType.INTEGER else _room(name, text, kind)
        return None, room if kind in (FieldType.INTEGER, FieldType.STRING) else NONE
    if dialect == "mysql" and name == "timestamp":
        return kind, _MYSQL_TIMESTAMP
    return kind, _room(name, text, kind)


def sizes_of(spelled: str) -> list[int]:
    """Return the numbers in a type's brackets, such as a precision and a scale."""
    found = re.search(r"\(\s*(\d{1,9})\s*(?:,\s*(-?\d{1,4})\s*)?\)", spelled)
    return [int(size) for size in found.groups() if size] if found else []


def _room(name: str, text: str, kind: FieldType | None) -> Constraints:
    sizes, is_unsigned = sizes_of(text), "unsigned" in text
    if name in _INTEGER_BITS:
        size = 1 << _INTEGER_BITS[name]
        return Constraints.of_integers(range(size) if is_unsigned else range(-size // 2, size // 2))
    if kind is FieldType.DECIMAL and sizes and 0 < sizes[0] <= _MOST_DIGITS:
        room = Constraints.of_decimals(sizes[0], sizes[1] if sizes[1:] else 0)
        return replace(room, minimum=Bound("0")) if is_unsigned else room
    if kind is FieldType.STRING and sizes and "text" not in name:
        return Constraints(max_length=sizes[0])
    if kind is FieldType.BYTES and sizes and "blob" not in name:
        return Constraints(max_bytes=sizes[0])
    return _FIXED.get(name, NONE)
