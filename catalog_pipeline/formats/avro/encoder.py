"""Compiles an Avro type into a function that writes its values, and refuses any that would change.

fastavro's writer cuts timestamps, rounds floats and takes the first branch of a union that nearly fits.
"""

import struct
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache, partial
from operator import call
from typing import Any

from catalog_pipeline.formats.avro.branches import Branch, optional_branch
from catalog_pipeline.formats.avro.choices import Choice, Encode, first_fit, suited_choices
from catalog_pipeline.formats.avro.container import encode_long
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import VALUE
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.avro import AvroType
from catalog_pipeline.schemas.avro.logical import logical_of
from catalog_pipeline.schemas.avro.look_alikes import BRANCH, named_record, without_name
from catalog_pipeline.schemas.conformer import below, conformer
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.json_values import KINDS

_WANTED = {
    "int": Kind.INT32,
    "long": Kind.INT64,
    "float": Kind.FLOAT32,
    "double": Kind.FLOAT64,
    "fixed": Kind.BYTES,
    "enum": Kind.STRING,
}
_SMALL = 1024
_SIZES = [encode_long(size) for size in range(_SMALL)]
_FLOAT, _DOUBLE = struct.Struct("<f").pack, struct.Struct("<d").pack


def encoder(root: AvroType, as_stored: bool = False) -> Encode:
    """Return a function that writes typed values, or else values in the decoder's `Form.STORED`."""
    if as_stored:
        return _Compiler(as_stored).compile(root)
    compiler = _Compiler()
    encode = compiler.compile(root)

    def whole(value: Any) -> bytes:
        try:
            return encode(value)
        finally:
            compiler.tried.clear()

    return whole


class _Compiler:
    """Builds encoders that check each value, since nothing else does inside unions and recursive types."""

    def __init__(self, as_stored: bool = False) -> None:
        self._as_stored = as_stored
        self._records: dict[AvroType, Encode] = {}
        # What unions made of the parts of one event. Trying each branch anew at each level is exponential.
        self.tried: dict[tuple[AvroType, int], tuple[Any, bytes | InvalidEventError]] = {}

    def compile(self, avro: AvroType) -> Encode:
        match avro.kind:
            case "record":
                return self._records.get(avro) or self._record(avro)
            case "union":
                return self._stored_union(avro) if self._as_stored else self._union(avro)
            case "array" | "map":
                return self._collection(avro)
            case "null":
                return lambda value: b"" if value is None else refuse("expected null")
        if self._as_stored:
            return _writer(avro, avro.definition.get("symbols", ()))
        return _scalar(avro)

    def _record(self, avro: AvroType) -> Encode:
        members: dict[str, Encode] = {}

        def record(value: Any) -> bytes:
            if type(value) is not dict:
                refuse("expected a record")
            if not value.keys() <= members.keys():
                refuse("has a member that is not in the schema, so it would be lost")
            parts = []
            try:
                for name, encode in members.items():
                    parts.append(encode(value.get(name)))
            except InvalidEventError as error:
                raise below(name, error) from None
            return b"".join(parts)

        def stored_record(value: Any) -> bytes:
            return b"".join(map(call, members.values(), value.values()))

        self._records[avro] = stored_record if self._as_stored else record
        members.update(zip(avro.own_names.values(), map(self.compile, avro.fields.values()), strict=True))
        return self._records[avro]

    def _collection(self, avro: AvroType) -> Encode:
        item = self.compile(avro.inner[0])

        def entry(pair: tuple[str, Any]) -> bytes:
            try:
                return _string(pair[0]) + item(pair[1])
            except InvalidEventError as error:
                raise below(VALUE, error) from None

        def collection(value: Any) -> bytes:
            if KINDS.get(type(value)) != avro.kind:
                refuse(f"expected {avro.kind}")
            parts = map(item, value) if avro.kind == "array" else map(entry, value.items())
            return encode_long(len(value)) + b"".join(parts) + b"\0" if value else b"\0"

        return collection

    def _stored_union(self, avro: AvroType) -> Encode:
        if only := optional_branch(avro):
            at, encode = avro.inner.index(only), self.compile(only)
            prefix, null = _SIZES[at], _SIZES[1 - at]
            return lambda value: null if value is None else prefix + encode(value)
        branches = list(map(self.compile, avro.inner))

        def union(taken: dict[int, Any]) -> bytes:
            [(at, value)] = taken.items()
            return _long(at) + branches[at](value)

        return union

    def _union(self, avro: AvroType) -> Encode:
        branches = [Choice(each, encode_long(at), self.compile(each)) for at, each in enumerate(avro.inner)]
        suited: Callable[[type, bool], list[Choice]] = cache(partial(suited_choices, branches))

        by_type = {branch.type: branch for branch in reversed(branches)}

        def union(value: Any) -> bytes:
            if (
                type(value) is dict
                and BRANCH in value
                and (record := named_record(avro.inner, value[BRANCH]))
            ):
                value = Branch(record, value)
            if type(value) is Branch:
                named, value = by_type[value.type], without_name(value.value, value.type)
                if named.type.kind == "union" or named in suited(type(value), False):
                    return named.prefix + named.encode(value)
            found = suited(type(value), isinstance(value, datetime) and value.tzinfo is None)
            if len(found) == 1:
                return found[0].prefix + found[0].encode(value)
            if (key := (avro, id(value))) not in self.tried:
                self.tried[key] = value, first_fit(found, value)
            if isinstance(result := self.tried[key][1], InvalidEventError):
                raise result
            return result

        return union


def _scalar(avro: AvroType) -> Encode:
    write = _writer(avro, avro.own_names.values() if avro.kind == "enum" else ())
    if logical := logical_of(avro):
        zoned = not str(avro.logical).startswith("local-")
        check = conformer(EventType(KINDS[logical.cls], zoned=zoned))
        return lambda value: write(logical.write(check(value)))
    check = conformer(EventType(_WANTED.get(avro.kind) or Kind(avro.kind)))
    return lambda value: write(check(value))


def _writer(avro: AvroType, symbols: Iterable[str]) -> Encode:
    if avro.kind == "enum":
        indexes = {symbol: encode_long(at) for at, symbol in enumerate(symbols)}
        return lambda symbol: indexes.get(symbol) or refuse("is none of the enum's symbols")
    if avro.kind == "fixed":
        size = avro.definition["size"]
        return lambda data: data if len(data) == size else refuse(f"is not exactly {size} bytes long")
    return _WRITERS[avro.kind]


def _long(number: int) -> bytes:
    if 0 <= number < _SMALL:
        return _SIZES[number]
    return encode_long(number) if -(1 << 63) <= number < 1 << 63 else refuse("is out of the range of long")


def _bytes(data: bytes) -> bytes:
    return _long(len(data)) + data


def _string(text: str) -> bytes:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        refuse("the text is not valid Unicode")
    return _SIZES[len(data)] + data if len(data) < _SMALL else _bytes(data)


_WRITERS: dict[str, Encode] = {
    "boolean": lambda flag: b"\1" if flag else b"\0",
    "int": _long,
    "long": _long,
    "float": _FLOAT,
    "double": _DOUBLE,
    "bytes": _bytes,
    "string": _string,
}
