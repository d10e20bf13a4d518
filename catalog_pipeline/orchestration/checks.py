"""Asset checks of the nodes. Crawls and masking work them out; this shows what they stored."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

import dagster as dg

from catalog_pipeline.model.datasets import Check, Dataset
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import DECLARED
from catalog_pipeline.orchestration.names import copy_key, dataset_key, slug
from catalog_pipeline.orchestration.nodes import MOST_NODES, copy_targets
from catalog_pipeline.workspace.cataloging import DRIFT
from catalog_pipeline.workspace.copies import masking_job
from catalog_pipeline.workspace.platforms import Platform

_COPY_CHECKS = ("copies_verified", "no_new_fields", "no_stray_values")
_WARNINGS = (DRIFT, *_COPY_CHECKS[1:], DECLARED)


def node_checks(platform: Platform, datasets: Sequence[Dataset]) -> list[dg.AssetChecksDefinition]:
    if not 0 < len(datasets) <= MOST_NODES:
        return []
    specs = [dg.AssetCheckSpec(slug(c.name), asset=dataset_key(d)) for d in datasets for c in d.checks]
    specs += [
        dg.AssetCheckSpec(name, asset=copy_key(dataset_key(dataset), target))
        for target in copy_targets(platform)
        for dataset in datasets
        for name in _COPY_CHECKS
        if dataset.files
    ]

    @dg.multi_asset_check(name=f"{slug(platform.name)}__stored_checks", specs=specs, can_subset=True)
    def stored_checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        for key, check in _stored(platform):
            if dg.AssetCheckKey(key, slug(check.name)) in context.selected_asset_check_keys:
                yield check_result(key, check)

    return [stored_checks] if specs else []


def copy_checks(summary: Json) -> list[Check]:
    new, strays = summary["redacted_new_fields"], summary["strays"]
    verified, no_new, no_strays = _COPY_CHECKS
    outcome = f"copies checked in full: {len(summary['files']):,}; files not copied: {summary['failed']:,}"
    return [
        Check(verified, not summary["failed"], outcome),
        Check(no_new, not new, f"redacted until approved: {', '.join(new) or 'none'}"),
        Check(
            no_strays,
            not strays,
            f"kept fields with personal values, now masked: {', '.join(strays) or 'none'}",
        ),
    ]


def check_result(key: dg.AssetKey, check: Check) -> dg.AssetCheckResult:
    severity = dg.AssetCheckSeverity.WARN if check.name in _WARNINGS else dg.AssetCheckSeverity.ERROR
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=slug(check.name),
        passed=check.passed,
        severity=severity,
        metadata={"check": check.name, "result": check.message},
    )


def check_evaluation(key: dg.AssetKey, check: Check) -> dg.AssetCheckEvaluation:
    result = check_result(key, check)
    return dg.AssetCheckEvaluation(
        key, str(result.check_name), result.passed, result.metadata, severity=result.severity
    )


def news(
    instance: dg.DagsterInstance, checks: Iterable[tuple[dg.AssetKey, Check]]
) -> list[dg.AssetCheckEvaluation]:
    """The results that differ from what Dagster shows."""
    found = {each.asset_check_key: each for each in starmap(check_evaluation, checks)}
    latest = instance.event_log_storage.get_latest_asset_check_execution_by_key(list(found))
    shown = {key: getattr(record.evaluation, "metadata", None) for key, record in latest.items()}
    return [each for key, each in found.items() if shown.get(key) != each.metadata]


def _stored(platform: Platform) -> Iterator[tuple[dg.AssetKey, Check]]:
    with platform.workspace.store.reading() as catalog:
        datasets = catalog.datasets(platform.name)
        outcomes = {
            target: catalog.outcome(platform.name, masking_job(target)) for target in copy_targets(platform)
        }
    for dataset in datasets.values():
        yield from ((dataset_key(dataset), check) for check in dataset.checks)
    for target, outcome in outcomes.items():
        for summary in outcome["copies"] if outcome else ():
            if found := datasets.get(summary["dataset"].casefold()):
                yield from ((copy_key(dataset_key(found), target), check) for check in copy_checks(summary))
