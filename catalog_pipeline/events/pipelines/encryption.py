"""Keeps the fields under an ENCRYPT rule out of all that a pipeline writes.

A pipeline holds no keys. It cannot encrypt, nor tell ciphertext from a value that a producer left clear.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from uuid import UUID

from catalog_pipeline.events.fields import leaves
from catalog_pipeline.events.pipeline import Pipeline
from catalog_pipeline.events.transforms.steps import unmasked_inputs
from catalog_pipeline.model.contracts import Contract
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.lists import first_few
from catalog_pipeline.model.paths import VALUE, FieldPath, overlap, show_path
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import Kind, as_record
from catalog_pipeline.registries.http import RefusedError
from catalog_pipeline.registries.topic_registry import SchemaId, TopicRegistry, usual_subject
from catalog_pipeline.registries.wire import KEY_HEADER, LIKELY_IDS, VALUE_HEADER, schema_id
from catalog_pipeline.schemas.languages import event_type
from catalog_pipeline.sources.topics.messages import Message

_LONG_BYTES = 8  # a key of this size is a big-endian number, though it starts like a schema id


def value_contract(registry: TopicRegistry | None, topic: str, messages: Sequence[Message]) -> Contract:
    """Return the contract of a topic's subject, with those of the schemas that the values name."""
    ids = _ids(_front(each, VALUE_HEADER, each.value) for each in messages)
    return registry.contract(usual_subject(topic), ids) if registry else Contract()


def may_encrypt_keys(registry: TopicRegistry | None, topic: str, messages: Sequence[Message]) -> bool:
    """Return whether a rule covers an input's keys, or they have a schema whose rules we may not read."""
    ids = _ids(_front(each, KEY_HEADER, each.key) for each in messages)
    contract = _key_contract(registry, topic, ids) if registry else Contract()
    return _have_schemas(messages) if contract is None else contract.has_encryption


def as_event_fields(paths: Iterable[FieldPath], schemas: Sequence[Schema]) -> set[FieldPath]:
    """Return the paths by which events know these fields. For one of another name, its record stands in."""
    listed = [path for each in schemas for path, _ in leaves(as_record(event_type(each)))]
    if event_type(schemas[0]).kind in (Kind.ARRAY, Kind.MAP):  # schemas give no name to the whole event
        paths = [path if path == (VALUE,) else (VALUE, *path) for path in paths]
    return {_nearest(path, listed) for path in paths}


def refuse_clear(pipeline: Pipeline, encrypted: Iterable[FieldPath]) -> None:
    """Raise `ConfigError` if one of these fields, or something made of it, would leave unmasked."""
    passing = unmasked_inputs(pipeline.input_type, pipeline.steps, strict=True)
    listed = [path for path, _ in leaves(as_record(pipeline.input_type))]
    clear = [
        show_path(path)
        for path in sorted(encrypted)
        if any(overlap(path, each) for each in passing)
        or (pipeline.type.has_open_records and not any(overlap(path, each) for each in listed))
    ]
    if clear:
        raise ConfigError(
            f"an ENCRYPT rule covers {first_few(clear)}, which would be written in the clear: "
            "drop each, or mask it by a method that keeps nothing of it"
        )


def refuse_encrypted(registry: TopicRegistry, subject: str) -> None:
    """Raise `ConfigError` if an output's subject has a rule, as its readers would expect ciphertext."""
    _refuse_own_rule(subject, registry.contract(subject))


def refuse_encrypted_keys(registry: TopicRegistry, topic: str, passing: Sequence[Message]) -> None:
    """Do the same for an output's keys. `passing` has the messages whose keys go there as they are."""
    subject, contract = usual_subject(topic, of_keys=True), _key_contract(registry, topic)
    if contract is None and _have_schemas(passing):
        raise ConfigError(f"the keys have a schema, and the registry refuses to show the rules of {subject}")
    _refuse_own_rule(subject, contract or Contract())


def _refuse_own_rule(subject: str, contract: Contract) -> None:
    if replace(contract, inherited=()).has_encryption:
        raise ConfigError(
            f"{subject} has an ENCRYPT rule, and a pipeline cannot encrypt: choose another topic"
        )


def _key_contract(registry: TopicRegistry, topic: str, ids: Iterable[SchemaId] = ()) -> Contract | None:
    """Return None if access is refused. Where keys have no schema, nobody grants it."""
    try:
        return registry.contract(usual_subject(topic, of_keys=True), ids)
    except RefusedError as error:
        if not error.is_forbidden:
            raise
        return None


def _have_schemas(messages: Sequence[Message]) -> bool:
    """Return whether any key names a schema. Binary keys may well start like a GUID, so none counts."""
    ids = _ids(each.key for each in messages if each.key and len(each.key) != _LONG_BYTES)
    is_in_header = any(name == KEY_HEADER for each in messages for name, _ in each.headers)
    return is_in_header or any(isinstance(id, int) for id in ids)


def _front(message: Message, header: str, payload: bytes | None) -> bytes:
    """Return the bytes that start with a key's or value's schema id, if it has one."""
    return (message.headers and dict(message.headers).get(header)) or payload or b""


def _ids(fronts: Iterable[bytes]) -> list[SchemaId]:
    """Return what may be schema ids, the most used first."""
    uses = Counter(map(schema_id, fronts))
    return [id for id, _ in uses.most_common() if id and (isinstance(id, UUID) or id in LIKELY_IDS)]


def _nearest(path: FieldPath, listed: list[FieldPath]) -> FieldPath:
    while path and not any(overlap(path, each) for each in listed):
        path = path[:-1]
    return path
