"""A discovery for the catalog, in three steps that may run apart: plan, scan batches, store.

Only what has changed is read. The scans of the other datasets come from the cache, so the result is that of a
complete crawl. Plans and scans hold real paths, so they travel only encrypted.
"""

import pickle
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from catalog_pipeline.catalog.outcomes import CRAWL
from catalog_pipeline.crawl.commit import Record, StoredCrawl, commit
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.dataset_scan import DatasetScan, Scanner
from catalog_pipeline.crawl.discovery import Discovery, stored_decisions
from catalog_pipeline.crawl.fingerprints import Fingerprints, product
from catalog_pipeline.crawl.personal_names import hide_sampled_names
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.scan_cache import from_entry, to_entry
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import PluginError, safe_message
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.plugins.metrics import may_reveal
from catalog_pipeline.sources.files.path_names import Hidden
from catalog_pipeline.store.crawls import Crawls
from catalog_pipeline.workspace.state_cipher import StateCipher

if TYPE_CHECKING:
    from catalog_pipeline.lineage.file_events import Run

_SCHEMAS = "schemas"  # a cache entry beside those of the datasets, whose names are hashes


@dataclass
class Plan:
    number: int  # among the source's crawls
    crawl: Crawl
    scans: dict[str, DatasetScan]  # of all datasets, by key
    files: dict[str, list[str]]  # as listed: a scan drops those that are broken
    unchanged: set[str]
    held: set[str]  # for the process that commits, as a plugin must see them all
    hidden: Hidden  # the words that were hidden when the datasets got their names
    refresh: bool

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
    with platform.workspace.store.changing(CRAWL, "a crawl begins") as catalog:
        number = Crawls(catalog.connection, platform.name).begin()
    progress.start(f"Listing {platform.name}", 0)
    platform.recall_hidden()
    return _plan(platform, number, Crawl(schemas={} if refresh else known_schemas(platform)), refresh)


def _plan(platform: Platform, number: int, crawl: Crawl, refresh: bool) -> Plan:
    store, cache = platform.workspace.store, StateCipher(platform.workspace)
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
        named = {cache.name_of(key): scan for key, scan in scans.items()}
        unchanged = {
            scan.dataset.key
            for name, entry in sealed
            if (scan := named.get(name)) and cache.open(entry, scan.fingerprint)
        }
    files = {key: scan.dataset.files for key, scan in scans.items()}
    return Plan(number, crawl, scans, files, unchanged, held, platform.names.hidden, refresh)


def scan_batch(platform: Platform, batch: list[DatasetScan], progress: Progress) -> list[DatasetScan]:
    """Scan some datasets of a plan, on any machine. It needs no catalog, and returns no sample."""
    if batch:
        Scanner(platform, progress).run(batch)
    return batch


def store_crawl(
    platform: Platform, plan: Plan, done: Iterable[DatasetScan], progress: Progress, run: "Run | None" = None
) -> StoredCrawl:
    """Put the scans together, and store the result. What no batch has read is read here."""
    cache, read = StateCipher(platform.workspace), {scan.dataset.key: scan for scan in done}
    recalled, lost, stored = _recall(platform, plan, cache)
    missing = [key for key in plan.scans if key not in read and key not in recalled]
    read |= zip(missing, scan_batch(platform, [plan.scans[key] for key in missing], progress), strict=True)
    platform.recall_hidden()
    hide_sampled_names(platform, [*recalled.values(), *read.values()], plan.crawl)
    if platform.names.hidden != plan.hidden:
        return _store_regrouped(platform, plan, read, progress, run)
    sealed = _seal(plan, read, cache)  # before the merge lets the datasets affect each other
    discovery = _discovery(platform, plan.crawl)
    discovery.merge((recalled | read).values())
    again = [key for key in lost if _may_show(discovery, recalled[key].dataset, lost[key], stored.get(key))]
    for scan in scan_batch(platform, [plan.scans[key] for key in again], progress):
        if scan.fingerprint:  # or else it failed, and the next crawl tries again
            for path in scan.dataset.fields.keys() & lost[scan.dataset.key]:
                recalled[scan.dataset.key].dataset.fields[path].metrics = scan.dataset.fields[path].metrics
    kept = set(map(cache.name_of, recalled))
    record = Record(plan.number, sealed, kept, len(read) + len(again), len(recalled) - len(again))
    return commit(discovery, record, run)


def _store_regrouped(
    platform: Platform, old: Plan, read: dict[str, DatasetScan], progress: Progress, run: "Run | None"
) -> StoredCrawl:
    """Sort the same listing into datasets again, as more words are hidden, and keep the unaffected scans."""
    platform = Platform(platform.workspace, platform.name)  # its plugins have seen none of the old names
    plan = _plan(platform, old.number, replace(old.crawl, datasets={}), old.refresh)
    is_read_alike = plan.hidden.in_fields == old.hidden.in_fields
    same = [key for key in read.keys() - plan.held if is_read_alike and plan.files.get(key) == old.files[key]]
    plan.unchanged -= read.keys()
    return store_crawl(platform, plan, [read[key] for key in same], progress, run)


def known_schemas(platform: Platform) -> dict[bytes, Any]:
    """Return `Crawl.schemas` as the last crawl left it."""
    with platform.workspace.store.reading() as catalog:
        sealed = Crawls(catalog.connection, platform.name).cache_entry(_SCHEMAS)
    entry = StateCipher(platform.workspace).open(sealed, product())
    return dict(pickle.loads(entry)) if entry else {}


def _discovery(platform: Platform, crawl: Crawl) -> Discovery:
    return Discovery(platform, platform.connect(crawl), stored_decisions(platform))


def _recall(
    platform: Platform, plan: Plan, cache: StateCipher
) -> tuple[dict[str, DatasetScan], dict[str, list[FieldPath]], dict[str, Dataset]]:
    """Return the cached scans, the fields that have lost their metrics, and the stored datasets."""
    recalled, lost = {}, {}
    with platform.workspace.store.reading() as catalog:
        stored = catalog.datasets_at(sorted(plan.unchanged))
        keys = {cache.name_of(key): key for key in plan.unchanged}
        for name, sealed in Crawls(catalog.connection, platform.name).cache_entries():
            if (key := keys.get(name)) and (entry := cache.open(sealed, plan.scans[key].fingerprint)):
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


def _seal(plan: Plan, read: dict[str, DatasetScan], cache: StateCipher) -> dict[str, bytes]:
    sealed = {_SCHEMAS: cache.seal(pickle.dumps(plan.crawl.schemas), product())}
    for key, scan in read.items():
        try:
            if scan.fingerprint:
                sealed[cache.name_of(key)] = cache.seal(to_entry(scan, plan.files[key]), scan.fingerprint)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            cause = safe_message(error)
            raise PluginError(
                f"what a plugin keeps of {scan.dataset.id} cannot be pickled: {cause}"
            ) from None
    return sealed
