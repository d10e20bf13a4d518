"""Search, and the lists of datasets, issues and changes."""

from dataclasses import replace
from typing import Any, Literal

from fastapi import APIRouter, Response

from catalog_pipeline import views
from catalog_pipeline.access.audit import read_audit
from catalog_pipeline.access.principal import Action
from catalog_pipeline.views.masks import CLEAR, MASKED, METHODS, copied_sources
from catalog_pipeline.views.models import Page, page_of
from catalog_pipeline.web.console.pages import PageNumber, window
from catalog_pipeline.web.console.visits import Visit

router = APIRouter()

_CUSTOM_TAG = "tag."
_DATASETS_SHOWN = 5  # above the fields that a search finds
_MASKS = {CLEAR: "In the clear", MASKED: "Masked", **{method: f"Masked: {method}" for method in METHODS}}


@router.get("/search")
def search(visit: Visit, pii: Literal["", "yes", "no"] = "", page: PageNumber = 1) -> Response:
    workspace, platforms, chosen = visit.workspace, visit.platforms(Action.READ), _chosen(visit)
    query = replace(
        _query(visit),
        pii=pii == "yes" if pii else None,
        classification=chosen.get("classification"),
        mask=chosen.get("mask"),
        target=chosen.get("target"),
    )
    has_datasets = query.is_about_datasets and page == 1
    has_copies = not copied_sources(workspace).isdisjoint(platforms)
    return _list_page(
        visit,
        "search.html",
        section="search",
        query=query,
        chosen=chosen,
        found=views.search(workspace, platforms, query, *window(page)),
        datasets=has_datasets and views.datasets(workspace, platforms, 0, _DATASETS_SHOWN, query=query),
        filters=views.filters(workspace, platforms),
        targets={name: name for name in workspace.config.masking.targets if has_copies},
        masks=_MASKS,
    )


@router.get("/datasets")
def datasets(visit: Visit, source: str | None = None, page: PageNumber = 1) -> Response:
    platforms, query = visit.platforms(Action.READ), _query(visit)
    found = views.datasets(visit.workspace, _only(source, platforms), *window(page), query=query)
    return _list_page(
        visit,
        "datasets.html",
        section="datasets",
        query=query,
        chosen=_chosen(visit),
        found=found,
        sources=platforms,
        source=source,
    )


@router.get("/issues")
def issues(visit: Visit, source: str | None = None, page: PageNumber = 1) -> Response:
    platforms = visit.platforms(Action.READ)
    found = views.issues(visit.workspace, _only(source, platforms), *window(page))
    return _list_page(visit, "issues.html", section="issues", found=found, sources=platforms, source=source)


@router.get("/audit")
def audit(visit: Visit, who: str | None = None, page: PageNumber = 1) -> Response:
    visit.principal.require_any(Action.AUDIT)
    entries, total = read_audit(visit.workspace, visit.principal, *window(page), who=who or None)
    return _list_page(
        visit, "audit.html", section="audit", found=page_of(entries, total, *window(page)), who=who
    )


def _list_page(visit: Visit, template: str, found: Page[Any], **context: Any) -> Response:
    """Show a page of a list. A page past its end leads to the last one."""
    if found["offset"] and found["offset"] >= found["total"]:
        url = visit.request.url.include_query_params(page=max(found["total"] - 1, 0) // found["limit"] + 1)
        return visit.redirect(f"{url.path}?{url.query}")
    return visit.page(template, found=found, **context)


def _only(source: str | None, platforms: list[str]) -> list[str]:
    return [name for name in platforms if not source or name == source]


def _chosen(visit: Visit) -> dict[str, str]:
    """Return the filters that the address gives."""
    given = visit.request.query_params.items()
    return {name: value for name, value in given if value and name not in ("q", "page")}


def _query(visit: Visit) -> views.Query:
    """Return what the address seeks in fields and datasets alike."""
    chosen = _chosen(visit)
    return views.Query(
        text=visit.request.query_params.get("q", ""),
        source=chosen.get("source"),
        owner=chosen.get("owner"),
        tag=chosen.get("tag"),
        custom_tags={
            name.removeprefix(_CUSTOM_TAG): value
            for name, value in chosen.items()
            if name.startswith(_CUSTOM_TAG)
        },
    )
