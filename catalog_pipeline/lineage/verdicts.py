"""Decides which fields of a subject are personal, from their names, declarations and reviews."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version

from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.lineage.subjects import check
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision, apply_decisions
from catalog_pipeline.model.fields import Field, Property
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.snapshots import Batch, Snapshot
from catalog_pipeline.model.subjects import SubjectDataset
from catalog_pipeline.plugins.classification import Classification
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.store.documents import bare
from catalog_pipeline.workspace.workspace import Workspace

_MOST_KNOWN = 1000
_NO_DATA = Snapshot(Batch(), lambda: iter(()))


class Verdicts:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = workspace.config.classification
        self._personal = self._settings.personal
        self._known: dict[object, list[Property]] = {}

    @cached_property
    def classifier(self) -> str:
        """A digest of the release and the settings, which changes when verdicts may change."""
        settings = version("catalog-pipeline") + self._settings.model_dump_json()
        return hashlib.sha256(settings.encode()).hexdigest()[:16]

    def classify(self, subject: str, fields: Iterable[Field]) -> None:
        leaves = [node for node in fields if node.is_leaf]
        # All that the detector takes from a dataset's name is whose records it holds.
        names = read_name(subject).owner, *((node.path, node.type) for node in leaves)
        if names not in self._known:
            if len(self._known) >= _MOST_KNOWN:
                self._known.clear()
            self._known[names] = self._classify(subject, leaves)
        for node, verdict in zip(leaves, self._known[names], strict=True):
            node.set("classification", verdict)

    def apply_decisions(self, dataset: SubjectDataset, decisions: Iterable[Decision]) -> None:
        """Apply what people decided, and all that follows. The fields are replaced by copies."""
        dataset.fields = {path: bare(node) for path, node in dataset.fields.items()}
        apply_decisions(dataset, decisions, dataset)
        leaves = dataset.leaves
        for node in leaves:
            node.set("pii", Property(node.classification in self._personal, "pii", node.verdict.score))
        dataset.personal = {show_path(node.path): node.classification for node in leaves if node.pii}
        for node in dataset.fields.values():
            dataset.overlay(node)
        check(dataset)

    def _classify(self, subject: str, leaves: list[Field]) -> list[Property]:
        dataset = Dataset("", "", subject, "", {node.path: Field(node.path, node.type) for node in leaves})
        Classification(self._workspace.detector, self._settings.exclude).run(dataset, _NO_DATA)
        return [node.verdict for node in dataset.leaves]


def reapply_to_subject(workspace: Workspace, catalog: Changes, key: str) -> Dataset:
    """Apply a review's decisions to a stored subject, and keep its OpenLineage version."""
    stored = catalog.dataset(key)
    assert isinstance(stored, SubjectDataset)
    dataset = replace(stored)
    Verdicts(workspace).apply_decisions(dataset, catalog.decisions().get(key, ()))
    catalog.save(dataset, stored)
    return dataset
