"""The audit log."""

from typing import Any

from pydantic import BaseModel, Field

from catalog_pipeline.access.audit import read_audit
from catalog_pipeline.access.principal import Action
from catalog_pipeline.views.models import Page
from catalog_pipeline.web.api.guard import Caller, Here, guarded_router, needs
from catalog_pipeline.web.api.models import Filled, Paging

router = guarded_router("/api/v1", "Audit")


class AuditEntry(BaseModel):
    at: str
    who: str
    token_id: int | None = Field(description="Null for a person at the workspace.")
    what: str
    tenant: str
    resource: tuple[str, str]
    details: dict[str, Any]


@router.get("/audit", response_model=Page[AuditEntry], **needs(Action.AUDIT))
def list_audit_entries(
    workspace: Here, caller: Caller, paging: Paging, who: Filled | None = None, what: Filled | None = None
) -> Any:
    """List who changed what, the newest first."""
    return paging.page(*read_audit(workspace, caller, paging.offset, paging.limit, who=who, what=what))
