"""Reads and checks the layout of a CBC schema's messages."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from catalog_pipeline.model.errors import InputError, check_choice
from catalog_pipeline.model.limits import MAX_DEPTH
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.schemas.cbc.calc import Calc, parse_calc
from catalog_pipeline.schemas.texts import json_document

EVERY_MESSAGE = "*"
MAX_MESSAGE_BYTES = 256 << 10

_MOST_LEVELS = MAX_DEPTH // 3  # a bitmaskarray is three levels of values
_MAPS_CALC = r"v[-+*/]-?[\d.]+([eE][-+]?\d+)?"
_KINDS = {int: "a whole number", str: "text", bool: "true or false", list: "a list", dict: "an object"}


@dataclass(frozen=True)
class Dialect:
    is_maps: bool  # numbers go lowest bit first, and text and data start on a byte
    types: str
    encoding: str
    padding: bytes  # of a fixed string
    longest: int  # that a length in front can state


_DIALECTS = {
    "viasat": Dialect(
        False, "bool int uint float enum bitmask string data array struct bitmaskarray", "UTF-8", b" ", 0x7FFF
    ),
    "maps": Dialect(True, "int uint enum bitmask string data struct", "ASCII", b"\0", 0xFF),
}


@dataclass(frozen=True)
class Part:
    """A field, or a whole message as a struct. Beside the schema's types there is `list`: `a0` to `aN`."""

    name: str
    type: str
    node: dict[str, Any] = field(compare=False)  # as it was written
    optional: bool = False
    size: int = 0  # in bits; of a string or data in bytes, of an array in rows
    fixed: bool = False
    symbols: Mapping[int, str] = field(default_factory=dict)
    parts: tuple["Part", ...] = ()
    codes: range = range(0)  # the integers that may go on the wire
    encalc: Calc | None = None
    decalc: Calc | None = None
    is_timestamp: bool = False
    key: int | None = None  # of a message


@dataclass(frozen=True)
class Layout:
    document: dict[str, Any]
    dialect: Dialect
    messages: tuple[Part, ...]
    chosen: Part | None  # None: a record may be any message, and holds it under its name


def read_layout(schema: Schema) -> Layout:
    document = json_document(schema.text)
    top = _Definition(document, "")
    dialect = _DIALECTS.get(top.get("dialect", str, "viasat").lower())
    if dialect is None:
        top.refuse(f"'dialect' must be one of {', '.join(_DIALECTS)}")
    nodes = [document] if "fields" in document and "messages" not in document else top.listed("messages")
    messages = tuple(_message(node, number, dialect) for number, node in enumerate(nodes, 1))
    top.distinct([each.name for each in messages], "messages are named")
    keys = [(str(each.node.get("direction")), each.key) for each in messages if each.key is not None]
    if len(set(keys)) < len(keys):
        top.refuse("two messages of one direction have the same 'messageKey'")
    by_name = {each.name: each for each in messages}
    if schema.message in (None, EVERY_MESSAGE):
        return Layout(document, dialect, messages, messages[0] if len(messages) == 1 else None)
    uses: Counter[int | None] = Counter(key for _, key in keys)
    by_key = {str(each.key): each for each in messages if uses[each.key] == 1}
    wanted = str(schema.message)
    chosen = (by_key | by_name).get(wanted) or by_name[check_choice("message", wanted, by_name)]
    return Layout(document, dialect, messages, chosen)


class _Definition:
    """A JSON object of the schema, with its place for error messages."""

    def __init__(self, node: Any, place: str) -> None:
        self.node, self.place = node, place
        if not isinstance(node, dict):
            self.refuse("it must be a JSON object")

    def refuse(self, cause: str) -> NoReturn:
        raise InputError(f"not a valid CBC schema: {self.place}{': ' if self.place else ''}{cause}") from None

    def get(self, key: str, kind: type, default: Any = ...) -> Any:
        value = self.node.get(key)
        if value in (None, ""):
            return self.refuse(f"'{key}' is missing") if default is ... else default
        return value if type(value) is kind else self.refuse(f"'{key}' must be {_KINDS[kind]}")

    def number(self, key: str, within: range, default: Any = ...) -> Any:
        value = self.get(key, int, default)
        if value is not default and value not in within:
            self.refuse(f"'{key}' must be from {within[0]:,} to {within[-1]:,}")
        return value

    def listed(self, key: str) -> Any:
        return self.get(key, list) or self.refuse(f"'{key}' is empty")

    def distinct(self, names: list[str], what: str) -> None:
        seen = set()
        for name in names:
            if name in seen:
                self.refuse(f"two {what} {name!r}")
            seen.add(name)


def _message(node: Any, number: int, dialect: Dialect) -> Part:
    name = _Definition(node, f"message {number}").get("name", str, f"message{number}")
    definition = _Definition(node, f"message {name}")
    key = definition.number("message_key" if "message_key" in node else "messageKey", range(1 << 16), None)
    parts = _parts(definition, name, (), dialect)
    return Part(name, "struct", node, parts=parts, key=None if dialect.is_maps and not key else key)


