"""Tells Dagster what a crawl or a masking changed. Events are slow, so what is unchanged gets none."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from catalog_pipeline.catalog.code_location import remember_code_location
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.lineage.outbox import deliver
from catalog_pipeline.model.datasets import Check, Dataset
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.checks import MOST_NOTES, check_evaluation, note_line
from catalog_pipeline.orchestration.names import Names
from catalog_pipeline.orchestration.node_events import WRITTEN, Node, Renewed, node_events
from catalog_pipeline.orchestration.nodes import dataset_nodes
from catalog_pipeline.orchestration.targets import PATIENCE_SECONDS, TargetReader
from catalog_pipeline.orchestration.webserver import reload_definitions
from catalog_pipeline.views.index import update_index
from catalog_pipeline.workspace.workspace import Workspace

_DELIVERY_SECONDS = 60


class LoggedProgress(Progress):
    """Writes to a run's log what its user should see, and passes all on to another reporter."""

    def __init__(self, context: dg.OpExecutionContext, other: Progress | None = None) -> None:
        self._context, self._other = context, other or Progress()

    def start(self, task: str, steps: int) -> None:
        self._other.start(task, steps)

    def advance(self, steps: int = 0, records: int = 0) -> None:
        self._other.advance(steps, records)

    def tell(self, message: str) -> None:
        self._context.log.info(message)
        self._other.tell(message)


def log_notes(context: dg.OpExecutionContext, outcome: Json) -> None:
    notes = [*outcome["problems"], *outcome["warnings"]]
    for note in notes[:MOST_NOTES]:
        context.log.warning(note_line(note))
    if len(notes) > MOST_NOTES:
        context.log.warning(f"and {len(notes) - MOST_NOTES:,} more")


def announce_crawl(
    context: dg.OpExecutionContext, platform: Platform, changed: Sequence[Dataset], has_withdrawn: bool
) -> None:
    if not changed and not has_withdrawn:
        return
    originals, keys = dataset_nodes(platform), {dataset.key for dataset in changed}
    renewed: Renewed = {node.key: {} for node in originals if any(each.key in keys for each in node.datasets)}
    copies = TargetReader(PATIENCE_SECONDS).copy_nodes(originals) if has_withdrawn else []
    _announce_nodes(context, platform, [*originals, *copies], renewed)


def announce_masking(context: dg.OpExecutionContext, platform: Platform, targets: Sequence[str]) -> None:
    """Report the copies, and the datasets too, as masking may have found new fields."""
    originals = dataset_nodes(platform)
    copies = TargetReader(patience=None).copy_nodes(originals, only=targets)
    written = {node.key: sum(summary["written"] for summary in node.summaries) for node in copies}
    renewed = {key: {WRITTEN: count} for key, count in written.items() if count}
    _announce_nodes(context, platform, [*originals, *copies], renewed)


def _announce_nodes(
    context: dg.OpExecutionContext, platform: Platform, nodes: Sequence[Node], renewed: Renewed
) -> None:
    _wipe_former_nodes(context.instance, platform)
    events = node_events(context.instance, nodes, renewed)
    for event in events:
        context.log_event(event)  # type: ignore[arg-type]  # the annotation leaves out checks' results
    if events:
        reload(context, platform.workspace)


def _wipe_former_nodes(instance: dg.DagsterInstance, platform: Platform) -> None:
    """Wipe the assets that were named before a word of their names was known to be personal."""
    platform.recall_hidden()
    if platform.names.hidden.in_paths:
        prefix = Names(platform.workspace).stage_key(platform.name, "catalog").path[:-1]
        keys = instance.get_asset_keys(prefix)
        instance.wipe_assets([key for key in keys if platform.names.holds_hidden("/".join(key.path))])


def announce(
    context: dg.OpExecutionContext, key: dg.AssetKey, metadata: dict[str, Any], checks: Sequence[Check]
) -> None:
    context.log_event(dg.AssetMaterialization(key, metadata=metadata))
    log_checks(context, [check_evaluation(key, check) for check in checks])


def log_checks(context: dg.OpExecutionContext, evaluations: Sequence[dg.AssetCheckEvaluation]) -> None:
    for evaluation in evaluations:
        # Logged in the run, as the graph counts only such results. The annotation leaves this kind out.
        context.log_event(evaluation)  # type: ignore[arg-type]


def reload(context: dg.OpExecutionContext, workspace: Workspace) -> None:
    origin = context.run.remote_job_origin  # a project that merges our definitions has its own name
    remember_code_location(workspace, origin.location_name if origin else None)
    if failure := reload_definitions(workspace):
        context.log.warning(failure)


def conclude(context: dg.OpExecutionContext, workspace: Workspace, platform: str) -> None:
    """Bring the index up to date, and deliver OpenLineage's events. Those left wait for the sensor."""
    update_index(workspace, [platform])
    for warning in deliver(workspace, _DELIVERY_SECONDS).warnings:
        context.log.warning(f"OpenLineage: {warning}")
