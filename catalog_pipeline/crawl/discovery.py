"""One crawl of a source: its listing, cut into a scan for each dataset, and what they come to together."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from catalog_pipeline.crawl.carry_over import carry_over
from catalog_pipeline.crawl.dataset_scan import DatasetScan, Scanner
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.source import Crawl
from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.formats.registry import needs_schema
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DecisionsOf, by_dataset
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.schema_text import screened
from catalog_pipeline.plugins.links import follow_references
from catalog_pipeline.plugins.pipeline import Step
from catalog_pipeline.sources.files.location import Location
from catalog_pipeline.workspace.config.sources import unmatched


class Discovery:
    def __init__(
        self,
        platform: Platform,
        decisions_of: DecisionsOf,
        crawl: Crawl | None = None,
        progress: Progress | None = None,
        location: Location | None = None,
    ) -> None:
        self.platform = platform
        self.crawl = crawl or Crawl()
        self.decisions_of = decisions_of
        self._progress = progress or Progress()
        self.crawler = platform.crawler(self.crawl, self._progress, location)

    @property
    def datasets(self) -> list[Dataset]:
        return [self.crawl.datasets[key] for key in sorted(self.crawl.datasets)]

    def run(self) -> None:
        """Read every dataset, in this process."""
        self._progress.start("Listing", 0)
        self.crawler.get_metadata()
        scans = self.get_files_list()
        Scanner(self.platform, self._progress, self.crawler.source.location).run(scans)
        self.gather(scans)
        self.conclude()

    def get_files_list(self) -> list[DatasetScan]:
        self.crawl.datasets |= {dataset.key: dataset for dataset in self.crawler.get_files_list()}
        return [DatasetScan(each, self._part(each), self.decisions_of(each)) for each in self.datasets]

    def gather(self, scans: Iterable[DatasetScan]) -> None:
        """Put the scans together, and let the plugins see them all. Their order plays no part."""
        crawl, steps = self.crawl, self.platform.steps
        memories: dict[Step, dict[str, Any]] = defaultdict(dict)
        crawl.datasets = {}
        for scan in sorted(scans, key=lambda scan: scan.dataset.key):
            crawl.datasets |= scan.crawl.datasets
            crawl.problems |= scan.crawl.problems
            crawl.warnings |= scan.crawl.warnings
            crawl.unread |= scan.crawl.unread
            crawl.complete &= scan.crawl.complete
            for position, memory in scan.memories.items():
                memories[steps[position]][scan.dataset.key] = memory
        for step in steps:
            step.finish([crawl.datasets[key] for key in memories[step]], memories[step])

    def conclude(self) -> None:
        """Whatever the plugins and their order, decisions stand and no metric shows a personal value."""
        for dataset in self.datasets:
            _screen_labels(dataset)
            self.platform.apply_decisions(dataset, self.decisions_of(dataset))
            for file in () if self.platform.config.kafka else dataset.files:
                if self.platform.names.show(file, dataset) != file:
                    self.crawler.source.warn(file, "its path holds a personal value, which copies do not get")
        follow_references(self.datasets, self.platform.personal)

    def carry_over(self, stored: Dataset, dataset: Dataset) -> None:
        files = self.platform.shown(dataset).files
        if self.platform.config.kafka:
            # Messages that showed a field to be personal may still be there, outside today's sample.
            files += ["newer messages"] * dataset.sampled
        carry_over(stored, dataset, files, self.crawl)

    def warn_of_unused_settings(self) -> None:
        named = {pattern: config.fields for pattern, config in self.platform.config.datasets.items()}
        for message in unmatched(named, self.datasets):
            self.crawler.source.warn("catalog.yaml", message)

    def _part(self, dataset: Dataset) -> Crawl:
        listing, problems = self.crawl.listing, self.crawl.problems
        # A flow of the user's, or the search for a schema, may ask for any file.
        if listing and self.crawler.flows.glance and not needs_schema(dataset.format):
            listing = {file: listing[file] for file in dataset.files}
        own = {file: problems[file] for file in dataset.files if file in problems}
        return Crawl({dataset.key: dataset}, listing, own)


def _screen_labels(dataset: Dataset) -> None:
    """Screen the labels from a table's second header row, once they have done their part in classifying."""
    for path, node in dataset.fields.items():
        if node.get("label"):
            dataset.fields[path] = screened(node, SCREEN)


def stored_decisions(platform: Platform) -> DecisionsOf:
    with platform.workspace.store.reading() as catalog:
        return by_dataset(catalog.decisions())
