"""Writes a `.proto` for a type of event."""

import re
from collections.abc import Mapping
from itertools import count

from catalog_pipeline.model.paths import VALUE, FieldPath
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.event_types import ANYTHING, underivable
from catalog_pipeline.schemas.protobuf.fields import JSON_TYPES, TIMESTAMP, identifier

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
_COLLECTIONS = (Kind.ARRAY, Kind.MAP)
_UNWRITABLE = re.compile(r"[\0\ud800-\udfff]|\A(\[.*\])?\Z", re.DOTALL)  # as a json_name
_ENUM = "Symbol"
_SYMBOL = re.compile(rf"(?!(option|reserved|{_ENUM}|export|local)\Z)[A-Za-z]\w*", re.ASCII)


def derive(type: EventType, name: str) -> Schema:
    writer = _Writer()
    is_record = type.kind is Kind.RECORD
    writer.message(name, type.members if is_record else {VALUE: type}, ())
    imports = "".join(f'import "google/protobuf/{file}.proto";\n' for file in sorted(writer.imports))
    return Schema(
        Language.PROTOBUF, "\n".join(filter(None, ['syntax = "proto3";\n', imports, *writer.bodies.values()]))
    )


class _Writer:
    def __init__(self) -> None:
        self.bodies: dict[str, str] = {}  # by the message's name, the root first
        self.imports: set[str] = set()

    def message(self, wanted: str, members: Mapping[str, EventType], path: FieldPath) -> str:
        name = self._claim(wanted)
        lines, taken = [], set[str]()
        for number, (own, member) in enumerate(members.items(), 1):
            valid = _field_name(own, number, taken, (*path, own))
            # Protobuf's own JSON name would drop the underscores, and might then be another field's.
            option = f" [json_name = {_quoted(own)}]" if valid != own or "_" in own else ""
            declared = self._declared(own if own != VALUE else wanted, member, (*path, own), own == VALUE)
            lines.append(f"  {declared} {valid} = {number}{option};\n")
        self.bodies[name] = f"message {name} {{\n{''.join(lines)}}}\n"
        return name

    def _declared(self, name: str, type: EventType, path: FieldPath, is_wrapped: bool) -> str:
        if type.kind in _COLLECTIONS and (is_wrapped or not type.nullable):
            item = self._single(name, type.item or ANYTHING, path)
            return f"repeated {item}" if type.kind is Kind.ARRAY else f"map<string, {item}>"
        single = self._single(name, type, path)
        is_message = single in self.bodies or single in _IMPORTS
        return f"optional {single}" if type.nullable and not is_message else single

    def _single(self, name: str, type: EventType, path: FieldPath) -> str:
        if type.kind is Kind.RECORD:
            return self.message(name, type.members, path)
        if type.kind in _COLLECTIONS:  # only a message can be absent, or an item of a list
            return self.message(f"{name} {type.kind}", {VALUE: type}, path)
        if type.kind is Kind.ENUM and _are_symbols(type.symbols):
            return self._enum(name, type.symbols)
        is_instant = type.kind is Kind.TIMESTAMP and type.zoned
        single = f".{TIMESTAMP}" if is_instant else _TYPES.get(type.kind, "string")
        self.imports |= {_IMPORTS[single]} if single in _IMPORTS else set()
        return single

    def _enum(self, wanted: str, symbols: tuple[str, ...]) -> str:
        """In a message of its own, since its symbols share the scope around it."""
        name = self._claim(wanted)
        lines = "".join(f"    {symbol} = {number};\n" for number, symbol in enumerate(symbols))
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


def _field_name(own: str, number: int, taken: set[str], path: FieldPath) -> str:
    """Names that differ only in case or underscores count as one."""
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
