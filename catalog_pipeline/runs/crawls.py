"""Ends a crawl: stores it, and withdraws the copies that its verdicts expose."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from catalog_pipeline.crawl.dataset_scan import DatasetScan
from catalog_pipeline.crawl.plan import Plan, store_crawl
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.withdrawal import withdraw
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json

if TYPE_CHECKING:
    from catalog_pipeline.lineage.file_events import Run


def commit_crawl(
    platform: Platform, plan: Plan, done: Iterable[DatasetScan], progress: Progress, run: "Run | None" = None
) -> tuple[Json, list[Dataset]]:
    """Return the crawl's outcome, and the datasets that differ from before."""
    outcome, changed, datasets = store_crawl(platform, plan, done, progress, run)
    withdrawal = withdraw(platform, datasets)
    outcome["withdrawn"] = len(withdrawal.withdrawn)
    outcome["warnings"] += [{"file": ".", "message": message} for message in withdrawal.warnings]
    return outcome, changed
