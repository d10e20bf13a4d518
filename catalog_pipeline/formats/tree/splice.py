"""Encodes an event after transforms, keeping the input's bytes for every untouched field."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.types import EventType, Kind

# Takes a value and, if there is one, the encoded item that stood in its place.
Splice = Callable[[Any, bytes | None], bytes]
Entries = dict[str, tuple[bytes, bytes]]  # by name: the encoded key and value

_KEY, _ANY = EventType(Kind.STRING), EventType(Kind.ANY, nullable=True)


class Notation(ABC):
    """The way in which a self-describing format encodes arrays and maps."""

    @abstractmethod
    def dumper(self, type: EventType) -> Callable[[Any], bytes]: ...

    @abstractmethod
    def split(self, item: bytes) -> list[bytes]:
        """Return the items of an array, or the keys and values of a map in turn. A scalar has none."""

    @abstractmethod
    def join(self, parts: list[bytes], is_map: bool, like: bytes) -> bytes:
        """Return the array or map of these parts, to stand in the place of `like`."""

    @abstractmethod
    def key_name(self, key: bytes) -> str: ...


def splicer(type: EventType, notation: Notation) -> Splice:
    dump = notation.dumper(type)
    if type.is_intact:
        return lambda value, original: original or dump(value)
    if type.origin is None or not (type.members or type.item):
        return lambda value, original: dump(value)
    container = _collection(type, type.item, notation) if type.item else _record(type, notation)
    return lambda value, original: container(value, original) if value and original else dump(value)


def _record(type: EventType, notation: Notation) -> Callable[[Any, bytes], bytes]:
    members = {name: (type.route_to(each), splicer(each, notation)) for name, each in type.members.items()}
    unlisted, dump_key = (None, splicer(_ANY, notation)), notation.dumper(_KEY)

    def record(value: dict[str, Any], original: bytes) -> bytes:
        entries, parts = _entries(original, notation), []
        for name, member in value.items():
            route, splice = members.get(name, unlisted)
            key, item = _found(entries, route, notation) if route else (None, None)
            parts += [key if key and route == (name,) else dump_key(name), splice(member, item)]
        return notation.join(parts, True, original)

    return record


def _collection(type: EventType, item: EventType, notation: Notation) -> Callable[[Any, bytes], bytes]:
    """Return a splicer that matches items by position, since no transform changes their number or order."""
    splice, dump_key = splicer(item, notation), notation.dumper(_KEY)

    def array(value: list[Any], original: bytes) -> bytes:
        return notation.join(list(map(splice, value, notation.split(original))), False, original)

    def mapping(value: dict[str, Any], original: bytes) -> bytes:
        parts = []
        for (name, each), (old, (key, held)) in zip(
            value.items(), _entries(original, notation).items(), strict=True
        ):
            parts += [key if name == old else dump_key(name), splice(each, held)]
        return notation.join(parts, True, original)

    return array if type.kind is Kind.ARRAY else mapping


def _entries(item: bytes, notation: Notation) -> Entries:
    parts = notation.split(item)
    return {notation.key_name(key): (key, value) for key, value in zip(parts[::2], parts[1::2], strict=True)}


def _found(entries: Entries, route: FieldPath, notation: Notation) -> tuple[bytes | None, bytes | None]:
    if route[0] not in entries:
        return None, None
    entry = entries[route[0]]
    return _found(_entries(entry[1], notation), route[1:], notation) if route[1:] else entry
