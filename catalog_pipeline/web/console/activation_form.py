"""The wizard's form. It carries the whole draft from step to step, so the server keeps none."""

from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

from fastapi import Response

from catalog_pipeline.lineage.wizard import activation
from catalog_pipeline.lineage.wizard.drafts import COLUMN_TAGS, CUSTOM_TAGS, OPS, PARTS, Draft, Row
from catalog_pipeline.model.serial import Json
from catalog_pipeline.web.console.visits import SignedIn

LIST, WIZARD = "/lineage", "/activation"  # what lies below /lineage/v1 is the API's
# The parts of a draft that each step edits.
STEPS = {"registry": (), "dataset": (OPS, CUSTOM_TAGS), "columns": (COLUMN_TAGS,), "review": ()}
_TYPE_NAMES = {"AVRO": "Avro", "JSON": "JSON Schema", "PROTOBUF": "Protobuf", "NATIVE": "Native"}


@dataclass
class Wizard:
    present: Json  # the mapping as it stands
    seen: int  # the version that it had when the draft began
    draft: Draft
    step: str = "dataset"
    subject: str = ""
    focus: Row | None = None
    is_new: bool = False  # it has just begun, so the browser may have an earlier draft to put in its place

    @property
    def place(self) -> tuple[str, str]:
        return self.present["registry"], self.present["type"]

    def first_fault(self, before: str) -> tuple[str, Row] | None:
        """Return the first wrong row in the steps before the given one, with its step."""
        earlier = list(STEPS)[: list(STEPS).index(before)]
        rows = ((step, row) for step in earlier for row in self.draft.rows if row.part in STEPS[step])
        return next(((step, row) for step, row in rows if row.is_wrong), None)


def posted_wizard(visit: SignedIn) -> Wizard:
    present = activation.present_mapping(
        visit.workspace, visit.principal, visit.text("registry"), visit.text("type")
    )
    seen, step = visit.text("seen"), visit.text("step")
    return Wizard(
        present,
        past_own_versions(visit, present, int(seen) if seen.isdecimal() and len(seen) < 10 else 0),
        Draft([row for part in PARTS for row in _rows(visit, part)]),
        step if step in STEPS else "dataset",
        visit.text("subject"),
    )


def past_own_versions(visit: SignedIn, present: Json, seen: int) -> int:
    """Return the last version of a mapping that the visitor knows: they have seen those that they made."""
    while (present["registry"], present["type"], seen + 1) in visit.session.own_versions:
        seen += 1
    return seen


def note_own_version(visit: SignedIn, made: Json) -> None:
    visit.session.own_versions.add((made["registry"], made["type"], made["version"]))


def type_name(schema_type: str) -> str:
    return _TYPE_NAMES.get(schema_type, schema_type)


def page(visit: SignedIn, name: str, status: int = 200, **context: Any) -> Response:
    shared = {"section": "lineage", "steps": STEPS, "type_name": type_name}
    return visit.page(f"activation/{name}.html", status, **shared, **context)


def when_applied(visit: SignedIn) -> str:
    otherwise = "" if visit.dagster else " Without Dagster, choose Apply now."
    return f"Dagster's sensor makes the new dataset versions within a minute.{otherwise}"


def _rows(visit: SignedIn, part: str) -> list[Row]:
    def text(name: str) -> str:
        return visit.text(name).replace("\r\n", "\n").strip()  # as browsers send line ends

    names = takewhile(lambda name: f"{name}-key" in visit.form, (f"{part}-{at}" for at in count()))
    return [Row(part, text(f"{n}-key"), text(f"{n}-expression"), bool(text(f"{n}-required"))) for n in names]
