"""The fields that only copies still have: those of removed datasets, and columns that were dropped."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import Connection, NullPool, create_engine

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.receipts import Receipt
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision
from catalog_pipeline.model.fields import EARLIER, Property
from catalog_pipeline.model.paths import parse_path
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.index import Index
from catalog_pipeline.store.index_entry import IndexEntry
from catalog_pipeline.store.index_rows import IndexRows
from catalog_pipeline.store.tables import metadata
from catalog_pipeline.views.index import digest


def older_fields(
    platform: Platform,
    catalog: Catalog,
    outline: Dataset,
    receipts: Sequence[Receipt],
    decisions: Sequence[Decision],
) -> Dataset:
    """Return the dataset with just these fields, as they were last cataloged and as people decided since."""
    older, is_removed = replace(outline, fields={}), outline.get("removed")
    receipts = [each for each in receipts if is_removed or each.catalog_version != outline.version]
    if not receipts:
        return older
    stored = catalog.dataset(outline.key).fields
    copied = [(parse_path(path), found) for each in receipts for path, found in each.fields.items()]
    paths = dict.fromkeys(path for path, _ in copied if is_removed or path not in stored)
    history = [] if paths.keys() <= stored.keys() else catalog.history(outline.key)
    known = {path: node for each in history for path, node in each.dataset.fields.items()} | stored
    for path in filter(known.__contains__, paths):
        older.put(known[path])
    older = platform.with_fields(older, [path for path in paths if path not in known], decisions)
    for path, found in copied:
        if found.stray_kinds and path in paths:  # finding them made no version
            node = older.fields[path]
            node.set("stray_kinds", Property([*node.get("stray_kinds", ()), *found.stray_kinds], EARLIER))
    return older


@contextmanager
def index_in_memory(datasets: Sequence[Dataset]) -> Iterator[Connection]:
    """Index datasets for one search, so that they match by the same rules as those in the catalog's index."""
    with create_engine("sqlite://", poolclass=NullPool).connect() as connection:
        metadata.create_all(connection)
        Index(connection).put(
            [], IndexRows(IndexEntry(digest(each)._replace(reasons={})) for each in datasets)
        )
        yield connection
