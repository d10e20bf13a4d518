"""Timestamps and times with digits beyond microseconds, which Python's own classes cannot hold."""

from datetime import UTC, datetime, time, timedelta
from typing import Any, TypeVar

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
TOO_FINE = "has digits beyond microseconds, which would be lost"

Moment = TypeVar("Moment", datetime, time)
_MICROSECOND = timedelta(microseconds=1)


class _Nanoseconds:
    """A mixin that adds `nanosecond`, from 1 to 999, to the text and equality of a `datetime` or `time`."""

    nanosecond = 0

    def isoformat(self, *args: Any, **kwargs: Any) -> str:
        plain: Any = super()
        whole, _, rest = plain.isoformat(*args, **{**kwargs, "timespec": "microseconds"}).partition(".")
        return f"{whole}.{rest[:6]}{self.nanosecond:03}{rest[6:]}"

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.nanosecond == nanosecond_of(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((super().__hash__(), self.nanosecond))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.isoformat()})"

    def __reduce_ex__(self, protocol: Any) -> Any:
        return *super().__reduce_ex__(protocol)[:2], vars(self)


class NanoDatetime(_Nanoseconds, datetime):
    pass


class NanoTime(_Nanoseconds, time):
    pass


def nanosecond_of(value: object) -> int:
    return getattr(value, "nanosecond", 0)


def with_nanosecond(moment: Moment, nanosecond: int) -> Moment:
    """Return the moment with these digits after its microseconds. Without any, it has the standard class."""
    clock = (moment.hour, moment.minute, moment.second, moment.microsecond, moment.tzinfo)
    made: Any
    if isinstance(moment, datetime):
        made = (NanoDatetime if nanosecond else datetime)(moment.year, moment.month, moment.day, *clock)
    else:
        made = (NanoTime if nanosecond else time)(*clock)
    if nanosecond:
        made.nanosecond = nanosecond
    return made  # type: ignore[no-any-return]


def from_nanoseconds(count: int, epoch: datetime = EPOCH) -> datetime:
    """Return the timestamp so long after the epoch. Raises `OverflowError` outside the years 1 to 9999."""
    microseconds, rest = divmod(count, 1000)
    moment = epoch + _MICROSECOND * microseconds
    return with_nanosecond(moment, rest) if rest else moment


def time_from_nanoseconds(count: int) -> time:
    return with_nanosecond(from_nanoseconds(count).time(), count % 1000)


def to_nanoseconds(moment: datetime | time) -> int:
    """Count from 1970 in UTC, or for a time from midnight. A timestamp without a zone is in UTC."""
    whole = moment if isinstance(moment, datetime) else datetime.combine(EPOCH, moment)
    since = (whole if whole.tzinfo else whole.replace(tzinfo=UTC)) - EPOCH
    return since // _MICROSECOND * 1000 + nanosecond_of(moment)


def nanosecond_in(text: str) -> int:
    """Return the seventh to ninth digits of the fraction in ISO 8601 text."""
    fraction = text.replace(",", ".").partition(".")[2]
    digits = fraction[: len(fraction) - len(fraction.lstrip("0123456789"))]
    return int(digits[6:9].ljust(3, "0"))
