"""The check `schema_drift`: what the last crawl found changed, and the new personal fields."""

from collections.abc import Sequence

from catalog_pipeline.model.changes import changes
from catalog_pipeline.model.datasets import Check, Dataset
from catalog_pipeline.model.lists import first_few
from catalog_pipeline.model.paths import show_path

DRIFT = "schema_drift"


def drift_check(old: Dataset | None, dataset: Dataset) -> Check:
    """Compare a crawled dataset with the stored one. A new personal field fails it until it is reviewed."""
    differences = changes(old, dataset) if old and old.fields != dataset.fields else []
    personal = _unreviewed(dataset)
    return _check(
        personal, [str(each) for each in differences if each.is_drift and each.field not in personal]
    )


def update_drift_check(old: Dataset, dataset: Dataset) -> None:
    """Update the check between two crawls, after a review or after masking has found a field."""
    if (personal := _unreviewed(dataset)) != _unreviewed(old):
        dataset.checks = [_check(personal, []) if each.name == DRIFT else each for each in dataset.checks]


def _unreviewed(dataset: Dataset) -> dict[str, str | None]:
    """Return the classification of each new personal field that no person has judged."""
    new = (node for node in dataset.leaves if node.get("new") and node.pii and not node.is_judged)
    return {show_path(node.path): node.classification for node in new}


def _check(personal: dict[str, str | None], others: Sequence[str]) -> Check:
    waiting = [
        f"{path} is new and personal{f' ({kind})' if kind else ''}, and awaits review"
        for path, kind in personal.items()
    ]
    told = first_few([*waiting, *others], "; ")
    return Check(DRIFT, not told, told or "no field was added, removed or retyped")
