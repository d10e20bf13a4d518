"""What a review did beyond the fields that it named, and what stands in its way."""

from collections.abc import Iterator, Sequence

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.policy import Action
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.plugins.links import Member, linked_groups, masks_alike


def linked_fields(
    datasets: Sequence[Dataset], key: str, paths: Sequence[FieldPath]
) -> list[tuple[Member, bool]]:
    """Return the other fields that hold the same values as these, each with whether it is masked alike."""
    return [
        (member, masks_alike(member.node, own.node))
        for group in linked_groups(datasets)
        for own in group
        if own.dataset.key == key and own.node.path in paths
        for member in group
        if member.dataset.key != key or member.node.path not in paths
    ]


def kept_in_the_clear(platform: Platform, dataset: Dataset, paths: Sequence[FieldPath]) -> Iterator[str]:
    """Say, of fields that a person wants masked, where they are kept all the same, and why."""
    for target in platform.copy_targets:
        rules = TargetRules.named(platform, target)
        view = rules.view(dataset)
        for node in (view.fields[path] for path in paths if path in view.fields):
            if rules.policy.treatment(node).action == Action.KEEP:
                yield f"{show_path(node.path)} stays in the clear in the target {target}: {_obstacle(node)}"


def _obstacle(node: Field) -> str:
    for name, what in (("mask", "its mask is keep"), ("pii", "it is marked as not personal")):
        found = node.properties.get(name)
        if found and found.value in ("keep", False):
            return f"{what}, {' '.join(found.evidence)}"
    return f"catalog.yaml sets the mask of {node.classification} to keep"
