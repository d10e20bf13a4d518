"""Converts the keywords of one subschema to the type, description and annotations of its value."""

# Lists of words read best as text.
# ruff: noqa: SIM905

from typing import Any

from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.types import ANYTHING, EventType, Kind
from catalog_pipeline.schemas.json_schema.constraints import constraints_of, key_constraints_of
from catalog_pipeline.schemas.shapes import Shape

_TYPES = {
    "string": FieldType.STRING,
    "integer": FieldType.INTEGER,
    "number": FieldType.FLOAT,
    "boolean": FieldType.BOOLEAN,
    "object": FieldType.RECORD,
    "any": FieldType.MIXED,
    "array": None,
    "null": None,
}
_FORMATS = {"date": FieldType.DATE, "time": FieldType.TIME, "date-time": FieldType.TIMESTAMP}
_FORMATS |= {"time-local": FieldType.TIME, "date-time-local": FieldType.TIMESTAMP}
_CONSTANTS = {str: FieldType.ENUM, int: FieldType.INTEGER, float: FieldType.FLOAT, bool: FieldType.BOOLEAN}
KEYWORDS = frozenset(
    "$anchor $comment $defs $dynamicAnchor $dynamicRef $id $recursiveAnchor $recursiveRef "
    "$ref $schema $vocabulary additionalItems additionalProperties allOf anyOf const contains "
    "contentEncoding contentMediaType contentSchema default definitions dependencies "
    "dependentRequired dependentSchemas deprecated description else enum examples "
    "exclusiveMaximum exclusiveMinimum format id if items maxContains maximum maxItems "
    "maxLength maxProperties minContains minimum minItems minLength minProperties multipleOf "
    "not nullable oneOf pattern patternProperties prefixItems properties propertyNames "
    "readOnly required then title type unevaluatedItems unevaluatedProperties uniqueItems "
    "writeOnly".split()
)


class KeywordError(Exception):
    """A subschema is not valid. The caller adds its place to the message."""


def describe(shape: Shape, schema: dict[str, Any]) -> None:
    if schema.get("type") == "record":
        raise KeywordError("`record` is a type of Avro, whose schema files end in .avsc")
    if not names_types(schema.get("type", [])):
        raise KeywordError(f"a type is none of {', '.join(name for name in _TYPES if name != 'any')}")
    names = listed(schema.get("type"))
    constants = [schema["const"]] if "const" in schema else listed(schema.get("enum"))
    shape.null = "null" in names or schema.get("nullable") is True or (not names and None in constants)
    shape.symbols = [each for each in constants if isinstance(each, str)]
    text = FieldType.ENUM if shape.symbols else _FORMATS.get(schema.get("format", ""), FieldType.STRING)
    if schema.get("contentEncoding") == "base64" or schema.get("format") == "byte":
        text = FieldType.BYTES
    types = [text if name == "string" else _TYPES[name] for name in names]
    if not names:
        types = [_CONSTANTS.get(type(each), FieldType.MIXED) for each in constants if each is not None]
        types += [text] if text != FieldType.STRING else []
    types += [FieldType.RECORD] if shape.members else []
    types += [FieldType.MAP] if shape.values else []
    shape.types = [kind for kind in types if kind]
    shape.scalar = _scalar(shape, schema)
    shape.constraints = constraints_of(schema, names, constants)
    shape.key_constraints = key_constraints_of(schema)
    shape.has_unique_items = schema.get("uniqueItems") is True
    shape.is_open = schema.get("additionalProperties") is not False or "patternProperties" in schema
    description = schema.get("description") or schema.get("title")
    shape.description = description if isinstance(description, str) else None
    shape.annotations = {key: value for key, value in schema.items() if key not in KEYWORDS}


def _scalar(shape: Shape, schema: dict[str, Any]) -> EventType | None:
    """Return the event type of a leaf if it says more than the field type does, or else None."""
    match [*set(shape.types)], schema.get("format"):
        case [FieldType.RECORD], _ if schema.get("additionalProperties") is not False:
            return EventType(Kind.MAP, item=ANYTHING)
        case [FieldType.TIMESTAMP], "date-time-local":
            return EventType(Kind.TIMESTAMP, zoned=False)
        case [FieldType.INTEGER] | [FieldType.FLOAT], "int32" | "int64" as width:
            return EventType(Kind(width))
        case [FieldType.INTEGER], "uint64":
            return EventType(Kind.DECIMAL, precision=20, scale=0)
        case [FieldType.FLOAT], "float":
            return EventType(Kind.FLOAT32)
        case [FieldType.INTEGER] | [FieldType.FLOAT], "decimal":
            precision, scale = (
                schema.get(key) if type(schema.get(key)) is int else None for key in ("precision", "scale")
            )
            return EventType(Kind.DECIMAL, precision=precision, scale=scale)
    return None


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def names_types(value: Any) -> bool:
    return all(isinstance(name, str) and name in _TYPES for name in listed(value))
