"""The volume for an HTTP URL: a file, a folder with an index, a list of files or some JSON endpoints."""

import io
import json
import posixpath
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from urllib.parse import urlsplit

from catalog_pipeline.model.errors import ConfigError, InputError, StorageError
from catalog_pipeline.sources.files.cache import Cache
from catalog_pipeline.sources.files.http.client import Client, ExchangeError, MissingError
from catalog_pipeline.sources.files.http.download import Download, Version
from catalog_pipeline.sources.files.http.endpoints import Feed, Records
from catalog_pipeline.sources.files.http.heads import Head, data_suffix, look_at
from catalog_pipeline.sources.files.http.index import read_index
from catalog_pipeline.sources.files.http.pager import key_of_more
from catalog_pipeline.sources.files.http.settings import Endpoint, HttpSettings
from catalog_pipeline.sources.files.http.urls import (
    as_folder,
    escaped,
    joined,
    origin,
    path_of,
    with_defaults,
    with_params,
)
from catalog_pipeline.sources.files.volumes.base import Children, Entry, Kind, Volume

MAX_FOLDER_DEPTH = 32

_PAGE_BYTES = 8 << 20  # a larger document is taken for a file
_FIRST_PAGE = (
    "only this page is read, though its {} tells of more: "
    "in a workspace, list it under http.endpoints, with its paging"
)
_SCRIPT = re.compile(r"\.(php|aspx?|ashx|jsp|cgi|do)$", re.IGNORECASE)


