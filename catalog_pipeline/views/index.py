"""Updates the search index. Saving a dataset only marks it, so that a large run does not wait for this."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from catalog_pipeline.catalog.outcomes import masking_job
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.index import Index
from catalog_pipeline.store.index_entry import Digest, IndexEntry
from catalog_pipeline.store.index_rows import IndexRows
from catalog_pipeline.store.overview import WHOLE, OutcomeParts
from catalog_pipeline.views.summaries import references_of, review_reasons, summary
from catalog_pipeline.workspace.workspace import Workspace

_AUTHOR = "index"
_BATCH = 200  # datasets in one transaction, so that other writers get their turn


@contextmanager
def indexed(workspace: Workspace, platforms: Collection[str]) -> Iterator[Catalog]:
    """Open the catalog for reading, after bringing the index of these platforms up to date."""
    with workspace.store.reading() as catalog:
        if not any(_behind(workspace, catalog, platforms)):
            yield catalog
            return
    update_index(workspace, platforms)
    with workspace.store.reading() as catalog:
        yield catalog


def update_index(workspace: Workspace, platforms: Collection[str]) -> None:
    """Index what has changed on these platforms, so that the next reader need not wait for it."""
    with workspace.store.reading() as catalog:
        keys, maskings = _behind(workspace, catalog, platforms)
    for start in range(0, len(keys), _BATCH):
        with workspace.store.changing(_AUTHOR, "datasets") as catalog:
            claimed = Index(catalog.connection).claim(keys[start : start + _BATCH])
            current = (each for each in catalog.datasets_at(claimed).values() if not each.get("removed"))
            Index(catalog.connection).put(claimed, IndexRows(map(index_entry, current)))
    for platform, job in maskings:
        with workspace.store.changing(_AUTHOR, "copies") as catalog:
            if outcome := catalog.outcome(platform, job):
                OutcomeParts(catalog.connection).put(platform, job, _parts(outcome))


def index_entry(dataset: Dataset) -> IndexEntry:
    return IndexEntry(digest(dataset))


def _behind(
    workspace: Workspace, catalog: Catalog, platforms: Collection[str]
) -> tuple[list[str], list[tuple[str, str]]]:
    jobs = [masking_job(target) for target in workspace.config.masking.targets]
    return Index(catalog.connection).behind(platforms), OutcomeParts(catalog.connection).behind(
        platforms, jobs
    )


def digest(dataset: Dataset) -> Digest:
    """Return what the index keeps of a dataset."""
    reasons = review_reasons(dataset)
    own = summary(dataset, reasons)
    totals = {
        "datasets": 1,
        "fields": own["fields"],
        "personal_datasets": int(own["personal_fields"] > 0),
        "personal_fields": own["personal_fields"],
        "awaiting_review": own["awaiting_review"],
        "issues": own["issues"],
    }
    return Digest(dataset, {"summary": own, "references": references_of(dataset)}, totals, reasons)


def _parts(outcome: Json) -> dict[str, Json]:
    """Return what a masking left uncopied: for each dataset, by its key, and for the whole."""
    parts = {
        copy["dataset"].casefold(): {"failed": copy["failed"], "why_not": copy["why_not"]}
        for copy in outcome["copies"]
    }
    return {**parts, WHOLE: {"problems": len(outcome["problems"])}}
