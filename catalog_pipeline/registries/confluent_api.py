"""The calls of Confluent's REST API, with their replies checked."""

import builtins
from collections.abc import Callable, Generator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.serial import Json
from catalog_pipeline.registries.base import RegistryError, Stamp
from catalog_pipeline.registries.http import Connection, RefusedError
from catalog_pipeline.registries.references import SchemaText

PAGE_ROWS = 1000

_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA = 40401, 40402, 40403
# With these, the registry turns down one subject. With any other status, it fails as a whole.
ABOUT_ONE_SUBJECT = (400, 403, 404, 413, 422)

Reply = TypeVar("Reply")


@dataclass(frozen=True, kw_only=True)
class Version(SchemaText):
    version: int
    id: int

    @property
    def stamp(self) -> Stamp:
        """Mark a contract too, so that a version which was stored without its contract is read again."""
        return Stamp(self.version, f"{self.id} contract" if self.contract else str(self.id))


@dataclass(frozen=True)
class Created:
    id: int


class ConfluentApi:
    def __init__(self, connection: Connection) -> None:
        self._connection, self.concurrency = connection, connection.concurrency

    def text(self, id: int | UUID, subject: str) -> SchemaText | None:
        path = f"/schemas/{'guids' if isinstance(id, UUID) else 'ids'}/{id}"
        try:
            return self._get(SchemaText, path, **({"subject": subject} if subject else {}))
        except RefusedError as error:
            # A registry without GUIDs does not know the path at all.
            if error.code == _NO_SCHEMA or (error.status == 404 and isinstance(id, UUID)):
                return None
            raise

    def live(self) -> set[str]:
        """List the live subjects. Karapace ignores `offset`, so stop at a page with nothing new."""
        names: set[str] = set()
        page = self._get(list[str], "/subjects")
        while not names.issuperset(page):
            names.update(page)
            page = self._get(list[str], "/subjects", offset=len(names))
        return names

    def listing(self, names: Set[str], **query: str) -> dict[str, Version]:
        """Return the latest versions of those subjects that the bulk call lists."""
        query |= {"latestOnly": "true", "subjectPrefix": ":*:", "limit": str(PAGE_ROWS)}
        rows: dict[str, Version] = {}
        try:
            with closing(self._pages(query, len(names))) as pages:
                while not names <= rows.keys():
                    page = next(pages)
                    if all(row.subject in rows for row in page):
                        break
                    rows |= {row.subject: row for row in page}
        except RegistryError as error:
            # Otherwise the subjects are asked for one by one.
            if isinstance(error, RefusedError) and error.status in (401, 429):
                raise
        return {name: row for name, row in rows.items() if name in names}

    def _pages(self, query: Mapping[str, str], least: int) -> Generator[list[Version], None, None]:
        """Yield the listing's pages. Up to `least` rows, the registry makes a page while we read another."""

        def page_at(offset: int) -> list[Version]:
            return self._get(list[Version], "/schemas", **query, offset=offset)

        yield (page := page_at(0))
        offset = len(page)
        offsets = range(offset, least, offset) if self.concurrency > 1 else range(0)
        pool = ThreadPoolExecutor(2)
        try:
            for start, page in zip(offsets, pool.map(page_at, offsets), strict=True):
                yield page
                offset = start + len(page)
        finally:
            pool.shutdown(cancel_futures=True)
        while True:
            yield (page := page_at(offset))
            offset += len(page)

    def version(self, subject: str, version: int | str, **query: str) -> Version | None:
        try:
            return self._get(Version, f"{_path(subject)}/versions/{version}", **query)
        except RefusedError as error:
            if error.code in (_NO_SUBJECT, _NO_VERSION):
                return None
            raise

    def referenced(self, subject: str, version: int) -> Version | None:
        try:
            return self.version(subject, version) or self.version(subject, version, deleted="true")
        except RefusedError as error:
            if error.status in ABOUT_ONE_SUBJECT:
                return None
            raise

    def post(self, form: builtins.type[Reply], subject: str, action: str, request: Json) -> Reply:
        try:
            return self._checked(form, self._connection.post(_path(subject) + action, request))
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


def _path(subject: str) -> str:
    return f"/subjects/{quote(subject, safe='')}"
