"""Reads the files whose links are not indexed yet, and keeps their hashes on disk, encrypted."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256

import numpy as np
import pyarrow as pa

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.crawl.fingerprints import product
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.sampler import partition_columns
from catalog_pipeline.crawl.small_files import FilePass, has_small_files, map_small_files
from catalog_pipeline.crawl.survey_store import SurveyStore
from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import ChangedError
from catalog_pipeline.people.known_values import HashSet
from catalog_pipeline.people.links.columns import Cells, Column, Postings, link_columns
from catalog_pipeline.people.links.index import BLOCK, Blocks, IndexedFile, LinkIndex
from catalog_pipeline.people.links.model import LinkModel
from catalog_pipeline.people.links.resolution import Links
from catalog_pipeline.people.links.terms import search_columns
from catalog_pipeline.stats.hashes import Hashes
from catalog_pipeline.workspace.state_cipher import state_key

_BLOCK_POSTINGS, _SORTED_BLOCK_POSTINGS = 1 << 16, 1 << 12


@dataclass
class _Summary:
    basis: bytes  # of the file's stamp, and of how it is read
    records: int
    blocks: dict[Column, Blocks]


@dataclass
class LinkIndexer:
    """Indexes the files of a crawl. The store must be one for links alone."""

    crawler: Crawler
    store: SurveyStore
    problems: dict[str, Exception] = field(default_factory=dict)  # by file; none of their records is indexed
    is_lasting: bool = False  # it serves later searches, so it holds all that they need, and no other file

    def links(self, model: LinkModel, more: Mapping[str, Collection[Column]] | None = None) -> Links:
        """Bring the index of the model's files up to date, with `more` columns than the links need."""
        columns, datasets = self._columns(model, more or {}), model.datasets
        # A search reads the texts of a file that it has no index of, so it must know of the file.
        due = [key for key in columns if columns[key] or more]
        files = self._files([(datasets[key], file) for key in due for file in datasets[key].files], columns)
        if self.is_lasting:
            listed = {
                *(self.crawler.connector.crawl.listing or ()),
                *(f for d in datasets.values() for f in d.files),
            }
            self.store.keep_only(set(map(self.store.name_of, listed)))
        return Links(model, LinkIndex({key: files.get(key, []) for key in columns}))

    def file_indexer(self, model: LinkModel) -> FilePass:
        """Return a function that indexes a file ahead of `links`, which meets and reports any failure."""
        columns = self._columns(model, {})

        def index(crawler: Crawler, dataset: Dataset, file: str) -> None:
            with suppress(Exception):
                if own := columns.get(dataset.key):
                    _ = self._current(dataset, file, own) or self._index(crawler, dataset, file, [*own])

        return index

    def read(self, dataset: Dataset, file: str, columns: Sequence[Column], wanted: Hashes) -> list[Postings]:
        """Read a file for those postings of each column that have a wanted hash. Nothing is stored."""
        found: list[list[Postings]] = [[] for _ in columns]
        with self._reading(file):
            for _, chunk in _postings(self.crawler, dataset, file, columns, HashSet(wanted)):
                for own, postings in zip(found, chunk, strict=True):
                    own.append(postings)
        return list(map(Postings.joined, found))

    def _columns(self, model: LinkModel, more: Mapping[str, Collection[Column]]) -> dict[str, set[Column]]:
        columns = link_columns(model)
        for added in (more, search_columns(model, with_texts=True) if self.is_lasting else {}):
            columns |= {key: columns[key] | {*own} for key, own in added.items()}
        return columns

    def _files(
        self, files: Sequence[tuple[Dataset, str]], columns: Mapping[str, set[Column]]
    ) -> dict[str, list[IndexedFile]]:
        """Index the files that need it, and return all that could be read, by dataset key."""
        connector, progress = self.crawler.connector, self.crawler.progress

        def index(crawler: Crawler, dataset: Dataset, file: str) -> _Summary:
            return self._index(crawler, dataset, file, [*columns[dataset.key]])

        summaries = {file: self._current(dataset, file, columns[dataset.key]) for dataset, file in files}
        due = [(dataset, file) for dataset, file in files if not summaries[file]]
        progress.start("Linking", len(due))
        for dataset, file, summary in map_small_files(connector, partial(index, Crawler(connector)), due):
            with self._reading(file):
                summaries[file] = summary or index(self.crawler, dataset, file)
            progress.advance(1)
        indexed = defaultdict[str, list[IndexedFile]](list)
        for dataset, file in files:
            if summary := summaries[file]:
                own, read = indexed[dataset.key], partial(self.store.at, self.store.name_of(file))
                own.append(
                    IndexedFile(file, own[-1].span.stop if own else 0, summary.records, summary.blocks, read)
                )
        return indexed

    def _current(self, dataset: Dataset, file: str, columns: set[Column]) -> _Summary | None:
        if self.crawler.connector.info(file).stamp is None:
            return None
        found = self.store.last(self.store.name_of(file))
        is_current = isinstance(found, _Summary) and found.basis == self._basis(dataset, file)
        return found if is_current and columns <= found.blocks.keys() else None

    @contextmanager
    def _reading(self, file: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - a user's flow may raise anything
            self.problems[file] = error

    def _index(self, crawler: Crawler, dataset: Dataset, file: str, columns: Sequence[Column]) -> _Summary:
        count, blocks = 0, defaultdict[Column, list[tuple[int, ...]]](list)
        with self.store.writing(self.store.name_of(file)) as write:
            for count, found in _postings(crawler, dataset, file, columns):  # noqa: B007 - the last counts
                for column, postings in zip(columns, found, strict=True):
                    for block in _cut(postings):
                        bounds = (bound for each in block for bound in (each.min(), each.max()))
                        blocks[column].append((write(block), *bounds))
            if self.crawler.connector.has_changed(file):
                raise ChangedError
            stored = {column: np.array(blocks[column], BLOCK) for column in columns}
            write(summary := _Summary(self._basis(dataset, file), count, stored))
        return summary

    def _basis(self, dataset: Dataset, file: str) -> bytes:
        connector = self.crawler.connector
        reading = dataset.key, dataset.settings, dataset.embedded, product()
        return sha256(ascii((connector.info(file).stamp, reading)).encode()).digest()


@contextmanager
def linked(platform: Platform, crawler: Crawler) -> Iterator[LinkIndexer]:
    """Give the indexer of a workspace's source, whose index all targets and searches share, in turns."""
    workspace = platform.workspace
    store = SurveyStore(workspace.make_state() / "links" / platform.name, state_key(workspace))
    with workspace.store.lock(f"links {platform.name}"):
        yield LinkIndexer(crawler, store, is_lasting=True)
    _release_memory()


@contextmanager
def indexing(platform: Platform, crawler: Crawler) -> Iterator[LinkIndexer]:
    """Give the indexer of any source. Outside a workspace, its index does not last."""
    if platform.is_cataloged:
        with linked(platform, crawler) as indexer:
            yield indexer
    else:
        with SurveyStore.temporary() as store:
            yield LinkIndexer(crawler, store)
        _release_memory()


def prepare_searches(platform: Platform, crawler: Crawler) -> None:
    """Index the new files of a source with people, so that a search need not. A search reports failures."""
    if model := _searchable(crawler.connector):
        with linked(platform, crawler) as indexer:
            indexer.links(model)


@contextmanager
def indexing_along(platform: Platform, crawler: Crawler) -> Iterator[FilePass]:
    """Give a function that does the work of `prepare_searches` for a file that another pass has just read."""
    # Searches and other targets wait while the index is locked.
    if has_small_files(crawler.connector) and (model := _searchable(crawler.connector)):
        with linked(platform, crawler) as indexer:
            yield indexer.file_indexer(model)
    else:
        yield lambda *_: None


def _searchable(connector: Connector) -> LinkModel | None:
    """Return the links of a source that has people, and whose index would last."""
    datasets = connector.crawl.datasets.values()
    # A part without a stamp is read again by each search.
    is_stamped = all(connector.info(file).stamp for each in datasets for file in each.files)
    return model if is_stamped and (model := LinkModel.of(datasets)).people else None


def _postings(
    crawler: Crawler, dataset: Dataset, file: str, columns: Sequence[Column], wanted: HashSet | None = None
) -> Iterator[tuple[int, list[Postings]]]:
    """Yield for each chunk the number of records so far, and each column's postings."""

    def of_chunk(chunk: Chunk) -> tuple[int, list[Postings]]:
        cells = Cells(chunk, partition_columns(file, chunk))
        found = (column.postings(cells) for column in columns)
        found = (each.take(wanted.holds(each.hashes)) if wanted else each for each in found)
        return chunk.records, [Postings(each.records.astype(np.int32), each.hashes) for each in found]

    first = 0
    for records, found in crawler.map_chunks(dataset, file, of_chunk):
        yield first + records, [Postings(each.records + first, each.hashes) for each in found]
        first += records
        crawler.progress.advance(0, records)


def _release_memory() -> None:
    """Give back to the system what the links took, or each helper that is forked later would inherit it."""
    pa.default_memory_pool().release_unused()


def _cut(postings: Postings) -> Iterable[Postings]:
    """Cut postings into blocks. Sorted ones get small blocks, since a search then reads only one of them."""
    hashes = postings.hashes
    size = _SORTED_BLOCK_POSTINGS if (hashes[1:] >= hashes[:-1]).all() else _BLOCK_POSTINGS
    return (postings.take(slice(start, start + size)) for start in range(0, len(hashes), size))
