"""Writes a `.proto` for a type of event."""

import re
from dataclasses import replace
from itertools import count
from typing import Any

from catalog_pipeline.model.paths import VALUE, FieldPath
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import ANYTHING, EventType, Kind, as_record
from catalog_pipeline.schemas.event_types import underivable
from catalog_pipeline.schemas.protobuf.descriptors import Descriptor, FieldDescriptor
from catalog_pipeline.schemas.protobuf.fields import (
    JSON_TYPES,
    SCALARS,
    TIMESTAMP,
    identifier,
    map_entry,
    type_name,
    wrapped,
)
from catalog_pipeline.schemas.protobuf.fields import members as fields_of

# Any other scalar is text, which holds it exactly.
_TYPES = {
    Kind.INT32: "int32",
    Kind.INT64: "int64",
    Kind.FLOAT32: "float",
    Kind.FLOAT64: "double",
    Kind.BOOLEAN: "bool",
    Kind.BYTES: "bytes",
    Kind.ANY: f".{JSON_TYPES[0]}",
}
_IMPORTS = {f".{TIMESTAMP}": "timestamp", f".{JSON_TYPES[0]}": "struct"}
_WRAPPERS = "google/protobuf/wrappers.proto"
_COLLECTIONS = (Kind.ARRAY, Kind.MAP)
_UNWRITABLE = re.compile(r"[\0\ud800-\udfff]|\A(\[.*\])?\Z", re.DOTALL)  # as a json_name
_ENUM = "Symbol"
_SYMBOL = re.compile(rf"(?!(option|reserved|{_ENUM}|export|local)\Z)[A-Za-z]\w*", re.ASCII)


def derive(type: EventType, name: str, source: Descriptor | None = None) -> Schema:
    """Write a `.proto` for a type. Fields from the message `source` keep their numbers and encodings."""
    writer = _Writer()
    writer.message(name, as_record(type), (), source)
    imports = "".join(f'import "google/protobuf/{file}.proto";\n' for file in sorted(writer.imports))
    return Schema(
        Language.PROTOBUF, "\n".join(filter(None, ['syntax = "proto3";\n', imports, *writer.bodies.values()]))
    )


