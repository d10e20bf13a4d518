"""The lineage asset and its job. A partition is a registry."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.checks import news
from catalog_pipeline.orchestration.events import announce, deliver_events, log_notes, reload
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.names import LINEAGE_KEY, registry_key, subject_key
from catalog_pipeline.orchestration.subjects import (
    has_subject_nodes,
    reachable,
    registry_checks,
    subject_figures,
)
from catalog_pipeline.registries.base import RegistryError
from catalog_pipeline.workspace.lineage.subjects import LINEAGE, evaluate
from catalog_pipeline.workspace.workspace import Workspace

REGISTRY_TAG = "catalog_pipeline/registry"
# The sensor sets it. A run without it is a person's, and evaluates every subject.
TURN_TAG = "catalog_pipeline/turn"

_FIGURES = ("subjects", "evaluated", "new_versions", "removed", "issues")


def lineage_job() -> Any:
    return dg.define_asset_job(
        LINEAGE, [LINEAGE_KEY], description="Evaluates the mappings on the schemas of a registry."
    )


def lineage_asset(workspace: Workspace) -> dg.AssetsDefinition:
    # With no backfill policy each registry has a run of its own, so one that fails stops no other.
    @dg.asset(
        key=LINEAGE_KEY,
        group_name=LINEAGE,
        description="Subjects as versioned OpenLineage datasets. A partition is a registry.",
        partitions_def=dg.StaticPartitionsDefinition(list(workspace.config.registries)),
    )
    @guarded
    def lineage(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        step, registry, turn = (
            context.op_execution_context,
            context.partition_key,
            context.run.tags.get(TURN_TAG),
        )
        # So that the sensor knows of a person's run too.
        context.instance.add_run_tags(context.run.run_id, {REGISTRY_TAG: registry})
        with workspace.store.reading() as catalog:
            is_first = catalog.outcome(registry, LINEAGE) is None
        try:
            outcome, changed = evaluate(workspace, registry, int(turn or 0), everything=turn is None)
        except RegistryError as error:
            key = registry_key(registry)
            announce(step, key, None, news(context.instance, key, [reachable(str(error))]))
            raise
        log_notes(step, {"warnings": [], **outcome})
        _announce(step, registry, outcome, changed, is_first)
        if changed or is_first:
            reload(step, workspace)
        deliver_events(step, workspace)
        return dg.MaterializeResult(metadata={name: outcome[name] for name in _FIGURES})

    return lineage


def _announce(
    context: dg.OpExecutionContext, registry: str, outcome: Json, changed: Sequence[Dataset], is_first: bool
) -> None:
    key, checks = registry_key(registry), [reachable(None), *registry_checks(outcome)]
    figures = {name: outcome[name] for name in _FIGURES} if changed or is_first else None
    announce(context, key, figures, news(context.instance, key, checks))
    for subject in changed if has_subject_nodes(outcome) else ():
        if not subject.get("removed"):
            announce(context, subject_key(subject), subject_figures(subject), subject.checks)
