"""The rows that datasets add to the index. They are made apart from the database, so any process may."""

from collections import defaultdict
from collections.abc import Iterable

from catalog_pipeline.store.documents import serialized
from catalog_pipeline.store.index_entry import IndexEntry, Tally
from catalog_pipeline.store.inserts import Row


class IndexRows:
    def __init__(self, entries: Iterable[IndexEntry] = ()) -> None:
        self.summaries: list[Row] = []
        self.fields: list[Row] = []
        self.shares: list[Row] = []
        self.postings: dict[str, list[str]] = defaultdict(list)  # the keys of datasets, by term
        self.tallies: dict[Tally, int] = defaultdict(int)
        for entry in entries:
            self.add(entry)

    def add(self, entry: IndexEntry) -> None:
        key, postings, tallies = entry.key, self.postings, self.tallies
        self.summaries.append(entry.summary)
        self.fields += entry.fields
        counted = [(*tally, amount) for tally, amount in entry.tallies.items()]
        self.shares.append((key, serialized(sorted(entry.terms)), serialized(counted)))
        for term in entry.terms:
            postings[term].append(key)
        for tally, amount in entry.tallies.items():
            tallies[tally] += amount
