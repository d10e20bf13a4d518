"""The assets of the registries, mappings -> lineage, and their job. A partition is a registry."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from catalog_pipeline.catalog.outcomes import LINEAGE
from catalog_pipeline.lineage.mapping_versions import load_files
from catalog_pipeline.lineage.sync import evaluate
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.checks import news
from catalog_pipeline.orchestration.events import announce, conclude, log_checks, log_notes, reload
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.names import Names
from catalog_pipeline.orchestration.subjects import (
    has_subject_nodes,
    reachable,
    registry_checks,
    subject_figures,
)
from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline.views.index import index_entry
from catalog_pipeline.workspace.workspace import Workspace

PARTITION_TAG = "dagster/partition"
REGISTRY_TAG = "catalog_pipeline/registry"
# The sensor sets it. A run without it is a person's, and evaluates every subject.
TURN_TAG = "catalog_pipeline/turn"


def lineage_job(names: Names) -> Any:
    return dg.define_asset_job(
        names.name(LINEAGE),
        [names.mappings_key, names.lineage_key],
        description="Evaluates the mappings on the schemas of a registry.",
        executor_def=dg.in_process_executor,
    )


def mappings_asset(workspace: Workspace) -> dg.AssetsDefinition:
    names = Names(workspace)

    # This must stay unpartitioned. If an asset at the top of the graph has partitions, "Materialize all"
    # asks for those alone, and Dagster then refuses the backfill because `masked` has other partitions.
    @dg.asset(
        key=names.mappings_key,
        io_manager_key=names.step_outputs,
        group_name=names.name(LINEAGE),
        description="The registries' mapping files, checked and stored as versions.",
    )
    @guarded
    def mappings(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        registries = workspace.config.registries
        chosen = context.run.tags.get(PARTITION_TAG, "")
        loaded = [chosen] if chosen in registries else list(registries)
        refused = [note for name in loaded for note in load_files(workspace, name)]
        files = sum(len(registries[name].mappings) for name in loaded)
        return dg.MaterializeResult(metadata={"files": files, "refused": len(refused)})

    return mappings


def lineage_asset(workspace: Workspace) -> dg.AssetsDefinition:
    names = Names(workspace)

    # With no backfill policy each registry has a run of its own, so one that fails stops no other.
    @dg.asset(
        key=names.lineage_key,
        deps=[names.mappings_key],
        io_manager_key=names.step_outputs,
        group_name=names.name(LINEAGE),
        description="Subjects as versioned OpenLineage datasets. A partition is a registry.",
        partitions_def=dg.StaticPartitionsDefinition(list(workspace.config.registries)),
    )
    @guarded
    def lineage(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        step, registry = context.op_execution_context, context.partition_key
        turn = context.run.tags.get(TURN_TAG)
        # So that the sensor knows of a person's run too.
        context.instance.add_run_tags(context.run.run_id, {REGISTRY_TAG: names.run_tag(registry)})
        try:
            outcome, changed = evaluate(
                workspace, registry, int(turn or 0), everything=turn is None, index=index_entry
            )
        except RegistryError as error:
            log_checks(step, news(context.instance, [(names.registry_key(registry), reachable(str(error)))]))
            raise
        log_notes(step, {"warnings": [], **outcome})
        conclude(step, workspace, registry)
        if _announce(step, workspace, registry, outcome, changed):
            reload(step, workspace)
        return dg.MaterializeResult(metadata=_figures(outcome))

    return lineage


def _announce(
    context: dg.OpExecutionContext,
    workspace: Workspace,
    registry: str,
    outcome: Json,
    changed: Sequence[Dataset],
) -> bool:
    """Log the events of what has changed, and tell whether there were any."""
    names = Names(workspace)
    key, own = names.registry_key(registry), [reachable(None), *registry_checks(outcome)]
    others = [] if changed else [(key, check) for check in own]
    # Dagster takes the checks of an earlier materialization for stale, so each brings all of its own.
    if changed:
        announce(context, key, _figures(outcome), own)
    if has_subject_nodes(outcome):
        with workspace.store.reading() as catalog:
            rest = catalog.outlines(registry)
        for subject in changed:
            rest.pop(subject.key, None)
            checks = [] if subject.get("removed") else subject.checks
            announce(context, names.subject_key(subject), subject_figures(subject), checks)
        # A command, or a run that failed halfway, may have changed these.
        others += [
            (names.subject_key(s), check) for s in rest.values() if not s.get("removed") for check in s.checks
        ]
    log_checks(context, results := news(context.instance, others))
    return bool(changed or results)


def _figures(outcome: Json) -> dict[str, int]:
    return {name: outcome[name] for name in ("subjects", "evaluated", "new_versions", "removed", "issues")}