class HttpVolume(Volume):
    """The files under one URL, by decoded path. A file has no `stamp` if the server gives no version."""

    def __init__(self, url: str, settings: HttpSettings | None = None) -> None:
        """Prepare the volume, without connecting."""
        settings = settings or HttpSettings()
        plain = joined(url, "")
        if plain is None:
            raise ConfigError("give http(s)://HOST[:PORT]/PATH, with any credentials in it percent-encoded")
        self._client, self._settings, self._cache = Client(url, settings.access), settings, Cache()
        self._url = with_params(plain, settings.params)
        self._query = urlsplit(self._url).query
        self.root = posixpath.normpath("/" + path_of(plain).lstrip("/"))
        self._indexes: dict[str, dict[str, str]] = {}
        self._versions: dict[str, Version] = {}
        self._feeds: dict[str, Feed] = {}

    def stat(self, path: str) -> Entry:
        if (path == self.root and not self._is_file) or self._endpoints_at(path):
            return _entry(path, "folder")
        return self._look(path, self._find(path))

    def find(self, path: str) -> Entry:
        return _entry(path, "file") if path == self.root and self._is_file else self.stat(path)

    def tree(self, folder: str) -> Children:
        return self._children

    def file_at(self, path: str) -> str:
        inside = self._endpoints_at(path) or (self._named if path == self.root else {})
        return posixpath.join(path, *inside) if len(inside) == 1 else path

    def warnings(self, path: str) -> list[str]:
        """Return a warning if the URL seems to be the first page of an API."""
        file = self.file_at(path)
        version = self._versions.get(file)
        if self._is_configured or not version or file != self.file_at(self.root):
            return []
        if not file.lower().endswith(".json") or (version.head.size or 0) > _PAGE_BYTES:
            return []
        with suppress(InputError, ValueError, RecursionError), self.open(file) as stream:  # reported later
            is_list = stream.peek().lstrip().startswith(b"[")
            if not is_list and (key := key_of_more(json.loads(stream.read(_PAGE_BYTES)))):
                return [_FIRST_PAGE.format(key)]
        return []

    def open(self, path: str) -> io.BufferedReader:
        if path not in self._versions and path not in self._feeds:
            self.stat(path)
        if path in self._feeds:
            return io.BufferedReader(Records(self._client, self._cache, self._feeds[path]))
        version = self._versions[path]
        if version.head.stamp is None and version.size is None:
            # It may be made anew for each request, so a stream cannot go on from where another stopped.
            version = self._versions[path] = replace(version, digests={})
        return io.BufferedReader(Download(self._client, self._cache, version))

    def _children(self, folder: str) -> list[Entry]:
        self._indexes.pop(folder, None)
        inside = (self._named if folder == self.root else self._endpoints_at(folder)) or self._index(folder)
        with ThreadPoolExecutor(self._settings.access.concurrency) as pool:
            paths = [posixpath.join(folder, name.rstrip("/")) for name in inside]
            entries = [*pool.map(self._listed, paths, inside, inside.values())]
        # A list of files, or an index, may name what lies deeper than its own folder.
        return [entry._replace(name=name.rstrip("/")) for entry, name in zip(entries, inside, strict=True)]

    @property
    def _is_file(self) -> bool:
        return not self._named and not self._is_index

    @property
    def _is_configured(self) -> bool:
        return bool(self._settings.files or self._settings.endpoints)

    @cached_property
    def _head(self) -> Head:
        return look_at(self._client, self._url)

    @cached_property
    def _named(self) -> dict[str, str | Endpoint]:
        """Return the root's files by name, if they are configured or its one file needs a suffix."""
        settings = self._settings
        if self._is_configured:
            return {**settings.files, **{f"{name}.jsonl": each for name, each in settings.endpoints.items()}}
        name = _SCRIPT.sub("", posixpath.basename(self.root)) or "data"
        if self._head.is_paged:
            return {name.removesuffix(".json") + ".jsonl": Endpoint(self._url)}
        return {name + self._head.suffix: self._url} if self._head.suffix and not data_suffix(name) else {}

    @cached_property
    def _is_index(self) -> bool:
        if self._named:
            return False
        if urlsplit(self._url).path.endswith("/") or self._head.is_folder_at(self.root):
            return True
        return self._head.is_html and not data_suffix(self.root)

    def _endpoints_at(self, path: str) -> dict[str, str | Endpoint]:
        """Return the endpoints whose URL has this path, which then acts as their folder."""
        return {
            f"{name}.jsonl": each
            for name, each in self._settings.endpoints.items()
            if path_of(self._resolve(each.path)).rstrip("/") == path and not path.endswith(".jsonl")
        }

    def _index(self, folder: str) -> dict[str, str]:
        if folder not in self._indexes:
            if folder.count("/") - self.root.count("/") > MAX_FOLDER_DEPTH:
                raise StorageError(f"folders lie more than {MAX_FOLDER_DEPTH} deep: a link may lead back")
            url = self._url if folder == self.root else self._resolve(str(self._find(folder)))
            self._indexes[folder] = read_index(self._client, url)
        return self._indexes[folder]

    def _find(self, path: str) -> str | Endpoint:
        """Return the link to a path, from its folder's index, since a link may be signed."""
        if path == self.root:
            return self._url
        name = posixpath.relpath(path, self.root)
        beside = self._endpoints_at(posixpath.dirname(path))
        if found := self._named.get(name) or beside.get(posixpath.basename(path)):
            return found
        if self._named and not self._is_configured and not name.startswith("../"):
            raise MissingError("the URL names one file, and no folder")
        if not self._is_index or name.startswith("../"):
            return f"{self._client.origin.scheme}://{urlsplit(self._url).netloc}{escaped(path)}"
        folder, reached = self.root, self.root
        for step in name.split("/"):  # an index may link to what lies deeper than its own folder
            reached = posixpath.join(reached, step)
            index, rest = self._index(folder), posixpath.relpath(reached, folder)
            link = index.get(rest + "/") or index.get(rest)
            if link and reached == path:
                return link
            folder = reached if link else folder
        raise MissingError("its folder's index does not list it")

    def _resolve(self, link: str) -> str:
        """Return a link's whole URL, with the source's query if it has the source's origin."""
        url = joined(self._url if link[:1] in ("", "?") else as_folder(self._url), link)
        if url is None:
            raise ConfigError("a file or an endpoint has neither a relative path nor an HTTP address")
        return with_defaults(url, self._query) if origin(url) == self._client.origin else url

    def _listed(self, path: str, name: str, link: str | Endpoint) -> Entry:
        if name.endswith("/"):
            return _entry(path, "folder")
        try:
            return self._look(path, link)
        except InputError as error:
            if isinstance(error, ExchangeError) and origin(self._resolve(str(link))) == self._client.origin:
                raise
            self._versions.pop(path, None)
            return _entry(path, "file")  # reading it tells what is wrong, and stops no other

    def _look(self, path: str, link: str | Endpoint) -> Entry:
        if isinstance(link, Endpoint):
            url = with_params(self._resolve(link.path), link.params)
            self._feeds[path] = Feed(url, posixpath.basename(path).removesuffix(".jsonl"), link, self._query)
            return _entry(path, "file")
        url = self._resolve(link)
        head = look_at(self._client, url)
        if head.is_folder_at(path_of(url)):
            return _entry(path, "folder")
        known = self._versions.get(path)
        if known is None or head.stamp is None or head.stamp != known.head.stamp:
            self._versions[path] = Version(url, path, head)
        return _entry(path, "file", head)


def _entry(path: str, kind: Kind, head: Head | None = None) -> Entry:
    head = head or Head()
    return Entry(posixpath.basename(path), kind, head.size or 0, head.modified, head.stamp)
