"""Follows an endpoint's pages, and fails unless it is sure that it has read them all."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import xxhash

from catalog_pipeline.model.errors import InputError, StorageError
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.sources.files.http.pages import Page, value_at
from catalog_pipeline.sources.files.http.settings import Paging
from catalog_pipeline.sources.files.http.urls import joined, origin, with_defaults, with_params

MAX_EMPTY_PAGES = 100  # in a row

# Names under which a body tells that it is not the last, without their punctuation.
_SAYS_MORE = "has(more|next)(page)?"
_LEADS_ON = "(odata)?next(page|records)?(cursor|token|link|ur[il]|href)?|continuationtoken"


class Pager:
    def __init__(self, paging: Paging, url: str, query: str) -> None:
        """Start at `url`. `query` is added to the server's links, which often leave an API key out."""
        self._paging, self._url, self._query = paging, url, query
        self._pages = self._records = self._empty_pages = 0
        self._asked: set[int] = set()
        self._contents: set[int] = set()

    def pages(self, read: Callable[[str], Page]) -> Iterator[Page]:
        url: str | None = self._counted() if self._paging.type in ("page", "offset") else self._url
        while url:
            self._pages += 1
            try:
                self._refuse_to_go_round(url)
                page = read(url)
                self._count(page)
                url = self._after(page, url)
            except InputError as error:
                message = f"page {self._pages}: {error}"
                is_away = isinstance(error, OSError)
                raise (StorageError(message) if is_away else InputError(message, error.transient)) from None
            yield page

    def _refuse_to_go_round(self, url: str) -> None:
        if not _is_new(url.encode(errors="replace"), self._asked):
            raise InputError("the paging loops: it leads back to an earlier page")
        if self._pages > self._paging.max_pages:
            raise InputError(f"the paging does not end in {self._paging.max_pages:,} pages: see 'max_pages'")
        if self._empty_pages >= MAX_EMPTY_PAGES:
            raise InputError(f"the paging does not end: {MAX_EMPTY_PAGES} pages in a row are empty")

    def _count(self, page: Page) -> None:
        if page.records and not _is_new(page.lines, self._contents):
            raise InputError("the paging loops: it repeats the records of an earlier page; check 'paging'")
        self._records += page.records
        self._empty_pages = 0 if page.records else self._empty_pages + 1

    def _after(self, page: Page, url: str) -> str | None:
        paging = self._paging
        has_more = self._has_more(page)
        if has_more is False or paging.type == "none":
            return None
        onward = self._onward(page)
        if onward == url and not page.records and not has_more:
            return None  # some APIs end by giving the same cursor again
        if onward is None and has_more:
            raise InputError("the reply says that there are more records, but does not lead to them")
        # A forgotten or mistyped `paging` would else give the first page for the whole.
        if onward is None and paging.type not in ("page", "offset"):
            sign = "its Link header" if page.link else key_of_more(page.around, is_first=self._pages == 1)
            if sign:
                raise InputError(f"the reply tells of a further page in {sign}: check 'paging'")
        return onward

    def _has_more(self, page: Page) -> bool | None:
        """Return whether the body says that more pages follow, or None if `paging` reads no such sign."""
        paging = self._paging
        if page.around is None and not page.records:
            return None
        if paging.more:
            return _required(page, paging.more, "true or false", lambda value: type(value) is bool) is True
        for path, done in ((paging.total, self._records), (paging.total_pages, self._pages)):
            if path:
                skipped = paging.start if paging.type == "offset" else 0
                return skipped + done < int(_required(page, path, "whole number", _is_count))
        return None

    def _onward(self, page: Page) -> str | None:
        paging = self._paging
        # A short page is not the last: servers cap the size that is asked for.
        if paging.type in ("page", "offset"):
            return self._counted() if page.records else None
        mark = page.link if paging.type == "link" else value_at(page.around, paging.next)
        if paging.last_record and page.records:
            mark = value_at(page.last_record, paging.last_record)
            if mark in (None, ""):
                raise InputError(f"the last record has no '{show_path(paging.last_record)}'")
        if mark in (None, "", False):
            return None
        if not isinstance(mark, str):
            raise InputError("the way to the next page is neither text nor a number: check 'paging'")
        if paging.type == "cursor":
            return with_params(self._url, {paging.param: mark})
        url = joined(page.url, mark)
        if url is None or origin(url) != origin(self._url):
            raise InputError("the next page is on another origin (scheme, host or port), and is not followed")
        return with_defaults(url, self._query)

    def _counted(self) -> str:
        done = self._pages if self._paging.type == "page" else self._records
        return with_params(self._url, {self._paging.param: str(self._paging.start + done)})


def _is_new(data: bytes, seen: set[int]) -> bool:
    before = len(seen)
    seen.add(xxhash.xxh3_128_intdigest(data))
    return len(seen) > before


def _is_count(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[0-9]{1,18}", value))


def _required(page: Page, path: FieldPath, kind: str, fits: Callable[[Any], bool]) -> Any:
    if not fits(value := value_at(page.around, path)):
        raise InputError(f"the reply has no {kind} at '{show_path(path)}'")
    return value


def key_of_more(body: Any, is_first: bool = True) -> str | None:
    """Return the key by which a body says that more pages follow, if it has one."""
    signs = f"{_SAYS_MORE}|{_LEADS_ON}" if is_first else _SAYS_MORE
    members = [*body.items()] if isinstance(body, dict) else []
    for key, value in members:
        is_sign = re.fullmatch(signs, re.sub(r"[@._-]", "", key.lower()))
        if is_sign and any(each and each != "0" for each in _values(value)):
            return f"'{key}'"
        members += value.items() if isinstance(value, dict) else ()
    return None


def _values(value: Any) -> list[Any]:
    return [*value.values()] if isinstance(value, dict) else [value]
