"""Reviews and discoveries."""

from typing import Annotated, Any, Literal

from fastapi import Request, Response
from pydantic import BaseModel, Field

from catalog_pipeline.access.principal import Action
from catalog_pipeline.model.serial import Json
from catalog_pipeline.runs import discoveries
from catalog_pipeline.views.models import Page
from catalog_pipeline.views.page_models import PendingWithdrawal
from catalog_pipeline.web import changes
from catalog_pipeline.web.api.guard import Caller, Here, guarded_router, needs
from catalog_pipeline.web.api.models import Body, Filled, Paging, Text

router = guarded_router("/api/v1", "Reviews and discoveries")

Decidable = Literal["classification", "pii", "description", "mask", "approved"]


class Decisions(Body):
    """Only the keys that are present are decided."""

    classification: Filled | None = Field(default=None, description="Null says that it has none.")
    pii: bool = False
    description: Text = ""
    mask: Filled | dict[Filled, Text | int] = Field(
        default="default", description="As in catalog.yaml; not `custom`."
    )
    approved: bool = Field(default=False, description="True accepts the verdict.")


class Review(Body):
    fields: dict[Filled, Annotated[list[Filled], Field(min_length=1)]] = Field(
        min_length=1, max_length=1000, description="Paths, by the id of their dataset."
    )
    decisions: Decisions = Field(default=Decisions(), alias="set")
    clear: list[Decidable] = Field(default=[], description="Decisions to take back.")


class Reversion(Body):
    dataset: Filled
    version: int


class Place(BaseModel):
    dataset: str
    field: str


class Correction(BaseModel):
    dataset: str
    version: int
    is_new_version: bool
    withdrawn: int = Field(description="Copies that held a field in the clear.")
    pending: list[PendingWithdrawal] = Field(
        description="Targets that could not be reached to withdraw copies."
    )
    followed: list[Place] = Field(description="Linked keys and references, which are masked alike.")
    obstacles: list[str] = Field(description="What keeps the decision from its full effect.")


class Corrections(BaseModel):
    datasets: list[Correction]


class NewDiscovery(Body):
    source: Filled = Field(description="A source, or a registry.")
    mask: bool = Field(default=False, description="Also remake the source's masked copies.")


class Problem(BaseModel):
    file: str
    message: str


class Discovery(BaseModel):
    id: str
    source: str
    mask: bool
    author: str
    status: Literal["running", "succeeded", "failed"]
    started: str
    ended: str | None
    run_id: str | None = Field(description="Of the Dagster run, once it has one.")
    failures: list[str] = Field(description="Why the run failed.")
    problems: list[Problem] = Field(description="The first files that could not be read or copied.")


@router.post("/reviews", response_model=Corrections, **needs(Action.REVIEW, "catalog.yaml decides this"))
def review_fields(workspace: Here, caller: Caller, body: Review) -> Any:
    """Decide the same about many fields. It outranks the plugins, and survives every crawl."""
    values = body.decisions.model_dump(exclude_unset=True)
    return {"datasets": changes.review(workspace, caller, body.fields, values, body.clear)}


@router.post("/reviews/revert", response_model=Correction, **needs(Action.REVIEW))
def revert_dataset(workspace: Here, caller: Caller, body: Reversion) -> Any:
    """Bring back the verdicts of an earlier version, as a new version."""
    return changes.revert(workspace, caller, body.dataset, body.version)


@router.post(
    "/discoveries",
    status_code=202,
    response_model=Discovery,
    **needs(Action.RUN, "One of this source is still running"),
)
def start_discovery(
    workspace: Here, caller: Caller, body: NewDiscovery, request: Request, response: Response
) -> Any:
    started: Json = discoveries.start_discovery(
        workspace, caller, body.source, request.app.state.launch, body.mask
    )
    response.headers["Location"] = request.app.url_path_for("get_discovery", id=started["id"])
    return started


@router.get("/discoveries", response_model=Page[Discovery], **needs(Action.RUN))
def list_discoveries(workspace: Here, caller: Caller, paging: Paging) -> Any:
    """List the discoveries that were started through this server, the newest first."""
    sources = caller.platforms(Action.RUN)
    return paging.page(*discoveries.discoveries(workspace, sources, paging.offset, paging.limit))


@router.get("/discoveries/{id}", response_model=Discovery, **needs(Action.RUN))
def get_discovery(workspace: Here, caller: Caller, id: Filled) -> Any:
    return discoveries.discovery(workspace, caller, id)
