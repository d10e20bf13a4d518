"""Brings a target up to date with a source, in three steps: plan, mask each batch, record.

A batch may be masked by any process on any machine, and more than once. Plans, batches and their
results hold real paths.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import dataclass, replace

from catalog_pipeline.catalog.outcomes import CRAWL, masking_job
from catalog_pipeline.catalog.pending_withdrawals import save_and_schedule
from catalog_pipeline.crawl.commit import reapply_decisions
from catalog_pipeline.crawl.discovery import stored_decisions
from catalog_pipeline.crawl.drift import update_drift_check
from catalog_pipeline.crawl.plan import known_schemas
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.source import Crawl, Source
from catalog_pipeline.lineage.file_events import Run
from catalog_pipeline.lineage.file_runs import end_masking, failure_told, start_run
from catalog_pipeline.masking.job import DatasetResult, MaskingJob
from catalog_pipeline.masking.orphans import Orphans
from catalog_pipeline.masking.outcome import masking_outcome
from catalog_pipeline.masking.receipts import Receipt, Standard
from catalog_pipeline.masking.renames import carry_verdicts
from catalog_pipeline.masking.source_masker import ORIGIN, SourceMasker
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.masking.targets import how_to_rotate, open_target
from catalog_pipeline.masking.withdrawal import withdraw_pending
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.model.decisions import by_dataset
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.fields import Property
from catalog_pipeline.model.paths import parse_path
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.sources.files.location import FileInfo
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.workspace.config.sources import unmatched
from catalog_pipeline.workspace.keys import target_key
from catalog_pipeline.workspace.workspace import Workspace

MASKING = "masking"

# A batch ends here too, so that a few large files are shared out, and a review does not wait for them all.
_BATCH_BYTES = 256 << 20


@dataclass
class MaskingBatch:
    target: str
    files: list[tuple[str, str]]  # each after its dataset's key
    listing: dict[str, FileInfo]
    receipts: list[Receipt]  # of the files' older copies


@dataclass
class BatchResult:
    """What is done: by a batch or, before the plan was made, by earlier runs."""

    target: str
    copies: dict[str, DatasetResult]  # by dataset key
    problems: dict[str, Problem]
    warnings: set[Problem]


@dataclass
class MaskingPlan:
    done: BatchResult
    files: dict[str, list[str]]  # by dataset key
    versions: dict[str, int]
    orphans: Orphans


def masking_turn(workspace: Workspace, source: str) -> AbstractContextManager[object]:
    """Held from the plan to the record. Of two runs on one file, one's copy could get the other's receipt."""
    return workspace.store.lock(f"masking {source}")


def start_masking(platform: Platform, target_name: str) -> Run:
    return start_run(platform, f"{MASKING}.{target_name}")


def mask_platform(
    platform: Platform,
    target_name: str,
    progress: Progress,
    mask_batches: Callable[[Sequence[MaskingBatch]], list[BatchResult]] | None = None,
) -> Json:
    """Do all three steps, and return the outcome. `mask_batches` may mask the batches in other processes."""
    if platform.config.kafka:  # a topic gets no copy; a pipeline masks it
        return {"copies": [], "problems": [], "warnings": []}
    run = start_masking(platform, target_name)
    with failure_told(platform, run), masking_turn(platform.workspace, platform.name):
        plan, batches = plan_masking(platform, target_name)
        progress.start("Masking", sum(len(batch.files) for batch in batches))
        if mask_batches:
            results = mask_batches(batches)
        else:
            results = [mask_batch(platform, batch, progress) for batch in batches]
        return record_masking(platform, plan, results, run)


def plan_masking(platform: Platform, target_name: str) -> tuple[MaskingPlan, list[MaskingBatch]]:
    """Withdraws what may not stay, and cuts the new, changed and stale files into batches."""
    workspace, rules = platform.workspace, TargetRules.named(platform, target_name)
    key, target = target_key(workspace, target_name), open_target(workspace, target_name)
    datasets = _with_todays_decisions(platform)
    # The catalog has only the shown names of their files.
    live = {name: replace(each, files=[]) for name, each in datasets.items() if not each.get("removed")}
    crawl = Crawl(live, schemas=known_schemas(platform))
    source_masker = SourceMasker(platform.crawler(crawl, Progress()), rules, stored_decisions(platform))
    source = source_masker.crawler.source
    with target.locked():
        target.use_key(key.id, how_to_rotate(target_name))
        receipts = source_masker.withdraw_exposed(target, platform.name, datasets)
        for unknown in source_masker.crawler.get_files_list():
            for file in unknown.files:
                source.report(file, "not in the catalog: it is new or broken; run discovery")
        job, listing = (
            source_masker.job(key, target, platform.name, receipts, Progress()),
            source_masker.listing(),
        )
        job.withdraw_broken(listing)
        # A share that is not mounted looks like an empty folder.
        orphans = job.sweep_orphans(listing, rules.config.prune and crawl.complete and bool(listing.files))
        current = {view.key: job.current(view) for view in source_masker.views()}
    carry_verdicts(platform, orphans.renamed)
    for message in _unmatched_fields(rules):
        source.warn("catalog.yaml", f"target {target_name}: {message}")
    files = {name: dataset.files for name, dataset in crawl.datasets.items()}
    due = [(name, file) for name in current for file in files[name] if file not in current[name].receipts]
    batches = [
        _batch(platform, target_name, source, job, part)
        for part in _cut(due, source, workspace.config.execution.batch_files)
    ]
    done = BatchResult(target_name, current, crawl.problems, crawl.warnings)
    return MaskingPlan(done, files, {name: each.version for name, each in datasets.items()}, orphans), batches


def mask_batch(platform: Platform, batch: MaskingBatch, progress: Progress) -> BatchResult:
    workspace, rules = platform.workspace, TargetRules.named(platform, batch.target)
    key, target = target_key(workspace, batch.target), open_target(workspace, batch.target)
    files = defaultdict(list)
    for name, file in batch.files:
        files[name].append(file)
    with target.locked(shared=True):
        if target.key_id != key.id:
            raise ConfigError(
                f"{target.root} is not as the run found it: all machines must share it, "
                "and its key must not be rotated during a run"
            )
        # Only now: a review either shows here, or waits for the lock and then withdraws what it must.
        with workspace.store.reading() as catalog:
            stored, decisions = catalog.datasets_at(list(files)), catalog.decisions()
        crawl = Crawl({name: replace(stored[name], files=files[name]) for name in files}, batch.listing)
        crawler = platform.crawler(crawl, Progress())
        source_masker = SourceMasker(crawler, rules, by_dataset(decisions))
        job = source_masker.job(key, target, platform.name, batch.receipts, progress)
        copies = {view.key: job.mask(view) for view in source_masker.views()}
    return BatchResult(batch.target, copies, crawl.problems, crawl.warnings)


def record_masking(platform: Platform, plan: MaskingPlan, results: Sequence[BatchResult], run: Run) -> Json:
    """Stores the outcome, and what masking found, for a person to review. `results` are in their order."""
    done, rules = plan.done, TargetRules.named(platform, plan.done.target)
    for result in results:
        done.problems, done.warnings = result.problems | done.problems, done.warnings | result.warnings
        for name, copies in result.copies.items():
            done.copies[name].add(copies)
    key = target_key(platform.workspace, done.target)
    with platform.workspace.store.changing(ORIGIN, "fields found while masking") as catalog:
        datasets = catalog.datasets(platform.name, with_removed=True)
        for name, copies in done.copies.items():
            if datasets[name].version != plan.versions[name]:  # a review may have withdrawn some since
                copies.forget(Standard(rules.view(datasets[name]), rules.policy).is_exposed_by)
        listed = {name: replace(datasets[name], files=files) for name, files in plan.files.items()}
        crawl = Crawl(listed, problems=done.problems, warnings=done.warnings)
        outcome = masking_outcome(platform, crawl, done.copies, plan.orphans, key)
        catalog.record_outcome(platform.name, masking_job(done.target), outcome)
        changed = _save_findings(platform, catalog, datasets, done.copies)
        end_masking(platform, catalog, run, done.target, datasets | changed, outcome)
    outcome["warnings"] += [{"file": ".", "message": text} for text in withdraw_pending(platform).warnings]
    return outcome


def _with_todays_decisions(platform: Platform) -> dict[str, Dataset]:
    """Return the datasets under today's `catalog.yaml`. What that changes concerns every target."""
    with platform.workspace.store.changing("catalog.yaml", "the configuration changed") as catalog:
        datasets = reapply_decisions(platform, catalog)
    withdraw_pending(platform)
    return {dataset.key: dataset for dataset in datasets}


