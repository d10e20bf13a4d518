"""Avro schemas."""

from dataclasses import dataclass, field
from typing import Any

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.schemas.shapes import TOO_DEEP, Shape, unroll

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
_FIELD_KEYS = {"name", "type", "doc", "default", "order", "aliases"}
_TYPE_KEYS = _FIELD_KEYS | {"namespace", "fields", "symbols", "items", "values", "size"}
_LOGICAL_KEYS = {"logicalType", "precision", "scale"}


@dataclass(eq=False, repr=False)
class AvroType:
    """A type whose names are resolved, so a recursive one holds itself."""

    kind: str  # a primitive's name, record, enum, fixed, array, map or union
    definition: dict[str, Any] = field(default_factory=dict)
    fields: dict[str, "AvroType"] = field(default_factory=dict)
    inner: list["AvroType"] = field(default_factory=list)  # the branches, or the one type of items or values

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
        """None for null, arrays and unions."""
        return _LOGICAL[self.kind, self.logical] if self.logical else _TYPES.get(self.kind)


def avro_fields(schema: Any) -> list[Field]:
    """The field tree of a parsed Avro schema."""
    try:
        return unroll(_shape(parse_avro(schema), {}))
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def parse_avro(schema: Any) -> AvroType:
    """Check what decides how data is encoded. Defaults and the spelling of names do not, and often stray."""
    try:
        return _parse(schema, "", {})
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def _parse(schema: Any, namespace: str, named: dict[str, AvroType]) -> AvroType:
    if isinstance(schema, list):
        return AvroType("union", inner=[_parse(branch, namespace, named) for branch in schema])
    definition = schema if isinstance(schema, dict) else {"type": schema}
    kind = definition.get("type")
    if isinstance(kind, dict | list):
        return _parse(kind, namespace, named)
    if not isinstance(kind, str):
        raise _invalid("a type is missing, or is not a name, an object or a list")
    if kind == "null" or kind in _PRIMITIVES:
        return AvroType(kind, definition)
    if kind in ("array", "map"):
        inner = _part(definition, "items" if kind == "array" else "values", str, list, dict)
        return AvroType(kind, definition, inner=[_parse(inner, namespace, named)])
    if kind in ("record", "error", "enum", "fixed"):
        return _define(AvroType("record" if kind == "error" else kind, definition), namespace, named)
    if found := named.get(f"{namespace}.{kind}") or named.get(kind):
        return found
    raise _invalid(f"the type '{kind}' is not defined")


def _define(made: AvroType, namespace: str, named: dict[str, AvroType]) -> AvroType:
    definition = made.definition
    name = _part(definition, "name", str)
    if "." not in name and (namespace := definition.get("namespace", namespace)):
        name = f"{namespace}.{name}"
    if name in named:
        raise _invalid(f"the type '{name}' is defined twice")
    named[name] = made
    if made.kind == "fixed" and _part(definition, "size", int) < 0:
        raise _invalid(f"the size of '{name}' is negative")
    if made.kind == "enum" and set(map(type, _part(definition, "symbols", list))) - {str}:
        raise _invalid(f"the symbols of '{name}' are not all names")
    for member in _part(definition, "fields", list) if made.kind == "record" else ():
        if not isinstance(member, dict) or not isinstance(member.get("name"), str):
            raise _invalid(f"a field of '{name}' has no name")
        if member["name"] in made.fields:
            raise _invalid(f"'{name}' has two fields named '{member['name']}'")
        made.fields[member["name"]] = _parse(member.get("type"), name.rpartition(".")[0], named)
    return made


def _part(definition: dict[str, Any], key: str, *kinds: type) -> Any:
    if type(definition.get(key)) not in kinds:
        raise _invalid(f"a type '{definition['type']}' has no valid '{key}'")
    return definition[key]


def _invalid(cause: str) -> InputError:
    return InputError(f"not a valid Avro schema: {cause}")


def _shape(avro: AvroType, made: dict[AvroType, Shape]) -> Shape:
    if avro in made:
        return made[avro]
    made[avro] = shape = _described(avro.definition, _TYPE_KEYS | _LOGICAL_KEYS)
    shape.types = [avro.type] if avro.type else []
    shape.null = avro.kind == "null"
    inner = [_shape(each, made) for each in avro.inner]
    match avro.kind:
        case "union":
            shape.options = inner
        case "array":
            shape.items = inner
        case "map":
            shape.values = inner
        case "enum":
            shape.symbols = avro.definition["symbols"]
        case "record":
            shape.required = set(avro.fields)
            for definition in avro.definition["fields"]:
                shape.members[definition["name"]] = member = _described(definition, _FIELD_KEYS)
                member.parts = [_shape(avro.fields[definition["name"]], made)]
    return shape


def _described(definition: dict[str, Any], defined: set[str]) -> Shape:
    doc = definition.get("doc")
    annotations = {key: value for key, value in definition.items() if key not in defined}
    return Shape(description=doc if isinstance(doc, str) else None, annotations=annotations)
