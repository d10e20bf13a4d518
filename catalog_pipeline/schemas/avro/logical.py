"""Converts between Avro's logical types and the values of events, where that loses nothing."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from catalog_pipeline.model.nanoseconds import TOO_FINE, from_nanoseconds, to_nanoseconds
from catalog_pipeline.schemas.avro.types import AvroType
from catalog_pipeline.schemas.conversions import EPOCH, digits, refuse

_LOCAL_EPOCH = EPOCH.replace(tzinfo=None)
_EPOCH_DAY = EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_DAY = timedelta(days=1) // _MICROSECOND
_NANOSECONDS = {"millis": 10**6, "micros": 10**3, "nanos": 1}
_OUT_OF_RANGE = "lies outside the years 1 to 9999"


class Logical(NamedTuple):
    cls: type  # of its values
    read: Callable[[Any], Any]
    write: Callable[[Any], Any]


def logical_of(avro: AvroType) -> Logical | None:
    name = avro.logical
    if name is None or avro.kind == "string":
        return None
    if name == "uuid":
        return Logical(str, lambda raw: str(UUID(bytes=raw)), _uuid_bytes)
    if name == "decimal":
        return _decimal(avro)
    if name == "date":
        return Logical(date, _date, lambda day: day.toordinal() - _EPOCH_DAY)
    return _clock(name) if name.startswith("time-") else _timestamp(name)


def _uuid_bytes(text: str) -> bytes:
    try:
        return UUID(text).bytes
    except ValueError:
        refuse("is not a UUID")


def _decimal(avro: AvroType) -> Logical:
    precision, scale = avro.definition["precision"], avro.definition.get("scale", 0)
    limit, size = 10**precision, avro.definition["size"] if avro.kind == "fixed" else None
    too_long = f"has more than {precision - scale} digits before the point"

    def read(raw: bytes) -> Decimal:
        number = int.from_bytes(raw, signed=True)
        return Decimal(f"{number}e-{scale}") if -limit < number < limit else refuse(too_long)

    def write(value: Decimal) -> bytes:
        if digits(value)[1] > scale:
            refuse(f"has more than {scale} digits after the point")
        numerator, denominator = value.as_integer_ratio()
        number: int = numerator * 10**scale // denominator
        needed = max(number, ~number).bit_length() // 8 + 1
        if not -limit < number < limit or (size is not None and needed > size):
            refuse(too_long)
        return number.to_bytes(size or needed, signed=True)

    return Logical(Decimal, read, write)


def _date(days: int) -> date:
    try:
        return date.fromordinal(days + _EPOCH_DAY)
    except (ValueError, OverflowError):
        refuse(_OUT_OF_RANGE)


def _timestamp(name: str) -> Logical:
    epoch = _LOCAL_EPOCH if name.startswith("local-") else EPOCH
    tick = _NANOSECONDS[name.rpartition("-")[2]]

    def read(ticks: int) -> datetime:
        try:
            return from_nanoseconds(ticks * tick, epoch)
        except OverflowError:
            refuse(_OUT_OF_RANGE)

    return Logical(datetime, read, lambda moment: _ticks(moment, tick, name))


def _clock(name: str) -> Logical:
    tick = _NANOSECONDS[name.rpartition("-")[2]]

    def read(ticks: int) -> time:
        if not 0 <= (microseconds := ticks * tick // 1000) < _DAY:
            refuse("is not a time of day")
        return (EPOCH + _MICROSECOND * microseconds).time()

    return Logical(time, read, lambda at: _ticks(at, tick, name))


def _ticks(moment: datetime | time, tick: int, name: str) -> int:
    ticks, rest = divmod(to_nanoseconds(moment), tick)
    if rest:
        refuse(
            TOO_FINE
            if name.endswith("micros")
            else f"has digits beyond milliseconds, which {name} would lose"
        )
    return ticks
