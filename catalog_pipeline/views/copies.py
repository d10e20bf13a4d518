"""Describes masked copies from the receipts in their targets, rather than from the last run."""

from collections.abc import Collection, Mapping
from typing import Literal, cast

from catalog_pipeline.catalog.outcomes import masking_job
from catalog_pipeline.catalog.pending_withdrawals import pending_withdrawals
from catalog_pipeline.crawl.notes import file_namer
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.inventory import DatasetCopies, group_by_dataset, inventory, stored_copies
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import CatalogError
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.overview import WHOLE, OutcomeParts
from catalog_pipeline.views.models import Treatment
from catalog_pipeline.views.page_models import Copy, Masked, Orphans, PendingWithdrawal
from catalog_pipeline.views.summaries import moment
from catalog_pipeline.workspace.workspace import Workspace

_FILES_SHOWN = 100


def dataset_copy(platform: Platform, dataset: Dataset, target: str, plan: Mapping[str, Treatment]) -> Copy:
    """Describe a dataset's copies in one target. Where there are none, the columns are today's plan."""
    copies, error = DatasetCopies(), None
    try:
        copies = inventory(platform, target, [dataset])[dataset.key]
    except CatalogError as failure:
        error = str(failure)
    with platform.workspace.store.reading() as catalog:
        parts, job = OutcomeParts(catalog.connection), masking_job(target)
        last_run = parts.get(dataset.platform, job, dataset.key, parts.times(dataset.platform).get(job))
    treatments = {path: how._asdict() for path, how in copies.treatments().items()} or plan
    orphans = _orphans(dataset, copies)
    return {
        "target": target,
        "state": "unknown" if error else _state(dataset, copies),
        "error": error,
        "at": moment(copies.made_at) if copies.made_at else None,
        "why_not": last_run.get("why_not"),
        "files": len(copies.files),
        "failed": last_run.get("failed", 0),
        "records": copies.records,
        "stale": len(copies.stale),
        "exposed": len(copies.exposed),
        "orphans": list(map(file_namer(platform, [dataset]), orphans[:_FILES_SHOWN])),
        "orphan_count": len(orphans),
        "no_longer_joining": list(map(file_namer(platform, [dataset]), _no_longer_joining(orphans, copies))),
        "replaced": copies.replaced,
        "columns": [
            {"source": path, "copy": path, "action": how["action"], "mask": how["mask"]}
            for path, how in treatments.items()
        ],
    }


def source_copies(platform: Platform, target: str) -> Masked:
    """Sum up a source's copies in one target."""
    found, error = dict[str, DatasetCopies](), None
    try:
        found = group_by_dataset(stored_copies(platform, target))
    except CatalogError as failure:
        error = str(failure)
    with platform.workspace.store.reading() as catalog:
        parts, job = OutcomeParts(catalog.connection), masking_job(target)
        ran_at = parts.times(platform.name).get(job)
        failed = parts.get(platform.name, job, WHOLE, ran_at).get("problems", 0)
        orphans = _all_orphans(platform, catalog, found)
    at = max(filter(None, (ran_at, *(each.made_at for each in found.values()))), default=None)
    treatments = (how for each in found.values() for how in each.treatments().values())
    return {
        "source": platform.name,
        "target": target,
        "error": error,
        "at": moment(at) if at else None,
        "datasets": len(found),
        "files": sum(len(each.files) for each in found.values()),
        "records": sum(each.records for each in found.values()),
        "masked_fields": sum(how.action == "mask" for how in treatments),
        "failed": failed,
        "orphans": orphans,
    }


def source_withdrawals(workspace: Workspace, platforms: Collection[str]) -> list[PendingWithdrawal]:
    """Return the pending withdrawals of those platforms that are sources."""
    sources = [Platform(workspace, name) for name in workspace.config.sources if name in platforms]
    with workspace.store.reading() as catalog:
        pending = [each for source in sources for each in pending_withdrawals(source, catalog)]
    return [cast(PendingWithdrawal, each._asdict()) for each in pending]


def _all_orphans(platform: Platform, catalog: Catalog, found: Mapping[str, DatasetCopies]) -> list[Orphans]:
    outlines = catalog.datasets_at(list(found), with_fields=False)
    files = {key: names for key, each in outlines.items() if (names := _orphans(each, found[key]))}
    show = file_namer(platform, catalog.datasets_at(list(files)).values())
    return [
        {
            "dataset": outlines[key].id,
            "files": list(map(show, names[:_FILES_SHOWN])),
            "count": len(names),
            "no_longer_joining": list(map(show, _no_longer_joining(names, found[key]))),
        }
        for key, names in files.items()
    ]


def _orphans(dataset: Dataset, copies: DatasetCopies) -> list[str]:
    """Return the copies whose originals are gone. All of a removed dataset's are, even if not yet marked."""
    return copies.files if dataset.get("removed") else copies.orphans


def _no_longer_joining(orphans: list[str], copies: DatasetCopies) -> list[str]:
    return sorted({*orphans} & {*copies.with_old_masks})[:_FILES_SHOWN]


def _state(dataset: Dataset, copies: DatasetCopies) -> Literal["current", "outdated", "missing"]:
    if not copies.files:
        return "missing"
    originals = 0 if dataset.get("removed") else len(dataset.files)
    lacks_copies = sum(not receipt.is_orphan for receipt in copies.receipts) < originals
    return "outdated" if copies.stale or lacks_copies else "current"
