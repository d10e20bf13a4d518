"""Dataset activation: the list of mappings, and deleting and applying them."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from catalog_pipeline.access.errors import NotFoundError
from catalog_pipeline.lineage.wizard import activation
from catalog_pipeline.lineage.wizard.drafts import Draft
from catalog_pipeline.lineage.wizard.trials import try_mapping
from catalog_pipeline.model.plurals import counted
from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline.web import changes
from catalog_pipeline.web.console import activation_wizard
from catalog_pipeline.web.console.activation_form import (
    LIST,
    WIZARD,
    note_own_version,
    page,
    past_own_versions,
    type_name,
    when_applied,
)
from catalog_pipeline.web.console.renderer import link
from catalog_pipeline.web.console.sessions import Notice
from catalog_pipeline.web.console.visits import Visit

router = APIRouter()
router.include_router(activation_wizard.router)


@router.get(LIST)
def mappings(visit: Visit) -> Response:
    return page(visit, "list", registries=activation.standings(visit.workspace, visit.principal))


@router.get(f"{WIZARD}/delete")
def confirm_deletion(
    visit: Visit, registry: str = "", kind: Annotated[str, Query(alias="type")] = ""
) -> Response:
    present = activation.present_mapping(visit.workspace, visit.principal, registry, kind)
    if present["document"] is None:
        raise NotFoundError(f"{registry} has no {present['type']} mapping")
    trial = None
    with suppress(RegistryError):  # then it was never synced, and no dataset changes
        trial = try_mapping(visit.workspace, registry, kind, {})
    return page(visit, "delete", present=present, draft=Draft.of(present["document"]), trial=trial)


@router.post(f"{WIZARD}/delete")
def delete(visit: Visit, seen: Annotated[int, Form()] = 0) -> Response:
    registry = visit.text("registry")
    present = activation.present_mapping(visit.workspace, visit.principal, registry, visit.text("type"))
    seen = past_own_versions(visit, present, seen)
    done = changes.delete_mapping(visit.workspace, visit.principal, registry, present["type"], seen)
    note_own_version(visit, done)
    return visit.redirect(
        LIST, Notice(f"Deleted the {type_name(done['type'])} mapping of {registry}. {when_applied(visit)}")
    )


@router.post(f"{WIZARD}/apply")
def apply(visit: Visit) -> Response:
    registry = visit.text("registry")
    try:
        outcome = activation.apply_now(visit.workspace, visit.principal, registry)
    except RegistryError as error:
        return visit.redirect(LIST, Notice(f"Nothing was applied to {registry}: {error}", "bad"))
    if outcome is None:
        return visit.redirect(LIST, Notice(f"The mappings of {registry} are applied already.", "info"))
    datasets = (
        ("See the datasets", link("/datasets", source=registry)) if visit.can("READ", registry) else None
    )
    done = Notice(
        f"Applied: {counted(outcome['new_versions'], 'new dataset version')} in {registry}.", link=datasets
    )
    return visit.redirect(LIST, done, *(Notice(text, "warn") for text in outcome["warnings"]))
