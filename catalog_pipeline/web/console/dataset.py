"""A dataset's three pages: its fields, its lineage and its history."""

from typing import Any, Literal

from fastapi import APIRouter, Response

from catalog_pipeline import views
from catalog_pipeline.access.principal import Action
from catalog_pipeline.catalog.code_location import code_location
from catalog_pipeline.views.asset_names import node_path
from catalog_pipeline.views.page_models import DatasetPage
from catalog_pipeline.web.console.diagrams import draw_columns, draw_copies, treatments
from catalog_pipeline.web.console.pages import PageNumber, cut
from catalog_pipeline.web.console.visits import SignedIn, Visit

router = APIRouter()

_FIELDS_SHOWN, _VERSIONS_SHOWN = 300, 25
_FEW_COLUMNS = 30  # of more, the drawing begins with only those that are changed


@router.get("/dataset")
def fields(visit: Visit, id: str, field: str | None = None, page: PageNumber | None = None) -> Response:
    dataset = _find(visit, id)
    place = next((place for place, node in enumerate(dataset["fields"]) if node["path"] == field), 0)
    found = cut(dataset["fields"], page or place // _FIELDS_SHOWN + 1, _FIELDS_SHOWN)
    return _page(visit, dataset, "fields", found=found, sought=field, treatments=treatments)


@router.get("/dataset/lineage")
def lineage(
    visit: Visit, id: str, target: str = "", show: Literal["all", "changed"] | None = None
) -> Response:
    dataset = _find(visit, id)
    show = show or ("all" if dataset["summary"]["fields"] <= _FEW_COLUMNS else "changed")
    copies = [each for each in dataset["copies"] if each["target"] == target] or dataset["copies"]
    drawings = {"copies": draw_copies(dataset), "columns": draw_columns(dataset, copies, show == "all")}
    return _page(visit, dataset, "lineage", target=target, show=show, **drawings)


@router.get("/dataset/history")
def history(
    visit: Visit, id: str, old: int | None = None, new: int | None = None, page: PageNumber = 1
) -> Response:
    dataset, platforms = _find(visit, id), visit.platforms(Action.READ)
    new = dataset["summary"]["version"] if new is None else new
    diff = views.diff(visit.workspace, platforms, id, max(new - 1, 1) if old is None else old, new)
    versions = views.history(visit.workspace, platforms, id)
    return _page(visit, dataset, "history", found=cut(versions, page, _VERSIONS_SHOWN), diff=diff)


def _find(visit: SignedIn, id: str) -> DatasetPage:
    return views.dataset_page(visit.workspace, visit.platforms(Action.READ), id)


def _page(visit: SignedIn, dataset: DatasetPage, tab: str, **context: Any) -> Response:
    node = "/".join([*code_location(visit.workspace).key_prefix, *node_path(dataset["summary"])])
    frame = {"section": "datasets", "dataset": dataset, "summary": dataset["summary"], "node": node}
    return visit.page(f"dataset_{tab}.html", tab=tab, **frame, **context)
