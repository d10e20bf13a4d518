"""Sets a field's type and spelling from its values."""

from collections.abc import Collection
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.columns import Gathered
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import SCHEMA, TEMPORAL, Field, FieldType, Property, common_type
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.schemas.inference.estimates import estimate_type

_SPELLINGS = ("day_first", "decimal_comma")


def describe_fields(dataset: Dataset, gathered: Gathered) -> tuple[dict[FieldPath, pa.Array], list[str]]:
    """Add these leaves to the dataset, typed by their values. Return their columns and warnings."""
    columns, warnings = {}, []
    parents = {path[:depth] for path in gathered for depth in range(1, len(path))}
    for path, pieces in gathered.items():
        column = pa.concat_arrays([values for _, values in pieces])
        node = dataset.field_at(path)
        if (path in parents or not node.is_leaf) and not has_values(column):
            node.type = FieldType.RECORD if node.is_leaf else node.type  # a record that is null
            continue
        columns[path] = column
        node.repeated |= any(leaf.repeated for leaf, _ in pieces)
        if label := max(leaf.label for leaf, _ in pieces):
            node.set("label", Property(label, "crawl"))
        for name, value in (each for leaf, _ in pieces for each in leaf.stated):
            stored = list(value) if isinstance(value, tuple) else value
            node.set(name, Property(stored, SCHEMA, evidence=("by its place in the file",)))
        warnings += _describe(node, column, {leaf.type for leaf, _ in pieces}, dataset.settings)
    return columns, warnings


def _describe(
    node: Field, values: pa.Array, stated: Collection[FieldType | None], settings: dict[str, Any]
) -> list[str]:
    """Set a field's type, and return any warnings. `stated` are the types that its files give it."""
    node.seen = has_values(values)
    known = sorted(kind for kind in stated if kind)
    kind = reduce(common_type, known) if known else None
    inferred = estimate_type(values, settings) if kind in (None, FieldType.STRING) else None
    if inferred and (kind is None or inferred.type in TEMPORAL):
        kind = inferred.type or kind
    if not node.is_leaf and known:
        node.type = FieldType.MIXED  # a record in some places, a value in others
    elif not node.is_leaf or not node.get("declared") or node.get("untyped"):
        node.type = kind or FieldType.STRING
    if inferred is None:
        return []
    for name, value in inferred.spelling.items():
        node.set(name, Property(value, "crawl"))
    return [f"{show_path(node.path)}: {inferred.warning}"] if inferred.warning else []


def has_values(values: pa.Array) -> bool:
    return bool(pc.max(pc.binary_length(values)).as_py())


def reading_of(node: Field) -> object:
    """Return all that a field's metrics depend on, beside its values."""
    return node.type, node.repeated, spelling_of(node)


def spelling_of(node: Field) -> dict[str, Any]:
    return {name: node.get(name) for name in _SPELLINGS if name in node.properties}
