"""The events that bring Dagster's picture of datasets and copies up to date."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from catalog_pipeline.model.datasets import Check
from catalog_pipeline.orchestration.checks import check_evaluation, news
from catalog_pipeline.orchestration.copy_nodes import CopyNode
from catalog_pipeline.orchestration.nodes import DatasetNode

WRITTEN = "written"  # it tells of one run, and not of what lies in the target

Node = DatasetNode | CopyNode
Event = dg.AssetMaterialization | dg.AssetCheckEvaluation
# The nodes that a run has made anew, even if their figures are the same, each with the run's own figures.
Renewed = Mapping[dg.AssetKey, Mapping[str, Any]]


def node_events(instance: dg.DagsterInstance, nodes: Sequence[Node], renewed: Renewed) -> list[Event]:
    """Return an event for each figure and check result that differs from what Dagster shows.

    A copy that is gone gets a materialization with no rows, as the UI shows the latest one's row count.
    """
    latest = instance.get_latest_materialization_events([node.key for node in nodes])
    events: list[Event] = []
    other_checks: list[tuple[dg.AssetKey, Check]] = []
    for node in nodes:
        record, figures = latest.get(node.key), node.figures
        shown = record.asset_materialization if record else None
        is_empty = isinstance(node, CopyNode) and not node.copies.files
        # A copy that no masking has tried yet has nothing to check.
        is_checked = not isinstance(node, CopyNode) or (
            node.is_drawn and bool(shown or node.summaries or not is_empty)
        )
        checks = node.checks if is_checked else []
        if (
            figures is not None
            and (shown or not is_empty)
            and (node.key in renewed or _differ(shown, figures))
        ):
            events.append(
                dg.AssetMaterialization(node.key, metadata={**figures, **renewed.get(node.key, {})})
            )
            # Dagster takes the results from before a materialization for stale, so all are told again.
            events += [check_evaluation(node.key, check) for check in checks]
        else:
            other_checks += [(node.key, check) for check in checks]
    return [*events, *news(instance, other_checks)]


def _differ(shown: dg.AssetMaterialization | None, figures: Mapping[str, Any]) -> bool:
    if shown is None:
        return True
    told = {name: value for name, value in shown.metadata.items() if name != WRITTEN}
    return told != dg.AssetMaterialization(shown.asset_key, metadata=figures).metadata
