"""What a review did beyond the fields that it named, and what stands in its way."""

from collections.abc import Iterator, Sequence

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.policy import Action
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath, show_path
from catalog_pipeline.plugins.links import Member, linked_groups


def linked_fields(
    platform: Platform, datasets: Sequence[Dataset], key: str, paths: Sequence[FieldPath]
) -> Iterator[tuple[Member, list[str]]]:
    """Yield the other fields that hold the same values, each with the targets in which it will not join.

    A link that is in the clear at both ends is left out.
    """
    targets = {name: TargetRules.named(platform, name) for name in platform.copy_targets}
    for group in linked_groups(datasets):
        reviewed = [each for each in group if each.dataset.key == key and each.node.path in paths]
        if not reviewed:
            continue
        masks = {name: _mask(rules, reviewed[0]) for name, rules in targets.items()}
        for other in (each for each in group if each.dataset.key != key or each.node.path not in paths):
            apart = [name for name, rules in targets.items() if _mask(rules, other) != masks[name]]
            if apart or any(masks.values()):
                yield other, apart


def kept_in_the_clear(platform: Platform, dataset: Dataset, paths: Sequence[FieldPath]) -> Iterator[str]:
    """Say, of fields that a person wants masked, where they are kept all the same, and why."""
    for target in platform.copy_targets:
        rules = TargetRules.named(platform, target)
        view = rules.view(dataset)
        for node in (view.fields[path] for path in paths):
            if rules.policy.treatment(node).action == Action.KEEP:
                yield f"{show_path(node.path)} stays in the clear in the target {target}: {_obstacle(node)}"


def _mask(rules: TargetRules, member: Member) -> object:
    """Return what decides the field's masks in a target, or None if it is in the clear there."""
    node = rules.view(member.dataset).fields[member.node.path]
    treatment = rules.policy.treatment(node)
    if treatment.action != Action.MASK:
        return None
    return treatment.rule, node.classification if treatment.rule.method == "default" else None


def _obstacle(node: Field) -> str:
    for name, what in (("mask", "its mask is keep"), ("pii", "it is marked as not personal")):
        found = node.properties.get(name)
        if found and found.value in ("keep", False):
            return f"{what}, {' '.join(found.evidence)}"
    return f"catalog.yaml sets the mask of {node.classification} to keep"
