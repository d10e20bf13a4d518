"""Reads one dataset and runs its plugins. Nothing here depends on another dataset, or on the catalog."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.crawl.source import Crawl
from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.files.location import Location
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision
from catalog_pipeline.model.fields import Property
from catalog_pipeline.model.paths import DOCUMENT
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.remarks import comment_rows
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.plugins.pipeline import Step
from catalog_pipeline.workspace.platforms import Platform


@dataclass
class Exam:
    """One dataset's part of a crawl. It holds real paths and metrics, but no sample."""

    dataset: Dataset
    crawl: Crawl  # of this dataset alone, which leaves it if none of its files can be read
    decisions: Sequence[Decision]
    memories: dict[int, Any] = field(default_factory=dict)  # by the position of the plugin
    fingerprint: bytes | None = None  # of all that it rests on; None if another try could end otherwise

    @property
    def is_readable(self) -> bool:
        return bool(self.crawl.datasets)


class Examiner:
    def __init__(self, platform: Platform, progress: Progress, location: Location | None = None) -> None:
        self._platform, self._progress = platform, progress
        self._crawler = platform.crawler(Crawl(), progress, location)

    def run(self, exams: Sequence[Exam]) -> None:
        """All of the stages, with one dataset's sample in memory at a time."""
        self._progress.start("Scanning", len(exams))
        for exam in exams:
            self.glance(exam)
            sample = self.sample(exam)
            for step in self.steps_of(exam):
                self.run_step(step, exam, sample)
            self._progress.advance(1)

    def glance(self, exam: Exam) -> None:
        self._crawler_of(exam).glance(exam.dataset)
        self._note_outage(exam)

    def sample(self, exam: Exam) -> Batch:
        sample = self._crawler_of(exam).get_data_snapshot(exam.dataset, self._platform.config.full)
        if exam.dataset.format == "csv":
            _mark_comment_lines(exam.dataset, sample)
        self._platform.settle(exam.dataset, exam.decisions)
        self._note_outage(exam)
        return sample

    def steps_of(self, exam: Exam) -> list[Step]:
        return self._platform.steps_of(exam.dataset) if exam.is_readable else []

    def run_step(self, step: Step, exam: Exam, sample: Batch) -> None:
        everything = partial(self._crawler_of(exam).everything, exam.dataset)
        snapshot = Snapshot(sample, everything, self._platform.config.full)
        exam.memories[self._platform.steps.index(step)] = step.run(exam.dataset, snapshot)
        self._note_outage(exam)

    def _crawler_of(self, exam: Exam) -> Crawler:
        return replace(self._crawler, source=replace(self._crawler.source, crawl=exam.crawl))

    def _note_outage(self, exam: Exam) -> None:
        """A reader may have taken a store's failure for damage, or have done without the file."""
        is_passing = any(problem.transient for problem in exam.crawl.problems.values())
        if is_passing or exam.crawl.is_doubtful or self._crawler.source.location.has_failed:
            exam.fingerprint = None


def _mark_comment_lines(dataset: Dataset, sample: Batch) -> None:
    """Note strays in the fields where a comment line could name someone, so that no metric quotes it."""
    rows = comment_rows(sample.columns, sample.column)
    for path, values in sample.columns.items() if rows else ():
        texts = (values[row].as_py() or "" for row in rows if row < len(values))
        if path[0] != DOCUMENT and any(SCREEN.redacted(text) != text for text in texts):
            dataset.fields[path].set("strays", Property(True, "crawl"))
