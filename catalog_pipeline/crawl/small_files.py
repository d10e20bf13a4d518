"""Works on many small files at once: in groups, which forked processes share.

This only ever spares the caller work. A file that does not suit it, or fails, is left to the caller's
ordinary way, so no result or error depends on the groups or on the number of processes.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, TypeVar, cast

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.crawler import Crawler, is_small
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.formats.base import Chunk, bounded_lists
from catalog_pipeline.formats.helper_processes import map_shared
from catalog_pipeline.formats.packing import compression_of
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.memo import MEMO

Item = TypeVar("Item")
Result = TypeVar("Result")
FilePass = Callable[[Crawler, Dataset, str], None]  # reads one file of a dataset through this crawler

GROUP_FILES = 25
_GROUP_BYTES = 1 << 20
_PACKING = 16  # how much larger a compressed file is taken to be


def map_small_files(
    connector: Connector,
    work: Callable[[Dataset, str], Result | None],
    files: Sequence[tuple[Dataset, str]],
    finish: Callable[[list[Result]], None] = lambda _: None,
) -> Generator[tuple[Dataset, str, Result | None], None, None]:
    """Yield each file in order, with the result of `work`, or with None if it is left to the caller.

    `work` may run in another process, so it must use no database and report no progress. So may `finish`,
    which gets the results of each group.
    """

    def of_group(group: list[tuple[Dataset, str]]) -> tuple[list[Result | None], set[Problem]]:
        with connector.working_on(crawl := replace(connector.crawl, warnings=set())):
            results = [_attempt(work, *each) for each in group]
        finish([each for each in results if each is not None])
        return results, crawl.warnings

    is_shared = len(files) > 1 and may_share(connector)

    def weight(each: tuple[Dataset, str]) -> int | None:
        part = connector.info(each[1])
        size = part.size * (_PACKING if compression_of(part.path) else 1)
        return size if is_shared and is_small(each[0], part) else None

    for group, done in map_groups(of_group, files, weight, GROUP_FILES, _GROUP_BYTES):
        results, warnings = done or ([None] * len(group), set())
        connector.crawl.warnings |= warnings
        yield from ((*each, result) for each, result in zip(group, results, strict=True))


def map_groups(
    work: Callable[[list[Item]], Result],
    items: Iterable[Item],
    weight: Callable[[Item], int | None],
    most: int,
    most_weight: int,
) -> Generator[tuple[list[Item], Result | None], None, None]:
    """Yield the items in groups, as `map_forked` does. Those without a weight are left to the caller."""
    for are_left, run in groupby(((each, weight(each)) for each in items), lambda pair: pair[1] is None):
        groups = [*bounded_lists(((each, size or 0) for each, size in run), most, most_weight)]
        yield from ((group, None) for group in groups) if are_left else map_forked(work, groups)


def map_forked(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result | None]]:
    """Yield each item in order, with the result of `work` in any process, or with None if that failed."""

    def tried(item: Any) -> tuple[Result | None, dict[bytes, bytes]]:
        with MEMO.news() as news:
            return _attempt(work, item), news

    count, shared = 0, cast(Iterator[Any], iter(items))
    done: Iterator[tuple[Any, tuple[Result | None, dict[bytes, bytes]]]] = (
        map_shared(tried, shared, read_only=True)
        if len(items) > 1
        else ((each, tried(each)) for each in items)
    )
    with suppress(InputError, OSError):  # a helper was killed, or could not be forked
        for item, (result, news) in done:
            count += 1
            MEMO.update(news)
            yield item, result
    yield from ((item, None) for item in items[count:])


def has_small_files(connector: Connector) -> bool:
    """Return whether `map_small_files` would take any file of the crawl."""
    datasets = connector.crawl.datasets.values()
    are_small = (is_small(each, connector.info(file)) for each in datasets for file in each.files)
    return may_share(connector) and any(are_small)


def may_share(connector: Connector) -> bool:
    """Return whether a source's files are local, and only code of ours, which may be forked, sees them."""
    if not (connector.has_formats and connector.is_local):
        return False
    platform = cast(Platform, connector.configured)
    has_model = platform.workspace.config.classification.spacy_model  # each process would load it
    _ = connector.names.hidden  # read now, since a forked process must not use the database
    return not (connector.users_code() or platform.users_plugins or has_model)


def _attempt(work: Callable[..., Result], *arguments: Any) -> Result | None:
    with suppress(Exception):  # the caller meets it again
        return work(*arguments)
    return None


@dataclass
class OneFileCrawler(Crawler):
    """Serves several passes over one file, and reads it only once if it makes a single chunk."""

    _chunk: Chunk | None = None

    @property
    def holds_file(self) -> bool:
        return self._chunk is not None

    def map_chunks(self, dataset: Dataset, file: str, work: Callable[[Chunk], Result]) -> Iterator[Result]:
        only = None
        chunks = [self._chunk] if self._chunk else super().map_chunks(dataset, file, lambda chunk: chunk)
        for number, chunk in enumerate(chunks):
            only = None if number else chunk
            yield work(chunk)
        self._chunk = only
