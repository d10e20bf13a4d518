"""Brings a workspace's target up to date with a source, in three steps: plan, mask each batch, record."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing
from copy import deepcopy
from dataclasses import replace

from catalog_pipeline.catalog.outcomes import CRAWL, masking_job
from catalog_pipeline.catalog.pending_withdrawals import save_and_schedule
from catalog_pipeline.crawl.commit import reapply_decisions
from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.crawl.discovery import stored_decisions
from catalog_pipeline.crawl.drift import update_drift_check
from catalog_pipeline.crawl.late_fields import ORIGIN
from catalog_pipeline.crawl.link_index import indexing_along, prepare_searches
from catalog_pipeline.crawl.plan import known_schemas
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.survey_store import SurveyStore
from catalog_pipeline.lineage.file_events import Run
from catalog_pipeline.lineage.file_runs import end_masking, failure_told, start_run
from catalog_pipeline.masking.dataset_job import DatasetResult
from catalog_pipeline.masking.erasure.purge import purge_erased
from catalog_pipeline.masking.outcome import masking_outcome
from catalog_pipeline.masking.plan import BatchResult, MaskingBatch, MaskingPlan
from catalog_pipeline.masking.receipts import Standard
from catalog_pipeline.masking.replacements import note_receipts
from catalog_pipeline.masking.source_masker import SourceMasker
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.masking.targets import how_to_rotate, open_target
from catalog_pipeline.masking.withdrawal import withdraw_pending
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import by_dataset, protects
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.plugins.links import VERDICT, leader_of
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.workspace.config.sources import unmatched
from catalog_pipeline.workspace.keys import target_key
from catalog_pipeline.workspace.workspace import Workspace


def masking_turn(workspace: Workspace, source: str) -> AbstractContextManager[object]:
    """Return the lock that a run holds on a source, so that no copy gets another run's receipt."""
    return workspace.store.lock(f"masking {source}")


def mask_platform(
    platform: Platform,
    target_name: str,
    progress: Progress,
    mask_batches: Callable[[Sequence[MaskingBatch]], list[BatchResult]] | None = None,
) -> Json:
    """Do all three steps, and return the outcome. `mask_batches` may mask the batches in other processes."""
    if not platform.connector.gives_copies:
        return {"copies": [], "problems": [], "warnings": []}
    run, connector = start_run(platform, f"masking.{target_name}"), platform.connect()
    with failure_told(platform, run), masking_turn(platform.workspace, platform.name), closing(connector):
        plan = plan_masking(platform, target_name, progress, connector)
        progress.start("Masking", plan.files_due)
        snapshot = connector if connector.has_snapshot else None
        if mask_batches and not snapshot:
            results = mask_batches(plan.batches)
        else:
            results = [mask_batch(platform, batch, progress, snapshot) for batch in plan.batches]
        plan.add(results)
        return record_masking(platform, target_name, plan, run)


def plan_masking(
    platform: Platform, target_name: str, progress: Progress | None = None, connector: Connector | None = None
) -> MaskingPlan:
    """List and survey the source, withdraw what may not stay, and cut the files that are due into batches."""
    workspace, rules = platform.workspace, TargetRules.named(platform, target_name)
    key, target = target_key(workspace, target_name), open_target(workspace, target_name)
    datasets = _with_todays_decisions(platform)
    rules = rules.following(datasets.values())
    # The catalog holds only the redacted names of their files, so the source is listed again.
    live = {name: replace(each, files=[]) for name, each in datasets.items() if not each.get("removed")}
    crawl = Crawl(live, schemas=known_schemas(platform))
    connector = connector or platform.connect()
    connector.crawl = crawl
    masker = SourceMasker(connector, rules, stored_decisions(platform), key, target, platform.name)
    with target.locked():
        target.use_key(key.id, how_to_rotate(target_name))
        purge_erased(rules, target_name, target)  # before any copy is remade, as it follows their references
        receipts = masker.withdraw_exposed(datasets)
        for unknown in Crawler(connector).get_files_list():
            for file in unknown.files:
                connector.report(file, "not in the catalog: it is new or broken; run discovery")
        # A share that is not mounted looks like an empty folder.
        has_files = bool(crawl.listing or crawl.problems) or any(each.files for each in live.values())
        plan = masker.plan(target_name, receipts, rules.config.prune and has_files)
    _carry_verdicts(platform, plan.orphans.renamed)
    if plan.batches or masker.selector:
        folder = workspace.make_state() / "surveys" / target_name / platform.name
        removed = [each for name, each in datasets.items() if name not in live]
        links = indexing_along(platform, Crawler(connector))
        known = masker.survey(SurveyStore(folder, key), removed, progress or Progress(), links)
        if known.hide_names(platform, crawl):
            return plan_masking(
                platform, target_name, progress, connector if connector.has_snapshot else None
            )
        with target.locked():
            masker.revise(target_name, plan, known)
        prepare_searches(platform, Crawler(connector, progress or Progress()))
    for message in _unmatched_fields(rules):
        connector.warn("catalog.yaml", f"target {target_name}: {message}")
    return plan


