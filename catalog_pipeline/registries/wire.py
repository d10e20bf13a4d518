"""Confluent's wire format: which schema a Kafka message was written with."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple
from uuid import UUID

from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.limits import MAX_DEPTH
from catalog_pipeline.model.schemas import Language, Schema

VALUE_HEADER = "__value_schema_id"
KEY_HEADER = "__key_schema_id"

_ID, _GUID = b"\0", b"\1"
_LENGTHS = {_ID: 5, _GUID: 17}
_MOST_VARINT_BYTES = 5


class Framed(NamedTuple):
    id: int | UUID
    schema: Schema
    indexes: tuple[int, ...]  # in Protobuf, the way to the message in its file; else none
    body: bytes


def frame(id: int | UUID, indexes: Sequence[int] = ()) -> bytes:
    """Return the schema id's bytes, for the front of a message or a header. Protobuf needs `indexes`."""
    head = _GUID + id.bytes if isinstance(id, UUID) else _ID + id.to_bytes(4)
    if not indexes:
        return head
    numbers = [0] if list(indexes) == [0] else [len(indexes), *indexes]
    return head + b"".join(map(_varint, numbers))


def unframe(
    payload: bytes,
    schema_of: Callable[[int | UUID], Schema],
    headers: Iterable[tuple[str, bytes | None]] | None = None,
    header: str = VALUE_HEADER,
) -> Framed:
    """Split a message into its schema and body. Raise `InvalidEventError` if it has no schema id."""
    in_header = dict(headers).get(header) if headers else None
    source = payload if in_header is None else in_header
    end = _LENGTHS.get(source[:1], 0)
    if not 0 < end <= len(source):
        raise InvalidEventError((), "it does not start with a schema id in Confluent's wire format")
    id = UUID(bytes=source[1:end]) if source[:1] == _GUID else int.from_bytes(source[1:end])
    schema = schema_of(id)
    indexes, end = _read_indexes(source, end) if schema.language == Language.PROTOBUF else ((), end)
    return Framed(id, schema, indexes, payload[end:] if in_header is None else payload)


def _read_indexes(source: bytes, position: int) -> tuple[tuple[int, ...], int]:
    count, position = _read_varint(source, position)
    if count > MAX_DEPTH:
        raise InvalidEventError((), f"it has more than {MAX_DEPTH} message indexes")
    indexes = []
    for _ in range(count):
        index, position = _read_varint(source, position)
        indexes.append(index)
    return tuple(indexes) or (0,), position


def _read_varint(source: bytes, position: int) -> tuple[int, int]:
    """Read a zigzag varint that is not negative. Return it, and the position after it."""
    value = 0
    for place, byte in enumerate(source[position : position + _MOST_VARINT_BYTES]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80 and not value & 1:
            return value >> 1, position + place + 1
    raise InvalidEventError((), "its message indexes are cut short or not valid")


def _varint(number: int) -> bytes:
    value, written = number << 1, bytearray()
    while value > 0x7F:
        written.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*written, value])
