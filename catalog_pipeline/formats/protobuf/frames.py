"""Splits a file into Protobuf messages, and parses each within the limits."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any, BinaryIO

from google.protobuf.message import DecodeError

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.protobuf.limits import inspect, surely_small
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_RECORD_BYTES
from catalog_pipeline.schemas.conversions import refuse

TOO_LONG = f"a message may have at most {MAX_RECORD_BYTES >> 20} MiB"
UNDELIMITED = "the messages have no lengths in front, so the file is read as one message"

_PROBED = 16
_LENGTH_BYTES = 5


def delimited(payload: bytes) -> bytes:
    length, head = len(payload), bytearray()
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes((*head, length)) + payload


def payloads(opener: Opener, is_delimited: bool = True) -> Iterator[bytes]:
    with opener() as stream:
        if not is_delimited:
            yield stream.read(MAX_RECORD_BYTES + 1)
            return
        for number in count(1):
            if not (first := stream.read(1)):
                return
            length = _length(first, stream)
            if length > MAX_RECORD_BYTES:
                raise InputError(f"record {number}: {TOO_LONG}; is the file length-delimited?")
            if length < 0 or len(payload := stream.read(length)) < length:
                raise InputError(f"record {number}: the file is cut short, or is not length-delimited")
            yield payload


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


def discard_unknown(message: Any) -> bool:
    """Remove the fields that the schema lacks, at any depth, and return whether there were any."""
    size = len(message.SerializePartialToString())
    message.DiscardUnknownFields()
    return len(message.SerializePartialToString()) != size


def _length(byte: bytes, stream: BinaryIO) -> int:
    """Read a message's length prefix, or return -1 if the file ends inside it."""
    length = 0
    for shift in range(0, 7 * _LENGTH_BYTES, 7):
        if not byte:
            return -1
        length |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return length
        byte = stream.read(1)
    return MAX_RECORD_BYTES + 1
