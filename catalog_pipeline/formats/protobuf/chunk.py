"""A chunk over parsed messages, which takes one field at a time from all of them and masks it in place."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, partial
from operator import attrgetter, setitem
from typing import Any, Self

import pyarrow as pa

from catalog_pipeline.formats.base import Selection
from catalog_pipeline.formats.described import marked_scalar
from catalog_pipeline.formats.protobuf.marked import MOMENT, MarkedTrees, number_scalar
from catalog_pipeline.formats.tree.chunk import TreeChunk
from catalog_pipeline.formats.tree.layout import Layout
from catalog_pipeline.formats.tree.places import Place
from catalog_pipeline.formats.tree.scalars import Scalars, python_scalar
from catalog_pipeline.formats.tree.slots import Slots, Values
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.schemas.protobuf.descriptors import Descriptor, FieldDescriptor
from catalog_pipeline.schemas.protobuf.fields import JSON_TYPES, TIMESTAMP, map_entry, members, wrapped

# Sets a value, given its owner and its key.
Put = Callable[[Any, Any, Any], None]

_DISCARDED_LEVELS = 32  # the library stops discarding unknown fields at about twice this depth
_CAST = {FieldType.INTEGER: pa.int64(), FieldType.BOOLEAN: pa.bool_()}  # Arrow spells these the same


class _Fields(Values):
    """Scalars that lie in messages."""

    def __init__(self, slots: Slots, scalars: Scalars, put: Put) -> None:
        super().__init__(slots, scalars)
        self._put = put

    def column(self) -> pa.Array:
        return self._texts

    @cached_property
    def _texts(self) -> pa.Array:
        if kind := next((_CAST.get(each.type) for each in self.scalars.values()), None):
            with suppress(OverflowError):  # of an unsigned number
                return pa.array(self.slots.values, kind).cast(pa.string())
        return super().column()

    def put(self, slots: Slots, news: Iterable[Any]) -> None:
        deque(map(self._put, slots.owners, slots.keys, news), maxlen=0)


class MessageChunk(TreeChunk):
    """A field whose shape the schema does not give, such as a map or a `Struct`, is turned into trees."""

    def __init__(self, messages: list[Any], layout: Layout, trees: MarkedTrees) -> None:
        """Take messages whose unknown fields have been discarded."""
        super().__init__(messages)
        self._messages, self._layout, self._trees = messages, layout, trees
        self._opened: list[tuple[FieldDescriptor, Slots]] = []  # the fields that became trees
        self._are_records = bool(messages) and _is_record(messages[0].DESCRIPTOR)
        if self._are_records:
            self._descend(Place(), Slots.of(messages))
            self.drop_null_objects(layout)
        else:
            self.values = list(map(trees.read, messages))
            self.gather(layout, marked_scalar)

    def filter(self, selection: Selection) -> Self:
        if selection.flags.all():
            return self
        return type(self)(selection.of(self._messages), self._layout, self._trees)

    def payloads(self) -> list[bytes]:
        """Serialize the messages, with what their trees now hold."""
        if self._are_records and not self._opened:
            return [each.SerializePartialToString() for each in self._messages]  # there is no map to sort
        for field, slots in self._opened:
            for message, tree in zip(slots.owners, slots.values, strict=True):
                if field.is_extension:
                    message.ClearExtension(field)
                else:
                    message.ClearField(field.name)
                self._trees.fill(message, tree)
        if not self._are_records:
            for message, tree in zip(self._messages, self.values, strict=True):
                message.Clear()
                self._trees.fill(message, tree)
        return [each.SerializePartialToString(deterministic=True) for each in self._messages]

    def _descend(self, place: Place, slots: Slots) -> None:
        """Add the leaves of some messages of one type."""
        if not (messages := slots.values):
            return
        self.enter(slots, are_items=place.path in self._layout.folds and not place.is_item)
        if place.depth and not place.depth % _DISCARDED_LEVELS:
            for message in messages:
                message.DiscardUnknownFields()
        for name, field in members(messages[0].DESCRIPTOR).items():
            if (path := self._layout.child(place.path, name)) and _is_regular(field):
                self._take(place.below(path), field, messages)
            else:
                trees = [self._trees.member(message, name) for message in messages]
                self._opened.append((field, opened := Slots(messages, [name] * len(trees), trees)))
                self.walk(self._layout, marked_scalar, place._replace(is_item=True), opened)

    def _take(self, place: Place, field: FieldDescriptor, messages: list[Any]) -> None:
        """Add the leaves of one regular field of the messages."""
        name, kind = field.name, field.message_type
        if field.has_presence:
            values = [getattr(each, name) if each.HasField(name) else None for each in messages]
        else:
            values = list(map(attrgetter(name), messages))
        slots = Slots(messages, [name] * len(messages), values)
        if field.is_repeated:
            place = place._replace(repeated=True, is_item=True)
            slots = self.enter(self.enter(slots).items(), are_items=True)
        if not kind:
            self._add_scalars(place, field, slots, setitem if field.is_repeated else setattr)
        elif kind.full_name == TIMESTAMP:
            slots.values = [None if each is None else (each.seconds, each.nanos) for each in values]
            self.add(place, _Fields(slots, lambda _: MOMENT, _put_moment))
        elif inner := wrapped(kind):
            slots.values = [None if each is None else getattr(each, inner.name) for each in values]
            self._add_scalars(place, inner, slots, partial(_put_wrapped, inner.name))
        else:
            self._descend(place, slots.of_types(slots.types - {type(None)}))

    def _add_scalars(self, place: Place, field: FieldDescriptor, slots: Slots, put: Put) -> None:
        if bytes in slots.types:  # also of a string that is not UTF-8
            examine, _ = self._trees.scalar(field)
            slots = Slots(slots.owners, slots.keys, list(slots.values))
            for at, value in enumerate(slots.values):
                if value and (examined := examine(value)) is not value:
                    slots.values[at] = examined
                    put(slots.owners[at], slots.keys[at], examined)
        if slots.values:
            rules = number_scalar(field)
            self.add(place, _Fields(slots, lambda kind: rules or python_scalar(kind), put))


def _is_record(kind: Descriptor) -> bool:
    return kind.full_name not in (TIMESTAMP, *JSON_TYPES) and not wrapped(kind)


def _is_regular(field: FieldDescriptor) -> bool:
    """Return whether a field holds scalars, records, or one message that stands for a scalar."""
    if field.is_extension or map_entry(field):
        return False
    if not (kind := field.message_type) or _is_record(kind):
        return True
    return _is_scalar(kind) and not field.is_repeated


def _is_scalar(kind: Descriptor) -> bool:
    """Return whether a message is one value, with no further field that would be copied unseen."""
    if inner := wrapped(kind):
        return len(members(kind)) == 1 and not (inner.has_presence or inner.is_repeated)
    return kind.full_name == TIMESTAMP and members(kind).keys() == {"seconds", "nanos"}


def _put_moment(owner: Any, name: str, new: tuple[int, int]) -> None:
    moment = getattr(owner, name)
    moment.seconds, moment.nanos = new


def _put_wrapped(inner: str, owner: Any, name: str, new: Any) -> None:
    setattr(getattr(owner, name), inner, new)
