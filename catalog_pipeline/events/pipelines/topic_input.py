"""A topic as a pipeline's input. A batch's offsets are saved only once all that it led to is safe."""

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import reduce
from typing import Any

from catalog_pipeline.crawl.topics.clusters import open_cluster, registry_of
from catalog_pipeline.events.dead_letters import DeadLetters, shown_payload
from catalog_pipeline.events.inputs import Described, describe
from catalog_pipeline.events.payloads import payload_codec
from catalog_pipeline.events.pipelines.encryption import as_event_fields, may_encrypt_keys, value_contract
from catalog_pipeline.events.pipelines.feed import Feed
from catalog_pipeline.events.pipelines.offsets import RecordedOffsets
from catalog_pipeline.events.pipelines.run import Run
from catalog_pipeline.events.pipelines.topic_schema import TopicSchema
from catalog_pipeline.events.transforms.translation import covering, translation
from catalog_pipeline.formats.codecs import type_of
from catalog_pipeline.formats.raw import codec as raw
from catalog_pipeline.formats.registry import RAW, split_name
from catalog_pipeline.formats.tree.codec import BATCH_EVENTS
from catalog_pipeline.model.batches import ValueEvents
from catalog_pipeline.model.contracts import Contract
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.events import Events, InvalidEventError, Originals, Reject
from catalog_pipeline.model.lists import batched
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas.versions import Versions
from catalog_pipeline.sources.files.paths import AnyPath
from catalog_pipeline.sources.topics.decoder import Decoded, Decoder, Typed, rooted_like
from catalog_pipeline.sources.topics.messages import Message

_TOMBSTONE = InvalidEventError((), "it is a tombstone, which only a topic can take")


class TopicInput:
    def __init__(self, run: Run, reject_unusable: bool = False) -> None:
        self._run, self._given = run, run.config.input
        given, self._topic = self._given, self._given.topic or ""
        self._cluster = open_cluster(run.workspace, given.kafka or "")
        topic = None if given.schema_ else self._topic
        self._described = found = describe(
            run.surroundings, given.schema_, topic, given.format, given.message
        )
        self._registry = registry_of(run.workspace, self._cluster.name)
        registry = None if given.format == RAW else self._registry
        bound = Typed(found.schema, payload_codec(found)) if found.schema else None
        self._decoder = Decoder(self._topic, registry, bound, strict=True)
        self._schema = TopicSchema(self._cluster, given, self._decoder, reject_unusable)
        run.surroundings.dataset, run.surroundings.cluster = self._topic, given.kafka

    def process(self, resume: bool) -> None:
        from catalog_pipeline.sources.topics.backlog import Backlog
        from catalog_pipeline.sources.topics.reader import reading

        run, given = self._run, self._given
        run.outcome |= {"inputs": [given.place], "batches": []}
        group = given.group or f"catalog-pipeline.{run.name}"
        offsets = RecordedOffsets(run.workspace.store, given.place, group)
        with reading(self._cluster, self._topic, group) as reader:
            backlog = Backlog(reader, offsets.by_partition, resume)
            for messages in backlog.batches(given.max_messages):
                self._process(messages)
                offsets.record(backlog.commit())
            if not run.outcome["batches"]:  # brokers forget the offsets of a group that saves none for days
                offsets.record(backlog.commit())
            run.outcome["remaining"] = backlog.remaining
        run.warnings += backlog.warnings

    def _process(self, messages: list[Message]) -> None:
        stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:8]}"
        files = {role: _stamped(path, stamp) for role, path in self._run.files.items()}
        letters, output = DeadLetters(files["dead_letters"]), self._run.config.output
        batch = _Batch(messages, self._decoder, letters, takes_tombstones=bool(output and output.kafka))
        feed, contract = self._feed(batch), value_contract(self._registry, self._topic, messages)
        feed.has_encrypted_keys = may_encrypt_keys(self._registry, self._topic, messages)
        batch.is_withheld = feed.has_encrypted_keys or contract.has_encryption
        if feed.type is not raw.RAW:
            self._declare(feed, contract)
        elif contract.has_encryption:
            raise ConfigError(f"an ENCRYPT rule covers {self._topic}, and raw payloads cannot be masked")
        self._run.process_batch(feed, files, letters)

    def _declare(self, feed: Feed, contract: Contract) -> None:
        """Note the fields that any version of the topic's schema calls personal, or has encrypted."""
        schemas = [*filter(None, [self._run.surroundings.declared]), *self._decoder.named]
        if latest := self._decoder.latest:
            schemas += [rooted_like(latest, each) for each in schemas]
        versions = Versions(schemas, contract)
        encrypted = as_event_fields(versions.possibly_encrypted(), schemas)
        feed.personal = (personal := versions.personal()) | as_event_fields(personal, schemas) | encrypted
        if self._run.config.output:  # statistics hide what is personal
            feed.encrypted = encrypted | {(tagged,) for tagged in versions.unlisted_encrypted()}

    def _feed(self, batch: "_Batch") -> Feed:
        """Return a batch's feed, typed by the topic's current schema with room for its other versions."""
        writers = batch.writers()
        written = [writer.schema for writer in writers]
        schema = self._schema.choose(written, batch.undecoded())
        if schema is None:
            described = Described(RAW, why_raw=self._described.why_raw)
            return Feed(described, raw.RAW, batch.events(None), batch.reject, batch.messages)
        self._run.surroundings.declared = schema
        own = type_of(schema)
        type = own if self._given.schema_ else reduce(covering, map(type_of, written), own)
        described = Described(schema=schema if type == own else None)
        readers = [writer.codec for writer in writers]
        return Feed(described, type, batch.events(type), batch.reject, batch.messages, readers)


