"""Registries that speak Confluent's REST API, such as Karapace."""

import builtins
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DEPTH
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.registries.base import RegistryError, Stamp, Subject
from catalog_pipeline.registries.http import Connection, RefusedError
from catalog_pipeline.registries.polling import UNREADABLE, Difference, PolledRegistry, confirm, due

PAGE_ROWS = 1000
MAX_REFERENCES = 1000

_LANGUAGES = {name: Language(name) for name in ("AVRO", "JSON", "PROTOBUF")}
_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA = 40401, 40402, 40403
# With these, the registry turns down one subject. With any other status, it fails as a whole.
_ABOUT_ONE_SUBJECT = (400, 403, 404, 413, 422)

Reply = TypeVar("Reply")


@dataclass(frozen=True)
class _Reference:
    name: str
    subject: str
    version: int


@dataclass(frozen=True, kw_only=True)
class _Text:
    schema: str
    schemaType: str | None = None  # noqa: N815
    references: list[_Reference] | None = None

    @property
    def language(self) -> Language | None:
        return _LANGUAGES.get(self.schemaType or "AVRO")


@dataclass(frozen=True, kw_only=True)
class _Version(_Text):
    version: int
    id: int


@dataclass(frozen=True)
class _Row:
    subject: str
    version: int
    id: int


@dataclass(frozen=True)
class _Created:
    id: int


# Gives a subject's version, or None if it cannot be had.
_Fetch = Callable[[str, int], _Version | None]


class Latest(NamedTuple):
    id: int
    version: int
    schema: Schema


