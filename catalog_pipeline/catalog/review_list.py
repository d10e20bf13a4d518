"""The fields that a person should look at, and why."""

from catalog_pipeline.catalog.lookup import find_datasets, reading
from catalog_pipeline.catalog.reports import field_json
from catalog_pipeline.model.fields import EARLIER, UNCERTAIN, Field
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import is_misdeclared
from catalog_pipeline.workspace.workspace import Workspace


def awaiting_review(workspace: Workspace, pattern: str | None) -> list[Json]:
    with reading(workspace) as catalog:
        datasets = find_datasets(catalog, pattern)
    return [
        {"dataset": dataset.id, "why": why, **field_json(node)}
        for dataset in datasets
        for node in dataset.leaves
        if (why := review_reason(node))
    ]


def review_reason(node: Field) -> str | None:
    """Return why a person should look at a field, or None if nobody need."""
    reason = _doubt(node)
    return None if reason and node.is_judged else reason


def _doubt(node: Field) -> str | None:
    if is_misdeclared(node):
        return "looks personal, but is declared pii: false"
    if node.get("strays"):
        return "holds stray personal values"
    if node.origin("classification") == EARLIER:
        return "personal in earlier files only"
    if node.get("new"):
        return "new"
    return "uncertain" if UNCERTAIN[0] <= node.verdict.score < UNCERTAIN[1] else None
