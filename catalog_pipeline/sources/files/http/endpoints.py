"""A JSON endpoint as a file of JSON Lines, whose pages are asked for as they are read."""

import io
from dataclasses import dataclass, field
from typing import Any

from catalog_pipeline.sources.files.cache import Cache
from catalog_pipeline.sources.files.http.client import Client
from catalog_pipeline.sources.files.http.pager import Pager
from catalog_pipeline.sources.files.http.pages import Page, read_page
from catalog_pipeline.sources.files.http.settings import Endpoint

_PAGE_OVERHEAD = 4096


@dataclass(eq=False)
class Feed:
    """An endpoint as one listing found it. Its streams share the pages that are still cached."""

    url: str = field(repr=False)
    name: str
    endpoint: Endpoint
    query: str = field(repr=False)


class Records(io.RawIOBase):
    def __init__(self, client: Client, cache: Cache, feed: Feed) -> None:
        self._client, self._cache, self._feed = client, cache, feed
        self._pages = Pager(feed.endpoint.paging, feed.url, feed.query).pages(self._page)
        self._lines = io.BytesIO()
        self._failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._failure:  # or a second read would take it for the end
            raise self._failure
        try:
            while not (size := self._lines.readinto(buffer)) and (page := next(self._pages, None)):
                self._lines = io.BytesIO(page.lines)
        except Exception as error:
            self._failure = error
            raise
        return size

    def _page(self, url: str) -> Page:
        feed = self._feed
        page: Page | None = self._cache.get((feed, url))
        if page is None:
            page = read_page(self._client, url, feed.name, feed.endpoint.records)
            self._cache.put((feed, url), page, page.size + _PAGE_OVERHEAD)
        return page
