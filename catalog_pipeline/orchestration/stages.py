"""A discovery in stages, with its samples in the spool. A stage that lacks its input makes it again."""

from collections.abc import Sequence

from catalog_pipeline.crawl.source import Crawl
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.orchestration.spool import Spool
from catalog_pipeline.workspace.cataloging import CRAWL
from catalog_pipeline.workspace.discovery import Discovery, stored_decisions
from catalog_pipeline.workspace.lineage.file_runs import start_run
from catalog_pipeline.workspace.platforms import Platform


class Stages:
    def __init__(self, platform: Platform, spool: Spool, progress: Progress) -> None:
        # A platform of its own, as plugins hold the state of one crawl.
        self.platform = Platform(platform.workspace, platform.name)
        self._spool, self._progress = spool, progress
        self._decisions_of = stored_decisions(platform)
        # OpenLineage's. The steps of a crawl share one, so that it ends once however many of them fail.
        self.run = spool.runs.setdefault(platform.name, start_run(platform, CRAWL))

    def discovery(self, crawl: Crawl | None) -> Discovery:
        return Discovery(self.platform, self._decisions_of, crawl, self._progress)

    def metadata(self) -> Crawl:
        self._progress.start(f"Listing {self.platform.name}", 0)
        discovery = self.discovery(None)
        discovery.crawler.get_metadata()
        return discovery.crawl

    def files_list(self, crawl: Crawl | None) -> Crawl:
        discovery = self.discovery(crawl or self.metadata())
        discovery.get_files_list()
        return discovery.crawl

    def data_snapshot(self, crawl: Crawl | None, format_name: str | None = None) -> Crawl:
        """Of the datasets of one format, or of all."""
        discovery = self.discovery(crawl or self._listed_again())
        if format_name:
            discovery.crawl.datasets = {d.key: d for d in discovery.datasets if d.format == format_name}
        self._progress.start(f"Sampling {self.platform.name}", len(discovery.datasets))
        for dataset in discovery.datasets:
            self._spool.put(dataset.key, discovery.get_data_snapshot(dataset))
            self._progress.advance(1)
        return discovery.crawl

    def after_plugins(self, crawl: Crawl | None, count: int) -> Crawl:
        """The crawl as it stands once so many plugins have run: the one given, if there is one."""
        if crawl:
            return crawl
        return self.plugin(None, count - 1) if count else self.data_snapshot(None)

    def plugin(self, crawl: Crawl | None, position: int) -> Crawl:
        discovery = self.discovery(self.after_plugins(crawl, position))
        step = self.platform.steps[position]
        datasets: Sequence[Dataset] = discovery.datasets_of(step)
        self._progress.start(f"Plugin {step.name}", len(datasets))
        for dataset in datasets:
            sample = self._spool.get(dataset.key)
            before = dict(sample.columns)
            discovery.run_step(step, dataset, sample)
            if sample.columns != before:
                self._spool.put(dataset.key, sample)
            self._progress.advance(1)
        step.finish(datasets)
        return discovery.crawl

    def _listed_again(self) -> Crawl:
        """Once for the ops of all formats."""
        name = f"{self.platform.name} listed again"
        if (crawl := self._spool.get(name)) is None:
            self._spool.put(name, crawl := self.files_list(None))
        assert isinstance(crawl, Crawl)
        return crawl


def merged(parts: Sequence[Crawl]) -> Crawl:
    whole = Crawl(listing=parts[0].listing, complete=all(part.complete for part in parts))
    for part in parts:
        whole.datasets |= part.datasets
        whole.problems |= part.problems
        whole.warnings |= part.warnings
        whole.unread |= part.unread
    return whole
