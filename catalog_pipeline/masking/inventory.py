"""Lists the copies that lie in a target, and judges them by their receipts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.policy import Action
from catalog_pipeline.masking.receipts import IN_THE_CLEAR, FieldReceipt, Receipt
from catalog_pipeline.masking.replacements import replaced_in
from catalog_pipeline.masking.target import StoredCopy
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.masking.targets import open_target
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import by_dataset
from catalog_pipeline.model.errors import StorageError, safe_message
from catalog_pipeline.model.mechanisms import Counts


class Recorded(NamedTuple):
    """The treatment that a field got in a copy."""

    action: str
    mask: str | None  # the method, if it was masked
    reason: str


@dataclass
class DatasetCopies:
    """One dataset's copies in one target. Their names are relative to the target."""

    stored: list[StoredCopy] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)  # today's catalog and policy would give another copy
    exposed: list[str] = field(default_factory=list)  # those of them that show what must now be masked

    @property
    def receipts(self) -> list[Receipt]:
        return [each.receipt for each in self.stored]

    @property
    def files(self) -> list[str]:
        return _files(self.receipts)

    @property
    def orphans(self) -> list[str]:
        """Return the copies whose originals the last run did not find."""
        return _files(receipt for receipt in self.receipts if receipt.is_orphan)

    @property
    def with_old_masks(self) -> list[str]:
        """Return the copies that an earlier release made, and that do not join with newer ones."""
        return [receipt.file for receipt in self.receipts if receipt.has_old_masks]

    @property
    def records(self) -> int:
        return sum(receipt.records for receipt in self.receipts)

    @property
    def made_at(self) -> datetime | None:
        """Return when the newest copy was written."""
        times = [each.modified for each in self.stored if each.modified]
        return datetime.fromtimestamp(max(times), UTC) if times else None

    @property
    def replaced(self) -> dict[str, Counts]:
        """Return how many values each mechanism replaced, for each field that had any."""
        return replaced_in(self.receipts)

    def treatments(self) -> dict[str, Recorded]:
        """Return what was done with each field. Where copies differ, the one that hides least counts."""
        weakest: dict[str, FieldReceipt] = {}
        for receipt in self.receipts:
            for path, found in receipt.fields.items():
                weakest[path] = min(weakest.get(path, found), found, key=_strength)
        return {path: _recorded(found) for path, found in weakest.items()}


def stored_copies(platform: Platform, target: str) -> list[StoredCopy]:
    """Return a source's copies in a target. Raise StorageError if the target cannot be read."""
    try:
        return open_target(platform.workspace, target).copies(platform.name)
    except OSError as error:
        raise StorageError(f"it cannot be read: {safe_message(error)}") from None


def inventory(platform: Platform, target: str, datasets: Sequence[Dataset]) -> dict[str, DatasetCopies]:
    """Return the copies of each dataset, by its key, judged by the catalog and today's `catalog.yaml`.

    Raises StorageError if the target cannot be read.
    """
    stored, rules = group_by_dataset(stored_copies(platform, target)), TargetRules.named(platform, target)
    with platform.workspace.store.reading() as catalog:
        decisions_of = by_dataset(catalog.decisions())
    found = {dataset.key: stored[dataset.key] for dataset in datasets}
    for dataset in (each.editable() for each in datasets if found[each.key].stored):
        copies = found[dataset.key]
        platform.apply_decisions(dataset, decisions_of(dataset))
        standard = rules.standard(dataset, copies.receipts, decisions_of)
        copies.stale = _files(each for each in copies.receipts if not standard.is_met_by(each))
        copies.exposed = _files(each for each in copies.receipts if standard.is_exposed_by(each))
    return found


def group_by_dataset(stored: Iterable[StoredCopy]) -> defaultdict[str, DatasetCopies]:
    """Group copies by the key of their dataset, without judging them."""
    found: defaultdict[str, DatasetCopies] = defaultdict(DatasetCopies)
    for each in stored:
        found[each.receipt.dataset.casefold()].stored.append(each)
    return found


def _files(receipts: Iterable[Receipt]) -> list[str]:
    """Return the copies' names, each once, though an archive may hold many of a dataset's files."""
    return [*dict.fromkeys(receipt.file for receipt in receipts)]


def _strength(found: FieldReceipt) -> int:
    order = (*IN_THE_CLEAR, Action.MASK, Action.HOLD, Action.EXAMINE)  # the last two had no values
    return order.index(found.treatment["action"])


def _recorded(found: FieldReceipt) -> Recorded:
    mask = found.treatment.get("mask")
    return Recorded(
        found.treatment["action"], mask["method"] if isinstance(mask, dict) else mask, found.reason
    )