def mask_batch(
    platform: Platform, batch: MaskingBatch, progress: Progress, connector: Connector | None = None
) -> BatchResult:
    """Mask one batch of a plan, on any machine."""
    workspace, rules = platform.workspace, TargetRules.named(platform, batch.target).with_dates(batch.dates)
    key, target = target_key(workspace, batch.target), open_target(workspace, batch.target)
    with target.locked(shared=True):
        if target.key_id != key.id:
            raise ConfigError(
                f"{target.root} is not as the run found it: all machines must share it, "
                "and its key must not be rotated during a run"
            )
        # Read under the lock: a review either shows here, or waits and then withdraws what it must.
        with workspace.store.reading() as catalog:
            stored, decisions = catalog.datasets_at(list(batch.files)), catalog.decisions()
        connector = connector or platform.connect()
        masker = SourceMasker(connector, rules, by_dataset(decisions), key, target, platform.name)
        return masker.mask(batch, stored, progress)


def record_masking(platform: Platform, target_name: str, plan: MaskingPlan, run: Run) -> Json:
    """Store the outcome of a plan that has its results, and what masking found for a person to review."""
    rules, key = TargetRules.named(platform, target_name), target_key(platform.workspace, target_name)
    planned = plan.crawl.datasets
    with platform.workspace.store.changing(ORIGIN, "fields found while masking") as catalog:
        datasets = catalog.datasets(platform.name, with_removed=True)
        rules = rules.following(datasets.values())
        for name, copies in plan.copies.items():
            if datasets[name].version != planned[name].version:  # a review may have withdrawn some since
                copies.forget(Standard(rules.view(datasets[name]), rules.policy).is_exposed_by)
        listed = {name: replace(datasets[name], files=each.files) for name, each in planned.items()}
        crawl = replace(plan.crawl, datasets=listed)
        outcome = masking_outcome(platform, crawl, plan.copies, plan.orphans, key)
        catalog.record_outcome(platform.name, masking_job(target_name), outcome)
        changed = _save_findings(platform, catalog, datasets, plan.copies)
        end_masking(platform, catalog, run, target_name, datasets | changed, outcome)
    outcome["warnings"] += [{"file": ".", "message": text} for text in withdraw_pending(platform).warnings]
    return outcome


def _with_todays_decisions(platform: Platform) -> dict[str, Dataset]:
    """Apply the current `catalog.yaml`, withdraw the copies that it exposes, and return the datasets."""
    with platform.workspace.store.changing("catalog.yaml", "the configuration changed") as catalog:
        datasets = reapply_decisions(platform, catalog)
    withdraw_pending(platform)
    return {dataset.key: dataset for dataset in datasets}


def _carry_verdicts(platform: Platform, renamed: Iterable[tuple[str, str]]) -> None:
    """Give a renamed file's new dataset the verdicts of people and linked fields that masked the old one."""
    for old, new in sorted(pair for pair in renamed if pair[0] != pair[1]):
        with platform.workspace.store.changing(ORIGIN, "a reviewed file was renamed") as catalog:
            decisions, before = catalog.decisions(), catalog.datasets_at([old]).values()
            followers = (node for dataset in before for node in dataset.leaves if leader_of(node))
            verdicts = [(node.path, name, node.get(name), ORIGIN) for node in followers for name in VERDICT]
            verdicts += [(each.path, each.name, each.value, each.author) for each in decisions.get(old, ())]
            judged = {decision.path for decision in decisions.get(new, ())}
            for path, name, value, author in verdicts:
                if path not in judged and protects(name, value):
                    catalog.decide(new, path, name, value, author)
            reapply_decisions(platform, catalog)


def _unmatched_fields(rules: TargetRules) -> list[str]:
    """Return a warning for each of a target's patterns that matches nothing, once every source is crawled."""
    workspace = rules.platform.workspace
    with workspace.store.reading() as catalog:
        if rules.config.fields and all(catalog.outcome(name, CRAWL) for name in workspace.config.sources):
            datasets = [each for name in workspace.config.sources for each in catalog.datasets(name).values()]
            return list(map(rules.platform.names.show_text, unmatched(rules.config.fields, datasets)))
    return []


def _save_findings(
    platform: Platform, catalog: Changes, stored: dict[str, Dataset], results: dict[str, DatasetResult]
) -> dict[str, Dataset]:
    """Store the late fields, strays and known values that were found. Return the datasets that have any."""
    changed, decisions = {}, catalog.decisions()
    for key, copies in results.items():
        if copies.written and (copies.late or any(map(copies.totals, ("strays", "known", "strangers")))):
            dataset = changed[key] = deepcopy(stored[key])
            for node in copies.late.values():
                dataset.put(deepcopy(node))
            note_receipts(dataset, copies.in_order())
            platform.apply_decisions(dataset, decisions.get(key, ()))
            update_drift_check(stored[key], dataset)
    save_and_schedule(platform, catalog, list(changed.values()), stored)
    return changed
