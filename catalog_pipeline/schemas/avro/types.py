"""Parses an Avro schema's JSON into a graph of types."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.schemas.shapes import TOO_DEEP

# These hold names that Avro does not allow: a field's, and all of an enum's symbols.
ORIGINAL_NAME = "originalName"
ORIGINAL_SYMBOLS = "originalSymbols"

# Given a full name, yields the other schemas that may define it, each with a label for errors.
Find = Callable[[str], Iterable[tuple[str, Any]]]

_PRIMITIVES = {
    "boolean": FieldType.BOOLEAN,
    "int": FieldType.INTEGER,
    "long": FieldType.INTEGER,
    "float": FieldType.FLOAT,
    "double": FieldType.FLOAT,
    "bytes": FieldType.BYTES,
    "string": FieldType.STRING,
}
_TYPES = _PRIMITIVES | {
    "fixed": FieldType.BYTES,
    "enum": FieldType.ENUM,
    "record": FieldType.RECORD,
    "map": FieldType.MAP,
}
# On any other base, a logical type is ignored, as the specification asks.
_LOGICAL = {
    ("bytes", "decimal"): FieldType.DECIMAL,
    ("fixed", "decimal"): FieldType.DECIMAL,
    ("string", "uuid"): FieldType.STRING,
    ("fixed", "uuid"): FieldType.STRING,
    ("int", "date"): FieldType.DATE,
    ("int", "time-millis"): FieldType.TIME,
    ("long", "time-micros"): FieldType.TIME,
    **{
        ("long", f"{zone}timestamp-{unit}"): FieldType.TIMESTAMP
        for zone in ("", "local-")
        for unit in ("millis", "micros", "nanos")
    },
}


@dataclass(eq=False, repr=False, slots=True)
class AvroType:
    """A type whose names are resolved, so a recursive one holds itself."""

    kind: str  # a primitive's name, record, enum, fixed, array, map or union
    definition: dict[str, Any] = field(default_factory=dict)
    fields: dict[str, "AvroType"] = field(default_factory=dict)
    inner: list["AvroType"] = field(default_factory=list)  # the branches, or the one type of items or values
    name: str = ""  # in full, of a record, enum or fixed

    @property
    def logical(self) -> str | None:
        name = self.definition.get("logicalType")
        if not isinstance(name, str) or (self.kind, name) not in _LOGICAL:
            return None
        if name == "decimal":
            precision, scale = self.definition.get("precision"), self.definition.get("scale", 0)
            valid = type(precision) is int and type(scale) is int and 0 <= scale <= precision <= 4000
            return name if valid and precision else None
        return None if name == "uuid" and self.definition.get("size", 16) != 16 else name

    @property
    def type(self) -> FieldType | None:
        """Return the catalog's field type, or None for null, arrays and unions."""
        return _LOGICAL[self.kind, self.logical] if self.logical else _TYPES.get(self.kind)

    @property
    def own_names(self) -> dict[str, str]:
        """Map a record's fields, or an enum's symbols, to the names that they have in events."""
        if self.kind == "enum":
            written = self.definition["symbols"]
            own = self.definition.get(ORIGINAL_SYMBOLS)
        else:
            written = list(self.fields)
            own = [each.get(ORIGINAL_NAME, each["name"]) for each in self.definition["fields"]]
        names = [name for name in own if isinstance(name, str)] if isinstance(own, list) else []
        are_sound = len({*names}) == len(names) == len(written)
        return dict(zip(written, names if are_sound else written, strict=True))


PLAIN = {kind: AvroType(kind, {"type": kind}) for kind in ("null", *_PRIMITIVES)}


def parse_avro(schema: Any, find: Find = lambda name: ()) -> AvroType:
    """Check what decides how data is encoded. Defaults and the spelling of names do not, and often stray."""
    try:
        return _Parser(find).type(schema, "", "")
    except RecursionError:
        raise InputError(TOO_DEEP) from None


class _Parser:
    """A parser of Avro types. Its methods take `place`, the record and field to name in errors."""

    def __init__(self, find: Find) -> None:
        self._find = find
        self._named: dict[str, AvroType] = {}
        self._sources: list[str] = []  # the other schemas that were read

    def type(self, schema: Any, namespace: str, place: str) -> AvroType:
        if isinstance(schema, str) and schema in PLAIN:
            return PLAIN[schema]
        if isinstance(schema, list):
            return AvroType("union", inner=[self.type(branch, namespace, place) for branch in schema])
        definition = schema if isinstance(schema, dict) else {"type": schema}
        kind = definition.get("type")
        if isinstance(kind, dict | list):
            return self.type(kind, namespace, place)
        if not isinstance(kind, str):
            raise _invalid("a type is missing, or is not a name, an object or a list", place)
        if kind in PLAIN:
            return AvroType(kind, definition)
        if kind in ("array", "map"):
            inner = _part(definition, "items" if kind == "array" else "values", place, str, list, dict)
            return AvroType(kind, definition, inner=[self.type(inner, namespace, place)])
        if kind in ("record", "error", "enum", "fixed"):
            return self._define(AvroType("record" if kind == "error" else kind, definition), namespace, place)
        return self._look_up(kind, namespace, place)

    def _look_up(self, name: str, namespace: str, place: str) -> AvroType:
        names = (f"{namespace}.{name}", name) if namespace and "." not in name else (name.removeprefix("."),)
        others = iter(self._find(names[0]))
        while not (known := [self._named[each] for each in names if each in self._named]):
            if (other := next(others, None)) is None:
                raise _invalid(f"the type '{name}' is not defined", place)
            if other[0] not in self._sources:
                self._sources.append(other[0])
                self.type(other[1], "", other[0])
        return known[0]

    def _define(self, made: AvroType, namespace: str, place: str) -> AvroType:
        definition = made.definition
        name = _part(definition, "name", place, str)
        if "." not in name and (namespace := definition.get("namespace", namespace)):
            name = f"{namespace}.{name}"
        if earlier := self._named.get(name):
            # Two schemas that are referred to may each spell out a type that they share.
            if self._sources and _body(earlier.definition) == _body(definition):
                return earlier
            raise _invalid(f"the type '{name}' is defined twice", place)
        made.name, self._named[name] = name, made
        if made.kind == "fixed" and _part(definition, "size", place, int) < 0:
            raise _invalid(f"the size of '{name}' is negative", place)
        if made.kind == "enum" and set(map(type, _part(definition, "symbols", place, list))) - {str}:
            raise _invalid(f"the symbols of '{name}' are not all names", place)
        namespace = name.rpartition(".")[0]
        for member in _part(definition, "fields", place, list) if made.kind == "record" else ():
            if not isinstance(member, dict) or not isinstance(own := member.get("name"), str):
                raise _invalid(f"a field of '{name}' has no name", place)
            if own in made.fields:
                raise _invalid(f"'{name}' has two fields named '{own}'", place)
            made.fields[own] = self.type(member.get("type"), namespace, f"{name}.{own}")
        return made


def _body(definition: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in definition.items() if key not in ("name", "namespace")}


def _part(definition: dict[str, Any], key: str, place: str, *kinds: type) -> Any:
    if type(definition.get(key)) not in kinds:
        raise _invalid(f"a type '{definition['type']}' has no valid '{key}'", place)
    return definition[key]


def _invalid(cause: str, place: str) -> InputError:
    return InputError(f"not a valid Avro schema: {cause}" + (f" (at {place})" if place else ""))