class _Batch:
    """Messages that are decoded up front, so that a registry's failure comes before anything is written."""

    def __init__(
        self, messages: list[Message], decoder: Decoder, letters: DeadLetters, takes_tombstones: bool
    ) -> None:
        self.messages, self._letters, self._takes_tombstones = messages, letters, takes_tombstones
        self.is_withheld = False  # whether dead letters give only a message's place
        self._decoded: dict[int, Decoded] = {}  # by position
        self._failed: dict[int, InvalidEventError] = {}
        for position, message in enumerate(messages, 1):
            try:
                if message.value is not None:
                    self._decoded[position] = decoder.decode(message.value, message.headers)
            except InvalidEventError as error:
                self._failed[position] = error.with_traceback(None)

    def writers(self) -> list[Typed]:
        """Return the schemas that the messages were written with, the most used first."""
        return [writer for writer, _ in Counter(each.writer for each in self._decoded.values()).most_common()]

    def undecoded(self) -> list[Message]:
        return [self.messages[position - 1] for position in self._failed]

    def events(self, type: EventType | None) -> Iterator[Events]:
        """Yield the messages as events of a type or, with None, as raw payloads."""
        payloads = []
        for position, message in enumerate(self.messages, 1):
            if message.value is None:
                if not self._takes_tombstones:
                    self.reject(Reject(position, _TOMBSTONE, None))
            elif type is None:
                payloads.append((position, {raw.PAYLOAD: message.value}))
            elif position in self._failed:
                self.reject(Reject(position, self._failed[position], None))
        for part in batched(self._translated(type) if type else payloads, BATCH_EVENTS):
            positions = [position for position, _ in part]
            events = ValueEvents(type or raw.RAW, [value for _, value in part], positions)
            decoded = [self._decoded[position] for position in positions] if type else []
            if any(each.writer.codec.rewrite for each in decoded):
                originals = [each.writer.codec.original(each.body) for each in decoded]
                events.originals = Originals(positions, originals)
            yield events

    def reject(self, found: Reject) -> None:
        """Write a dead letter that holds the message as it came, so that it can be sent again."""
        message = self.messages[found.position - 1]
        self._letters.origin = {"partition": message.partition, "offset": message.offset}
        if self.is_withheld:
            self._letters.origin["withheld"] = "an ENCRYPT rule covers it"
            self._letters(replace(found, payload=None))
            return
        self._letters.origin |= {
            "key": shown_payload(message.key),
            "headers": [{"name": name, **shown_payload(value)} for name, value in message.headers],
        }
        self._letters(replace(found, payload=message.value))

    def _translated(self, type: EventType) -> list[tuple[int, Any]]:
        groups: dict[Typed, dict[int, Any]] = {}
        for position, (writer, value, _) in self._decoded.items():
            groups.setdefault(writer, {})[position] = value
        translated: list[tuple[int, Any]] = []
        for writer, values in groups.items():
            try:
                step = translation(writer.codec.type, type)
            except InputError as error:
                for position in values:
                    self.reject(
                        Reject(position, InvalidEventError((), f"its schema is another: {error}"), None)
                    )
            else:
                fitting = step.apply(
                    ValueEvents(writer.codec.type, [*values.values()], [*values]), self.reject
                )
                translated += zip(fitting.positions, fitting.values(), strict=True)
        return sorted(translated, key=lambda each: each[0])


def _stamped(path: AnyPath, stamp: str) -> AnyPath:
    name, dead, end = path.name.partition(".dead-letters")
    stem, suffixes = split_name(name)
    return path.with_name(f"{stem}-{stamp}{suffixes}{dead}{end}")
