"""A discovery for the catalog, in three steps that may run apart: plan, scan batches, store.

Only what has changed is read. The scans of the other datasets come from the cache, so the result is that of a
complete crawl. Plans and scans hold real paths, so they travel only encrypted.
"""

import pickle
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from catalog_pipeline.catalog.outcomes import CRAWL
from catalog_pipeline.crawl.commit import Record, StoredCrawl, commit
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.dataset_scan import DatasetScan, Scanner
from catalog_pipeline.crawl.discovery import Discovery, stored_decisions
from catalog_pipeline.crawl.fingerprints import Fingerprints, product
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.scan_cache import ScanCache, from_entry, to_entry
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import PluginError, safe_message
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.plugins.metrics import may_reveal
from catalog_pipeline.store.crawls import Crawls

if TYPE_CHECKING:
    from catalog_pipeline.lineage.file_events import Run

_SCHEMAS = "schemas"  # a cache entry beside those of the datasets, whose keys all hold a slash


@dataclass
class Plan:
    number: int  # among the source's crawls
    crawl: Crawl
    scans: dict[str, DatasetScan]  # of all datasets, by key
    files: dict[str, list[str]]  # as listed: a scan drops those that are broken
    unchanged: set[str]
    held: set[str]  # for the process that commits, as a plugin must see them all

    @property
    def due(self) -> list[DatasetScan]:
        return [
            scan for key, scan in self.scans.items() if key not in self.unchanged and key not in self.held
        ]

    @property
    def figures(self) -> dict[str, int]:
        files = sum(map(len, self.files.values()))
        return {"datasets": len(self.scans), "files": files, "unchanged": len(self.unchanged)}

    def batches(self, files: int = 200) -> list[list[DatasetScan]]:
        """Cut the due scans into batches of about so many files. A dataset is never split."""
        batches: list[list[DatasetScan]] = []
        room = 0
        for scan in self.due:
            if room <= 0:
                batches.append([])
                room = files
            batches[-1].append(scan)
            room -= max(1, len(scan.dataset.files))
        return batches


def plan_crawl(platform: Platform, progress: Progress, refresh: bool = False) -> Plan:
    """List the source, and decide what has changed. With `refresh`, everything has."""
    store, cache = platform.workspace.store, ScanCache(platform.workspace)
    with store.changing(CRAWL, "a crawl begins") as catalog:
        number = Crawls(catalog.connection, platform.name).begin()
    progress.start(f"Listing {platform.name}", 0)
    crawl = Crawl(schemas={} if refresh else known_schemas(platform))
    discovery = _discovery(platform, crawl)
    scans = {scan.dataset.key: scan for scan in discovery.plan()}
    for gone in crawl.schemas.keys() - map(discovery.connector.mark, crawl.listing or ()):
        del crawl.schemas[gone]
    held = {key for key in scans if any(step.must_see_all for step in platform.steps_of(scans[key].dataset))}
    fingerprints = Fingerprints(platform, crawl)
    for key in scans.keys() - held:
        scans[key].fingerprint = fingerprints.of(scans[key])
    with store.reading() as catalog:
        sealed = () if refresh else Crawls(catalog.connection, platform.name).cache_entries()
        unchanged = {
            key for key, entry in sealed if key in scans and cache.open(entry, scans[key].fingerprint)
        }
    files = {key: scan.dataset.files for key, scan in scans.items()}
    return Plan(number, crawl, scans, files, unchanged, held)


def scan_batch(platform: Platform, batch: list[DatasetScan], progress: Progress) -> list[DatasetScan]:
    """Scan some datasets of a plan, on any machine. It needs no catalog, and returns no sample."""
    if batch:
        Scanner(platform, progress).run(batch)
    return batch


def store_crawl(
    platform: Platform, plan: Plan, done: Iterable[DatasetScan], progress: Progress, run: "Run | None" = None
) -> StoredCrawl:
    """Put the scans together, and store the result. What no batch has read is read here."""
    cache, read = ScanCache(platform.workspace), {scan.dataset.key: scan for scan in done}
    recalled, lost, stored = _recall(platform, plan, cache)
    missing = [key for key in plan.scans if key not in read and key not in recalled]
    read |= zip(missing, scan_batch(platform, [plan.scans[key] for key in missing], progress), strict=True)
    sealed = _seal(plan, read, cache)  # before the merge lets the datasets affect each other
    discovery = _discovery(platform, plan.crawl)
    discovery.merge((recalled | read).values())
    again = [key for key in lost if _may_show(discovery, recalled[key].dataset, lost[key], stored.get(key))]
    for scan in scan_batch(platform, [plan.scans[key] for key in again], progress):
        if scan.fingerprint:  # or else it failed, and the next crawl tries again
            for path in scan.dataset.fields.keys() & lost[scan.dataset.key]:
                recalled[scan.dataset.key].dataset.fields[path].metrics = scan.dataset.fields[path].metrics
    record = Record(plan.number, sealed, recalled.keys(), len(read) + len(again), len(recalled) - len(again))
    return commit(discovery, record, run)


def known_schemas(platform: Platform) -> dict[bytes, Any]:
    """Return `Crawl.schemas` as the last crawl left it."""
    with platform.workspace.store.reading() as catalog:
        sealed = Crawls(catalog.connection, platform.name).cache_entry(_SCHEMAS)
    entry = ScanCache(platform.workspace).open(sealed, product())
    return dict(pickle.loads(entry)) if entry else {}


def _discovery(platform: Platform, crawl: Crawl) -> Discovery:
    return Discovery(platform, platform.connect(crawl), stored_decisions(platform))


def _recall(
    platform: Platform, plan: Plan, cache: ScanCache
) -> tuple[dict[str, DatasetScan], dict[str, list[FieldPath]], dict[str, Dataset]]:
    """Return the cached scans, the fields that have lost their metrics, and the stored datasets."""
    recalled, lost = {}, {}
    with platform.workspace.store.reading() as catalog:
        stored = catalog.datasets_at(sorted(plan.unchanged))
        for key, sealed in Crawls(catalog.connection, platform.name).cache_entries():
            if key in plan.unchanged and (entry := cache.open(sealed, plan.scans[key].fingerprint)):
                recalled[key], lost[key] = from_entry(entry, plan.files[key], stored.get(key))
    return recalled, lost, stored


def _may_show(discovery: Discovery, dataset: Dataset, paths: list[FieldPath], stored: Dataset | None) -> bool:
    """Tell whether a field whose values were purged stops being personal, so that it must be read again."""
    if not any(may_reveal(dataset.fields[path]) for path in paths):
        return False
    trial = deepcopy(dataset)
    if stored:
        discovery.carry_over(stored, trial)
    discovery.platform.apply_decisions(trial, discovery.decisions_of(trial))
    return any(may_reveal(trial.fields[path]) for path in paths)


def _seal(plan: Plan, read: dict[str, DatasetScan], cache: ScanCache) -> dict[str, bytes]:
    sealed = {_SCHEMAS: cache.seal(pickle.dumps(plan.crawl.schemas), product())}
    for key, scan in read.items():
        try:
            if scan.fingerprint:
                sealed[key] = cache.seal(to_entry(scan, plan.files[key]), scan.fingerprint)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            cause = safe_message(error)
            raise PluginError(
                f"what a plugin keeps of {scan.dataset.id} cannot be pickled: {cause}"
            ) from None
    return sealed
