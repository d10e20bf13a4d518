"""Typed events for Python: those of a file, and single payloads."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from catalog_pipeline.events.conversion import Transforms, build_pipeline
from catalog_pipeline.events.event import Event
from catalog_pipeline.events.inputs import Described, describe
from catalog_pipeline.events.surroundings import Surroundings
from catalog_pipeline.formats.codec import Codec
from catalog_pipeline.formats.codecs import decoder
from catalog_pipeline.formats.registry import default_format
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.events import Reject
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.sources.files.format_choice import choose_format, options_for


def read_events(
    input: str | Path,
    *,
    schema: str | Path | None = None,
    topic: str | None = None,
    where: str | None = None,
    transform: Transforms = None,
    format: str | None = None,
    message: str | None = None,
    read: Mapping[str, Any] | None = None,
    on_reject: Callable[[Reject], None] | None = None,
    config: str | Path | None = None,
) -> Iterator[Event]:
    """Stream a file's events. An invalid one goes to `on_reject`, or else raises `InputError`."""
    surroundings = Surroundings(config)
    described = describe(surroundings, schema, topic, format, message, read)
    described.refuse_structure(None, bool(transform))
    source = described.open(surroundings.place(input), surroundings)
    pipeline = build_pipeline(described, source.type, surroundings, where, transform)
    reject = on_reject or _stop
    return (
        Event(value, pipeline.type, position)
        for batch in pipeline(source.read(reject), reject)
        for position, value in zip(batch.positions, batch.values(), strict=True)
    )


class Payloads:
    """Decodes and encodes single payloads, by a schema or by the topic of each.

    A topic's binding is looked up each time, so a new one takes effect at once.
    """

    def __init__(
        self,
        *,
        schema: str | Path | None = None,
        format: str | None = None,
        message: str | None = None,
        config: str | Path | None = None,
    ) -> None:
        self._surroundings = Surroundings(config)
        self._described = describe(self._surroundings, schema, None, format, message)
        self._format, self._message = format, message

    def decode(self, payload: bytes, topic: str | None = None) -> Event:
        """Decode a payload, or raise `InputError` naming the field that is not valid."""
        codec = self._codec(topic)
        return Event(codec.decode(payload), codec.type)

    def encode(self, value: Any, topic: str | None = None) -> bytes:
        """Encode an `Event` or its value, or raise `InputError` naming the field that would not survive."""
        codec = self._codec(topic)
        is_event = isinstance(value, Event)
        return codec.encode(conformer(codec.type, convert=is_event)(value.value if is_event else value))

    def _codec(self, topic: str | None) -> Codec:
        if topic is not None:
            return payload_codec(describe(self._surroundings, None, topic, self._format, self._message))
        if self._described.schema is None and not self._described.why_raw:
            raise ConfigError("give a schema, a topic, or the format raw")
        return payload_codec(self._described)


def payload_codec(described: Described) -> Codec:
    schema = described.schema
    usual = described.usual_format
    if schema and not usual:
        usual = default_format(schema.language).name
    return _codec(*choose_format(Path(), described.format, "a format", usual), schema)


@lru_cache(maxsize=256)
def _codec(format: str, suffix: str, schema: Schema | None) -> Codec:
    return decoder(format, schema, options_for(suffix))


def _stop(reject: Reject) -> None:
    raise InputError(f"event {reject.position:,}: {reject.error}")
