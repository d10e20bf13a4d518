"""Datasets and search. An id may hold any character, so it goes in the query."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, Query

from catalog_pipeline import views
from catalog_pipeline.access.errors import FieldError
from catalog_pipeline.access.principal import Action
from catalog_pipeline.views import models, page_models, versions
from catalog_pipeline.views.models import Page
from catalog_pipeline.web.api.guard import Caller, Here, guarded_router, needs
from catalog_pipeline.web.api.models import Filled, Paging, Text

router = guarded_router("/api/v1", "Datasets")

_READ = needs(Action.READ)


def _platforms(
    caller: Caller, source: Annotated[Filled | None, Query(description="A source or registry.")] = None
) -> list[str]:
    if source is None:
        return caller.platforms(Action.READ)
    caller.require(Action.READ, source)
    return [source]


def _id(caller: Caller, id: Annotated[Filled, Query(examples=["partners/main/customers.csv"])]) -> str:
    caller.require(Action.READ, id.partition("/")[0])
    return id


def _any_id(caller: Caller, dataset: Annotated[Filled | None, Query(description="An id.")] = None) -> Any:
    return dataset and _id(caller, dataset)


def _sought(
    q: Annotated[Text, Query(description="Words, all of which must occur.")] = "",
    owner: Filled | None = None,
    tag: Filled | None = None,
    custom_tag: Annotated[list[Filled] | None, Query(description="KEY=VALUE.", max_length=20)] = None,
) -> views.Query:
    return views.Query(text=q, owner=owner, tag=tag, custom_tags=_pairs(custom_tag or []))


Platforms = Annotated[list[str], Depends(_platforms)]
Id = Annotated[str, Depends(_id)]
AnyId = Annotated[str | None, Depends(_any_id)]
Sought = Annotated[views.Query, Depends(_sought)]


@router.get("/datasets", response_model=Page[models.DatasetSummary], **_READ)
def list_datasets(workspace: Here, platforms: Platforms, paging: Paging, sought: Sought) -> Any:
    """List all datasets, or those that themselves have the given words, owner and tags."""
    return views.datasets(workspace, platforms, paging.offset, paging.limit, query=sought)


@router.get("/dataset", response_model=models.LineageDataset, **_READ)
def get_dataset(workspace: Here, caller: Caller, id: Id) -> Any:
    """Get a dataset in OpenLineage's form."""
    return views.openlineage(workspace, caller.platforms(Action.READ), id)


@router.get("/dataset/details", response_model=page_models.DatasetPage, **_READ)
def get_dataset_details(workspace: Here, caller: Caller, id: Id) -> Any:
    """Get a dataset's fields with their verdicts, masks and metrics, and its checks, issues and copies."""
    return views.dataset_page(workspace, caller.platforms(Action.READ), id)


@router.get("/dataset/history", response_model=Page[versions.Version], **_READ)
def get_dataset_history(workspace: Here, caller: Caller, id: Id, paging: Paging) -> Any:
    """List a dataset's versions, the newest first."""
    return paging.cut(views.history(workspace, caller.platforms(Action.READ), id))


@router.get("/dataset/diff", response_model=versions.Diff, **_READ)
def get_dataset_diff(workspace: Here, caller: Caller, id: Id, old: int, new: int | None = None) -> Any:
    """Compare two versions of a dataset. Without `new`, compare `old` with the current one."""
    return views.diff(workspace, caller.platforms(Action.READ), id, old, new)


@router.get("/issues", response_model=Page[models.Issue], **_READ)
def list_issues(workspace: Here, platforms: Platforms, dataset: AnyId, paging: Paging) -> Any:
    """List all that is failing: runs, files, copies, checks, mappings and pipelines."""
    return views.issues(workspace, platforms, paging.offset, paging.limit, dataset=dataset)


@router.get("/search", response_model=Page[models.SearchHit], **_READ)
def search_fields(
    workspace: Here,
    platforms: Platforms,
    paging: Paging,
    sought: Sought,
    classification: Annotated[Filled | None, Query(description="Of a field, or of values in it.")] = None,
    pii: bool | None = None,
    mask: Annotated[Filled | None, Query(description="masked, clear, or a method such as hash.")] = None,
    target: Annotated[Filled | None, Query(description="Only this target's masks count.")] = None,
) -> Any:
    """Find the fields that meet every given filter, with their masks."""
    query = replace(sought, classification=classification, pii=pii, mask=mask, target=target)
    return views.search(workspace, platforms, query, paging.offset, paging.limit)


@router.get("/search/filters", response_model=models.Filters, **_READ)
def get_search_filters(workspace: Here, platforms: Platforms) -> Any:
    """List the values that a search can filter by."""
    return views.filters(workspace, platforms)


@router.get("/overview", response_model=page_models.Overview, **_READ)
def get_overview(workspace: Here, platforms: Platforms) -> Any:
    """Where the personal data is, what is masked, what awaits review and what is failing."""
    return views.overview(workspace, platforms)


@router.get("/reviews", response_model=Page[models.Hit], **_READ)
def list_fields_to_review(workspace: Here, platforms: Platforms, dataset: AnyId, paging: Paging) -> Any:
    return views.review_queue(workspace, platforms, paging.offset, paging.limit, dataset=dataset)


def _pairs(given: list[str]) -> dict[str, str]:
    pairs = {key: value for key, sign, value in (each.partition("=") for each in given) if key and sign}
    if len(pairs) < len(given):
        raise FieldError("custom_tag", "write KEY=VALUE, once for each key")
    return pairs
