"""Gives masks the lists of values that a container declares and that the catalog must not hold."""

from collections.abc import Iterable
from dataclasses import replace

from catalog_pipeline.masking.policy import Action, Policy
from catalog_pipeline.masks.categories import is_category
from catalog_pipeline.model.constraints import Constraints
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field, FieldType


def with_listed_values(dataset: Dataset, declared: Iterable[Field], policy: Policy) -> Dataset:
    """Return the dataset as its masks must see it for the copy to load. The result is never stored.

    A list of categories stays in the copy's schema, so masks are drawn from it. The people in a list are
    masked there too, so their field is masked like any text.
    """
    fields = dict(dataset.fields)
    for own in declared:
        node, listed = fields.get(own.path), Constraints.of(own).enum
        if not (node and listed) or (treatment := policy.treatment(node)).action != Action.MASK:
            continue
        if (stored := Constraints.of(node)).enum is not None:
            continue
        if is_category(replace(node, type=FieldType.ENUM), treatment.rule):
            node = replace(node, properties=dict(node.properties))
            fields[own.path] = replace(stored, enum=listed).put_on(node)
        elif node.type == FieldType.ENUM:
            fields[own.path] = replace(node, type=FieldType.STRING)
    return replace(dataset, fields=fields)
