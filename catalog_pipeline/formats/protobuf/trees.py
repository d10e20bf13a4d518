"""Turns messages into dicts and lists, and back. What becomes of a scalar is left to the caller."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter, methodcaller
from typing import Any

from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import KEY, VALUE
from catalog_pipeline.schemas.conformer import below
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.json_values import Convert
from catalog_pipeline.schemas.protobuf.descriptors import Descriptor, FieldDescriptor
from catalog_pipeline.schemas.protobuf.fields import JSON_TYPES, TIMESTAMP, map_entry, members, wrapped

_EXACT_IN_FLOAT = 1 << 53


@dataclass(frozen=True, slots=True)
class _Slot:
    """A field with its properties and converters, looked up once instead of for each message."""

    field: FieldDescriptor
    name: str  # in the message
    has: Convert
    get: Convert
    has_presence: bool
    is_list: bool
    takes_null: bool  # each of its values is any JSON value
    read: Convert  # one value
    write: Convert | None  # one scalar
    keys: tuple[Convert, Convert] | None  # read and write, of a map


class Trees(ABC):
    """Converts messages to dicts and back. A subclass says how scalars and timestamps are converted."""

    keeps_nulls = False  # an absent field is there as None, unless it can hold a null of its own

    def __init__(self) -> None:
        self._plans: dict[str, tuple[dict[str, _Slot], bool]] = {}

    @abstractmethod
    def scalar(self, field: FieldDescriptor) -> tuple[Convert, Convert]:
        """Return the functions that read and write a value of this field."""

    @abstractmethod
    def key(self, field: FieldDescriptor) -> tuple[Convert, Convert]: ...

    @abstractmethod
    def read_timestamp(self, seconds: int, nanos: int) -> Any: ...

    @abstractmethod
    def write_timestamp(self, value: Any) -> tuple[int, int]: ...

    def read(self, message: Any) -> Any:
        descriptor = message.DESCRIPTOR
        if descriptor.full_name == TIMESTAMP:
            return self.read_timestamp(message.seconds, message.nanos)
        if descriptor.full_name in JSON_TYPES:
            return _json(message)
        slots, is_wrapper = self._plan(descriptor)
        tree = self._members(message, slots.items(), is_wrapper)
        return next(iter(tree.values()), None) if is_wrapper else tree

    def member(self, message: Any, name: str) -> dict[str, Any]:
        """Return the tree of a message with only one of its fields."""
        return self._members(message, [(name, self._plan(message.DESCRIPTOR)[0][name])], False)

    def fill(self, message: Any, tree: Any) -> None:
        descriptor = message.DESCRIPTOR
        message.SetInParent()
        if descriptor.full_name == TIMESTAMP:
            message.seconds, message.nanos = self.write_timestamp(tree)
            return
        if descriptor.full_name in JSON_TYPES:
            _fill_json(message, tree)
            return
        slots, is_wrapper = self._plan(descriptor)
        if is_wrapper:
            self._fill(message, next(iter(slots.values())), tree)
            return
        # Where a type repeats, nothing has checked the value yet.
        if not isinstance(tree, dict) or not tree.keys() <= slots.keys():
            refuse(f"must be an object with only the fields of {descriptor.name}")
        for name, value in tree.items():
            try:
                self._fill(message, slots[name], value)
            except InvalidEventError as error:
                raise below(name, error) from None

    def _members(self, message: Any, slots: Iterable[tuple[str, _Slot]], is_wrapper: bool) -> dict[str, Any]:
        tree = {}
        for name, slot in slots:
            try:
                if not slot.has_presence or slot.has(message):
                    held = slot.get(message)
                    tree[name] = self._read(slot, held) if slot.is_list else slot.read(held)
                elif self.keeps_nulls and not slot.takes_null:
                    tree[name] = None
            except InvalidEventError as error:
                raise (error if is_wrapper else below(name, error)) from None
        return tree

    def _read(self, slot: _Slot, held: Any) -> Any:
        if not slot.keys:
            return list(map(slot.read, held))
        try:
            return {slot.keys[0](key): slot.read(held[key]) for key in sorted(held)}
        except InvalidEventError as error:
            raise below(VALUE, error) from None

    def _fill(self, message: Any, slot: _Slot, value: Any) -> None:
        oneof = slot.field.containing_oneof
        writes_null = slot.takes_null and slot.has_presence and (self.keeps_nulls or not oneof)
        if value is None and not writes_null:
            if not slot.has_presence:
                hint = "an empty one" if slot.field.is_repeated else "its default: declare it optional"
                refuse(f"is null, which Protobuf cannot tell from {hint}")
        elif oneof and (other := message.WhichOneof(oneof.name)):
            refuse(f"cannot be set together with {other}, as they are of one oneof")
        elif slot.keys:
            self._fill_map(slot.get(message), slot, slot.keys[1], value)
        elif slot.is_list:
            self._fill_list(slot.get(message), slot, value)
        elif slot.write is None:
            self.fill(slot.get(message), value)
        elif slot.field.is_extension:
            message.Extensions[slot.field] = slot.write(value)
        else:
            setattr(message, slot.name, slot.write(value))

    def _fill_list(self, held: Any, slot: _Slot, items: Any) -> None:
        if not isinstance(items, list):
            refuse("must be an array")
        if None in items and not slot.takes_null:
            refuse("has a null item, which a repeated field cannot hold")
        if slot.write:
            held.extend(list(map(slot.write, items)))
        else:
            for item in items:
                self.fill(held.add(), item)

    def _fill_map(self, held: Any, slot: _Slot, write_key: Convert, entries: Any) -> None:
        if not isinstance(entries, dict):
            refuse("must be an object")
        for given, value in self.entries(slot.field, entries):
            part = KEY
            try:
                key, part = write_key(given), VALUE
                if value is None and not slot.takes_null:
                    refuse("is null, which a map cannot hold")
                if slot.write:
                    held[key] = slot.write(value)
                else:
                    self.fill(held[key], value)
            except InvalidEventError as error:
                raise below(part, error) from None

    def entries(self, field: FieldDescriptor, entries: dict[Any, Any]) -> list[tuple[Any, Any]]:
        return list(entries.items())

    def _plan(self, message: Descriptor) -> tuple[dict[str, _Slot], bool]:
        if message.full_name not in self._plans:
            slots = {name: self._slot(field) for name, field in members(message).items()}
            self._plans[message.full_name] = slots, wrapped(message) is not None
        return self._plans[message.full_name]

    def _slot(self, field: FieldDescriptor) -> _Slot:
        entry = map_entry(field)
        held = entry[1] if entry else field
        read, write = (self.read, None) if held.message_type else self.scalar(held)
        takes_null = write is None and held.message_type.full_name == JSON_TYPES[0]
        keys = self.key(entry[0]) if entry else None
        return _Slot(
            field,
            field.name,
            *_accessors(field),
            field.has_presence,
            field.is_repeated,
            takes_null,
            read,
            write,
            keys,
        )


def _accessors(field: FieldDescriptor) -> tuple[Convert, Convert]:
    """Return the functions that say whether a message has a field, and give its value."""
    if field.is_extension:
        return methodcaller("HasExtension", field), lambda message: message.Extensions[field]
    return methodcaller("HasField", field.name), attrgetter(field.name)


def _json(message: Any) -> Any:
    if message.DESCRIPTOR.name == "Struct":
        return {key: _json(message.fields[key]) for key in sorted(message.fields)}
    if message.DESCRIPTOR.name == "ListValue":
        return list(map(_json, message.values))
    kind = message.WhichOneof("kind")
    if kind in (None, "null_value"):
        return None
    value = getattr(message, kind)
    if kind == "number_value" and value.is_integer() and abs(value) <= _EXACT_IN_FLOAT:
        return int(value) if value or math.copysign(1, value) > 0 else value
    return _json(value) if kind in ("struct_value", "list_value") else value


def _fill_json(message: Any, value: Any) -> None:
    message.SetInParent()
    match message.DESCRIPTOR.name, value:
        case "Struct", dict():
            for key, member in value.items():
                _fill_json(message.fields[key], member)
        case "ListValue", list():
            for item in value:
                _fill_json(message.values.add(), item)
        case "Value", dict() | list():
            _fill_json(message.struct_value if isinstance(value, dict) else message.list_value, value)
        case "Value", None:
            message.null_value = 0
        case "Value", bool() | str():
            setattr(message, "bool_value" if isinstance(value, bool) else "string_value", value)
        case "Value", int() | float() if isinstance(value, float) or abs(value) <= _EXACT_IN_FLOAT:
            message.number_value = value
        case name, _:
            refuse(f"holds a value that google.protobuf.{name} would change")
