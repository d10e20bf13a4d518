"""Reads the keys of the kept lookup tables that categories refer to, so that a drawn value finds a parent."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.masking.policy import Action
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.masks.categories import is_answer
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.plugins.links import Member, linked_groups, lookup_key

# For each field of a dataset that refers to a lookup table, the first keys of that table.
LookupKeys = Mapping[FieldPath, Sequence[str]]

_MOST_KEYS = 1000


class Lookups:
    """The lookup tables of a source. Each is read once, when it is first asked for."""

    def __init__(self, crawler: Crawler, rules: TargetRules) -> None:
        self._crawler, self._rules = crawler, rules
        self._keys: dict[tuple[str, FieldPath], list[str]] = {}

    def of(self, dataset: str) -> LookupKeys:
        """Return the keys for the fields of the dataset that has this key."""
        found = {}
        for path, (table, node) in self._parents.get(dataset, {}).items():
            if (table.key, node.path) not in self._keys:
                self._keys[table.key, node.path] = self._read(table, node.path)
            found[path] = self._keys[table.key, node.path]
        return found

    @cached_property
    def _parents(self) -> dict[str, dict[FieldPath, Member]]:
        parents: dict[str, dict[FieldPath, Member]] = {}
        for group in linked_groups(self._crawler.connector.crawl.datasets.values()):
            if (key := lookup_key(group)) and self._is_kept(key):
                for dataset, node in group[1:]:
                    parents.setdefault(dataset.key, {})[node.path] = key
        return parents

    def _is_kept(self, key: Member) -> bool:
        node = self._rules.view(key.dataset).fields[key.node.path]
        return self._rules.policy.treatment(node).action in (Action.KEEP, Action.CHECK)

    def _read(self, table: Dataset, path: FieldPath) -> list[str]:
        def first_keys(chunk: Chunk) -> list[str]:
            if path not in chunk.leaves():
                return []
            values = chunk.column(path)
            return list(values.filter(is_answer(values)).unique()[:_MOST_KEYS].to_pylist())

        keys: dict[str, None] = {}
        for file in table.files:
            with self._crawler.connector.reading(file):
                for found in self._crawler.map_chunks(table, file, first_keys):
                    keys |= dict.fromkeys(found)
                    if len(keys) >= _MOST_KEYS:
                        return sorted([*keys][:_MOST_KEYS])
        return sorted(keys)