def _parts(holder: _Definition, message: str, path: FieldPath, dialect: Dialect) -> tuple[Part, ...]:
    if len(path) >= _MOST_LEVELS:
        raise InputError(f"the schema is nested more than {_MOST_LEVELS} levels deep")
    parts = []
    for number, node in enumerate(holder.listed("fields"), 1):
        below = (*path, _Definition(node, f"{holder.place}, entry {number} of 'fields'").get("name", str))
        definition = _Definition(node, f"message {message}, field {show_path(below)}")
        part = _part(definition, dialect)
        if part.type in ("struct", "array", "bitmaskarray"):
            part = replace(part, parts=_parts(definition, message, below, dialect))
        parts.append(replace(part, type="list") if dialect.is_maps and _is_list(part) else part)
    holder.distinct([part.name for part in parts], "fields are named")
    return tuple(parts)


def _is_list(part: Part) -> bool:
    def unnamed(item: Part) -> dict[str, Any]:
        return {key: item.node.get(key) for key in ("type", "size", "enum", "fields", "decalc", "encalc")}

    items = enumerate(part.parts)
    return bool(part.parts) and all(
        item.name == f"a{index}" and unnamed(item) == unnamed(part.parts[0]) for index, item in items
    )


def _part(definition: _Definition, dialect: Dialect) -> Part:
    node, kind = definition.node, definition.get("type", str).lower()
    if kind not in dialect.types.split():
        definition.refuse(f"this dialect has no type {kind!r}; it has {dialect.types.replace(' ', ', ')}")
    if dialect.is_maps and kind in ("uint", "bitmask"):
        kind = "enum" if node.get("enum") else "uint"
    part = Part(node["name"], kind, node, definition.get("optional", bool, False))
    if kind in ("int", "uint"):
        return _integer(definition, part, dialect)
    if node.get("encalc") or node.get("decalc"):
        definition.refuse("only an int or uint can have 'encalc' and 'decalc'")
    if kind in ("string", "data", "array"):
        return _sequence(definition, part, dialect)
    if kind == "float" and definition.get("size", int, 32) not in (32, 64):
        definition.refuse("'size' must be 32 or 64")
    if kind in ("float", "bool", "struct"):
        return replace(part, size=definition.get("size", int, 32) if kind == "float" else 1)
    size = definition.number("size", range(1, 65 if kind == "enum" else 1025))
    return replace(part, size=size, symbols=_symbols(definition, 1 << size if kind == "enum" else size))


def _sequence(definition: _Definition, part: Part, dialect: Dialect) -> Part:
    fixed = definition.get("fixed", bool, dialect.is_maps)
    size = definition.number("size", range(1, (MAX_MESSAGE_BYTES if fixed else 1 << 31) + 1))
    if dialect.is_maps and part.type == "data":
        if size % 8 or not fixed:
            definition.refuse("in this dialect data is fixed, and its 'size' is in bits, a multiple of 8")
        size //= 8
    return replace(part, size=size if fixed else min(size, dialect.longest), fixed=fixed)


def _symbols(definition: _Definition, codes: int) -> dict[int, str]:
    given = definition.node.get("enum")
    given = dict(enumerate(given)) if isinstance(given, list) else definition.get("enum", dict)
    if not all(re.fullmatch(r"[0-9]{1,20}", str(code)) and int(code) < codes for code in given):
        definition.refuse(f"the keys of 'enum' must be numbers from 0 to {codes - 1:,}, to fit 'size'")
    symbols = {int(code): name for code, name in given.items()}
    if not symbols or len(symbols) < len(given) or set(map(type, symbols.values())) != {str}:
        definition.refuse("'enum' must give each of its numbers one name")
    definition.distinct(list(symbols.values()), "entries of 'enum' are named")
    return dict(sorted(symbols.items()))


def _integer(definition: _Definition, part: Part, dialect: Dialect) -> Part:
    size = definition.number("size", range(1, 65))
    codes = range(1 << size) if part.type == "uint" else range(-(1 << size - 1), 1 << size - 1)
    low, high = definition.number("min", codes, codes[0]), definition.number("max", codes, codes[-1])
    if low > high:
        definition.refuse("'min' is above 'max'")
    encalc, decalc = (_calc(definition, key, dialect) for key in ("encalc", "decalc"))
    if bool(encalc) != bool(decalc):
        encalc, decalc = encalc or (decalc and decalc.inverse()), decalc or (encalc and encalc.inverse())
        if not (encalc and decalc):
            definition.refuse("give both 'encalc' and 'decalc', since one is not linear")
    is_timestamp = definition.get("timestamp", bool, False)
    codes = range(low, high + 1)
    return replace(part, size=size, codes=codes, encalc=encalc, decalc=decalc, is_timestamp=is_timestamp)


def _calc(definition: _Definition, key: str, dialect: Dialect) -> Calc | None:
    if (text := definition.get(key, str, None)) is None:
        return None
    try:
        calc = parse_calc(text)
    except InputError as error:
        definition.refuse(f"'{key}': {error}")
    if dialect.is_maps and not re.fullmatch(rf"{_MAPS_CALC}|round\({_MAPS_CALC}\)", text.replace(" ", "")):
        definition.refuse(f"in this dialect '{key}' is one of v*k, v/k, v+k and v-k")
    return calc
