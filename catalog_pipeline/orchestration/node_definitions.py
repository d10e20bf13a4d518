"""The nodes of datasets and copies, with their checks and the sensor that keeps them true between runs."""

import time
from collections.abc import Sequence

import dagster as dg

from catalog_pipeline.catalog.code_location import remember_code_location
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.model.datasets import Check
from catalog_pipeline.model.plurals import counted
from catalog_pipeline.orchestration.checks import COPY_CHECKS, stored_checks
from catalog_pipeline.orchestration.copy_nodes import CopyNode
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.locks import is_changing
from catalog_pipeline.orchestration.names import Names
from catalog_pipeline.orchestration.node_events import Node, node_events
from catalog_pipeline.orchestration.nodes import DatasetNode, dataset_nodes
from catalog_pipeline.orchestration.targets import PATIENCE_SECONDS, TargetReader, unread_copy_nodes
from catalog_pipeline.orchestration.webserver import reload_soon
from catalog_pipeline.views.asset_names import slug

_TICK_SECONDS = 30
_REST = 10  # a look that takes long is followed by a pause of about so many times its length


def node_definitions(
    platforms: Sequence[Platform], originals: Sequence[DatasetNode], read_targets: bool
) -> dg.Definitions:
    read = TargetReader(PATIENCE_SECONDS).copy_nodes if read_targets else unread_copy_nodes
    copies = [node for node in read(originals) if node.is_drawn]
    nodes: list[Node] = [*originals, *copies]
    specs = {platform: _check_specs(platform, originals, copies) for platform in platforms}
    return dg.Definitions(
        assets=[node.spec() for node in nodes],
        asset_checks=[_stored_checks(platform, own) for platform, own in specs.items() if own],
        sensors=[_node_sensor(platforms)] if platforms else [],
    )


def _check_specs(
    platform: Platform, originals: Sequence[DatasetNode], copies: Sequence[CopyNode]
) -> list[dg.AssetCheckSpec]:
    names = [(node.key, slug(c.name)) for node in originals if node.platform is platform for c in node.checks]
    names += [
        (node.key, name) for node in copies if node.original.platform is platform for name in COPY_CHECKS
    ]
    return [dg.AssetCheckSpec(name, asset=key) for key, name in names]


def _stored_checks(platform: Platform, specs: Sequence[dg.AssetCheckSpec]) -> dg.AssetChecksDefinition:
    @guarded
    def results() -> list[tuple[dg.AssetKey, Check]]:
        nodes = _nodes_now([platform], TargetReader(patience=None))
        return [(node.key, check) for node in nodes for check in node.checks]

    name = Names(platform.workspace).name(f"{slug(platform.name)}__stored_checks")
    return stored_checks(name, specs, results)


def _node_sensor(platforms: Sequence[Platform]) -> dg.SensorDefinition:
    workspace, reader, next_look = platforms[0].workspace, TargetReader(PATIENCE_SECONDS), 0.0

    @dg.sensor(
        name=Names(workspace).name("datasets_or_copies_changed"),
        description="Updates the nodes of datasets and copies that change outside a run.",
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    @guarded
    def changed(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        nonlocal next_look
        if not workspace.has_store:
            return dg.SensorResult(skip_reason="Nothing has been cataloged yet.")
        origin = context.code_location_origin
        remember_code_location(workspace, origin.location_name if origin else None)
        if (started := time.monotonic()) < next_look:
            return dg.SensorResult(skip_reason="The last look took long, so this tick is left out.")
        idle = [each for each in platforms if not is_changing(each)]
        events = node_events(context.instance, _nodes_now(idle, reader), renewed={})
        next_look = started + _REST * (time.monotonic() - started) - _TICK_SECONDS
        if not events:
            return dg.SensorResult(skip_reason="No dataset or copy has changed.")
        reload_soon(workspace)
        return dg.SensorResult(skip_reason=f"{counted(len(events), 'event')} recorded.", asset_events=events)

    return changed


def _nodes_now(platforms: Sequence[Platform], reader: TargetReader) -> list[Node]:
    originals = [node for platform in platforms for node in dataset_nodes(platform)]
    return [*originals, *reader.copy_nodes(originals)]
