"""The review list, and the form that it shares with a dataset's page."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Response
from pydantic import TypeAdapter, ValidationError

from catalog_pipeline import views
from catalog_pipeline.access.principal import Action
from catalog_pipeline.catalog.pending_withdrawals import Pending
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.plurals import counted
from catalog_pipeline.model.serial import Json
from catalog_pipeline.views.copies import source_withdrawals
from catalog_pipeline.views.masks import copied_sources
from catalog_pipeline.web import changes
from catalog_pipeline.web.console.failures import sentence
from catalog_pipeline.web.console.pages import PageNumber, window
from catalog_pipeline.web.console.sessions import Notice
from catalog_pipeline.web.console.visits import SignedIn, Visit

router = APIRouter()

_PICK = TypeAdapter(tuple[str, str])  # a dataset's id and a field's path
_DONE = {"accept": "Accepted", "correct": "Corrected", "clear": "Took back the decisions on"}


@router.get("/review")
def queue(visit: Visit, why: str = "", dataset: str = "", page: PageNumber = 1) -> Response:
    readable = visit.platforms(Action.READ)
    platforms = [name for name in visit.platforms(Action.REVIEW) if name in readable]
    chosen = {"why": why or None, "dataset": dataset or None}
    offset, limit = window(page)
    found = views.review_queue(visit.workspace, platforms, offset, limit, **chosen)
    if page > 1 and not found["items"]:  # the last page has just been dealt with
        return queue(visit, why, dataset)
    reasons = views.filters(visit.workspace, platforms)["reasons"]
    pending = source_withdrawals(visit.workspace, platforms)
    return visit.page(
        "review.html", section="review", found=found, reasons=reasons, chosen=chosen, withdrawals=pending
    )


@router.post("/review")
def decide(visit: Visit) -> Response:
    visit.principal.require_any(Action.REVIEW)
    back = visit.text("back") or "/review"
    try:
        fields = _picked(visit)
        results = changes.review(visit.workspace, visit.principal, fields, *_decision(visit))
    except ConfigError as error:
        return visit.redirect(back, Notice(f"Nothing was changed: {error}.", "bad"))
    return visit.redirect(back, _outcome(visit, sum(map(len, fields.values())), results))


@router.post("/withdrawals")
def retry_withdrawal(visit: Visit) -> Response:
    done = changes.retry_withdrawal(visit.workspace, visit.principal, visit.text("source"))
    if done.pending:
        notice = Notice("The withdrawal is still pending.", "warn")
    else:
        notice = Notice(f"The withdrawal is done: {counted(len(done.withdrawn), 'copy', 'copies')} removed.")
    return visit.redirect(visit.text("back") or "/", notice)


def _picked(visit: SignedIn) -> dict[str, list[str]]:
    fields = defaultdict(list)
    for given in dict.fromkeys(visit.form.getlist("field")):
        try:
            dataset, path = _PICK.validate_json(str(given))
        except ValidationError:
            raise ConfigError("the form names a field that cannot be read") from None
        fields[dataset].append(path)
    if not fields:
        raise ConfigError("tick at least one field")
    return fields


def _decision(visit: SignedIn) -> tuple[dict[str, Any], list[str]]:
    """Return the properties that the form sets, and those that it clears."""
    action, verdict, mask = map(visit.text, ("action", "verdict", "mask"))
    # Accepting by mistake what was meant to be corrected could let personal data through.
    if action not in _DONE or (action == "correct") != bool(verdict or mask):
        raise ConfigError("choose a classification or a mask and press Correct, or leave both as they are")
    if action == "accept":
        return {"approved": True}, []
    if action == "clear":
        return {}, ["classification", "pii", "mask", "approved"]
    values: dict[str, Any] = {}
    cleared = []
    if verdict in ("personal", "not-personal"):
        values["pii"] = verdict == "personal"
    elif verdict:
        values["classification"] = None if verdict == "none" else verdict
        cleared.append("pii")  # so that it follows the classification
    if mask == "follow":
        cleared.append("mask")
    elif mask:
        values["mask"] = mask
    return values, cleared


def _outcome(visit: SignedIn, count: int, results: list[Json]) -> Notice:
    place = results[0]["dataset"] if len(results) == 1 else counted(len(results), "dataset")
    changed = [result["dataset"].partition("/")[0] for result in results if result["is_new_version"]]
    versions = counted(len(changed), "new version") if changed else "no new version"
    said = [f"{_DONE[visit.text('action')]} {counted(count, 'field')} in {place}: {versions}"]
    if followed := [f"{each['field']} of {each['dataset']}" for r in results for each in r["followed"]]:
        said.append(
            f"so that the copies still join, these are masked alike: {', '.join(dict.fromkeys(followed))}"
        )
    if withdrawn := sum(result["withdrawn"] for result in results):
        said.append(f"withdrew {counted(withdrawn, 'copy', 'copies')} that held values in the clear")
    copied = sorted(copied_sources(visit.workspace).intersection(changed))
    if copied:
        said.append("the next masking remakes the copies whose originals are there")
    trouble = [str(Pending(**each)) for result in results for each in result["pending"]]
    trouble += [f"but {obstacle}" for result in results for obstacle in result["obstacles"]]
    text = " ".join(map(sentence, [*said, *dict.fromkeys(trouble)]))
    return Notice(text, "warn" if trouble else "good", to_mask=tuple(filter(visit.can_run, copied)))
