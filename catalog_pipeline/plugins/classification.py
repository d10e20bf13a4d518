"""Gives each field a classification, by its name, its values and its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from catalog_pipeline.detect import Detector, Verdict
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Property
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.model.snapshots import Snapshot

_EXCLUDED = Verdict(None, 0.0, ("excluded in catalog.yaml",))
_OPENED = Verdict(None, 0.0, ("the fields inside its cells are classified",))


@dataclass
class Classification:
    """Classifies fields by name, values and neighbours."""

    detector: Detector
    exclude: Sequence[str] = ()

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None:
        columns = [
            Column(node.path, node.type, snapshot.sample.column(node.path))
            for node in dataset.leaves
            if not node.is_opened
        ]
        verdicts = self.detector.classify(columns, dataset.name)
        for node in dataset.leaves:
            verdict = _EXCLUDED if self._is_excluded(node.path) else verdicts.get(node.path, _OPENED)
            found = Property(verdict.classification, "classification", verdict.score, verdict.evidence)
            node.set("classification", found)

    def _is_excluded(self, path: FieldPath) -> bool:
        return any(fnmatchcase(show_path(path).casefold(), pattern.casefold()) for pattern in self.exclude)
