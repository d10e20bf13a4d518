"""Converts Avro scalars to text and back. A logical type stays a number or bytes unless it is replaced."""

import re
from datetime import datetime, time
from decimal import Context, Decimal
from functools import partial
from uuid import UUID

import numpy as np

from catalog_pipeline.formats.tree.scalars import (
    BOOLEAN,
    BYTES,
    STRING,
    Scalar,
    parse_date,
    parse_decimal,
    parse_float32,
    parse_integer_in,
)
from catalog_pipeline.model.byte_text import parse_bytes, show_bytes
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.nanoseconds import EPOCH, to_nanoseconds
from catalog_pipeline.schemas.avro import AvroType

_INT32, _INT64 = range(-(1 << 31), 1 << 31), range(-(1 << 63), 1 << 63)
_DIGITS = {"millis": 3, "micros": 6, "nanos": 9}  # of a second
_NIL_UUID = str(UUID(int=0))
_FRACTION = re.compile(r"[.,](\d+)")


def avro_scalar(avro: AvroType) -> Scalar:
    if avro.logical:
        return _logical(avro, avro.logical)
    if avro.kind == "enum":
        symbols = avro.definition["symbols"]
        default = avro.definition.get("default")
        fallback = default if default in symbols else symbols[0]
        return Scalar(FieldType.ENUM, None, lambda text: symbols[symbols.index(text)], fallback)
    if avro.kind == "fixed":
        return Scalar(FieldType.BYTES, show_bytes, partial(_fixed, avro.definition["size"]))
    return _PRIMITIVES[avro.kind]


def _logical(avro: AvroType, name: str) -> Scalar:
    if name == "decimal":
        precision, scale = avro.definition["precision"], avro.definition.get("scale", 0)
        size = avro.definition["size"] if avro.kind == "fixed" else None
        return Scalar(
            FieldType.DECIMAL, partial(_show_decimal, scale), partial(_decimal, precision, scale, size)
        )
    if name == "uuid" and avro.kind == "fixed":
        return Scalar(
            FieldType.STRING, lambda raw: str(UUID(bytes=raw)), lambda text: UUID(text).bytes, _NIL_UUID
        )
    if name == "uuid":
        return Scalar(FieldType.STRING, None, lambda text: str(UUID(text)), _NIL_UUID)
    if name == "date":
        return Scalar(FieldType.DATE, _show_date, lambda text: (parse_date(text) - EPOCH.date()).days)
    digits = _DIGITS[name.rpartition("-")[2]]
    if name.startswith("time-"):
        return Scalar(FieldType.TIME, partial(_show_time, digits), partial(_time, digits))
    zone = "" if name.startswith("local-") else "Z"
    return Scalar(FieldType.TIMESTAMP, partial(_show_timestamp, digits, zone), partial(_timestamp, digits))


def _fixed(size: int, text: str) -> bytes:
    return parse_bytes(text)[:size].ljust(size, b"\0")


def _show_decimal(scale: int, raw: bytes) -> str:
    sign, digits, _ = Decimal(int.from_bytes(raw, signed=True)).as_tuple()
    return f"{Decimal((sign, digits, -scale)):f}"


def _decimal(precision: int, scale: int, size: int | None, text: str) -> bytes:
    context = Context(prec=precision)  # `quantize` raises where the digits do not fit it
    rounded = context.quantize(parse_decimal(text), Decimal((0, (1,), -scale)))
    number = int(context.scaleb(rounded, scale))
    return number.to_bytes(number.bit_length() // 8 + 1 if size is None else size, signed=True)


def _show_date(days: int) -> str:
    return str(np.datetime64(days, "D"))  # Python's own dates end at the year 9999


def _show_timestamp(digits: int, zone: str, ticks: int) -> str:
    seconds, fraction = divmod(ticks, 10**digits)
    return f"{np.datetime64(seconds, 's')}{_show_fraction(digits, fraction)}{zone}"


def _timestamp(digits: int, text: str) -> int:
    seconds = to_nanoseconds(datetime.fromisoformat(text)) // 10**9
    if (ticks := int(seconds * 10**digits + _fraction(digits, text))) not in _INT64:
        raise OverflowError("too many bits")
    return ticks


def _show_time(digits: int, ticks: int) -> str:
    seconds, fraction = divmod(ticks, 10**digits)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{_show_fraction(digits, fraction)}"


def _time(digits: int, text: str) -> int:
    moment = time.fromisoformat(text)
    seconds = moment.hour * 3600 + moment.minute * 60 + moment.second
    return int(seconds * 10**digits + _fraction(digits, text))


def _show_fraction(digits: int, fraction: int) -> str:
    return f".{fraction:0{digits}}" if fraction else ""


def _fraction(digits: int, text: str) -> int:
    """Return the fraction of a second from the text itself, since Python's times drop nanoseconds."""
    found = _FRACTION.search(text)
    return int(found[1][:digits].ljust(digits, "0")) if found else 0


_PRIMITIVES = {
    "string": STRING,
    "bytes": BYTES,
    "boolean": BOOLEAN,
    "int": Scalar(FieldType.INTEGER, str, partial(parse_integer_in, _INT32)),
    "long": Scalar(FieldType.INTEGER, str, partial(parse_integer_in, _INT64)),
    "float": Scalar(FieldType.FLOAT, lambda number: str(np.float32(number)), parse_float32),
    "double": Scalar(FieldType.FLOAT, repr, float),
}
