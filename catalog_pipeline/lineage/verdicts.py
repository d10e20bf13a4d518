"""Decides which fields of a subject are personal, from their names, declarations and reviews."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from importlib.metadata import version

from catalog_pipeline.lineage.subjects import check
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision, apply_decisions
from catalog_pipeline.model.fields import Property
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.subjects import SubjectDataset
from catalog_pipeline.plugins.classification import Classification
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.store.documents import bare
from catalog_pipeline.workspace.workspace import Workspace


class Verdicts:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = workspace.config.classification
        self._personal = self._settings.personal

    @cached_property
    def classifier(self) -> str:
        """A digest of the release and the settings, which changes when verdicts may change."""
        settings = version("catalog-pipeline") + self._settings.model_dump_json()
        return hashlib.sha256(settings.encode()).hexdigest()[:16]

    @cached_property
    def classification(self) -> Classification:
        return Classification(self._workspace.detector, self._settings.exclude)

    def __getstate__(self) -> dict[str, object]:
        """Give a helper process all that comes from the workspace, which itself stays here."""
        return {name: getattr(self, name) for name in ("_personal", "classifier", "classification")}

    def apply_decisions(self, dataset: SubjectDataset, decisions: Iterable[Decision]) -> None:
        """Apply what people decided, and all that follows. The fields are replaced by copies."""
        dataset.fields = {path: bare(node) for path, node in dataset.fields.items()}
        apply_decisions(dataset, decisions, dataset)
        self.conclude(dataset)

    def conclude(self, dataset: SubjectDataset) -> None:
        """Say which of the classified fields are personal, and lay the mapping's tags over them."""
        leaves = dataset.leaves
        for node in leaves:
            node.set("pii", _pii(node.classification in self._personal, node.verdict.score))
        dataset.personal = {show_path(node.path): node.classification for node in leaves if node.pii}
        for node in dataset.fields.values():
            dataset.overlay(node)
        check(dataset)


@lru_cache(maxsize=1000, typed=True)
def _pii(is_personal: bool, score: float) -> Property:
    return Property(is_personal, "pii", score)


def reapply_to_subject(workspace: Workspace, catalog: Changes, key: str) -> Dataset:
    """Apply a review's decisions to a stored subject, and keep its OpenLineage version."""
    stored = catalog.dataset(key)
    assert isinstance(stored, SubjectDataset)
    dataset = replace(stored)
    Verdicts(workspace).apply_decisions(dataset, catalog.decisions().get(key, ()))
    catalog.save(dataset, stored)
    return dataset
