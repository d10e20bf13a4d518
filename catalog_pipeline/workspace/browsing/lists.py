"""Paged lists of fields, datasets and issues, in the order of the datasets' ids."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.store import search as finding
from catalog_pipeline.store.search import Query
from catalog_pipeline.workspace.browsing.dataset import find
from catalog_pipeline.workspace.browsing.describing import facts, issues_of, mapped, summary
from catalog_pipeline.workspace.browsing.shapes import Count, DatasetSummary, Filters, Hit, Issue, Item, Page
from catalog_pipeline.workspace.workspace import Workspace

PAGE = 50


def search(
    workspace: Workspace, platforms: Collection[str], query: Query, offset: int = 0, limit: int = PAGE
) -> Page[Hit]:
    seen = {each.id: each for each in current(workspace, platforms) if query.source in (None, each.platform)}
    with workspace.store.reading() as catalog:
        found = finding.search(catalog, query)
        for key, value in query.custom_tags.items():
            tagged = finding.search(catalog, replace(query, tag=f"{key}={value}"))
            found = [each for each in found if each in tagged]
    hits: list[Hit] = [
        {**facts(node), "dataset": id, "source": seen[id].platform, "owners": seen[id].get("owners", [])}
        for id, node in found
        if id in seen
    ]
    return _page(hits, offset, limit)


def review_queue(
    workspace: Workspace,
    platforms: Collection[str],
    offset: int = 0,
    limit: int = PAGE,
    *,
    source: str | None = None,
    dataset: str | None = None,
    why: str | None = None,
) -> Page[Hit]:
    hits = search(workspace, platforms, Query(source=source), 0, 1 << 30)["items"]
    hits = [
        hit for hit in hits if hit["why"] and why in (None, hit["why"]) and dataset in (None, hit["dataset"])
    ]
    return _page(hits, offset, limit)


def filters(workspace: Workspace, platforms: Collection[str]) -> Filters:
    leaves = [(each, node) for each in current(workspace, platforms) for node in each.leaves]
    tags = [
        tag for each, node in leaves for tag in (each.get("custom_tags", {}) | node.get("tags", {})).items()
    ]
    values = {key: counts(value for name, value in tags if name == key) for key in sorted(dict(tags))}
    return {
        "sources": counts(each.platform for each, _ in leaves),
        "owners": counts(name for each, _ in leaves for name in mapped(each).get("owners", ())),
        "tags": counts(name for each, _ in leaves for name in mapped(each).get("tags", ())),
        "classifications": counts(node.classification for _, node in leaves),
        "custom_tags": [{"key": key, "values": found, "is_text": False} for key, found in values.items()],
        "reasons": counts(facts(node)["why"] for _, node in leaves),
    }


def datasets(
    workspace: Workspace,
    platforms: Collection[str],
    offset: int = 0,
    limit: int = PAGE,
    *,
    source: str | None = None,
) -> Page[DatasetSummary]:
    found = [summary(each) for each in current(workspace, platforms) if source in (None, each.platform)]
    return _page(found, offset, limit)


def issues(
    workspace: Workspace,
    platforms: Collection[str],
    offset: int = 0,
    limit: int = PAGE,
    *,
    source: str | None = None,
    dataset: str | None = None,
) -> Page[Issue]:
    """Failed checks, and the quality issues of mappings."""
    with workspace.store.reading() as catalog:
        chosen = [] if dataset is None else [find(catalog, platforms, dataset)]
    chosen = [each for each in chosen or current(workspace, platforms) if source in (None, each.platform)]
    return _page([issue for each in chosen for issue in issues_of(each)], offset, limit)


def current(workspace: Workspace, platforms: Collection[str]) -> list[Dataset]:
    with workspace.store.reading() as catalog:
        return [each for each in catalog.datasets().values() if each.platform in platforms]


def counts(values: Iterable[str | None]) -> list[Count]:
    return [{"value": value, "count": count} for value, count in Counter(values).most_common() if value]


def _page(items: list[Item], offset: int, limit: int) -> Page[Item]:
    return {
        "items": items[offset : offset + limit],
        "offset": offset,
        "limit": limit,
        "total": len(items),
        "is_total_exact": True,
        "has_more": len(items) > offset + limit,
    }