class ConfluentRegistry(PolledRegistry):
    """`InputError` says that one schema cannot be had; `RegistryError`, that the registry fails."""

    type = "confluent"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._schemas: dict[tuple[str, str], Schema] = {}  # by context and path

    def differences(self, known: Mapping[str, Stamp], turn: int) -> Iterator[Difference]:
        live = self._live()
        listed = self._stamps(live) if known else {}
        alike = {name for name in live if name in known and known[name] == listed.get(name)}
        # Karapace lists soft-deleted versions as if they were there, so the listing only raises suspicions.
        suspects = (live | known.keys()) - alike | due(alike, turn)
        latest = partial(self._subject, fetch=cache(self._referenced))
        return confirm(suspects, known, latest, self._connection.concurrency)

    def latest(self, subject: str) -> Latest | None:
        """None if there is no such subject."""
        found = self._version(subject, "latest")
        if found is None:
            return None
        return Latest(found.id, found.version, _resolve(found, _context(subject), self._referenced))

    def schema_by_id(self, id: int, subject: str = "") -> Schema:
        """Cached. Each context counts its own ids, so `subject` says which is meant."""
        return self._schema_at(f"/schemas/ids/{id}", _context(subject))

    def schema_by_guid(self, guid: UUID | str, subject: str = "") -> Schema:
        """Cached. Its references are looked for in the context of `subject`."""
        return self._schema_at(f"/schemas/guids/{UUID(str(guid))}", _context(subject))

    def register(self, subject: str, schema: Schema) -> int:
        """Gives its id, also if it was there already. Each reference becomes a subject of its own name."""
        created = self._submit(subject, "/versions", self._request(subject, schema))
        return self._checked(_Created, created).id

    def _live(self) -> set[str]:
        """Karapace ignores `offset`, so paging ends where a page brings nothing new."""
        names: set[str] = set()
        page = self._get(list[str], "/subjects")
        while not names.issuperset(page):
            names.update(page)
            page = self._get(list[str], "/subjects", offset=len(names))
        return names

    def _stamps(self, live: Collection[str]) -> dict[str, Stamp]:
        """As far as the bulk call gives them."""
        stamps: dict[str, Stamp] = {}
        query, offset = {"latestOnly": "true", "subjectPrefix": ":*:", "limit": str(PAGE_ROWS)}, 0
        try:
            while not all(name in stamps for name in live):
                rows = self._get(list[_Row], "/schemas", **query, offset=offset)
                if all(row.subject in stamps for row in rows):
                    break
                stamps |= {row.subject: Stamp(row.version, str(row.id)) for row in rows}
                offset += len(rows)
        except RefusedError as error:
            if error.status in (401, 429):
                raise
        return stamps

    def _subject(self, name: str, fetch: _Fetch) -> Subject | None:
        try:
            found = self._version(name, "latest")
        except RefusedError as error:
            if error.status not in _ABOUT_ONE_SUBJECT:
                raise
            return Subject(name, UNREADABLE, None, None, str(error))
        if found is None:
            return None
        stamp = Stamp(found.version, str(found.id))
        try:
            return Subject(name, stamp, found.language, _resolve(found, _context(name), fetch))
        except InputError as error:
            # Under a stamp that no listing has, it is tried again until its references are mended.
            stamp = stamp._replace(id=f"{stamp.id} (unresolved)") if found.language else stamp
            return Subject(name, stamp, found.language, None, str(error))

    def _version(self, subject: str, version: int | str, **query: str) -> _Version | None:
        try:
            return self._get(_Version, f"{_path(subject)}/versions/{version}", **query)
        except RefusedError as error:
            if error.code in (_NO_SUBJECT, _NO_VERSION):
                return None
            raise

    def _referenced(self, subject: str, version: int) -> _Version | None:
        try:
            return self._version(subject, version) or self._version(subject, version, deleted="true")
        except RefusedError as error:
            if error.status in _ABOUT_ONE_SUBJECT:
                return None
            raise

    def _schema_at(self, path: str, context: str) -> Schema:
        if (context, path) not in self._schemas:
            try:
                found = self._get(_Text, path, **({"subject": context} if context else {}))
            except RefusedError as error:
                if error.code == _NO_SCHEMA:
                    raise InputError(f"the registry has no schema {path.rpartition('/')[2]}") from None
                raise
            self._schemas[context, path] = _resolve(found, context, self._referenced)
        return self._schemas[context, path]

    def _request(self, subject: str, schema: Schema) -> dict[str, Any]:
        if schema.language not in _LANGUAGES:
            raise InputError(f"a Confluent registry takes {', '.join(_LANGUAGES)}, not {schema.language}")
        references = []
        for name, referenced in schema.references.items():
            own = _context(subject) + name
            request = self._request(own, referenced)
            self._submit(own, "/versions", request)
            version = self._checked(_Version, self._submit(own, "", request)).version
            references.append({"name": name, "subject": name, "version": version})
        request = {"schema": schema.text, "schemaType": schema.language.value}
        return {**request, "references": references} if references else request

    def _submit(self, subject: str, action: str, request: dict[str, Any]) -> Any:
        try:
            return self._connection.post(_path(subject) + action, request)
        except RefusedError as error:
            if error.status in (409, 422):
                raise InputError(
                    f"the registry refuses a schema for {subject}: {error.reason:.500}"
                ) from None
            raise

    def _get(self, form: builtins.type[Reply], path: str, **query: str | int) -> Reply:
        return self._checked(form, self._connection.get(path, **query))

    def _checked(self, form: builtins.type[Reply], data: Any) -> Reply:
        with suppress(ValidationError):
            reply: Reply = _adapter(form).validate_python(data)
            return reply
        raise RegistryError(f"{self._connection.url}: a reply is not that of a schema registry")


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _resolve(root: _Text, context: str, fetch: _Fetch) -> Schema:
    """With all that it refers to. Where references run in a circle, the repeated schema stands without its own."""
    made: dict[tuple[str, int], Schema] = {}

    def build(found: _Text, context: str, depth: int, key: tuple[str, int]) -> Schema:
        if found.language is None:
            raise InputError(f"its schema type, {found.schemaType!r:.40}, is none of {', '.join(_LANGUAGES)}")
        if depth > MAX_DEPTH or len(made) > MAX_REFERENCES:
            raise InputError(f"it has more than {MAX_REFERENCES:,} references, or {MAX_DEPTH} levels of them")
        made[key] = Schema(found.language, found.schema)
        references = {}
        for each in found.references or ():
            subject = each.subject if _context(each.subject) else context + each.subject
            if (subject, each.version) not in made:
                if not (target := fetch(subject, each.version)):
                    raise InputError(f"it refers to version {each.version} of {subject}, which cannot be had")
                build(target, _context(subject), depth + 1, (subject, each.version))
            references[each.name] = made[subject, each.version]
        made[key] = Schema(found.language, found.schema, references)
        return made[key]

    return build(root, context, 0, ("", 0))


def _context(subject: str) -> str:
    """`:.ctx:` of `:.ctx:name`."""
    found = re.match(r":\.[^:]*:", subject)
    return found[0] if found else ""


def _path(subject: str) -> str:
    return f"/subjects/{quote(subject, safe='')}"
