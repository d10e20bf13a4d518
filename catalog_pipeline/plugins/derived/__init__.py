"""Finds the fields that follow from other fields of their record, by the values of the sample.

It runs after a dataset's last plugin, whichever plugins are configured, since it needs all their verdicts.
"""

from collections.abc import Collection

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.derivations import DERIVED
from catalog_pipeline.model.fields import Property
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.snapshots import Batch
from catalog_pipeline.plugins.derived.names import find_names
from catalog_pipeline.plugins.derived.sample import Sample


def mark_derived(dataset: Dataset, batch: Batch, options: ReadOptions, masked: Collection[FieldPath]) -> None:
    """Set the property `derived`. `masked` has the fields that a target masks, besides the personal ones."""
    sample = Sample(dataset, batch, options, masked)
    found = find_names(sample)
    if any(sample.is_masked(node) and sample.is_amount(node) for node in sample.fields):
        from catalog_pipeline.plugins.derived.amounts import find_amounts

        found |= find_amounts(sample)
    if any(node.classification == "DATE_OF_BIRTH" for node in sample.fields):
        from catalog_pipeline.plugins.derived.births import find_births

        found |= find_births(sample)
    for path, rule in found.items():
        evidence = (f"the sample shows how it follows from other fields: {rule}",)
        dataset.fields[path].set(DERIVED, Property(rule.to_json(), DERIVED, evidence=evidence))
