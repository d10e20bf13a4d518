"""Tells the fields that hold nothing but figures and keywords, in which masking would find nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa

from catalog_pipeline.detect.counters import is_counter
from catalog_pipeline.detect.strays import find_strays
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.fields import Field, FieldType, Property
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.snapshots import Batch
from catalog_pipeline.people.scope import Scope

# Which figures count depends on verdicts that come after the pass, so it assumes the usual ones.
_ASSUMED_SCOPE = Scope()
_GLANCED = 64  # values


@dataclass
class PlainFields:
    """The fields that a full pass has found plain so far. This spares a full scan any further pass."""

    assumed: dict[FieldPath, Field] = field(default_factory=dict)  # each as the pass takes it to be

    @classmethod
    def of(cls, leaves: Iterable[Field], sample: Batch) -> "PlainFields":
        """Start with the fields whose first values are plain."""
        assumed = (_assumed(node, sample.column(node.path)) for node in leaves)
        return cls(
            {node.path: node for node in assumed if _is_plain(sample.column(node.path)[:_GLANCED], node)}
        )

    def refuted_by(self, columns: Mapping[FieldPath, pa.Array]) -> set[FieldPath]:
        """Return those of the fields that are not plain in these columns."""
        paths = self.assumed.keys() & columns.keys()
        return {path for path in paths if not _is_plain(columns[path], self.assumed[path])}

    def drop(self, paths: Iterable[FieldPath]) -> None:
        for path in paths:
            self.assumed.pop(path, None)

    def holds(self, node: Field, scope: Scope) -> bool:
        """Return whether a field is plain, given its verdict and the source's scope."""
        assumed = self.assumed.get(node.path)
        is_as_assumed = assumed and (assumed.type, assumed.get("counter")) == (node.type, node.get("counter"))
        return bool(is_as_assumed) and scope == _ASSUMED_SCOPE


def _assumed(node: Field, values: pa.Array) -> Field:
    """Return the field with only what decides which of its figures are searched."""
    present = values.drop_null()
    column = Column(node.path, node.type, present, node.get("label") or "")
    counts = node.type == FieldType.INTEGER and is_counter(column, len(present.unique()) < len(present))
    return replace(node, properties={"counter": Property(True, "crawl")} if counts else {}, metrics={})


def _is_plain(values: pa.Array, node: Field) -> bool:
    if _ASSUMED_SCOPE.searchable(values, node) is not None:
        return False
    strays = find_strays(values, cards=False)
    return not (strays.found or strays.cards)
