"""Masks the datasets of a crawl for one recipient, and sums up how each fared."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field

from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.masking.file_masker import FileMasker
from catalog_pipeline.masking.job import DatasetResult, MaskingJob
from catalog_pipeline.masking.orphans import Listing, Orphans
from catalog_pipeline.masking.outcome import masking_outcome
from catalog_pipeline.masking.receipts import Receipt
from catalog_pipeline.masking.target import Target
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.masks import MaskKey
from catalog_pipeline.model.columns import Gathered
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DecisionsOf
from catalog_pipeline.model.fields import Field, FieldType, Property
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.plugins.loader import MEASURING_PLUGINS
from catalog_pipeline.stats.field_types import describe_fields
from catalog_pipeline.stats.value_shapes import value_shapes

ORIGIN = "masking"

_TEXT_TYPES = (FieldType.STRING, FieldType.MIXED, FieldType.BYTES)


@dataclass
class SourceMasker:
    crawler: Crawler
    rules: TargetRules
    decisions_of: DecisionsOf
    results: dict[str, DatasetResult] = field(default_factory=dict)  # by dataset key

    def run(self, key: MaskKey, target: Target, prune: bool, progress: Progress) -> Json:
        """Mask everything at once, into a target that the caller has locked. Return the outcome."""
        crawl = self.crawler.source.crawl
        receipts = self.withdraw_exposed(target, "", crawl.datasets)
        job, orphans = self.job(key, target, "", receipts, progress), Orphans()
        job.withdraw_broken(self.listing())
        if not self.crawler.source.location.is_file:  # one file says nothing of the others
            orphans = job.sweep_orphans(self.listing(), prune and crawl.complete)
        progress.start("Masking", sum(len(dataset.files) for dataset in crawl.datasets.values()))
        self.results = {view.key: job.mask(view) for view in self.views()}
        return masking_outcome(self.rules.platform, crawl, self.results, orphans, key)

    def withdraw_exposed(self, target: Target, folder: str, datasets: Mapping[str, Dataset]) -> list[Receipt]:
        """Withdraw the copies that show what must now be masked, and return the receipts of the others."""
        receipts = {receipt.file: receipt for receipt in target.survey(folder)}
        for receipt in list(self.rules.exposed(receipts.values(), datasets, self.decisions_of)):
            target.withdraw(receipts.pop(receipt.file))
        return list(receipts.values())

    def listing(self) -> Listing:
        crawl = self.crawler.source.crawl
        named = (file for dataset in crawl.datasets.values() for file in dataset.files)
        files = {*(crawl.listing or ()), *crawl.problems, *named}
        broken = {each.file for each in crawl.problems.values() if not each.transient}
        marks = {info.table for info in (crawl.listing or {}).values() if info.table}
        tables = {self.crawler.source.location.folder_of(table) for table in marks}
        return Listing(files, crawl.datasets.values(), broken, tables, crawl.problems.keys() - tables)

    def job(
        self, key: MaskKey, target: Target, folder: str, receipts: Iterable[Receipt], progress: Progress
    ) -> MaskingJob:
        masker = self.rules.platform.masker(key)
        files = FileMasker(self.crawler, self.rules.policy, masker, self._examine, progress)
        return MaskingJob(self.crawler.source, files, key, target, folder, receipts)

    def views(self) -> Iterator[Dataset]:
        """The datasets to copy, in a fixed order."""
        datasets = self.crawler.source.crawl.datasets if self.crawler.flows.write_masked_copy else {}
        return (self.rules.view(datasets[key]) for key in sorted(datasets))

    def _examine(self, known: Dataset, late: Gathered) -> dict[FieldPath, Field]:
        """Run the dataset's own plugins on fields whose first values lie past the sample."""
        platform, dataset = self.rules.platform, deepcopy(known)
        sample = Batch(columns=describe_fields(dataset, late)[0])
        for step in platform.steps_of(dataset):
            if step.name not in MEASURING_PLUGINS:
                step.run(dataset, Snapshot(sample, lambda: iter([sample])))
        for node in (dataset.fields[path] for path in sample.columns):
            node.metrics["shapes"] = value_shapes(sample.columns[node.path])
            node.set("late", Property(True, ORIGIN))
            # A few values say little about text. A known column of dates or numbers needs no approval.
            if node.path not in known.fields or node.type in _TEXT_TYPES:
                node.set("new", Property(True, ORIGIN))
        platform.apply_decisions(dataset, self.decisions_of(dataset))
        view = self.rules.view(dataset)
        return {path: view.fields[path] for path in sample.columns}
