"""Turns a message's key or value into a typed event, by the schema that it was written with."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from catalog_pipeline.detect import looks_personal
from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.codec import Codec
from catalog_pipeline.formats.registry import codec_class, default_format
from catalog_pipeline.model.errors import InputError, UnusableSchemaError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.registries.http import RefusedError
from catalog_pipeline.registries.topic_registry import Framed, NoSuchSchemaError, TopicRegistry, usual_subject
from catalog_pipeline.registries.wire import KEY_HEADER, VALUE_HEADER, unframe
from catalog_pipeline.schemas.faults import fault_of
from catalog_pipeline.schemas.languages import event_type
from catalog_pipeline.sources.topics.messages import Headers

_IDS = range(1, 1 << 31)
# A key that is a big-endian number looks like a schema id, and each would cost a request.
_MOST_UNKNOWN_KEY_IDS = 20


class UnknownIdError(InvalidEventError):
    """A payload starts like a schema id that the registry does not have. Those bytes may be data."""

    def __init__(self, id: int | UUID) -> None:
        super().__init__((), "the registry has no schema of this id")
        self.id = id


class UnusableWriterError(InvalidEventError):
    """The registry has the schema that a payload names, but it does not parse or lacks a reference."""

    def __init__(self, id: int | UUID, cause: str) -> None:
        super().__init__((), f"its schema cannot be used: {cause}")
        self.id, self.cause = id, cause


@dataclass(frozen=True, eq=False)
class Typed:
    """A schema, and the codec of the payloads that it describes."""

    schema: Schema
    codec: Codec

    @classmethod
    def of(cls, schema: Schema) -> "Typed":
        """Return a registry's schema with the codec of its language's usual format."""
        codec = codec_class(default_format(schema.language).name)
        return cls(schema, codec(event_type(schema), schema, ReadOptions(looks_personal)))


class Decoded(NamedTuple):
    writer: Typed
    value: Any
    body: bytes  # the payload without its schema id


class Decoder:
    """A payload decoder. It raises `InvalidEventError`, or `RegistryError` if the registry fails."""

    def __init__(
        self,
        topic: str,
        registry: TopicRegistry | None,
        bound: Typed | None = None,
        of_keys: bool = False,
        strict: bool = False,
    ) -> None:
        """Use `bound` for payloads that name no schema. With `strict`, refuse a schema that has any fault."""
        self.registry, self.bound, self._of_keys, self._strict = registry, bound, of_keys, strict
        self._topic = topic
        self._writers: dict[tuple[int | UUID, tuple[int, ...]], Typed] = {}
        self._unknown: set[int | UUID] = set()
        self._unusable: dict[int | UUID, str] = {}

    @cached_property
    def subject(self) -> str:
        return (self.registry.subject_of if self.registry else usual_subject)(self._topic, self._of_keys)

    @property
    def named(self) -> list[Schema]:
        """Return the schemas that payloads have named, even if a payload did not fit."""
        return [writer.schema for writer in self._writers.values()]

    @property
    def latest(self) -> Schema | None:
        """Return the latest schema of the topic's subject, or None if there is no usable one."""
        return self._latest_or_fault[0]

    @property
    def latest_fault(self) -> str | None:
        """Return why the subject's latest schema cannot be used, or None."""
        return self._latest_or_fault[1]

    @property
    def has_subject(self) -> bool:
        return any(self._latest_or_fault)

    @property
    def last_named(self) -> Schema | None:
        """Return the schema that was the last to turn up in a payload, even if the payload did not fit."""
        return next(reversed(self.named), None)

    def decode(self, payload: bytes, headers: Headers = ()) -> Decoded:
        """Decode a payload, trying the topic's usual way first, as data may look like a schema id."""
        if self.bound is None:
            return self.by_registry(payload, headers)
        ways = [self._by_binding, self.by_registry]
        usual, other = reversed(ways) if self.has_subject else ways
        try:
            return usual(payload, headers)
        except InvalidEventError:
            with suppress(InvalidEventError):
                return other(payload, headers)
            raise

    def by_registry(self, payload: bytes, headers: Headers) -> Decoded:
        """Decode a payload with the registered schema that it names."""
        split = self.registry.unframe if self.registry else unframe
        framed = split(payload, self._schema, headers, KEY_HEADER if self._of_keys else VALUE_HEADER)
        try:
            writer = self._writers.get((framed.id, framed.indexes))
            if writer is None:
                self._check(framed.schema)
                if framed.schema.contract.encrypts_payload:
                    raise InputError("a rule encrypts the whole payload")
                writer = Typed.of(self._with_root(framed))
                self._writers[framed.id, framed.indexes] = writer
            return Decoded(writer, writer.codec.decode(framed.body), framed.body)
        except InvalidEventError:
            raise
        except InputError as error:
            raise UnusableWriterError(framed.id, str(error)) from None

    def _with_root(self, framed: Framed) -> Schema:
        if not (framed.indexes and self.registry):
            return framed.schema
        try:
            return replace(framed.schema, message=self.registry.message_name(framed))
        except InputError as error:  # the schema has been checked, so the indexes are at fault
            raise InvalidEventError((), str(error)) from None

    def _check(self, schema: Schema) -> None:
        event_type(schema)
        if self._strict and (fault := fault_of(schema)):
            raise UnusableSchemaError(fault)

    @cached_property
    def _latest_or_fault(self) -> tuple[Schema | None, str | None]:
        try:
            if found := self.registry and self.registry.latest(self.subject):
                self._check(found.schema)
                return found.schema, None
        except InputError as error:
            return None, str(error)
        except RefusedError as error:
            if not (self._of_keys and error.is_forbidden):  # where keys have no schema, nobody grants access
                raise
        return None, None

    def _by_binding(self, payload: bytes, _headers: Headers) -> Decoded:
        assert self.bound
        return Decoded(self.bound, self.bound.codec.decode(payload), payload)

    def _schema(self, id: int | UUID) -> Schema:
        """Look up the schema with this id. The id is never shown, as those bytes may be data."""
        if self.registry is None:
            raise InvalidEventError((), "it seems to start with a schema id, but the cluster has no registry")
        is_hopeless = self._of_keys and len(self._unknown) >= _MOST_UNKNOWN_KEY_IDS and not self.latest
        if is_hopeless or id in self._unknown or (isinstance(id, int) and id not in _IDS):
            raise UnknownIdError(id)
        if id not in self._unusable:
            try:
                return self.registry.schema_by_id(id, self.subject)
            except NoSuchSchemaError:
                self._unknown.add(id)
                raise UnknownIdError(id) from None
            except InputError as error:
                self._unusable[id] = str(error)
            except RefusedError as error:
                if not (self._of_keys and error.is_forbidden):
                    raise
                self._unusable[id] = "the registry refuses to show it"
        raise UnusableWriterError(id, self._unusable[id])


def rooted_like(schema: Schema, other: Schema | None) -> Schema:
    """Choose the Protobuf message that the writer's schema names, as the subject does not say which."""
    if other and schema.language == Language.PROTOBUF:
        from catalog_pipeline.schemas.protobuf import compiled

        if other.message in compiled(schema).messages:
            return replace(schema, message=other.message)
    return schema
