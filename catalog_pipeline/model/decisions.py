"""A person's decisions about fields, and how they are applied to a dataset."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import PERSON, Field, Property
from catalog_pipeline.model.paths import FieldPath

DECIDABLE = ("classification", "pii", "description", "mask", "approved")


@dataclass(frozen=True)
class Decision:
    path: FieldPath
    name: str  # of the property, one of DECIDABLE
    value: Any
    author: str
    at: datetime

    def as_property(self, earlier: Property | None) -> Property:
        """Return the decision as a property. One that is reread from `catalog.yaml` keeps its first date."""
        who, when = f"set by {self.author}", f"on {self.at:%Y-%m-%d %H:%M} UTC"
        if earlier and earlier.origin == PERSON and (earlier.value, earlier.evidence[0]) == (self.value, who):
            when = earlier.evidence[1]
        return Property(self.value, PERSON, evidence=(who, when))


DecisionsOf = Callable[[Dataset], Sequence[Decision]]


def by_dataset(decisions: Mapping[str, Sequence[Decision]]) -> DecisionsOf:
    """Look a dataset's decisions up by its key."""
    return lambda dataset: decisions.get(dataset.key, ())


def apply_decisions(dataset: Dataset, decisions: Iterable[Decision], earlier: Dataset) -> None:
    """Make these the only decisions. Of two, the one nearer the field wins, and then the later in order."""
    before = {path: node.properties for path, node in earlier.fields.items()}
    for node in dataset.fields.values():
        beneath = {
            name: old.overruled if old.origin == PERSON else old for name, old in node.properties.items()
        }
        node.properties = {name: found for name, found in beneath.items() if found}
    for decision in sorted(decisions, key=lambda decision: len(decision.path)):
        for node in fields_under(dataset, decision.path, decision.name, decision.value):
            node.set(decision.name, decision.as_property(before.get(node.path, {}).get(decision.name)))


def fields_under(dataset: Dataset, path: FieldPath, name: str, value: Any) -> list[Field]:
    """Return the fields to which a decision at this path applies.

    A decision about a record covers its leaves, but never unmasks one that is new.
    """
    node = dataset.fields.get(path)
    if node is None or node.is_leaf or name == "description":
        return [node] if node else []
    return [leaf for leaf in dataset.leaves_in(path) if protects(name, value) or not leaf.get("new")]


def protects(name: str, value: Any) -> bool:
    """Return whether such a decision can only lead to more being masked."""
    if name == "mask":
        return value not in (None, "keep")
    return name in ("classification", "pii") and bool(value)
