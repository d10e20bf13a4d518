"""What masking would do with each field of the catalog's datasets."""

from catalog_pipeline.catalog.lookup import find_datasets, reading
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.model.serial import Json
from catalog_pipeline.workspace.workspace import Workspace


def masking_plans(workspace: Workspace, pattern: str | None, target: str | None) -> list[Json]:
    """Return each dataset's plan for a target, by the catalog and today's `catalog.yaml`."""
    with reading(workspace) as catalog:
        datasets, decisions = find_datasets(catalog, pattern), catalog.decisions()
    target = target or next(iter(workspace.config.masking.targets), "")
    by_source = {
        name: TargetRules.named(Platform(workspace, name), target) for name in workspace.config.sources
    }
    plans = []
    for dataset in datasets:
        if rules := by_source.get(dataset.platform):
            rules.platform.apply_decisions(dataset, decisions.get(dataset.key, ()))
            plans.append({"dataset": dataset.id, "fields": rules.plan(dataset)})
    return plans
