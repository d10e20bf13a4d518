"""The types of typed events, which are the same in every format."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from catalog_pipeline.model.paths import VALUE, FieldPath


class Kind(StrEnum):
    """The kinds of event value. The comments give the Python type of each, and null is None."""

    STRING = "string"  # str
    INT32 = "int32"  # int
    INT64 = "int64"  # int
    FLOAT32 = "float32"  # float
    FLOAT64 = "float64"  # float
    BOOLEAN = "boolean"  # bool
    BYTES = "bytes"  # bytes
    ARRAY = "array"  # list
    RECORD = "record"  # dict; a member that is absent has no key
    ENUM = "enum"  # str
    TIMESTAMP = "timestamp"  # datetime: in UTC if `zoned`, else naive
    DATE = "date"  # date
    TIME = "time"  # time
    DECIMAL = "decimal"  # Decimal; with scale 0, also the integers that int64 cannot hold
    MAP = "map"  # dict with str keys
    ANY = "any"  # any of these: a union, a field of mixed values, or the cut of a recursive type


class Origin(NamedTuple):
    """Where a field stood in the input of a pipeline."""

    path: FieldPath
    is_intact: bool  # no step has changed its value, or anything inside it


@dataclass(frozen=True)
class EventType:
    kind: Kind
    nullable: bool = False  # it may be null, or absent from its record
    members: Mapping[str, "EventType"] = field(default_factory=dict)  # of a record, in order
    item: "EventType | None" = None  # of an array or a map
    symbols: tuple[str, ...] = ()  # of an enum
    precision: int | None = None  # of a decimal; None where any will do
    scale: int | None = None
    zoned: bool = True  # a timestamp is an instant, not the reading of some wall clock
    nanoseconds: bool = False  # the unit of a column of these timestamps or times; else microseconds
    # These two say how a record is checked, so types that differ only in them are equal.
    is_open: bool = field(default=False, compare=False)  # it may have further members, of any type
    defaults: Mapping[str, Any] = field(default_factory=dict, compare=False)  # for members that are absent
    # In a pipeline, the field of the input that this one is or replaces. None for one that a step added.
    origin: Origin | None = field(default=None, compare=False)

    @property
    def is_intact(self) -> bool:
        return bool(self.origin and self.origin.is_intact)

    def traced(self, path: FieldPath = ()) -> "EventType":
        """Return this type as the input of a pipeline, with each field as its own origin."""
        members = {name: member.traced((*path, name)) for name, member in self.members.items()}
        item = self.item and self.item.traced((*path, VALUE) if self.kind is Kind.MAP else path)
        return replace(self, members=members, item=item, origin=Origin(path, is_intact=True))

    def untraced(self) -> "EventType":
        members = {name: member.untraced() for name, member in self.members.items()}
        return replace(self, members=members, item=self.item and self.item.untraced(), origin=None)

    def replacing(self, old: "EventType") -> "EventType":
        """Return this type for new values that take the place of those of `old`."""
        return replace(self, origin=old.origin and Origin(old.origin.path, is_intact=False))

    def route_to(self, member: "EventType") -> FieldPath | None:
        """Return the names that led from this record to one of its members in the input, if any did."""
        if self.origin is None or member.origin is None:
            return None
        return member.origin.path[len(self.origin.path) :]

    @property
    def has_open_records(self) -> bool:
        inner = (*self.members.values(), *filter(None, [self.item]))
        return self.is_open or any(each.has_open_records for each in inner)

    def closed(self) -> "EventType":
        """Return the type with every record closed to members that it does not list."""
        if not self.has_open_records:
            return self
        members = {name: member.closed() for name, member in self.members.items()}
        return replace(self, is_open=False, members=members, item=self.item and self.item.closed())


ANYTHING = EventType(Kind.ANY, nullable=True)


def as_record(type: EventType) -> EventType:
    """Return a type as a record. Any other root becomes the one field `#value`."""
    return type if type.kind == Kind.RECORD else EventType(Kind.RECORD, members={VALUE: type})
