"""What masking would do with each field, and what it replaced the last time."""

from collections.abc import Mapping
from pathlib import Path

from catalog_pipeline.catalog.lookup import find_datasets, reading
from catalog_pipeline.crawl.one_off import discover, discovery_of, scan_report
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.masking.inventory import DatasetCopies, group_by_dataset, stored_copies
from catalog_pipeline.masking.replacements import field_plans
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.model.errors import ConfigError, StorageError
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.workspace.config_path import find_config
from catalog_pipeline.workspace.workspace import Workspace


def preview_path(path: str | Path, config: str | Path | None, progress: Progress) -> Json:
    """Return what `mask` would do with each field of a path, by its sample. Nothing is written."""
    discovery, _ = discovery_of(Workspace(find_config(config)), path)
    discover(discovery, progress)
    rules = TargetRules(discovery.platform).following(discovery.datasets)
    plans = [{"dataset": each.id, "fields": field_plans(rules, each, None)} for each in discovery.datasets]
    return {**scan_report(discovery), "plans": plans}


def masking_plans(workspace: Workspace, pattern: str | None, target: str | None) -> list[Json]:
    """Return each dataset's plan for a target, by the catalog and today's `catalog.yaml`."""
    with reading(workspace) as catalog:
        datasets, decisions = find_datasets(catalog, pattern), catalog.decisions()
    target = target or next(iter(workspace.config.masking.targets), "")
    by_source = {
        name: TargetRules.named(Platform(workspace, name), target) for name in workspace.config.sources
    }
    sources = by_source.keys() & {dataset.platform for dataset in datasets}
    copies = {name: _copies(by_source[name].platform, target) for name in sources}
    plans = []
    for dataset in datasets:
        if rules := by_source.get(dataset.platform):
            rules.platform.apply_decisions(dataset, decisions.get(dataset.key, ()))
            own = copies[dataset.platform].get(dataset.key)
            fields = field_plans(rules, dataset, own.replaced if own else None)
            plans.append({"dataset": dataset.id, "fields": fields})
    return plans


def _copies(platform: Platform, target: str) -> Mapping[str, DatasetCopies]:
    """Return a source's copies by dataset. A plan needs no target, so one that cannot be read has none."""
    try:
        return group_by_dataset(stored_copies(platform, target))
    except (StorageError, ConfigError):
        return {}
