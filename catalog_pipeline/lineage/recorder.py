"""Stores evaluated subjects: their datasets, versions and events, a batch in one transaction."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import cast

from catalog_pipeline.lineage.drafts import Draft, Drafter
from catalog_pipeline.lineage.updates import Update
from catalog_pipeline.model.subjects import SubjectDataset
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.store.index import Index
from catalog_pipeline.store.outbox import Outbox
from catalog_pipeline.store.subjects import MappingVersion, Subjects
from catalog_pipeline.workspace.config_path import CONFIG_NAME
from catalog_pipeline.workspace.workspace import Workspace

AUTHOR = "lineage"


@dataclass
class Recorder:
    workspace: Workspace
    drafter: Drafter
    mappings: Sequence[MappingVersion]  # every version of the registry's, the oldest first
    changed: list[str] = field(default_factory=list)  # keys
    new_versions: int = 0  # for OpenLineage
    removed: int = 0

    def record(self, updates: Sequence[Update]) -> None:
        by_author = defaultdict(list)
        for update in updates:
            by_author[self._author(update)].append(update)
        for author, own in by_author.items():
            self._store(own, author)

    def record_new(self, draft: Draft) -> bool:
        """Store a draft of new subjects. Return False, and store nothing, if another run has stored one."""
        with self._changing(AUTHOR) as catalog:
            if catalog.datasets_at(list(draft.states), with_fields=False):
                return False
            self._write(catalog, draft)
        return True

    def _author(self, update: Update) -> str:
        """Name those who changed the subject's mapping since it was last evaluated, if anyone did."""
        before, after = update.before, update.after
        if not before or before.language != after.language or before.mapping_version == after.mapping_version:
            return AUTHOR
        versions = [each for each in self.mappings if each.language == after.language]
        # A subject that had no mapping owes nothing to the versions before the last deletion.
        deleted = max((each.version for each in versions if each.document is None), default=0)
        unseen = [each for each in versions if each.version > (before.mapping_version or deleted)]
        return " and ".join(dict.fromkeys(map(_editor, unseen))) or AUTHOR

    def _store(self, updates: Sequence[Update], author: str) -> None:
        with self._changing(author) as catalog:
            states = Subjects(catalog.connection).states(
                self.drafter.registry, [update.key for update in updates]
            )
            # Skip what another run stored meanwhile. If its schema was older, the next cycle notices.
            updates = [update for update in updates if states.get(update.key) == update.before]
            stored = catalog.datasets_at(
                [each.key for each in updates if not each.has_fields], with_fields=False
            )
            stored |= catalog.datasets_at([each.key for each in updates if each.has_fields])
            decisions = catalog.decisions() if any(each.has_fields for each in updates) else {}
            draft = Draft()
            for update in updates:
                old = cast(SubjectDataset | None, stored.get(update.key))
                self.drafter.add(draft, update, old, decisions.get(update.key, ()))
            self._write(catalog, draft)

    def _changing(self, author: str) -> AbstractContextManager[Changes]:
        return self.workspace.store.changing(author, f"evaluation of {self.drafter.registry}")

    def _write(self, catalog: Changes, draft: Draft) -> None:
        catalog.write(draft.datasets)
        if draft.indexed:
            index = Index(catalog.connection)
            index.put(index.claim(draft.indexed), draft.index)
        subjects = Subjects(catalog.connection)
        subjects.put_states(self.drafter.registry, draft.states)
        subjects.put_schemas(draft.schemas)
        Outbox(catalog.connection).add_packed(draft.events)
        self.changed += draft.changed
        self.new_versions += draft.new_versions
        self.removed += draft.removed


def _editor(mapping: MappingVersion) -> str:
    """Name a mapping's author, or its file, since nothing records who edits a file."""
    is_edited = mapping.author == CONFIG_NAME
    return f"whoever edited {mapping.file or CONFIG_NAME}" if is_edited else mapping.author
