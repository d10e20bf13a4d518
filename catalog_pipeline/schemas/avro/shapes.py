"""Converts Avro types to shapes."""

from typing import Any

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.avro.constraints import constraints_of, stated_constraints
from catalog_pipeline.schemas.avro.look_alikes import BRANCH, look_alikes
from catalog_pipeline.schemas.avro.types import PLAIN, AvroType
from catalog_pipeline.schemas.shapes import TOO_DEEP, Shape

_FIELD_KEYS = {"name", "type", "doc", "default", "order", "aliases"}
_LOGICAL_KEYS = {"type", "logicalType", "precision", "scale"}
TYPE_KEYS = _FIELD_KEYS | _LOGICAL_KEYS | {"namespace", "fields", "symbols", "items", "values", "size"}
_NARROW = {"int": EventType(Kind.INT32), "float": EventType(Kind.FLOAT32)}
_NULL = PLAIN["null"]
_BARE = {avro: (kind, constraints_of(avro)) for avro in PLAIN.values() if (kind := avro.type)}


def avro_shape(avro: AvroType, own_names: bool = False) -> Shape:
    """Return a type's shape. With `own_names`, it has the members and symbols that events have."""
    try:
        return _Shapes(own_names).of(avro)
    except RecursionError:
        raise InputError(TOO_DEEP) from None


class _Shapes:
    def __init__(self, own_names: bool) -> None:
        self._own_names = own_names
        self._made: dict[AvroType, Shape] = {}

    def of(self, avro: AvroType) -> Shape:
        if avro in self._made:
            return self._made[avro]
        self._made[avro] = shape = _described(avro.definition, TYPE_KEYS)
        shape.types = [own] if (own := avro.type) else []
        shape.null, shape.scalar = avro.kind == "null", _scalar(avro)
        shape.constraints = constraints_of(avro)
        inner = [self.of(each) for each in avro.inner]
        match avro.kind:
            case "union":
                alike = look_alikes(avro) if self._own_names else ()
                shape.options = [
                    _named(self.of(each)) if each in alike else self.of(each) for each in avro.inner
                ]
            case "array":
                shape.items = inner
            case "map":
                shape.values = inner
            case "enum":
                shape.symbols = [*avro.own_names.values()] if self._own_names else avro.definition["symbols"]
            case "record":
                names = avro.own_names.values() if self._own_names else avro.fields
                members = map(self._member, avro.definition["fields"], avro.fields.values())
                shape.members = dict(zip(names, members, strict=True))
                for name, member in zip(avro.fields, shape.members.values(), strict=True):
                    member.full_name = f"{avro.name}.{name}"
                shape.required = set(names)
                shape.defaults = _defaults(avro) if self._own_names else {}
        return shape

    def _member(self, definition: dict[str, Any], avro: AvroType) -> Shape:
        member = _described(definition, _FIELD_KEYS)
        member.node = definition
        if avro.kind == "union" and len(avro.inner) == 2 and _NULL in avro.inner:
            member.null, avro = True, avro.inner[avro.inner[0] is _NULL]
        # Where the type says nothing more, one shape will do.
        kind, constraints = _BARE.get(avro) or (None, constraints_of(avro))
        if kind:
            member.types, member.scalar = [kind], _NARROW.get(avro.kind)
        elif avro.definition.keys() <= _LOGICAL_KEYS and (logical := avro.type):
            member.types, member.scalar = [logical], _scalar(avro)
        else:
            member.parts = [self.of(avro)]
        member.constraints = constraints & stated_constraints(member.annotations, avro)
        return member


def _named(record: Shape) -> Shape:
    """Return a record's shape with the further member that names its branch."""
    return Shape(parts=[record, Shape(members={BRANCH: Shape([FieldType.STRING])})])


def _defaults(record: AvroType) -> dict[str, Any]:
    """Return a record's defaults other than null, which an absent member counts as anyway."""
    from catalog_pipeline.schemas.avro.defaults import defaults_of  # the catalog needs none of its imports

    return {name: value for name, value in defaults_of(record).items() if value is not None}


def _scalar(avro: AvroType) -> EventType | None:
    """Return the event type of a scalar if it says more than the field type does, or else None."""
    definition = avro.definition
    match avro.type:
        case FieldType.DECIMAL:
            return EventType(
                Kind.DECIMAL, precision=definition["precision"], scale=definition.get("scale", 0)
            )
        case FieldType.TIMESTAMP:
            return EventType(
                Kind.TIMESTAMP,
                zoned=not definition["logicalType"].startswith("local-"),
                nanoseconds=definition["logicalType"].endswith("nanos"),
            )
        case FieldType.INTEGER | FieldType.FLOAT:
            return _NARROW.get(avro.kind)
    return None


def _described(definition: dict[str, Any], defined: set[str]) -> Shape:
    doc = definition.get("doc")
    annotations = {key: value for key, value in definition.items() if key not in defined}
    return Shape(description=doc if isinstance(doc, str) else None, annotations=annotations)
