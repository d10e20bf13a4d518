"""Registries that speak Confluent's REST API, such as Karapace."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from uuid import UUID

from catalog_pipeline.model.contracts import Contract
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.serial import Json
from catalog_pipeline.registries import wire
from catalog_pipeline.registries.base import UNREADABLE, Difference, Stamp, Subject, confirm, due
from catalog_pipeline.registries.confluent_api import ABOUT_ONE_SUBJECT, ConfluentApi, Created, Version
from catalog_pipeline.registries.http import Connection, RefusedError
from catalog_pipeline.registries.references import LANGUAGES, Fetch, SchemaText, context_of, nested, resolve
from catalog_pipeline.registries.topic_registry import Framed, Latest, NoSuchSchemaError, TopicRegistry

MOST_CONFIRMED_SINGLY = 200

_MOST_UNKNOWN_IDS = 20  # data may look like a schema id, and each costs a request


class ConfluentRegistry(TopicRegistry):
    type = "confluent"
    unframe = staticmethod(wire.unframe)
    framer = staticmethod(wire.framer)

    def __init__(self, connection: Connection) -> None:
        self._api = ConfluentApi(connection)
        self._schemas: dict[tuple[str, int | UUID], Schema] = {}  # by subject and id
        self._text = cache(self._api.text)

    def differences(self, known: Mapping[str, Stamp], turn: int) -> Iterator[Difference]:
        live = self._api.live()
        rows = self._api.listing(live)
        alike = {name for name, row in rows.items() if row.stamp == known.get(name)}
        # Karapace lists soft-deleted versions as if they were there, so a listing only raises suspicions.
        suspects = (live | known.keys()) - alike | due(alike, turn)
        changed = rows.keys() - alike
        # With `deleted`, Karapace leaves them out and Confluent adds them: a row in both listings is live.
        again = self._api.listing(changed, deleted="true") if len(changed) > MOST_CONFIRMED_SINGLY else {}
        sure = {name: row for name, row in again.items() if row.stamp == rows[name].stamp}
        fetch = cache(self._api.referenced)

        def subject(name: str) -> Subject | None:
            try:
                found = sure.get(name) or self._api.version(name, "latest")
            except RefusedError as error:
                if error.status not in ABOUT_ONE_SUBJECT:
                    raise
                return Subject(name, UNREADABLE, None, None, str(error))
            # For a subject that is gone, Confluent answers with a namesake from another context.
            is_there = found and context_of(found.subject) in ("", context_of(name))
            return _subject(name, found, known.get(name), fetch) if found and is_there else None

        return confirm(suspects, known, subject, self._api.concurrency)

    def latest(self, subject: str) -> Latest | None:
        found = self._api.version(subject, "latest")
        if found is None:
            return None
        return Latest(found.id, found.version, resolve(found, context_of(subject), self._api.referenced))

    def contract(self, subject: str, ids: Iterable[int | UUID] = ()) -> Contract:
        latest, texts = self._api.version(subject, "latest"), list[SchemaText | None]()
        for id in ids:
            texts.append(self._text(id, subject))
            if texts.count(None) >= _MOST_UNKNOWN_IDS:
                break

        def contract_of(text: SchemaText) -> Contract:
            with suppress(InputError):
                return resolve(text, context_of(subject), self._api.referenced).contract
            return text.contract

        own = contract_of(latest) if latest else Contract()
        return own.inheriting(map(contract_of, filter(None, texts)))

    def message_name(self, framed: Framed) -> str:
        from catalog_pipeline.schemas.protobuf import message_name

        return message_name(framed.schema, framed.indexes)

    def schema_by_id(self, id: int | UUID, subject: str = "") -> Schema:
        """Fetch and cache a schema. Each context has its own ids, and the registry finds the subject's."""
        if (subject, id) not in self._schemas:
            if (found := self._text(id, subject)) is None:
                raise NoSuchSchemaError("the registry has no schema of this id")
            # An older registry names the context of a subject's version, but not that of an id.
            is_unsure = found.references and subject and not found.subject
            latest = self._api.version(subject, "latest") if is_unsure else None
            context = context_of(latest.subject if latest else "") or context_of(subject)
            self._schemas[subject, id] = resolve(found, context, self._api.referenced)
        return self._schemas[subject, id]

    def register(self, subject: str, schema: Schema) -> int:
        """Register a schema if it is new, and return its id. Each reference becomes a subject."""
        if schema.language not in LANGUAGES:
            raise InputError(f"a Confluent registry takes {', '.join(LANGUAGES)}, not {schema.language}")
        versions: dict[tuple[str, str], int] = {}

        def request_for(schema: Schema) -> Json:
            references = [reference_to(name, each) for name, each in schema.references.items()]
            request = {"schema": schema.text, "schemaType": schema.language.value}
            return {**request, "references": references} if references else request

        def reference_to(name: str, schema: Schema) -> Json:
            if (name, schema.text) not in versions:
                own, request = context_of(subject) + name, request_for(schema)
                self._api.post(Created, own, "/versions", request)
                versions[name, schema.text] = self._api.post(Version, own, "", request).version
            return {"name": name, "subject": name, "version": versions[name, schema.text]}

        return self._api.post(Created, subject, "/versions", request_for(nested(schema))).id


def _subject(name: str, found: Version, known: Stamp | None, fetch: Fetch) -> Subject:
    stamp, language = found.stamp, found.language
    if stamp == known:  # it will not be reported, so its references are not needed
        return Subject(name, stamp, language, None)
    try:
        return Subject(name, stamp, language, resolve(found, context_of(name), fetch))
    except InputError as error:
        # No listing has this stamp, so the subject is fetched again until its references are mended.
        stamp = stamp._replace(id=f"{stamp.id} (unresolved)") if language else stamp
        return Subject(name, stamp, language, None, str(error))
