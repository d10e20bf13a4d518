"""Works out what storing evaluated subjects is to write, apart from the database, so any process may."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from catalog_pipeline.lineage.subjects import (
    apply_annotations,
    has_other_annotations,
    new_subject,
    state,
    version_event,
)
from catalog_pipeline.lineage.updates import Update
from catalog_pipeline.lineage.verdicts import Verdicts
from catalog_pipeline.model.changes import changes
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision
from catalog_pipeline.model.subjects import SubjectDataset, subject_name
from catalog_pipeline.registries.base import UNREADABLE, Stamp
from catalog_pipeline.store.dataset_rows import DatasetRows, Saving
from catalog_pipeline.store.documents import bare
from catalog_pipeline.store.index_entry import IndexEntry
from catalog_pipeline.store.index_rows import IndexRows
from catalog_pipeline.store.inserts import Row
from catalog_pipeline.store.outbox import packed
from catalog_pipeline.store.subjects import State

# Gives a dataset's entry in the search index while its fields are at hand, which saves reading them back.
Indexer = Callable[[Dataset], IndexEntry]


@dataclass
class Draft:
    """All that one transaction writes."""

    datasets: DatasetRows = field(default_factory=DatasetRows)
    index: IndexRows = field(default_factory=IndexRows)
    states: dict[str, State] = field(default_factory=dict)
    schemas: list[Row] = field(default_factory=list)
    events: list[bytes] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)  # keys
    indexed: list[str] = field(default_factory=list)  # keys
    new_versions: int = 0  # for OpenLineage
    removed: int = 0


@dataclass
class Drafter:
    registry: str
    registry_type: str
    verdicts: Verdicts
    index: Indexer | None = None

    def add(
        self,
        draft: Draft,
        update: Update,
        old: SubjectDataset | None = None,
        decisions: Sequence[Decision] = (),
    ) -> None:
        """Add what an update makes of the stored dataset, if there is one."""
        if update.after != update.before:
            draft.states[update.key] = update.after
        if update.schema and update.fields is not None:
            draft.schemas.append(update.schema.row(update.key))
        new, reasons = self._advanced(draft, old, update)
        if update.has_fields:
            self._renew_fields(new, update, decisions)
        if new == old:
            return
        is_new_version = old is None or bool(reasons) or _differs(old, new)
        new.version += is_new_version
        reason = ", ".join(reasons) or "evaluated again"
        draft.datasets.add(Saving(new, old is not None, is_new_version, update.has_fields, reason))
        draft.changed.append(update.key)
        if reasons or (old and has_other_annotations(old, new)):
            draft.events.append(packed(version_event(old, new, update.schema)))
        if self.index and update.has_fields:
            draft.indexed.append(update.key)
            if not new.get("removed"):
                draft.index.add(self.index(new))

    def _advanced(
        self, draft: Draft, old: SubjectDataset | None, update: Update
    ) -> tuple[SubjectDataset, list[str]]:
        """Return the updated dataset, and the reasons for sending an OpenLineage event about it."""
        before, after = update.before, update.after
        new = (
            replace(old, properties=dict(old.properties))
            if old
            else new_subject(self.registry, subject_name(update.key))
        )
        if update.found is None:
            state(new, removed=True)
            draft.removed += 1
            return new, ["subject deleted"]
        reasons = _schema_moved(new, Stamp(after.stamp_version, after.stamp_id))
        if before and (before.language, before.mapping_version) != (after.language, after.mapping_version):
            if after.mapping_version:
                reasons.append(f"mapping version {after.mapping_version}")
            elif before.language == after.language:
                reasons.append("mapping deleted")
        if reasons or not old:
            state(new, lineage_version=new.get("lineage_version", 0) + 1)
            draft.new_versions += 1
        if not before:
            reasons = reasons or ["subject found"]
        elif before.is_removed:
            reasons.append("subject restored")
        elif not reasons and update.fields is not None and before.problem:
            reasons.append("schema readable again")
        new.format = (after.language or new.format).lower()
        state(new, mapping_version=after.mapping_version, registry_type=self.registry_type, removed=False)
        apply_annotations(new, update.found, update.schema)
        return new, reasons

    def _renew_fields(self, dataset: SubjectDataset, update: Update, decisions: Sequence[Decision]) -> None:
        if update.fields is not None:
            dataset.fields = update.fields
        else:
            dataset.fields = {path: bare(node) for path, node in dataset.fields.items()}
            self.verdicts.classification.by_names(dataset.name, dataset.fields.values())
        if decisions or update.fields is None:
            self.verdicts.apply_decisions(dataset, decisions)
        else:
            self.verdicts.conclude(dataset)


def _schema_moved(dataset: SubjectDataset, stamp: Stamp) -> list[str]:
    """Record a new schema version, and return it as a reason. Number it if the registry does not."""
    # Any text after the id only marks references that could not be resolved.
    number, identity = dataset.get("schema_version", 0), stamp.id.partition(" ")[0]
    if stamp == UNREADABLE or (identity == dataset.get("schema_id") and stamp.version in (None, number)):
        return []
    number = number + 1 if stamp.version is None else stamp.version
    state(dataset, schema_version=number, schema_id=identity)
    return [f"schema version {number}"]


def _differs(old: SubjectDataset, new: SubjectDataset) -> bool:
    return old.field_tags != new.field_tags or bool(changes(old, new))
