"""Checks a message's bytes against the limits, which the library would check too late or not name."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import numpy as np

from catalog_pipeline.model.limits import MAX_DEPTH, MAX_RECORD_VALUES, TOO_MANY_VALUES
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.protobuf.descriptors import Descriptor
from catalog_pipeline.schemas.protobuf.fields import type_name

_VARINT, _DELIMITED, _GROUP_START, _GROUP_END = 0, 2, 3, 4
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type
_PACKED_BYTES = {"double": 8, "fixed64": 8, "sfixed64": 8, "float": 4, "fixed32": 4, "sfixed32": 4}


@lru_cache(256)
def surely_small(root: Descriptor) -> int:
    """Return the size up to which a message cannot hold too many values, and needs no inspection."""
    kinds = [root]
    for kind in kinds:
        kinds += {field.message_type for field in kind.fields if field.message_type} - set(kinds)
    nested = max((len(kind.fields) for kind in kinds[1:]), default=0)
    is_recursive = any(field.message_type is root for kind in kinds for field in kind.fields)
    return MAX_RECORD_VALUES // (1 + max(nested, len(root.fields) * is_recursive))


def inspect(kind: Descriptor, payload: bytes, check_text: bool = False) -> None:
    """Refuse a message that is too deep or has too many values. The library finds other damage."""
    values = 0
    with suppress(IndexError, KeyError):
        for more in _counts(kind, memoryview(payload), 0, check_text):
            if (values := values + more) > MAX_RECORD_VALUES:
                refuse(TOO_MANY_VALUES)


def _counts(kind: Descriptor, data: memoryview, depth: int, check_text: bool) -> Iterator[int]:
    """Yield numbers that add up to a message's fields and list items, nested ones included.

    Refuse deep nesting and, with `check_text`, invalid UTF-8.
    """
    yield len(kind.fields)
    fields, at, groups = kind.fields_by_number, 0, [kind]
    while True:
        if depth + len(groups) - 1 > MAX_DEPTH:
            refuse(f"messages are nested more than {MAX_DEPTH} levels deep")
        if at >= len(data):
            return
        tag, at = _varint(data, at)
        if tag < 8:
            raise IndexError  # no field has the number 0
        field, wire = fields.get(tag >> 3), tag & 7
        yield int(not field or field.is_repeated)
        if wire == _VARINT:
            _, at = _varint(data, at)
        elif wire in (_GROUP_START, _GROUP_END):
            groups = (
                [*groups, (field and field.message_type) or kind] if wire == _GROUP_START else groups[:-1]
            )
            fields = groups[-1].fields_by_number
            yield len(fields) * (wire == _GROUP_START)
        elif wire != _DELIMITED:
            at += _FIXED_BYTES[wire]
        else:
            size, at = _varint(data, at)
            content, at = data[at : at + size], at + size
            if field and field.message_type:
                yield from _counts(field.message_type, content, depth + len(groups), check_text)
            elif field:
                yield _items(type_name(field), content, check_text and len(content) == size)


def _items(type: str, content: memoryview, check_text: bool) -> int:
    """Count the numbers in a packed list. With `check_text`, refuse a string that is not UTF-8."""
    if type == "string" and check_text:
        try:
            str(content, "utf-8")
        except UnicodeError:
            refuse("a string is not valid UTF-8")
    if type in ("string", "bytes"):
        return 0
    if type in _PACKED_BYTES:
        return len(content) // _PACKED_BYTES[type]
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) < 0x80))


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 70, 7):
        byte, at = data[at], at + 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, at
    raise IndexError
