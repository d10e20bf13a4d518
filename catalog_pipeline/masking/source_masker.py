"""The one driver of a masking: `plan` finds the files that are due, `survey` reads the whole source for its
known values, `revise` adds the copies that those make stale, and `mask` copies one batch of files.

`mask` on a path takes the steps at once. A workspace's run takes them apart (see `batches.py`).
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.crawl.late_fields import examine
from catalog_pipeline.crawl.survey import Survey
from catalog_pipeline.crawl.survey_file import is_searched
from catalog_pipeline.crawl.survey_store import SurveyStore
from catalog_pipeline.masking.file_masker import FileMasker
from catalog_pipeline.masking.job import DatasetResult, MaskingJob
from catalog_pipeline.masking.known import Known, Past, SourceKnown, personal_fields
from catalog_pipeline.masking.known_record import from_record, to_record
from catalog_pipeline.masking.lookups import LookupKeys, Lookups
from catalog_pipeline.masking.originals import Hashes
from catalog_pipeline.masking.orphans import Listing, Orphans
from catalog_pipeline.masking.plan import BatchResult, MaskingBatch, MaskingPlan
from catalog_pipeline.masking.receipts import Receipt
from catalog_pipeline.masking.target import Target
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.masks import MaskKey
from catalog_pipeline.model.columns import Gathered
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DecisionsOf
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.people.records import PersonalFields

# A batch ends here too, so that a few large files are shared out, and a review does not wait for them all.
_BATCH_BYTES = 256 << 20


@dataclass
class SourceMasker:
    """Copies a source's datasets to a folder in a target, which the caller has locked."""

    connector: Connector
    rules: TargetRules
    decisions_of: DecisionsOf
    key: MaskKey
    target: Target
    folder: str = ""
    _receipts: list[Receipt] = field(default_factory=list)  # those that `plan` left in the target

    def withdraw_exposed(self, datasets: Mapping[str, Dataset]) -> list[Receipt]:
        """Withdraw the copies that show what must now be masked, and return the receipts of the others."""
        receipts = self.target.survey(self.folder)
        withdrawn = self.rules.withdraw_exposed(self.target, receipts, datasets, self.decisions_of)
        gone = {receipt.file for receipt in withdrawn}
        return [receipt for receipt in receipts if receipt.file not in gone]

    def plan(self, target_name: str, receipts: list[Receipt], prune: bool, sweep: bool = True) -> MaskingPlan:
        """Withdraw what may not stay, and cut the new, changed and stale files into batches."""
        crawl, job, listing = self.connector.crawl, self._job(receipts, {}, Progress()), self._listing()
        job.withdraw_broken(listing)
        orphans = job.sweep_orphans(listing, prune and crawl.complete) if sweep else Orphans()
        self._receipts = job.receipts
        current = {view.key: job.current(view) for view in self._views()}
        return MaskingPlan(crawl, current, orphans, self._batches(target_name, current, job, SourceKnown()))

    def survey(self, store: SurveyStore, removed: Collection[Dataset], progress: Progress) -> SourceKnown:
        """Read the files that `store` does not know yet. The target need not be locked."""
        crawler, name_of = Crawler(self.connector, progress), Hashes(self.connector, self.key).of
        survey = Survey(self.rules.platform, crawler, self.decisions_of, self._personal_in, store, name_of)
        earlier = from_record(self.target.known_record(self._record_name), self.key)
        past = Past(removed, [receipt.input_id for receipt in self._receipts], earlier)
        return SourceKnown.of(survey, self.rules, past)

    def revise(self, target_name: str, plan: MaskingPlan, known: SourceKnown) -> None:
        """Cut a plan's batches anew, by what the survey has found."""
        record = to_record(known.values, self.key) if known.values else None
        self.target.keep_known_record(self._record_name, record)
        job = self._job(self._receipts, known.files, Progress())
        for view in self._views():
            before, copies = plan.copies[view.key], job.current(view)
            copies.late = dict(known.late.get(view.key, {}))
            copies.problems = [
                job.give_up(file, known.errors[file]) for file in view.files if file in known.errors
            ]
            copies.receipts = {
                file: each for file, each in copies.receipts.items() if file not in known.errors
            }
            # A later run surveys only if something is due, so these must stay due if this run dies.
            for file in before.receipts.keys() - copies.receipts.keys() - known.errors.keys():
                self.target.expire(before.receipts[file])
            plan.copies[view.key] = copies
        plan.batches = self._batches(target_name, plan.copies, job, known)

    def mask(self, batch: MaskingBatch, datasets: Mapping[str, Dataset], progress: Progress) -> BatchResult:
        """Copy the files of a batch, by the verdicts that `datasets` hold and those of the survey."""
        own = {
            name: _with_late(replace(datasets[name], files=files), batch.late.get(name, {}))
            for name, files in batch.files.items()
        }
        crawl = Crawl(own, batch.listing, schemas=self.connector.crawl.schemas)
        with self.connector.working_on(crawl):
            job = self._job(batch.receipts, batch.known, progress, batch.lookups.__getitem__)
            copies = {view.key: job.mask(view) for view in self._views()}
        for name, result in copies.items():
            personal = self._personal_in(own[name])
            for file, receipt in result.receipts.items():
                # A review since the survey may have made more values known, so the next run must survey.
                if file in batch.known and batch.known[file].personal != personal:
                    self.target.expire(receipt)
        return BatchResult(copies, crawl.problems, crawl.warnings)

    @property
    def _record_name(self) -> str:
        """Return where the record of known values lies. `mask` may put several sources in one folder."""
        return f"{self.folder}/source" if self.folder else Hashes(self.connector, self.key).source()

    @cached_property
    def _lookups(self) -> Lookups:
        return Lookups(Crawler(self.connector), self.rules)

    def _listing(self) -> Listing:
        crawl = self.connector.crawl
        named = (file for dataset in crawl.datasets.values() for file in dataset.files)
        files, tables = {*(crawl.listing or ()), *crawl.problems, *named}, crawl.refused_folders
        broken = {each.file for each in crawl.problems.values() if not each.transient}
        return Listing(files, crawl.datasets.values(), broken, tables, crawl.problems.keys() - tables)

    def _job(
        self,
        receipts: Iterable[Receipt],
        known: Mapping[str, Known],
        progress: Progress,
        lookups: Callable[[str], LookupKeys] | None = None,
    ) -> MaskingJob:
        masker = self.rules.platform.masker(self.key)
        files = FileMasker(
            Crawler(self.connector),
            self.rules.policy,
            masker,
            self._examine,
            progress,
            lookups or self._lookups.of,
        )
        return MaskingJob(self.connector, files, self.key, self.target, self.folder, receipts, known)

    def _views(self) -> Iterator[Dataset]:
        """Return the datasets to copy, in a fixed order."""
        datasets = self.connector.crawl.datasets if self.connector.can_write else {}
        return (self.rules.view(datasets[key]) for key in sorted(datasets))

    def _personal_in(self, dataset: Dataset) -> PersonalFields:
        return personal_fields(self.rules.view(dataset), self.rules.policy)

    def _batches(
        self, target_name: str, current: Mapping[str, DatasetResult], job: MaskingJob, known: SourceKnown
    ) -> list[MaskingBatch]:
        due = (
            (name, file)
            for name, copies in current.items()
            for file in self.connector.crawl.datasets[name].files
            if file not in copies.receipts and file not in known.errors
        )
        return [self._batch(target_name, files, job, known) for files in self._cut(due)]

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

    def _batch(
        self, target_name: str, files: dict[str, list[str]], job: MaskingJob, known: SourceKnown
    ) -> MaskingBatch:
        own = {file: self.connector.info(file) for each in files.values() for file in each}
        receipts = [receipt for file in own if (receipt := job.receipt_of(file))]
        listing = self.connector.crawl.listing if self.connector.reads_other_parts else None
        surveyed = {file: known.files[file] for file in own if file in known.files}
        late = {name: known.late[name] for name in files if name in known.late}
        lookups = {name: self._lookups.of(name) for name in files}
        return MaskingBatch(target_name, files, listing or own, receipts, surveyed, late, lookups)

    def _examine(self, known: Dataset, late: Gathered) -> dict[FieldPath, Field]:
        dataset, paths = examine(self.rules.platform, self.decisions_of, known, late)
        view = self.rules.view(dataset)
        return {path: view.fields[path] for path in paths}


def _with_late(dataset: Dataset, late: Mapping[FieldPath, Field]) -> Dataset:
    """Add the survey's verdicts, except where a person has judged the field since."""
    dataset.fields = dict(dataset.fields)
    for path, node in late.items():
        if is_searched(dataset.fields.get(path)):
            dataset.put(node)
    return dataset
