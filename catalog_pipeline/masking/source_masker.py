"""The one driver of a masking: `plan` finds the files that are due, `survey` reads the whole source for its
known values, `revise` adds the copies that those make stale, and `mask` copies one batch of files.

`mask` on a path takes the steps at once. A workspace's run takes them apart (see `batches.py`).
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.crawl.late_fields import examine
from catalog_pipeline.crawl.schema_files import described_format
from catalog_pipeline.crawl.small_files import FilePass
from catalog_pipeline.crawl.survey import Survey
from catalog_pipeline.crawl.survey_file import is_searched
from catalog_pipeline.crawl.survey_store import SurveyStore
from catalog_pipeline.masking.container_job import ContainerJob, members_by_container
from catalog_pipeline.masking.dataset_job import DatasetJob, DatasetResult
from catalog_pipeline.masking.file_masker import FileMasker
from catalog_pipeline.masking.job import MaskingJob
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
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.model.decisions import DecisionsOf
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.people.records import PersonalFields
from catalog_pipeline.sources.part import Part

if TYPE_CHECKING:
    from catalog_pipeline.masking.selection.selector import Selector

# A batch ends here too, so that a few large files are shared out, and a review does not wait for them all.
_BATCH_BYTES = 256 << 20

_Due = dict[str, str]  # the files that one copy holds, each with its dataset's key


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

    @cached_property
    def selector(self) -> "Selector | None":
        """Return what leaves records out of the copies, if anything does. Then every run must survey."""
        platform, subset = self.rules.platform, self.rules.config.subset
        if not (subset or platform.workspace.has_store):
            return None
        from catalog_pipeline.masking.selection.selector import Selector

        return Selector.of(platform, subset)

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
        current, due = self._current(job, {})
        self._receipts = job.receipts
        return MaskingPlan(crawl, current, orphans, self._batches(target_name, due, job, SourceKnown()))

    def survey(
        self,
        store: SurveyStore,
        removed: Collection[Dataset],
        progress: Progress,
        along: AbstractContextManager[FilePass] | None = None,
    ) -> SourceKnown:
        """Read the files that `store` does not know yet. The target need not be locked.

        `along` gives another pass, which shares the reading of small files.
        """
        crawler, name_of = Crawler(self.connector, progress), Hashes(self.connector, self.key).of
        earlier = from_record(self.target.known_record(self._record_name), self.key)
        past = Past(removed, [part.input_id for each in self._receipts for part in each.parts], earlier)
        with along or nullcontext(lambda *_: None) as other_pass:
            survey = Survey(
                self.rules.platform, crawler, self.decisions_of, self._personal_in, store, name_of, other_pass
            )
            known = SourceKnown.of(survey, self.rules, past)
        if self.selector or self.rules.dates:
            self._follow_links(crawler, known)
        return known

    def revise(self, target_name: str, plan: MaskingPlan, known: SourceKnown) -> None:
        """Cut a plan's batches anew, by what the survey has found."""
        record = to_record(known.values, self.key) if known.values else None
        self.target.keep_known_record(self._record_name, record)
        job = self._job(self._receipts, known.files, Progress())
        before = {file for copies in plan.copies.values() for file in copies.receipts}
        plan.copies, due = self._current(job, known.errors)
        for name, copies in plan.copies.items():
            copies.late = dict(known.late.get(name, {}))
        # A later run surveys only if something is due, so these must stay due if this run dies.
        job.expire(file for files in due for file in files if file in before)
        plan.batches = self._batches(target_name, due, job, known)

    def mask(self, batch: MaskingBatch, datasets: Mapping[str, Dataset], progress: Progress) -> BatchResult:
        """Copy the files of a batch, by the verdicts that `datasets` hold and those of the survey."""
        own = {
            name: _with_late(replace(datasets[name], files=files), batch.late.get(name, {}))
            for name, files in batch.files.items()
        }
        crawl = Crawl(own, batch.listing, schemas=self.connector.crawl.schemas)
        with self.connector.working_on(crawl):
            job = self._job(batch.receipts, batch.known, progress, batch.lookups.__getitem__)
            datasets_due = self._dataset_jobs()
            copies = job.mask(datasets_due)
            for container in ContainerJob.of_all(job, datasets_due).values():
                for file, result in container.mask().items() if container.members else ():
                    copies[container.members[file].dataset.key].add(result)
            for name, result in copies.items():
                # A review since the survey may have made more values known, so the next run must survey.
                personal, surveyed = self._personal_in(own[name]), result.receipts.keys() & batch.known.keys()
                job.expire(file for file in surveyed if batch.known[file].personal != personal)
        return BatchResult(copies, crawl.problems, crawl.warnings)

    def _follow_links(self, crawler: Crawler, known: SourceKnown) -> None:
        """Give the files their selections and offsets. One whose links cannot be read gets no copy."""
        from catalog_pipeline.crawl.link_index import indexing

        with indexing(self.rules.platform, crawler) as indexer:
            if self.selector:
                self.selector.select(indexer, self.rules.platform.masker(self.key), known)
            if self.rules.dates:
                from catalog_pipeline.masking.dates.offsets import Offsets

                offsets = Offsets(self.rules.dates, self.rules, self.key, indexer).by_file()
                for file, each in known.files.items():
                    each.offsets = offsets.get(file)
        known.errors |= indexer.problems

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
        around = {path: part.outermost.path for path, part in (crawl.listing or {}).items() if part.container}
        return Listing(files, crawl.datasets.values(), broken, tables, crawl.problems.keys() - tables, around)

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

    def _dataset_jobs(self) -> list[DatasetJob]:
        """Return the datasets to copy, in a fixed order."""
        datasets = self.connector.crawl.datasets if self.connector.can_write else {}
        views = (self.rules.view(datasets[key]) for key in sorted(datasets))
        return [DatasetJob(self.connector, view, self.rules.policy) for view in views]

    def _current(
        self, job: MaskingJob, errors: Mapping[str, Exception]
    ) -> tuple[dict[str, DatasetResult], list[_Due]]:
        """Return the copies that are up to date, by dataset key, and those that are due."""
        datasets, crawl, current = self._dataset_jobs(), self.connector.crawl, {}
        due: list[_Due] = []
        for each in datasets:
            problems = [job.give_up(file, errors[file]) for file in each.files if file in errors]
            receipts = {file: old for file, old in job.current(each).receipts.items() if file not in errors}
            current[key := each.dataset.key] = DatasetResult(receipts, problems=problems)
            due += [{file: key} for file in each.files if file not in receipts and file not in errors]
        in_containers = (file for file in errors if self.connector.info(file).container)
        crawl.problems |= {file: Problem.of(file, errors[file]) for file in in_containers}
        listed = members_by_container((crawl.listing or {}).values())
        for path, container in ContainerJob.of_all(job, datasets).items():
            container.leave_out_failed(listed.get(path, ()))
            keys = {file: each.dataset.key for file, each in container.members.items()}
            for file, result in (results := container.current() if keys else {}).items():
                current[keys[file]].add(result)
            due += [keys] if keys and not results else []
        return current, due

    def _personal_in(self, dataset: Dataset) -> PersonalFields:
        return personal_fields(self.rules.view(dataset), self.rules.policy)

    def _batches(
        self, target_name: str, due: Iterable[_Due], job: MaskingJob, known: SourceKnown
    ) -> list[MaskingBatch]:
        crawl = self.connector.crawl
        # A member's schema may lie in another day's archive.
        schemas = {
            path: part
            for path, part in (crawl.listing or {}).items()
            if part.container and (described_format(path) or crawl.schemas.get(part.mark or b""))
        }
        return [self._batch(target_name, files, schemas, job, known) for files in self._cut(due)]

    def _cut(self, due: Iterable[_Due]) -> Iterator[dict[str, list[str]]]:
        most = self.rules.platform.workspace.config.execution.batch_files
        files: dict[str, list[str]] = {}
        count = size = 0
        for together in due:
            for file, name in together.items():
                files.setdefault(name, []).append(file)
                count, size = count + 1, size + self.connector.info(file).size
            if count >= most or size >= _BATCH_BYTES:
                yield files
                files, count, size = {}, 0, 0
        if files:
            yield files

    def _batch(
        self,
        target_name: str,
        files: dict[str, list[str]],
        schemas: dict[str, Part],
        job: MaskingJob,
        known: SourceKnown,
    ) -> MaskingBatch:
        parts = (self.connector.info(file) for each in files.values() for file in each)
        own = {each.path: each for part in parts for each in part.outwards()}
        receipts = [receipt for file in own if (receipt := job.receipt_of(file))]
        listing = self.connector.crawl.listing if self.connector.reads_other_parts else None
        surveyed = {file: known.files[file] for file in own if file in known.files}
        late = {name: known.late[name] for name in files if name in known.late}
        lookups = {name: self._lookups.of(name) for name in files}
        return MaskingBatch(
            target_name, files, listing or schemas | own, receipts, surveyed, late, lookups, self.rules.dates
        )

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