class _Writer:
    def __init__(self) -> None:
        self.bodies: dict[str, str] = {}  # by the message's name, the root first
        self.imports: set[str] = set()

    def message(self, wanted: str, type: EventType, path: FieldPath, source: Descriptor | None) -> str:
        name = self._claim(wanted)
        groups: dict[str | None, list[str]] = {None: []}  # by oneof
        taken, numbers = set[str](), set[int]()
        unused = count(
            max((field.number for field in fields_of(source).values()), default=0) + 1 if source else 1
        )
        for own, member in type.members.items():
            route = type.route_to(member) or ((VALUE,) if own == VALUE else ())
            old = _field_at(source, route)
            stays = old is not None and len(route) == 1 and old.number not in numbers
            numbers.add(number := old.number if old and stays else next(unused))
            valid = _field_name(own, number, taken, (*path, own))
            # Protobuf's own JSON name would drop the underscores, and might then be another field's.
            option = f" [json_name = {_quoted(own)}]" if valid != own or "_" in own else ""
            # Events call any field nullable, though one without presence has a default in place of null.
            shown = replace(member, nullable=False) if old and stays and not old.has_presence else member
            declared = self._declared(own if own != VALUE else wanted, shown, (*path, own), own == VALUE, old)
            oneof = _oneof(old) if stays else None
            declared = declared.removeprefix("optional ") if oneof else declared
            groups.setdefault(oneof, []).append(f"  {declared} {valid} = {number}{option};\n")
        lines = groups.pop(None)
        for oneof, choices in groups.items():
            valid = _field_name(str(oneof), 0, taken, path)
            lines += [f"  oneof {valid} {{\n", *(f"  {choice}" for choice in choices), "  }\n"]
        self.bodies[name] = f"message {name} {{\n{''.join(lines)}}}\n"
        return name

    def _declared(
        self, name: str, type: EventType, path: FieldPath, is_wrapped: bool, old: FieldDescriptor | None
    ) -> str:
        if type.kind in _COLLECTIONS and (is_wrapped or not type.nullable):
            key, value = (old and map_entry(old)) or (None, old)
            item = self._single(name, type.item or ANYTHING, path, value)
            return (
                f"repeated {item}"
                if type.kind is Kind.ARRAY
                else f"map<{type_name(key) if key else 'string'}, {item}>"
            )
        single = self._single(name, type, path, old)
        is_message = single in self.bodies or single.startswith(".")
        return f"optional {single}" if type.nullable and not is_message else single

    def _single(self, name: str, type: EventType, path: FieldPath, old: FieldDescriptor | None) -> str:
        source = old and old.message_type
        if type.kind is Kind.RECORD:
            return self.message(source.name if source else name, type, path, source)
        if type.kind in _COLLECTIONS:  # only a message can be absent, or an item of a list
            return self.message(f"{name} {type.kind}", as_record(type), path, source)
        if type.kind is Kind.ENUM and _are_symbols(type.symbols):
            return self._enum(name, type.symbols, old and old.enum_type)
        if source and source.file.name == _WRAPPERS and _holds(wrapped(source), type):
            self.imports.add("wrappers")
            return f".{source.full_name}"
        if _holds(old, type):
            return type_name(old)
        is_instant = type.kind is Kind.TIMESTAMP and type.zoned
        single = f".{TIMESTAMP}" if is_instant else _TYPES.get(type.kind, "string")
        self.imports |= {_IMPORTS[single]} if single in _IMPORTS else set()
        return single

    def _enum(self, wanted: str, symbols: tuple[str, ...], source: Any) -> str:
        """Write an enum and return its name. It gets a message of its own, which scopes its symbols."""
        name = self._claim(wanted)
        numbers = {value.name: value.number for value in source.values} if source else {}
        # In proto3 the first number is 0, and no two are alike.
        if tuple(numbers) != symbols or numbers[symbols[0]] or len({*numbers.values()}) < len(symbols):
            numbers = {symbol: number for number, symbol in enumerate(symbols)}
        lines = "".join(f"    {symbol} = {number};\n" for symbol, number in numbers.items())
        self.bodies[name] = f"message {name} {{\n  enum {_ENUM} {{\n{lines}  }}\n}}\n"
        return f"{name}.{_ENUM}"

    def _claim(self, wanted: str) -> str:
        stem = "".join(word[:1].upper() + word[1:] for word in identifier(wanted).split("_"))
        # protoc names the entries of a map so, and those would hide this one.
        stem += "Type" if stem.endswith("Entry") else ""
        names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
        name = next(name for name in names if name not in self.bodies)
        self.bodies[name] = ""
        return name


def _field_at(message: Descriptor | None, route: FieldPath) -> FieldDescriptor | None:
    field = fields_of(message).get(route[0]) if message and route else None
    return _field_at(field.message_type, route[1:]) if field and route[1:] else field


def _oneof(field: FieldDescriptor) -> str | None:
    """Return the name of a field's oneof, unless the field is alone in it, as an optional field is."""
    oneof = field.containing_oneof
    return str(oneof.name) if oneof and len(oneof.fields) > 1 else None


def _holds(field: FieldDescriptor | None, type: EventType) -> bool:
    return field is not None and SCALARS.get(type_name(field)) == replace(type, nullable=False)


def _field_name(own: str, number: int, taken: set[str], path: FieldPath) -> str:
    """Claim a Protobuf name for a field. Names that differ only in case or underscores count as one."""
    if _UNWRITABLE.search(own):
        raise underivable(path, "Protobuf cannot hold this name: rename the field")
    for name in (identifier(own), f"{identifier(own)}_{number}"):
        if (plain := name.replace("_", "").lower()) not in taken:
            taken.add(plain)
            return name
    raise underivable(path, "Protobuf cannot tell this name from another: rename the field")


def _are_symbols(symbols: tuple[str, ...]) -> bool:
    plain = {symbol.replace("_", "").lower().removeprefix(_ENUM.lower()) for symbol in symbols}
    return 0 < len(plain) == len(symbols) and all(map(_SYMBOL.fullmatch, symbols))


def _quoted(text: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        return f"\\{ord(found[0]):03o}"

    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', escaped, text) + '"'
