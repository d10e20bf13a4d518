"""The withdrawals of copies that are due. They are recorded with the change that calls for them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.workspace.source import ConfiguredSource

if TYPE_CHECKING:
    from catalog_pipeline.store.catalog import Catalog, Changes

_AUTHOR = "withdrawal"
_NOT_TRIED = "the withdrawal has not ended"


class Pending(NamedTuple):
    """A withdrawal that is still to be done."""

    source: str
    target: str
    since: str
    cause: str

    def __str__(self) -> str:
        return (
            f"The withdrawal of copies from the target {self.target} is pending: {self.cause}. "
            "Until it is done, copies there may hold personal values in the clear"
        )


def save_and_schedule(
    platform: ConfiguredSource, catalog: "Changes", changed: Sequence[Dataset], stored: Mapping[str, Dataset]
) -> int:
    """Store datasets, and schedule a withdrawal if more must be masked. Return how many have new versions."""
    known = (each for each in changed if each.key in stored)
    if any(_masked_paths(each) - _masked_paths(stored[each.key]) for each in known):
        schedule_withdrawal(platform, catalog)
    return sum(catalog.save(dataset, stored.get(dataset.key)) for dataset in changed)


def schedule_withdrawal(platform: ConfiguredSource, catalog: "Changes") -> None:
    """Record it as pending, in the transaction that calls for it, so that no crash or outage loses it."""
    known = {each.target for each in pending_withdrawals(platform, catalog)}
    for target in platform.copy_targets:
        if target not in known:
            since = catalog.now.isoformat(timespec="seconds")
            catalog.record_outcome(platform.name, _job(target), {"since": since, "cause": _NOT_TRIED})


def pending_withdrawals(platform: ConfiguredSource, catalog: "Catalog") -> list[Pending]:
    notes = {target: catalog.outcome(platform.name, _job(target)) for target in platform.copy_targets}
    return [Pending(platform.name, target, **note) for target, note in notes.items() if note]


def record_attempt(platform: ConfiguredSource, pending: Pending, cause: str | None) -> None:
    if cause != pending.cause:
        note = {"since": pending.since, "cause": cause} if cause else {}
        with platform.workspace.store.changing(_AUTHOR, f"target {pending.target}") as catalog:
            catalog.record_outcome(platform.name, _job(pending.target), note)


def _masked_paths(dataset: Dataset) -> set[FieldPath]:
    masks = {leaf.path: leaf.get("mask", "default" if leaf.pii else "keep") for leaf in dataset.leaves}
    return {path for path, mask in masks.items() if mask not in (None, "keep")}


def _job(target: str) -> str:
    return f"withdrawal {target}"
