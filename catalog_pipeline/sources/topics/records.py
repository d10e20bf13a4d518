"""Turns messages into records to classify, with the value's fields, the key and the headers."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.paths import VALUE, FieldPath, show_path
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.registries.wire import KEY_HEADER, VALUE_HEADER
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.json_values import parse_json
from catalog_pipeline.sources.topics.decoder import Decoder, Typed, rooted_like
from catalog_pipeline.sources.topics.messages import Message

MESSAGE_KEY = "#message_key"
HEADERS = "#headers"

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_FRAME = re.compile(rb"\A(\x00.{4}|\x01.{16}|\x03\x00.{16})(?=\s*[\[{])", re.DOTALL)
_NUMBER_SIZES = (1, 2, 4, 8)  # of the integers that Kafka's own serializers write
_MISFIT: FieldPath = ()  # stands for the one fault after which a message is still examined

_refuse_deep = conformer(EventType(Kind.ANY, nullable=True))


class Records:
    """A converter of messages to records. A payload that fits no schema is read as JSON or text."""

    def __init__(self, values: Decoder, keys: Decoder, is_data: Callable[[str], bool]) -> None:
        """`is_data` tells the names of headers that may not be shown."""
        self.values, self.keys, self._is_data = values, keys, is_data
        self._writers: dict[Typed, Decoder] = {}
        self._count = 0
        self._faults: dict[FieldPath, tuple[int, str]] = {}  # how many in each part, and the first

    def record(self, message: Message) -> dict[str, Any]:
        self._count += 1
        value = {} if message.value is None else self._value(message, message.value)
        # A member with the name of the key or the headers would be overwritten, and so never examined.
        is_record = isinstance(value, dict) and value.keys().isdisjoint((MESSAGE_KEY, HEADERS))
        record = dict(value) if is_record else {VALUE: value}
        if message.key is not None:
            record[MESSAGE_KEY] = self._key(message, message.key)
        headers: dict[str, list[Any]] = {}
        for name, text in message.headers:
            if name not in (KEY_HEADER, VALUE_HEADER):
                headers.setdefault(name, []).append(self._header(message, name, text or b""))
        if headers:
            record[HEADERS] = {name: each if each[1:] else each[0] for name, each in headers.items()}
        return record

    def schemas(self, decoder: Decoder) -> list[Schema]:
        """Return the topic's present schema, and then those that its messages were written with."""
        written = [writer.schema for writer, used in reversed(self._writers.items()) if used is decoder]
        if decoder is self.values:  # a value that does not fit is read as JSON, and its contract still holds
            written += [schema for schema in decoder.named if schema.contract and schema not in written]
        latest = decoder.latest
        present = [rooted_like(latest, each) for each in written or [latest]] if latest else []
        return [*present, *([decoder.bound.schema] if decoder.bound else []), *written]

    def warnings(self) -> list[str]:
        return list(map(self._told, self._faults))

    def unexamined(self) -> dict[str, str]:
        """Return why some messages were not examined, by the shown path of their value, key or header."""
        return {show_path(part): self._told(part) for part in self._faults if part != _MISFIT}

    def _told(self, part: FieldPath) -> str:
        count, first = self._faults[part]
        if part == _MISFIT:
            fault = "do not fit a schema, and were examined as JSON or text"
        elif part == (VALUE,):
            fault = "cannot be decoded, and were not examined"
        else:
            fault = f"have a {show_path(part)} that cannot be decoded, and was not examined"
        return f"{count:,} of {self._count:,} messages {fault}; the first is {first}"

    def _value(self, message: Message, payload: bytes) -> Any:
        try:
            return self._decoded(self.values, message, payload)
        except InvalidEventError as error:
            found = _plain(payload)
            if found is None:
                self._note(message, (VALUE,), error.reason)
            elif self.values.latest or self.values.bound or _FRAME.match(payload):
                self._note(message, _MISFIT, error.reason)
            return {} if found is None else found

    def _key(self, message: Message, payload: bytes) -> Any:
        try:
            return self._decoded(self.keys, message, payload)
        except InvalidEventError as error:
            return self._scalar(message, (MESSAGE_KEY,), payload, error.reason)

    def _header(self, message: Message, name: str, payload: bytes) -> Any:
        part = (HEADERS, VALUE if self._is_data(name) else name)
        return self._scalar(message, part, payload, "it is neither text nor an integer")

    def _scalar(self, message: Message, part: FieldPath, payload: bytes, reason: str) -> Any:
        """Return a key or header that has no schema. Of other binary data, note the reason."""
        found = _plain(payload)
        if found is None and len(payload) in _NUMBER_SIZES:
            return int.from_bytes(payload, signed=True)
        if found is None:
            self._note(message, part, reason)
        return found

    def _decoded(self, decoder: Decoder, message: Message, payload: bytes) -> Any:
        writer, value, _ = decoder.decode(payload, message.headers)
        self._writers[writer] = decoder
        if isinstance(value, bytes) and _plain(value) is None:
            part = VALUE if decoder is self.values else MESSAGE_KEY
            self._note(message, (part,), "its schema says only that it is bytes")
        return value

    def _note(self, message: Message, part: FieldPath, reason: str) -> None:
        # Not the field: in a message that does not fit, a name may be data.
        place = f"at partition {message.partition}, offset {message.offset}: {reason}"
        count, first = self._faults.get(part, (0, place))
        self._faults[part] = count + 1, first


def _plain(payload: bytes) -> Any:
    """Return a payload as a JSON object or array, or else as text. Binary data gives None."""
    body = _FRAME.sub(b"", payload)
    if _CONTROL.search(body):
        return None
    with suppress(InvalidEventError):
        if body.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"["):
            document = parse_json(body)
            _refuse_deep([[document]])  # as deep as a header's value lies
            return document
    with suppress(UnicodeDecodeError):
        return body.decode()
    return None
