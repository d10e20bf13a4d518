"""The wizard that makes or edits a mapping. Each of its buttons posts the form, with an order in `do`."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from catalog_pipeline.access.errors import ConflictError
from catalog_pipeline.lineage.mapping import Mapping
from catalog_pipeline.lineage.wizard import activation
from catalog_pipeline.lineage.wizard.drafts import COLUMN_TAGS, CUSTOM_TAGS, PARTS, Draft, Row
from catalog_pipeline.lineage.wizard.specimens import Specimens
from catalog_pipeline.lineage.wizard.suggestions import suggest
from catalog_pipeline.lineage.wizard.trials import try_mapping
from catalog_pipeline.lineage.wizard.unsynced import ask_again
from catalog_pipeline.model.errors import CatalogError, ConfigError
from catalog_pipeline.model.serial import Json
from catalog_pipeline.web import changes
from catalog_pipeline.web.console.activation_form import (
    LIST,
    STEPS,
    WIZARD,
    Wizard,
    note_own_version,
    page,
    posted_wizard,
    type_name,
    when_applied,
)
from catalog_pipeline.web.console.failures import sentence
from catalog_pipeline.web.console.renderer import HEADERS, render
from catalog_pipeline.web.console.sessions import Notice
from catalog_pipeline.web.console.visits import SignedIn, Visit

router = APIRouter()

# A preview follows the keyboard, so it looks at few subjects.
_LIVE = {"sample": 50, "seconds": 0.5}
_MOST_MATCHES = 50


@router.get(WIZARD)
def begin(visit: Visit, registry: str = "", kind: Annotated[str, Query(alias="type")] = "") -> Response:
    return _show(visit, _begun(visit, registry, kind)) if registry else _choose(visit, None)


@router.post(WIZARD)
def advance(visit: Visit) -> Response:
    wizard = posted_wizard(visit) if visit.text("registry") else None
    chosen = visit.text("target").rpartition("/")[::2]
    if any(chosen) and not (wizard and wizard.place == chosen):
        return _show(visit, _begun(visit, *chosen))
    if wizard is None:
        return _choose(visit, None, "Choose a schema type to go on.")
    order, _, detail = visit.text("do").partition(":")
    if order in ("save", "download"):
        return _finish(visit, wizard, order)
    _obey(visit, wizard, order, detail)
    if order == "refresh" or wizard.step == "review":
        ask_again(visit.workspace, wizard.present["registry"])
    return _show(visit, wizard)


@router.post(f"{WIZARD}/preview")
def preview(visit: Visit) -> Response:
    """Render the parts of a step that update while the user types."""
    wizard = posted_wizard(visit)
    tried = _tried(visit, wizard, *_checked(wizard))
    return render(
        visit.request, "activation/live.html", wizard=wizard, steps=STEPS, type_name=type_name, **tried
    )


def _begun(visit: SignedIn, registry: str, kind: str) -> Wizard:
    """Start a wizard from the mapping in force, or else from the suggestions."""
    present = activation.present_mapping(visit.workspace, visit.principal, registry, kind)
    ask_again(visit.workspace, registry)
    document = present["document"] or (_suggested(visit, present) or {}).get("mapping")
    return Wizard(present, present["version"], Draft.of(document), is_new=True)


def _obey(visit: SignedIn, wizard: Wizard, order: str, detail: str) -> None:
    part, _, key = detail.partition(":")
    if order == "step" and detail in STEPS:
        wizard.step = detail
    elif order == "show" and part in STEPS:
        wizard.step, wizard.subject = part, key
    elif order == "add" and part in (CUSTOM_TAGS, COLUMN_TAGS):
        wizard.focus = wizard.draft.put(Row(part))
    elif order == "remove":
        for row in [row for at, row in enumerate(wizard.draft.part(part)) if str(at) == key]:
            wizard.draft.remove(row)
    elif order == "use" and part in PARTS:
        for each in (_suggested(visit, wizard.present) or {}).get(part, ()):
            if each["key"] == key:
                wizard.focus = wizard.draft.put(Row(part, key, each["expression"], each["is_required"]))


def _finish(visit: SignedIn, wizard: Wizard, order: str) -> Response:
    wizard.step = "review"
    (mapping, problem), (registry, kind) = _checked(wizard), wizard.place
    if problem or wizard.first_fault("review"):
        return _show(visit, wizard)
    if order == "download":
        headers = {**HEADERS, "Content-Disposition": f'attachment; filename="{kind.lower()}.json"'}
        text = json.dumps(mapping.to_json(), indent=2, ensure_ascii=False)
        return Response(f"{text}\n", headers=headers, media_type="application/json")
    try:
        saved, is_new = changes.set_mapping(
            visit.workspace, visit.principal, registry, kind, mapping, wizard.seen
        )
    except ConflictError as error:
        wizard.present = activation.present_mapping(visit.workspace, visit.principal, registry, kind)
        return _show(visit, wizard, refusal=str(error))
    name = f"version {saved['version']} of the {type_name(kind)} mapping of {registry}"
    if is_new:
        note_own_version(visit, saved)
        text, tone = f"Saved {name}. {when_applied(visit)}", "good"
    else:
        text, tone = f"Nothing differs, so {name} stays in force.", "info"
    return visit.redirect(LIST, Notice(text, tone, saved_draft=f"{registry}/{kind}"))


def _choose(visit: SignedIn, wizard: Wizard | None, problem: str | None = None) -> Response:
    registries = activation.standings(visit.workspace, visit.principal)
    return page(
        visit, "choose", 422 if problem else 200, wizard=wizard, registries=registries, problem=problem
    )


def _show(visit: SignedIn, wizard: Wizard, refusal: str | None = None) -> Response:
    """Render the wizard's step, or an earlier step that still has a wrong row."""
    if wizard.step == "registry":
        return _choose(visit, wizard)
    mapping, problem = _checked(wizard)
    if held := wizard.first_fault(wizard.step):
        wizard.step, wizard.focus = held
    context: dict[str, Any] = {"wizard": wizard, **_tried(visit, wizard, mapping, problem)}
    if wizard.step != "review":
        suggested = _suggested(visit, wizard.present)
        return page(visit, "edit", 422 if held else 200, suggested=suggested, is_held=bool(held), **context)
    differences = list(wizard.draft.differences(Draft.of(wizard.present["document"])))
    # This page shows the draft against what is in force now, so that is what saving may replace.
    is_overtaken = bool(differences or refusal) and wizard.seen != wizard.present["version"]
    wizard.seen = wizard.present["version"]
    context |= {"differences": differences, "is_overtaken": is_overtaken, "refusal": refusal}
    return page(visit, "review", 409 if refusal else 200, **context)


def _checked(wizard: Wizard) -> tuple[Mapping, str | None]:
    try:
        return wizard.draft.checked(), None
    except ConfigError as error:
        return Mapping(), str(error)


def _tried(visit: SignedIn, wizard: Wizard, mapping: Mapping, problem: str | None) -> Json:
    """Try the draft, for a template. `problem` is the draft's mistake, and `failure` the registry's."""
    found: Json = {"trial": None, "subjects": [], "matches": [], "problem": problem, "failure": None}
    limits: dict[str, Any] = {} if wizard.step == "review" else _LIVE
    try:
        names = found["subjects"] = Specimens(visit.workspace, *wizard.place).names
        found["matches"] = [name for name in names if wizard.subject.lower() in name.lower()][:_MOST_MATCHES]
        subject = wizard.subject if wizard.subject in names else None
        if not problem:
            found["trial"] = try_mapping(visit.workspace, *wizard.place, mapping, subject, **limits)
    except CatalogError as error:
        found["failure"] = sentence(str(error))
    return found


def _suggested(visit: SignedIn, present: Json) -> Json | None:
    try:
        return suggest(visit.workspace, present["registry"], present["type"])
    except CatalogError:  # the preview says why
        return None
