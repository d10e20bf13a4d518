"""Paged lists of fields, datasets and issues. Their order is that of the datasets, then of the fields."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import accumulate
from typing import TypeVar

from catalog_pipeline.catalog.lookup import reading
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store import index_terms as terms
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.overview import Summaries
from catalog_pipeline.store.query import Query
from catalog_pipeline.store.search import fields_at
from catalog_pipeline.views.dataset import find
from catalog_pipeline.views.exposed_copies import exposed_copies
from catalog_pipeline.views.failures import run_failures
from catalog_pipeline.views.index import indexed
from catalog_pipeline.views.matches import Matches, hit
from catalog_pipeline.views.models import (
    Count,
    CustomTag,
    DatasetSummary,
    Filters,
    Hit,
    Issue,
    Item,
    Page,
    SearchHit,
    page_of,
)
from catalog_pipeline.views.page_models import Failure
from catalog_pipeline.views.summaries import issues_of
from catalog_pipeline.workspace.workspace import Workspace

PAGE = 50
MOST_COUNTED = 500  # or as far as the page that is asked for
MOST_CHOICES = 500  # for one filter: the most frequent

_FURTHEST = 1 << 30  # databases refuse offsets that are too large

Key = TypeVar("Key")


def search(
    workspace: Workspace, platforms: Collection[str], query: Query, offset: int = 0, limit: int = PAGE
) -> Page[SearchHit]:
    with indexed(workspace, platforms) as catalog:
        matches = Matches(workspace, catalog, platforms, query)
        return _counted_page(matches.places, matches.hits, offset, limit)


def search_all(workspace: Workspace, query: Query, only_datasets: bool = False) -> Json:
    """Return every matching field and dataset in the catalog, for whoever may open the store itself."""
    with reading(workspace) as catalog:
        platforms = catalog.platforms()
    with indexed(workspace, platforms) as catalog:
        matches = Matches(workspace, catalog, platforms, query)
        keys = matches.dataset_keys() if only_datasets or query.is_about_datasets else []
        places = [] if only_datasets else matches.places()
        return {"fields": matches.hits(places), "datasets": matches.datasets(keys)}


def review_queue(
    workspace: Workspace,
    platforms: Collection[str],
    offset: int = 0,
    limit: int = PAGE,
    *,
    dataset: str | None = None,
    why: str | None = None,
) -> Page[Hit]:
    with indexed(workspace, platforms) as catalog:
        key = None if dataset is None else find(catalog, platforms, dataset).key
        matches = Matches(workspace, catalog, platforms, Query(awaits_review=True, why=why))
        return _counted_page(
            partial(matches.places, dataset=key),
            lambda places: [hit(dataset, node) for _, dataset, node in fields_at(catalog, places)],
            offset,
            limit,
        )


def filters(workspace: Workspace, platforms: Collection[str]) -> Filters:
    with indexed(workspace, platforms) as catalog:
        summaries = Summaries(catalog.connection, platforms)

        def choices(kind: str) -> list[Count]:
            return _choices(summaries.counts(kind, MOST_CHOICES))

        return {
            "sources": counts(dict(sorted(summaries.counts(terms.SOURCE, MOST_CHOICES).items()))),
            "owners": choices(terms.OWNER),
            "tags": choices(terms.TAG),
            "classifications": choices(terms.CLASSIFICATION),
            "custom_tags": [_custom_tag(summaries, key["value"]) for key in choices(terms.CUSTOM_TAG)],
            "reasons": choices(terms.WHY),
        }


def datasets(
    workspace: Workspace,
    platforms: Collection[str],
    offset: int = 0,
    limit: int = PAGE,
    *,
    query: Query | None = None,
) -> Page[DatasetSummary]:
    """Return all datasets, or those that have the query's words, owner and tags themselves."""
    with indexed(workspace, platforms) as catalog:
        if query and query.is_about_datasets:
            matches = Matches(workspace, catalog, platforms, query)
            return _counted_page(matches.dataset_keys, matches.datasets, offset, limit)
        summaries = Summaries(catalog.connection, platforms)
        items = [each["summary"] for each in summaries.page(min(offset, _FURTHEST), limit)]
        return page_of(items, _total(summaries, "datasets"), offset, limit)


def issues(
    workspace: Workspace,
    platforms: Collection[str],
    offset: int = 0,
    limit: int = PAGE,
    *,
    dataset: str | None = None,
) -> Page[Issue]:
    """Return all that is failing: exposed copies, what the last runs met, and then checks and mappings."""
    if dataset is not None:
        with workspace.store.reading() as catalog:
            found = issues_of(find(catalog, platforms, dataset))
        return page_of(found[offset : offset + limit], len(found), offset, limit)
    exposed = exposed_copies(workspace, platforms)
    with indexed(workspace, platforms) as catalog:
        failures = exposed + run_failures(workspace, catalog, platforms)
        items = [_issue(failure) for failure in failures[offset : offset + limit]]
        items += issues_from(catalog, platforms, max(offset - len(failures), 0), limit - len(items))
        total = len(failures) + _total(Summaries(catalog.connection, platforms), "issues")
        return page_of(items, total, offset, limit)


def issues_from(catalog: Catalog, platforms: Collection[str], offset: int, limit: int) -> list[Issue]:
    """Return one page of issues, reading only the datasets that have an issue on it."""
    end = min(offset + limit, _FURTHEST)
    sizes = Summaries(catalog.connection, platforms).with_issues(end)
    starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
    keys = [key for key, start in starts.items() if offset - sizes[key] < start < end]
    outlines = catalog.datasets_at(keys, with_fields=False)
    return [
        issue
        for key in keys
        for place, issue in enumerate(issues_of(outlines[key]), starts[key])
        if offset <= place < end
    ]


def counts(amounts: Mapping[str, int]) -> list[Count]:
    return [{"value": value, "count": count} for value, count in amounts.items()]


def _choices(amounts: Mapping[str, int]) -> list[Count]:
    """Return a filter's options in order. Those that differ only in letter case match alike, and are one."""
    spellings: dict[str, str] = {}
    summed: Counter[str] = Counter()
    for value, amount in sorted(amounts.items()):
        summed[spellings.setdefault(value.casefold(), value)] += amount
    return counts(summed)


def _custom_tag(summaries: Summaries, key: str) -> CustomTag:
    is_text = summaries.is_text(key)
    return {"key": key, "values": [] if is_text else _choices(summaries.tag_values(key)), "is_text": is_text}


def _counted_page(
    first: Callable[[int], list[Key]], load: Callable[[list[Key]], list[Item]], offset: int, limit: int
) -> Page[Item]:
    """Return a page and a capped total. `first(n)` finds the first n keys, and `load` reads their items."""
    most = min(max(MOST_COUNTED, offset + limit), _FURTHEST)
    found = first(most + 1)
    items = load(found[offset : offset + limit])
    return page_of(items, min(len(found), most), offset, limit, is_exact=len(found) <= most)


def _issue(failure: Failure) -> Issue:
    return {
        "source": failure["source"],
        "dataset": failure["dataset"],
        "kind": failure["kind"],
        "name": failure["place"],
        "field": None,
        "message": failure["message"],
    }


def _total(summaries: Summaries, name: str) -> int:
    return sum(totals[name] for totals in summaries.totals().values())
