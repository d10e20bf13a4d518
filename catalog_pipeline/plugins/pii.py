"""The PII marker: decides from classifications and schemas which fields are personal."""

from collections.abc import Collection
from dataclasses import dataclass

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.declarations import declared_pii
from catalog_pipeline.model.fields import PERSON, SCHEMA, Field, Property
from catalog_pipeline.model.snapshots import Snapshot
from catalog_pipeline.model.subjects import DECLARED

_ORIGIN = "pii"


@dataclass
class PiiMarker:
    """Marks the fields whose classification counts as personal."""

    personal: Collection[str]

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None:
        for node in dataset.leaves:
            self._mark(dataset, node)

    def revise(self, dataset: Dataset) -> None:
        """Mark again after classifications changed. Fields that nobody has judged stay unjudged."""
        for node in dataset.leaves:
            if "pii" in node.properties or node.origin("classification") == PERSON:
                self._mark(dataset, node)

    def _mark(self, dataset: Dataset, node: Field) -> None:
        if is_annotated(dataset, node):
            node.set("pii", Property(True, SCHEMA, evidence=("the schema says so",)))
        # What another plugin found personal stays so.
        found_by_other = node.pii and node.origin("pii") not in (_ORIGIN, PERSON, SCHEMA)
        if "classification" in node.properties and not found_by_other:
            node.set("pii", Property(node.classification in self.personal, _ORIGIN, node.verdict.score))


def is_annotated(dataset: Dataset, node: Field) -> bool:
    """Return whether a schema calls the field, or a record around it, personal. Its no is not trusted."""
    line = (dataset.fields.get(node.path[:depth]) for depth in range(1, len(node.path) + 1))
    return any(declared_pii(each.get("annotations", {})) or each.get(DECLARED) for each in line if each)