def _cut(files: Iterable[tuple[str, str]], source: Source, most: int) -> Iterator[list[tuple[str, str]]]:
    part, size = [], 0
    for name, file in files:
        part.append((name, file))
        size += source.info(file).size
        if len(part) == most or size >= _BATCH_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part


def _batch(
    platform: Platform, target: str, source: Source, job: MaskingJob, files: list[tuple[str, str]]
) -> MaskingBatch:
    own = {file: source.info(file) for _, file in files}
    receipts = [receipt for file in own if (receipt := job.receipt_of(file))]
    # A user's flow may look at other files than the one that it copies.
    listing = source.crawl.listing if platform.config.flows else None
    return MaskingBatch(target, files, listing or own, receipts)


def _unmatched_fields(rules: TargetRules) -> list[str]:
    """A target's patterns span the sources, so they are judged once all have been crawled."""
    workspace = rules.platform.workspace
    with workspace.store.reading() as catalog:
        if rules.config.fields and all(catalog.outcome(name, CRAWL) for name in workspace.config.sources):
            datasets = [each for name in workspace.config.sources for each in catalog.datasets(name).values()]
            return list(unmatched(rules.config.fields, datasets))
    return []


def _save_findings(
    platform: Platform, catalog: Changes, stored: dict[str, Dataset], results: dict[str, DatasetResult]
) -> dict[str, Dataset]:
    """Late fields and stray values. Gives the datasets that have any."""
    changed, decisions = {}, catalog.decisions()
    for key, copies in results.items():
        if copies.written and (copies.late or copies.totals("strays")):
            dataset = changed[key] = deepcopy(stored[key])
            for node in copies.late.values():
                dataset.put(deepcopy(node))
            for path in copies.totals("strays"):
                node = dataset.field_at(parse_path(path))
                node.set("strays", Property(True, ORIGIN))
                kinds = {*node.get("stray_kinds", ()), *copies.stray_kinds(path)}
                node.set("stray_kinds", Property(sorted(kinds), ORIGIN))
            platform.apply_decisions(dataset, decisions.get(key, ()))
            update_drift_check(stored[key], dataset)
    save_and_schedule(platform, catalog, list(changed.values()), stored)
    return changed
