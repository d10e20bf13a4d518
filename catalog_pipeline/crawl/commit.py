"""Keeps the catalog in step with crawls and with people's decisions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from catalog_pipeline.catalog.outcomes import CRAWL
from catalog_pipeline.catalog.pending_withdrawals import save_and_schedule
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.discovery import Discovery
from catalog_pipeline.crawl.drift import drift_check, update_drift_check
from catalog_pipeline.crawl.notes import hide_personal_paths, notes_json
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.model.fields import FieldType, Property
from catalog_pipeline.model.serial import Json
from catalog_pipeline.plugins.key_groups import link_fields
from catalog_pipeline.plugins.metrics import withhold_values
from catalog_pipeline.sources.files.layout import without_digits
from catalog_pipeline.workspace.source import HIDDEN_WORDS

if TYPE_CHECKING:
    from catalog_pipeline.lineage.file_events import Run
    from catalog_pipeline.store.catalog import Changes

_SUPERSEDED = "a crawl that began later has been stored already, so this one was not"


@dataclass
class Record:
    """The cache entries and counts that are stored with a crawl, beside its datasets."""

    number: int  # among the source's crawls
    cache_entries: Mapping[str, bytes]  # the new ones
    kept: Collection[str]  # the names of older cache entries that still hold
    read: int
    unchanged: int


class StoredCrawl(NamedTuple):
    outcome: Json
    changed: list[Dataset]  # those that differ from before
    datasets: list[Dataset]  # all of the source, removed ones too


def commit(discovery: Discovery, record: Record, run: "Run | None") -> StoredCrawl:
    """Store a crawl in one transaction."""
    from catalog_pipeline.catalog.schema_text_purge import purge_schema_text
    from catalog_pipeline.lineage.file_runs import end_crawl, start_run
    from catalog_pipeline.store.crawls import Crawls

    platform, crawl = discovery.platform, discovery.crawl
    discovery.warn_of_unused_settings()
    with platform.workspace.store.changing("crawler", f"crawl of {platform.name}") as catalog:
        purge_schema_text(catalog)
        crawls = Crawls(catalog.connection, platform.name)
        is_newest = crawls.claim(record.number)
        stored = catalog.datasets(platform.name, with_removed=True)
        found, changed = _compare(discovery, catalog, stored) if is_newest else ([], [])
        new_versions = save_and_schedule(platform, catalog, changed, stored)
        outcome = {
            "complete": crawl.complete,
            "datasets": len(found),
            "read": record.read,
            "unchanged": record.unchanged,
            "new_versions": new_versions,
            **notes_json(platform, crawl),
        }
        if is_newest:
            crawls.remember(record.cache_entries, {*record.kept, HIDDEN_WORDS})
            catalog.record_outcome(platform.name, CRAWL, outcome)
        else:
            outcome |= {
                "superseded": True,
                "problems": [],
                "warnings": [{"file": ".", "message": _SUPERSEDED}],
            }
        end_crawl(platform, catalog, run or start_run(platform, CRAWL), found, outcome)
    return StoredCrawl(outcome, changed, [*(stored | {each.key: each for each in changed}).values()])


def reapply_decisions(platform: Platform, catalog: "Changes") -> list[Dataset]:
    """Apply today's decisions and configuration to the stored datasets, with no crawl."""
    platform.recall_hidden(catalog)
    decisions = catalog.decisions()
    stored = catalog.datasets(platform.name, with_removed=True)
    datasets = [each.editable() for each in stored.values()]
    for dataset in datasets:
        platform.apply_decisions(dataset, decisions.get(dataset.key, ()))
    link_fields(platform, datasets)
    for dataset in datasets:
        dataset.files = platform.shown(dataset).files
        update_drift_check(stored[dataset.key], dataset)
    if any(dataset.files != stored[dataset.key].files for dataset in datasets):
        hide_personal_paths(platform, catalog, datasets)
    save_and_schedule(platform, catalog, [each for each in datasets if each != stored[each.key]], stored)
    return datasets


def _compare(
    discovery: Discovery, catalog: "Changes", stored: dict[str, Dataset]
) -> tuple[list[Dataset], list[Dataset]]:
    """Return the datasets that were found, and those that differ from the stored ones."""
    platform, crawl, decisions = discovery.platform, discovery.crawl, catalog.decisions()
    crawl.unread |= _in_unopened(platform, crawl, stored)
    found = [] if _came_back_empty(discovery, stored) else discovery.datasets
    for dataset in found:
        if old := stored.get(dataset.key):
            discovery.carry_over(old, dataset)
            dataset.version = old.version
        platform.apply_decisions(dataset, decisions.get(dataset.key, ()), old)
    if found:
        discovery.link_with(stored.values())
    for dataset in found:
        dataset.checks.append(drift_check(stored.get(dataset.key), dataset))
    current = [platform.shown(dataset) for dataset in found] + _removed(crawl, stored)
    return found, [dataset for dataset in current if dataset != stored.get(dataset.key)]


def _in_unopened(platform: Platform, crawl: Crawl, stored: dict[str, Dataset]) -> set[str]:
    """Return the keys of the datasets that a broken container held, or that its earlier deliveries did."""
    places = tuple(without_digits(platform.names.show(path)) + "/" for path in crawl.unopened)
    return {
        key
        for key, dataset in (stored.items() if places else ())
        if "./" in places or any(without_digits(file).startswith(places) for file in dataset.files)
    }


def _came_back_empty(discovery: Discovery, stored: dict[str, Dataset]) -> bool:
    """Mark the crawl incomplete if all parts are gone, as an unmounted share looks like an empty folder."""
    crawl = discovery.crawl
    live = [dataset for dataset in stored.values() if not dataset.get("removed")]
    had_files = any(dataset.files for dataset in live)
    has_files = bool(crawl.unread) or any(dataset.files for dataset in crawl.datasets.values())
    known = {file for dataset in live for file in dataset.files}
    has_files |= bool(crawl.refused_folders) or not known.isdisjoint(crawl.listing or ())  # refused ones
    if not live or has_files or (crawl.datasets and not had_files):
        return False
    if crawl.complete:  # an incomplete one already has a problem that says why
        kind = discovery.connector.parts_name
        message = f"no {kind} where there were some: the crawl is incomplete, nothing was deleted"
        crawl.complete, crawl.problems["."] = False, Problem(".", message)
    return True


def _removed(crawl: Crawl, stored: dict[str, Dataset]) -> list[Dataset]:
    keys = stored.keys() - crawl.datasets.keys() - crawl.unread if crawl.complete else ()
    gone = [replace(stored[key].editable(), properties=dict(stored[key].properties)) for key in sorted(keys)]
    for dataset in gone:
        dataset.set("removed", Property(True, CRAWL))
        # Its texts can no longer be searched for the values that become known later.
        for node in (each for each in dataset.leaves if each.type in (FieldType.STRING, FieldType.MIXED)):
            withhold_values(node)
    return gone
