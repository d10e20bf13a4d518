"""The one driver of a crawl: `plan` lists the source, a `Scanner` reads each dataset, and `merge` joins them.

`scan` and `mask` take the three steps at once. A workspace's run takes them apart (see `plan.py`), so that it
can skip the datasets that have not changed, and leave the scans to Dagster's ops or to workers.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from catalog_pipeline.crawl.carry_over import carry_over
from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.crawl.dataset_scan import DatasetScan
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.sample_hashes import mark_known_values
from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.formats.registry import needs_schema
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DecisionsOf, by_dataset
from catalog_pipeline.model.schema_text import screened
from catalog_pipeline.plugins.declared_references import check_references
from catalog_pipeline.plugins.key_groups import link_fields
from catalog_pipeline.plugins.pipeline import Step
from catalog_pipeline.workspace.config.sources import unmatched


class Discovery:
    """One crawl of a source. Its findings gather in the connector's `crawl`."""

    def __init__(self, platform: Platform, connector: Connector, decisions_of: DecisionsOf) -> None:
        self.platform, self.connector, self.crawl = platform, connector, connector.crawl
        self.decisions_of = decisions_of

    @property
    def datasets(self) -> list[Dataset]:
        return [self.crawl.datasets[key] for key in sorted(self.crawl.datasets)]

    def plan(self) -> list[DatasetScan]:
        """List the source, and return a scan that has not begun for each of its datasets."""
        crawler = Crawler(self.connector)
        crawler.get_metadata()
        self.crawl.datasets |= {dataset.key: dataset for dataset in crawler.get_files_list()}
        return [DatasetScan(each, self._crawl_of(each), self.decisions_of(each)) for each in self.datasets]

    def merge(self, scans: Iterable[DatasetScan]) -> None:
        """Put the scans together, in any order, and let the plugins see them all."""
        crawl, steps = self.crawl, self.platform.steps
        memories: dict[Step, dict[str, Any]] = defaultdict(dict)
        crawl.datasets = {}
        ordered = sorted(scans, key=lambda scan: scan.dataset.key)
        for scan in ordered:
            crawl.datasets |= scan.crawl.datasets
            crawl.problems |= scan.crawl.problems
            crawl.warnings |= scan.crawl.warnings
            crawl.unread |= scan.crawl.unread
            crawl.complete &= scan.crawl.complete
            for position, memory in scan.memories.items():
                memories[steps[position]][scan.dataset.key] = memory
        for step in steps:
            step.finish([crawl.datasets[key] for key in memories[step]], memories[step])
        self.conclude()
        mark_known_values([(scan.dataset, scan.hashes) for scan in ordered])

    def conclude(self) -> None:
        """Apply people's decisions last, so that they stand and no metric shows a personal value."""
        for dataset in self.datasets:
            _screen_labels(dataset)
            self.platform.apply_decisions(dataset, self.decisions_of(dataset))
            for file in dataset.files if self.connector.gives_copies else ():
                if self.platform.names.show(file, dataset) != file:
                    self.connector.warn(file, "its path holds a personal value, which copies do not get")
        link_fields(self.platform, self.datasets)

    def link_with(self, stored: Iterable[Dataset]) -> None:
        """Link the fields with those of the stored datasets that are away, and check what is declared."""
        away = [dataset.editable() for dataset in stored if dataset.key not in self.crawl.datasets]
        datasets = [*self.datasets, *away]
        link_fields(self.platform, datasets)
        check_references(self.platform, datasets)

    def carry_over(self, stored: Dataset, dataset: Dataset) -> None:
        files = self.platform.shown(dataset).files
        if self.connector.has_moving_sample:
            # Records that showed a field to be personal may still be there, outside today's sample.
            files += ["newer records"] * dataset.sampled
        carry_over(stored, dataset, files, self.crawl)

    def warn_of_unused_settings(self) -> None:
        show, configured = self.platform.names.show_text, self.platform.config.datasets
        named = {show(pattern): config.fields for pattern, config in configured.items()}
        for message in unmatched(named, self.datasets):
            self.connector.warn("catalog.yaml", message)

    def _crawl_of(self, dataset: Dataset) -> Crawl:
        """Return what one dataset's scan needs of the crawl."""
        listing, problems = self.crawl.listing, self.crawl.problems
        # The search for a schema may ask for any file.
        if listing and not self.connector.reads_other_parts and not needs_schema(dataset.format):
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
