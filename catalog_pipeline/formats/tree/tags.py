"""Takes tags and extensions off the values of CBOR and MessagePack, and puts them back."""

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from types import NoneType
from typing import Any
from uuid import UUID

from catalog_pipeline.formats.tree.packed import Syntax
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_RECORD_VALUES, TOO_DEEP, TOO_MANY_VALUES
from catalog_pipeline.model.nanoseconds import with_nanosecond
from catalog_pipeline.schemas.conversions import BEYOND_NANOSECONDS, refuse
from catalog_pipeline.schemas.json_values import REPEATED_KEY, shortest_float32

Close = Callable[[Any], Any]

COMPOUND_KEY = "a map has an array or a map as a key"
_PLAIN = frozenset({str, int, float, bool, bytes, NoneType, datetime, date, Decimal, UUID})
_TEXT = frozenset({str})


class Opening:
    """A record decoded into dicts, lists and scalars, without its tags. `closed` puts the tags back."""

    def __init__(self, syntax: Syntax, item: bytes, for_copy: bool) -> None:
        """Decode an item. With `for_copy`, keep the width of floats and open items embedded in bytes."""
        self._syntax, self._for_copy = syntax, for_copy
        self._floats32: Collection[float] = syntax.floats32(item) if for_copy else ()
        self._plain = _PLAIN - {float} if self._floats32 else _PLAIN
        # Places are found by position, as masking may change keys.
        self._closings: list[tuple[Any, dict[int, Close], bool]] = []
        self.lost: list[str] = []  # the kinds of things that were taken off
        self._is_long, self._embedded_values = len(item) > MAX_RECORD_VALUES, 0
        self.odd_keys: list[dict[Any, Any]] = []  # the maps with a key that is not text
        self._box = [syntax.loads(item)]
        self._walk(self._box, 0)
        self.value = self._box[0]

    @property
    def closers(self) -> dict[int, Close]:
        """Return the function that puts the tags back on each item of an array of tagged scalars."""
        return self._closings[-1][1]

    def closed(self, value: Any) -> Any:
        self._box[0] = value
        for owner, closers, of_keys in self._closings:
            keys = list(owner) if type(owner) is dict else range(len(owner))
            if of_keys:
                rekey(owner, [closers[at](key) if at in closers else key for at, key in enumerate(keys)])
            else:
                for at, close in closers.items():
                    owner[keys[at]] = close(owner[keys[at]])
        return self._box[0]

    def _walk(self, owner: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            refuse(TOO_DEEP)
        is_map = type(owner) is dict
        if is_map and not _TEXT.issuperset(map(type, owner)):
            self._open_keys(owner, depth)
        if self._plain.issuperset(map(type, owner.values() if is_map else owner)):
            return
        closers = {}
        for at, (key, value) in enumerate(owner.items() if is_map else enumerate(owner)):
            if type(value) in (dict, list):
                self._walk(value, depth + 1)
            elif type(value) not in _PLAIN:
                owner[key], closers[at] = self._open(value, depth)
            elif type(value) is float and value in self._floats32:
                owner[key], closers[at] = shortest_float32(value), self.narrow
        if closers:
            self._closings.append((owner, closers, False))

    def _open_keys(self, owner: dict[Any, Any], depth: int) -> None:
        keys, closers = list(owner), {}
        for at, key in enumerate(keys):
            if type(key) not in _PLAIN:
                keys[at], closers[at] = self._open(key, depth)
                if type(keys[at]) in (dict, list):
                    refuse(COMPOUND_KEY)
        if closers:
            rekey(owner, keys)
            self._closings.append((owner, closers, True))
        self.odd_keys.append(owner)

    def _open(self, thing: Any, depth: int) -> tuple[Any, Close]:
        """Return a value's content, and a function that wraps new content in the same way."""
        if depth > MAX_DEPTH:
            refuse(TOO_DEEP)
        if type(thing) in (dict, list):
            self._walk(thing, depth)
        if type(thing) in (dict, list) or type(thing) in _PLAIN:
            return thing, lambda new: new
        if type(thing) is tuple or hasattr(thing, "keys"):  # as they come inside a key
            refuse(COMPOUND_KEY)
        opened = self._syntax.open(thing)
        if self._for_copy and opened.may_embed and (embedded := self._embedded(opened.content)):
            wrap = opened.close
            opened = opened._replace(content=embedded, close=lambda new: wrap(self._syntax.dumps(new)))
        if opened.nanoseconds and not self._for_copy:
            if opened.nanoseconds % 1:
                refuse(f"a timestamp {BEYOND_NANOSECONDS}")
            return with_nanosecond(opened.content, int(opened.nanoseconds)), opened.close
        self.lost += [opened.lost] if opened.lost else []
        content, close = self._open(opened.content, depth + 1)

        def closed(new: Any) -> Any:
            if new is content and type(new) not in (dict, list):
                return thing
            # Masked keys that collide become text, which their tag may not allow.
            return opened.close(close(new)) if type(new) is type(content) else new

        return content, closed

    def _embedded(self, data: bytes) -> Any:
        try:
            if self._is_long:
                self._embedded_values += self._syntax.measure(bytearray(data))[1]
            if self._embedded_values > MAX_RECORD_VALUES:
                refuse(TOO_MANY_VALUES)
            self._syntax.check_whole(data)
            value = self._syntax.loads(data)
        except InvalidEventError as error:
            if error.reason == TOO_MANY_VALUES:
                raise
            return None
        return value if type(value) in (dict, list, str) else None

    def narrow(self, value: float | None) -> Any:
        with suppress(OverflowError):
            return None if value is None else self._syntax.float32(value)
        return value


def rekey(owner: dict[Any, Any], keys: list[Any]) -> None:
    entries = dict(zip(keys, owner.values(), strict=True))
    if len(entries) < len(owner):
        refuse(REPEATED_KEY)
    owner.clear()
    owner.update(entries)
