"""Chooses the branch of a union that a typed value is written as."""

from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.schemas.avro import AvroType
from catalog_pipeline.schemas.avro.logical import logical_of
from catalog_pipeline.schemas.avro.look_alikes import BRANCH

Encode = Callable[[Any], bytes]

_CLASSES: dict[str, type] = {
    "null": type(None),
    "boolean": bool,
    "int": int,
    "long": int,
    "float": float,
    "double": float,
    "string": str,
    "enum": str,
    "bytes": bytes,
    "fixed": bytes,
    "array": list,
    "map": dict,
    "record": dict,
}


class Choice(NamedTuple):
    type: AvroType
    prefix: bytes
    encode: Encode


def first_fit(branches: list[Choice], value: Any) -> bytes | InvalidEventError:
    """Encode a value by the first branch that holds it, unless a look-alike of that branch does too."""

    def rank(branch: Choice) -> bool:  # a record with just these members adds no nulls
        return type(value) is dict and not _keeps_keys(branch.type, value)

    errors: list[InvalidEventError] = []
    first, encoded = None, b""
    for branch in sorted(branches, key=rank):
        if first and not (
            branch.type.name and (branch.type.kind, rank(branch)) == (first.type.kind, rank(first))
        ):
            continue
        try:
            encoded = branch.prefix + branch.encode(value)
        except InvalidEventError as error:
            errors.append(error)
            continue
        if first:
            advice = f"; name its branch in the member '{BRANCH}'" * (type(value) is dict)
            return InvalidEventError((), f"fits both {first.type.name} and {branch.type.name}{advice}")
        first = branch
    return encoded or (errors[0] if errors else InvalidEventError((), "fits no branch of its union"))


def suited_choices(branches: list[Choice], cls: type, naive: bool) -> list[Choice]:
    """Return the branches that may hold a value of this class, first those that leave it unchanged."""
    cls = next((plain for plain in (datetime, time) if issubclass(cls, plain)), cls)

    def distance(avro: AvroType) -> int | None:
        own = _class_of(avro)
        if own is cls:
            other_zone = cls is datetime and naive != str(avro.logical).startswith("local-")
            return int(other_zone or avro.kind == "float" or avro.logical == "uuid")
        is_number = {own, cls} <= {int, float, Decimal}
        return 2 if is_number or (cls is str and own in (bytes, Decimal, date, time, datetime)) else None

    ranked = [(found, branch) for branch in branches if (found := distance(branch.type)) is not None]
    return [branch for _, branch in sorted(ranked, key=lambda each: each[0])]


def _keeps_keys(avro: AvroType, value: dict[str, Any]) -> bool:
    return avro.kind == "map" or value.keys() == set(avro.own_names.values())


def _class_of(avro: AvroType) -> type | None:
    logical = logical_of(avro)
    return logical.cls if logical else _CLASSES.get(avro.kind)
