"""The first page, and starting a discovery from it."""

from fastapi import APIRouter, Response

from catalog_pipeline import views
from catalog_pipeline.access.errors import ConflictError
from catalog_pipeline.access.principal import Action
from catalog_pipeline.runs.discoveries import discoveries, start_discovery
from catalog_pipeline.web.console.failures import sentence
from catalog_pipeline.web.console.sessions import Notice
from catalog_pipeline.web.console.visits import Visit

router = APIRouter()

_RUNS_SHOWN = 5
# Where a token that may not read the catalog begins.
_OTHER_STARTS = {Action.LINEAGE_IMPORT: "/lineage", Action.AUDIT: "/audit"}


@router.get("/")
def overview(visit: Visit) -> Response:
    if not visit.can(Action.READ):
        for action, address in _OTHER_STARTS.items():
            if visit.can(action):
                return visit.redirect(address)
    found = views.overview(visit.workspace, visit.platforms(Action.READ))
    runs, _ = discoveries(visit.workspace, visit.principal.platforms(Action.RUN), 0, _RUNS_SHOWN)
    return visit.page("overview.html", section="overview", runs=runs, **found)


@router.post("/discoveries")
def discover(visit: Visit) -> Response:
    """Start a discovery. The button's name says whether to mask too, and its value is the source."""
    source, mask = visit.text("mask") or visit.text("source"), "mask" in visit.form
    try:
        start_discovery(visit.workspace, visit.principal, source, visit.request.app.state.launch, mask)
    except ConflictError as error:
        return visit.redirect("/", Notice(sentence(str(error)), "warn"))
    work = "discovery and masking" if mask else "a discovery"
    return visit.redirect("/", Notice(f"Started {work} of {source}.", "info"))
