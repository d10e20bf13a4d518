"""Withdraws the copies that hold in the clear what must now be masked.

Where a target cannot be reached, the withdrawal is recorded as pending. Every crawl, masking and review
tries again.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from catalog_pipeline.masking.receipts import Receipt
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import by_dataset
from catalog_pipeline.model.errors import ConfigError, StorageError, safe_message
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.workspace.outcomes import masking_job
from catalog_pipeline.workspace.platforms import Platform
from catalog_pipeline.workspace.recipients import Recipient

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


@dataclass
class Withdrawal:
    """What came of an attempt on all targets."""

    withdrawn: list[Receipt] = field(default_factory=list)
    pending: list[Pending] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # one for each target that could not be reached


def save_and_schedule(
    platform: Platform, catalog: "Changes", changed: Sequence[Dataset], stored: Mapping[str, Dataset]
) -> int:
    """Store datasets, and schedule a withdrawal if more must be masked. Return how many have new versions."""
    known = (each for each in changed if each.key in stored)
    if any(_masked_paths(each) - _masked_paths(stored[each.key]) for each in known):
        schedule_withdrawal(platform, catalog)
    return sum(catalog.save(dataset, stored.get(dataset.key)) for dataset in changed)


def schedule_withdrawal(platform: Platform, catalog: "Changes") -> None:
    """Record it as pending, in the transaction that calls for it, so that no crash or outage loses it."""
    known = {each.target for each in pending_withdrawals(platform, catalog)}
    for target in platform.copy_targets:
        if target not in known:
            since = catalog.now.isoformat(timespec="seconds")
            catalog.record_outcome(platform.name, _job(target), {"since": since, "cause": _NOT_TRIED})


def pending_withdrawals(platform: Platform, catalog: "Catalog") -> list[Pending]:
    notes = {target: catalog.outcome(platform.name, _job(target)) for target in platform.copy_targets}
    return [Pending(platform.name, target, **note) for target, note in notes.items() if note]


def withdraw(platform: Platform, datasets: Iterable[Dataset]) -> Withdrawal:
    """Withdraw from every target that can be reached. `datasets` are all of the source, removed ones too."""
    result, by_key = Withdrawal(), {dataset.key: dataset for dataset in datasets}
    with platform.workspace.store.reading() as catalog:
        pending = {each.target: each for each in pending_withdrawals(platform, catalog)}
    for target in platform.copy_targets:
        cause = None
        try:
            result.withdrawn += _withdraw_from(platform, target, by_key)
        except (StorageError, ConfigError, OSError) as error:  # the other targets must not wait for it
            cause = safe_message(error)
        if target in pending:
            _record_attempt(platform, pending[target], cause)
        if cause and target in pending:
            result.pending.append(pending[target]._replace(cause=cause))
            result.warnings.append(str(result.pending[-1]))
        elif cause:
            result.warnings.append(f"the copies in the target {target} could not be checked: {cause}")
    return result


def withdraw_pending(platform: Platform) -> Withdrawal:
    """Try again, if a withdrawal is pending."""
    with platform.workspace.store.reading() as catalog:
        if not pending_withdrawals(platform, catalog):
            return Withdrawal()
        datasets = catalog.datasets(platform.name, with_removed=True)
    return withdraw(platform, datasets.values())


def _withdraw_from(platform: Platform, name: str, datasets: Mapping[str, Dataset]) -> list[Receipt]:
    target = platform.workspace.target(name)
    if not target.key_id:
        if _has_had_copies(platform, name):  # a share that is not mounted looks like an empty folder
            raise StorageError(f"{target.root} had copies, and is now missing or empty")
        return []
    with target.locked():
        with platform.workspace.store.reading() as catalog:
            decisions_of = by_dataset(catalog.decisions())
        receipts = target.receipts(platform.name)
        exposed = list(Recipient.named(platform, name).exposed(receipts, datasets, decisions_of))
        for receipt in exposed:
            target.withdraw(receipt)
    return exposed


def _has_had_copies(platform: Platform, target: str) -> bool:
    with platform.workspace.store.reading() as catalog:
        outcome = catalog.outcome(platform.name, masking_job(target)) or {"copies": []}
    return bool(outcome.get("orphans")) or any(summary["files"] for summary in outcome["copies"])


def _record_attempt(platform: Platform, pending: Pending, cause: str | None) -> None:
    if cause != pending.cause:
        note = {"since": pending.since, "cause": cause} if cause else {}
        with platform.workspace.store.changing(_AUTHOR, f"target {pending.target}") as catalog:
            catalog.record_outcome(platform.name, _job(pending.target), note)


def _masked_paths(dataset: Dataset) -> set[FieldPath]:
    masks = {leaf.path: leaf.get("mask", "default" if leaf.pii else "keep") for leaf in dataset.leaves}
    return {path for path, mask in masks.items() if mask not in (None, "keep")}


def _job(target: str) -> str:
    return f"withdrawal {target}"
