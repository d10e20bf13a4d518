"""Spreads a discovery over Dagster's ops, with its samples in the run's encrypted step outputs."""

from functools import cached_property, partial

from catalog_pipeline.catalog.outcomes import CRAWL
from catalog_pipeline.crawl.dataset_scan import DatasetScan, Scanner
from catalog_pipeline.crawl.plan import Plan, plan_crawl
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.lineage.file_runs import start_run
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.step_outputs import StepOutputs
from catalog_pipeline.plugins.pipeline import Step
from catalog_pipeline.runs.crawls import commit_crawl

REFRESH_TAG = "catalog_pipeline/refresh"  # "true" makes a run read unchanged datasets too


def of_format(scans: list[DatasetScan], name: str | None) -> list[DatasetScan]:
    return [scan for scan in scans if name in (None, scan.dataset.format)]


class Stages:
    """The stages of a discovery. Each passes on the changed datasets' scans, and remakes a missing input."""

    def __init__(
        self, platform: Platform, step_outputs: StepOutputs, progress: Progress, refresh: bool = False
    ) -> None:
        # A platform of its own, as a user's plugin may hold the state of one crawl.
        self.platform = Platform(platform.workspace, platform.name)
        self._step_outputs, self._progress, self._refresh = step_outputs, progress, refresh
        # The steps of a crawl share one OpenLineage run, so that it ends once however many of them fail.
        self.run = step_outputs.runs.setdefault(platform.name, start_run(platform, CRAWL))

    @cached_property
    def plan(self) -> Plan:
        """Return the result of Get Metadata and Get Files List, with a glance at each changed dataset."""
        name = f"plan of {self.platform.name}"
        plan: Plan | None = self._step_outputs.get(name)
        if plan is None:
            plan = plan_crawl(self.platform, self._progress, self._refresh)
            self._progress.start(f"Glancing at {self.platform.name}", len(plan.due))
            self._scanner.each(plan.due, Scanner.glance)
            self._step_outputs.put(name, plan)
        return plan

    def data_snapshot(
        self, scans: list[DatasetScan] | None, format_name: str | None = None
    ) -> list[DatasetScan]:
        """Sample the datasets of one format, or of all."""
        scans = of_format(self.plan.due if scans is None else scans, format_name)
        self._progress.start(f"Sampling {self.platform.name}", len(scans))
        self._scanner.each(scans, self._take_sample)
        return scans

    def plugin(self, scans: list[DatasetScan] | None, position: int) -> list[DatasetScan]:
        if scans is None:
            scans = self.plugin(None, position - 1) if position else self.data_snapshot(None)
        step = self.platform.steps[position]
        own = [scan for scan in scans if step in self._scanner.steps_of(scan)]
        self._progress.start(f"Plugin {step.name}", len(own))
        self._scanner.each(own, partial(self._run_plugin, step))
        return scans

    def commit(self, scans: list[DatasetScan] | None) -> tuple[Json, list[Dataset]]:
        """Store the crawl. The datasets that no earlier stage has handed on are scanned first."""
        return commit_crawl(self.platform, self.plan, scans or [], self._progress, self.run)

    def _take_sample(self, scanner: Scanner, scan: DatasetScan) -> None:
        self._step_outputs.put(_sample_names(scan)[0], scanner.sample(scan))

    def _run_plugin(self, step: Step, scanner: Scanner, scan: DatasetScan) -> None:
        sample = next(filter(None, map(self._step_outputs.get, _sample_names(scan))))
        before = dict(sample.columns)
        scanner.run_step(step, scan, sample)
        if sample.columns != before:
            self._step_outputs.put(_sample_names(scan)[0], sample)

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self.platform, self._progress)


def _sample_names(scan: DatasetScan) -> list[str]:
    """Name the sample after each plugin so far, latest first.

    None replaces another, so a plugin can run again on the same sample if its process is killed.
    """
    return [f"{scan.dataset.key} after {plugins}" for plugins in range(len(scan.memories), -1, -1)]
