"""Splits a file into Protobuf messages, and parses each within the limits."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import Any, BinaryIO

from google.protobuf.message import DecodeError

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.protobuf.limits import inspect, surely_small
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES
from catalog_pipeline.schemas.conversions import refuse

TOO_LONG = f"a message may have at most {MAX_RECORD_BYTES >> 20} MiB"
UNDELIMITED = "the messages have no lengths in front, so the file is read as one message"

_PROBED = 16
_SHIFTS = (7, 14, 21, 28)  # of the bytes of a length, after the first


def delimited(payload: bytes) -> bytes:
    return _prefix(len(payload)) + payload


def payloads(opener: Opener, is_delimited: bool = True) -> Iterator[bytes]:
    with opener() as stream:
        read = stream.read
        if not is_delimited:
            yield read(MAX_RECORD_BYTES + 1)
            return
        for number, first in enumerate(iter(partial(read, 1), b""), 1):
            if (length := first[0]) > 0x7F and (length := _length(length, stream)) > MAX_RECORD_BYTES:
                raise InputError(f"record {number}: {TOO_LONG}; is the file length-delimited?")
            if length < 0 or len(payload := read(length)) < length:
                raise InputError(f"record {number}: the file is cut short, or is not length-delimited")
            yield payload


def parse_messages(kind: Any, payloads: list[bytes], first: int) -> list[Any]:
    """Parse some records of a file. `first` is the number of the first."""
    if max(map(len, payloads), default=0) <= surely_small(kind.DESCRIPTOR):
        with suppress(DecodeError):
            return list(map(kind.FromString, payloads))
    messages = []
    for number, payload in enumerate(payloads, first):
        try:
            messages.append(parse_message(kind, payload))
        except InvalidEventError as error:
            raise InputError(f"record {number}: {error}") from None
    return messages


def parse_message(kind: Any, payload: bytes) -> Any:
    if len(payload) > MAX_RECORD_BYTES:
        refuse(TOO_LONG)
    if len(payload) > surely_small(kind.DESCRIPTOR):
        inspect(kind.DESCRIPTOR, payload)
    try:
        return kind.FromString(payload)
    except DecodeError:
        # Before version 7, the library gives no cause.
        inspect(kind.DESCRIPTOR, payload, check_text=True)
        refuse(f"it is cut short or damaged, or is no {kind.DESCRIPTOR.full_name}")


def is_delimited(kind: Any, opener: Opener) -> bool:
    """Return True unless the file fits the schema as one bare message, and not as a series."""
    return fits(kind, opener, True) or not fits(kind, opener, False)


def fits(kind: Any, opener: Opener, is_delimited: bool) -> bool:
    """Return whether the first messages of a file parse, and have no field that the schema lacks."""
    try:
        messages = (parse_message(kind, each) for each in islice(payloads(opener, is_delimited), _PROBED))
        return not any(map(discard_unknown, messages))
    except InputError:
        return False


def discard_all_unknown(messages: list[Any], payloads: list[bytes]) -> bool:
    """Do as `discard_unknown` for the messages of these payloads, most of which are written back the same."""
    for message in messages:
        message.DiscardUnknownFields()
    return any(
        discard_unknown(type(message).FromString(payload))
        for message, payload in zip(messages, payloads, strict=True)
        if message.SerializePartialToString() != payload
    )


def discard_unknown(message: Any) -> bool:
    """Remove the fields that the schema lacks, at any depth, and return whether there were any."""
    size = len(message.SerializePartialToString())
    message.DiscardUnknownFields()
    return len(message.SerializePartialToString()) != size


@lru_cache(1 << 12)
def _prefix(length: int) -> bytes:
    return bytes([length]) if length <= 0x7F else bytes([length & 0x7F | 0x80]) + _prefix(length >> 7)


def _length(first: int, stream: BinaryIO) -> int:
    """Read the rest of a message's length prefix, or return -1 if the file ends inside it."""
    length = first & 0x7F
    for shift in _SHIFTS:
        if not (byte := stream.read(1)):
            return -1
        length |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return length
    return MAX_RECORD_BYTES + 1
