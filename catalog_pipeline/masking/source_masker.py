"""The one driver of a masking: `plan` finds the files that are due, and `mask` copies one batch of them.

`mask` on a path takes the steps at once. A workspace's run takes them apart (see `batches.py`).
"""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.masking.file_masker import FileMasker
from catalog_pipeline.masking.job import MaskingJob
from catalog_pipeline.masking.orphans import Listing, Orphans
from catalog_pipeline.masking.plan import BatchResult, MaskingBatch, MaskingPlan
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
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.plugins.loader import MEASURING_PLUGINS
from catalog_pipeline.stats.field_types import describe_fields
from catalog_pipeline.stats.value_shapes import value_shapes

ORIGIN = "masking"

# A batch ends here too, so that a few large files are shared out, and a review does not wait for them all.
_BATCH_BYTES = 256 << 20
_TEXT_TYPES = (FieldType.STRING, FieldType.MIXED, FieldType.BYTES)


@dataclass
class SourceMasker:
    """Copies a source's datasets to a folder in a target, which the caller has locked."""

    connector: Connector
    rules: TargetRules
    decisions_of: DecisionsOf
    key: MaskKey
    target: Target
    folder: str = ""

    def withdraw_exposed(self, datasets: Mapping[str, Dataset]) -> list[Receipt]:
        """Withdraw the copies that show what must now be masked, and return the receipts of the others."""
        receipts = self.target.survey(self.folder)
        withdrawn = self.rules.withdraw_exposed(self.target, receipts, datasets, self.decisions_of)
        gone = {receipt.file for receipt in withdrawn}
        return [receipt for receipt in receipts if receipt.file not in gone]

    def plan(self, target_name: str, receipts: list[Receipt], prune: bool, sweep: bool = True) -> MaskingPlan:
        """Withdraw what may not stay, and cut the new, changed and stale files into batches."""
        crawl, job, listing = self.connector.crawl, self._job(receipts, Progress()), self._listing()
        job.withdraw_broken(listing)
        orphans = job.sweep_orphans(listing, prune and crawl.complete) if sweep else Orphans()
        current = {view.key: job.current(view) for view in self._views()}
        due = [
            (name, file)
            for name, copies in current.items()
            for file in crawl.datasets[name].files
            if file not in copies.receipts
        ]
        batches = [self._batch(target_name, files, job) for files in self._cut(due)]
        return MaskingPlan(crawl, current, orphans, batches)

    def mask(self, batch: MaskingBatch, datasets: Mapping[str, Dataset], progress: Progress) -> BatchResult:
        """Copy the files of a batch, by the verdicts that `datasets` hold."""
        own = {name: replace(datasets[name], files=files) for name, files in batch.files.items()}
        crawl = Crawl(own, batch.listing, schemas=self.connector.crawl.schemas)
        with self.connector.working_on(crawl):
            job = self._job(batch.receipts, progress)
            copies = {view.key: job.mask(view) for view in self._views()}
        return BatchResult(copies, crawl.problems, crawl.warnings)

    def _listing(self) -> Listing:
        crawl = self.connector.crawl
        named = (file for dataset in crawl.datasets.values() for file in dataset.files)
        files, tables = {*(crawl.listing or ()), *crawl.problems, *named}, crawl.refused_folders
        broken = {each.file for each in crawl.problems.values() if not each.transient}
        return Listing(files, crawl.datasets.values(), broken, tables, crawl.problems.keys() - tables)

    def _job(self, receipts: Iterable[Receipt], progress: Progress) -> MaskingJob:
        masker = self.rules.platform.masker(self.key)
        files = FileMasker(Crawler(self.connector), self.rules.policy, masker, self._examine, progress)
        return MaskingJob(self.connector, files, self.key, self.target, self.folder, receipts)

    def _views(self) -> Iterator[Dataset]:
        """Return the datasets to copy, in a fixed order."""
        datasets = self.connector.crawl.datasets if self.connector.can_write else {}
        return (self.rules.view(datasets[key]) for key in sorted(datasets))

    def _cut(self, due: Iterable[tuple[str, str]]) -> Iterator[dict[str, list[str]]]:
        most = self.rules.platform.workspace.config.execution.batch_files
        files: dict[str, list[str]] = {}
        count = size = 0
        for name, file in due:
            files.setdefault(name, []).append(file)
            count, size = count + 1, size + self.connector.info(file).size
            if count == most or size >= _BATCH_BYTES:
                yield files
                files, count, size = {}, 0, 0
        if files:
            yield files

    def _batch(self, target_name: str, files: dict[str, list[str]], job: MaskingJob) -> MaskingBatch:
        own = {file: self.connector.info(file) for each in files.values() for file in each}
        receipts = [receipt for file in own if (receipt := job.receipt_of(file))]
        listing = self.connector.crawl.listing if self.connector.reads_other_parts else None
        return MaskingBatch(target_name, files, listing or own, receipts)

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
