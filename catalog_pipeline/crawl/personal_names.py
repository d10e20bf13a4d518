"""Learns which words in a source's names are known values, and takes them out of the catalog."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.dataset_scan import DatasetScan
from catalog_pipeline.crawl.name_lexicon import NameLexicon
from catalog_pipeline.crawl.name_search import Finding, NameSearch, as_column
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.sample_hashes import known_among
from catalog_pipeline.formats.registry import format_of, split_name
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.candidates import candidate_hashes
from catalog_pipeline.people.known_values import KnownValues
from catalog_pipeline.sources.files.hidden_words import HiddenWords
from catalog_pipeline.sources.files.path_names import Hidden


def hide_known_names(
    platform: Platform, known: KnownValues, crawl: Crawl, field_paths: Mapping[str, Iterable[FieldPath]]
) -> bool:
    """Hide the known values in the names of a crawl's files and fields. Return whether any is new.

    If so, datasets may have other names and fields, and the source must be listed again.
    `field_paths` has the paths of each dataset that lie past its sample.
    """
    return _Names.of(platform, crawl, crawl.datasets.values(), field_paths).hide(known)


def hide_sampled_names(platform: Platform, scans: Sequence[DatasetScan], crawl: Crawl) -> bool:
    """Do the same with the known values of the samples, before the scans are merged."""
    samples = [scan.hashes for scan in scans]
    if not any(each.personal for each in samples):
        return False
    names = _Names.of(platform, crawl, [scan.dataset for scan in scans], {})
    texts = {name for group in (*names.folders.values(), *names.records) for name in group}
    return names.hide(known_among(samples, [candidate_hashes(as_column(texts))]))


@dataclass
class _Names:
    """All the names of a source: those that are listed, and those that the catalog holds."""

    platform: Platform
    datasets: Collection[Dataset]
    folders: dict[str, set[str]]  # the names in each folder
    records: list[set[str]]  # the names of the fields of each record

    @classmethod
    def of(
        cls,
        platform: Platform,
        crawl: Crawl,
        datasets: Collection[Dataset],
        field_paths: Mapping[str, Iterable[FieldPath]],
    ) -> "_Names":
        stored = []
        if platform.is_cataloged:
            with platform.workspace.store.reading() as catalog:
                stored = list(catalog.outlines(platform.name).values())
        paths = {*(crawl.listing or ())}
        for dataset in (*datasets, *stored):
            paths.update(dataset.files, [f"{dataset.schema}/{dataset.name}/".removeprefix("main/")])
        records = defaultdict(set)
        for dataset in datasets:
            for path in (*dataset.fields, *field_paths.get(dataset.key, ())):
                for depth, name in enumerate(path):
                    records[dataset.key, path[:depth]].add(name)
        # The name of a topic is its address, and no file is called by it.
        folders = _by_folder(paths) if platform.connector.gives_copies else {}
        return cls(platform, datasets, folders, list(records.values()))

    def hide(self, known: KnownValues) -> bool:
        if not len(known):
            return False
        platform, before = self.platform, self.platform.names.hidden
        search = NameSearch(known, NameLexicon(platform.config.locale, self.datasets))
        found = Hidden(
            self._words(search.in_paths(self.folders)), self._words(search.in_fields(self.records))
        )
        if before | found == before:
            return False
        platform.hide(found)
        if platform.is_cataloged:
            from catalog_pipeline.catalog.name_purge import purge_hidden_words

            with platform.workspace.store.changing("crawler", "known values were found in names") as catalog:
                purge_hidden_words(platform, catalog)
        return True

    def _words(self, found: Iterable[Finding]) -> HiddenWords:
        """Return what was found, except the source's own name, which the user chose."""
        return HiddenWords.of(each for each in found if not HiddenWords.of([each]).spans(self.platform.name))


def _by_folder(paths: Iterable[str]) -> dict[str, set[str]]:
    folders = defaultdict(set)
    for path in paths:
        *names, file = path.split("/")
        for depth, name in enumerate([*names, split_name(file)[0] if format_of(file, {}) else file]):
            folders["/".join(names[:depth])].add(unquote(name))
    return folders
