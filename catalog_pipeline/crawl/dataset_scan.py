"""Reads one dataset and runs its plugins. Nothing here depends on another dataset, or on the catalog."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from typing import Any

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.crawler import Crawler, is_small
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.sample_hashes import SampleHashes
from catalog_pipeline.crawl.small_files import GROUP_FILES, map_groups, may_share
from catalog_pipeline.crawl.unread_names import UnreadNames
from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.formats.registry import has_comment_lines
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision
from catalog_pipeline.model.fields import Property
from catalog_pipeline.model.paths import DOCUMENT
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.remarks import comment_rows
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.plugins.derived import mark_derived
from catalog_pipeline.plugins.pipeline import Step

_GROUP_DATASETS = 8


@dataclass
class DatasetScan:
    """One dataset's part of a crawl. It holds real paths, metrics and hashes, but no sample."""

    dataset: Dataset
    crawl: Crawl  # of this dataset alone, which leaves it if none of its files can be read
    decisions: Sequence[Decision]
    memories: dict[int, Any] = field(default_factory=dict)  # by the position of the plugin
    hashes: SampleHashes = field(default_factory=SampleHashes)
    is_glanced: bool = False
    fingerprint: bytes | None = None  # of all that it rests on; None if another try could end otherwise

    @property
    def is_readable(self) -> bool:
        return bool(self.crawl.datasets)

    def adopt(self, done: "DatasetScan") -> None:
        """Take over another process's work on this scan. Others hold the dataset, so it changes in place."""
        vars(self.dataset).update(vars(done.dataset))
        datasets = dict.fromkeys(done.crawl.datasets, self.dataset)
        vars(self.crawl).update(vars(done.crawl), datasets=datasets, listing=self.crawl.listing)
        vars(self).update(vars(done), dataset=self.dataset, crawl=self.crawl)


class Scanner:
    """Takes datasets through the stages of a scan: a glance, a sample, and each plugin."""

    def __init__(self, platform: Platform, progress: Progress, connector: Connector | None = None) -> None:
        self._platform, self._progress = platform, progress
        self._crawler = Crawler(connector or platform.connect(), progress)

    def run(self, scans: Sequence[DatasetScan]) -> None:
        """Run all stages, with one dataset's sample in memory at a time."""
        self._progress.start("Scanning", len(scans))
        self.each(scans, Scanner._run_all)

    def each(self, scans: Sequence[DatasetScan], stage: Callable[["Scanner", DatasetScan], None]) -> None:
        """Take the scans through a stage. Forked processes share the datasets of small files."""
        connector = self._crawler.connector
        quiet = Scanner(self._platform, Progress(), connector)
        begun: dict[str, Exception | None] = {}  # the scans that this process has changed, with any error

        def of_group(group: list[DatasetScan]) -> list[DatasetScan]:
            for scan in group:
                try:
                    begun[scan.dataset.key] = None
                    stage(quiet, scan)
                except Exception as error:  # it is raised in its turn
                    begun[scan.dataset.key] = error
                    raise
            return [replace(scan, crawl=replace(scan.crawl, listing=None)) for scan in group]

        is_shared = len(scans) > 1 and may_share(connector)

        def weight(scan: DatasetScan) -> int | None:
            return len(scan.dataset.files) if is_shared and _is_of_small_files(scan) else None

        with closing(map_groups(of_group, scans, weight, _GROUP_DATASETS, GROUP_FILES)) as groups:
            for group, done in groups:
                for scan, result in zip_longest(group, done or ()):
                    if error := begun.get(scan.dataset.key):
                        raise error
                    if scan.dataset.key in begun:
                        pass  # this process has changed it in place
                    elif result:
                        scan.adopt(result)
                    else:
                        stage(self, scan)
                    self._progress.advance(1)

    def glance(self, scan: DatasetScan) -> None:
        if not scan.is_glanced:
            with self._working_on(scan):
                self._crawler.glance(scan.dataset)
            scan.is_glanced = True

    def sample(self, scan: DatasetScan) -> Batch:
        with self._working_on(scan):
            sample = self._crawler.get_data_snapshot(scan.dataset, self._platform.config.full)
        if has_comment_lines(scan.dataset.format):
            _mark_comment_lines(scan.dataset, sample)
        self._platform.apply_decisions(scan.dataset, scan.decisions)
        if scan.is_readable and not self.steps_of(scan):
            self._hash(scan, sample)
        return sample

    def steps_of(self, scan: DatasetScan) -> list[Step]:
        return self._platform.steps_of(scan.dataset) if scan.is_readable else []

    def run_step(self, step: Step, scan: DatasetScan, sample: Batch) -> None:
        everything = partial(self._crawler.everything, scan.dataset)
        snapshot = Snapshot(sample, everything, self._platform.config.full, self._platform.names.is_personal)
        # Until all scans are merged, nobody knows whether the dataset's name holds a known value.
        show = UnreadNames(self._platform, ()).show
        with self._working_on(scan):
            scan.memories[self._platform.steps.index(step)] = step.run(scan.dataset, snapshot, show)
        if step is self.steps_of(scan)[-1]:
            options = self._crawler.connector.read_options(scan.dataset)
            mark_derived(scan.dataset, sample, options, self._platform.masked_by_targets(scan.dataset))
            self._hash(scan, sample)

    def _run_all(self, scan: DatasetScan) -> None:
        self.glance(scan)
        sample = self.sample(scan)
        for step in self.steps_of(scan):
            self.run_step(step, scan, sample)

    def _hash(self, scan: DatasetScan, sample: Batch) -> None:
        whole = self._crawler.connector.crawl
        is_alone = not self._platform.is_cataloged and len(whole.datasets) == 1
        scan.hashes = SampleHashes.of(scan.dataset, sample, whole.listing if is_alone else None)

    @contextmanager
    def _working_on(self, scan: DatasetScan) -> Iterator[None]:
        """Put findings into this scan. After an outage it is not cached, as sound files may look broken."""
        connector = self._crawler.connector
        with connector.working_on(scan.crawl):
            yield
        is_passing = any(problem.transient for problem in scan.crawl.problems.values())
        if is_passing or scan.crawl.is_doubtful or connector.has_failed:
            scan.fingerprint = None


def _is_of_small_files(scan: DatasetScan) -> bool:
    listing = scan.crawl.listing or {}
    return all(file in listing and is_small(scan.dataset, listing[file]) for file in scan.dataset.files)


def _mark_comment_lines(dataset: Dataset, sample: Batch) -> None:
    """Note strays in the fields where a comment line could name someone, so that no metric quotes it."""
    rows = comment_rows(sample.columns, sample.column)
    for path, values in sample.columns.items() if rows else ():
        texts = (values[row].as_py() or "" for row in rows if row < len(values))
        if path[0] != DOCUMENT and any(SCREEN.redacted(text) != text for text in texts):
            dataset.fields[path].set("strays", Property(True, "crawl"))
