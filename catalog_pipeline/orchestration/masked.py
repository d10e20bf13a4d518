"""A source's last asset, `masked`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import dagster as dg

from catalog_pipeline.catalog.outcomes import CRAWL
from catalog_pipeline.masking.batches import mask_platform
from catalog_pipeline.model.errors import CatalogError, StorageError
from catalog_pipeline.model.plurals import counted
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.assets import MASKED, AssetOptions, SourceAssets
from catalog_pipeline.orchestration.events import announce_masking, conclude, log_notes
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.locks import reporting
from catalog_pipeline.orchestration.names import stage_key
from catalog_pipeline.orchestration.places import target_place
from catalog_pipeline.orchestration.step_outputs import STEP_OUTPUTS
from catalog_pipeline.workspace.keys import generate_key


class _Options(AssetOptions):
    partitions_def: dg.StaticPartitionsDefinition
    backfill_policy: dg.BackfillPolicy
    metadata: dict[str, str]


@dataclass
class MaskedAsset:
    source: SourceAssets

    def build(self) -> dg.AssetsDefinition:
        @dg.asset(**self._options(), io_manager_key=STEP_OUTPUTS, required_resource_keys={STEP_OUTPUTS})
        @guarded
        def masked(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
            return dg.MaterializeResult(metadata=self._mask_here(context.op_execution_context))

        return masked

    def _mask_here(self, context: dg.OpExecutionContext) -> dict[str, int]:
        source = self.source
        self._prepare(context)
        outcomes, outages = {}, list[str]()
        with reporting(source.platform):
            for target in self._targets(context):
                with outage_noted(target, outages):
                    outcomes[target] = mask_platform(source.fresh_platform(), target, source.progress)
            return self._conclude(context, outcomes, outages)

    def _targets(self, context: dg.OpExecutionContext) -> Sequence[str]:
        """A run that names no partition, as another project's schedule may start, is for all targets."""
        if context.has_partition_key or context.has_partition_key_range:
            return context.partition_keys
        return self.source.platform.copy_targets

    def _options(self) -> _Options:
        platform = self.source.platform
        targets = platform.copy_targets
        description = "Masked copies of the new, changed and stale files. A partition is a target."
        return {
            **self.source.options(MASKED, description),
            "ins": {"catalog": dg.AssetIn(stage_key(platform.name, "catalog"), dagster_type=dg.Nothing)},
            "partitions_def": dg.StaticPartitionsDefinition(targets),
            "backfill_policy": dg.BackfillPolicy.single_run(),
            "metadata": {f"target {name}": target_place(platform, name) for name in targets},
        }

    def _prepare(self, context: dg.OpExecutionContext) -> None:
        platform = self.source.platform
        with platform.workspace.store.reading() as catalog:
            was_crawled = catalog.outcome(platform.name, CRAWL) is not None
        if not was_crawled:
            self.source.commit(context, None)
        if notice := generate_key(platform.workspace):
            context.log.warning(notice)

    def _conclude(
        self, context: dg.OpExecutionContext, outcomes: dict[str, Json], outages: Sequence[str]
    ) -> dict[str, int]:
        """Report the outcome of each target that was reached, and return the asset's figures."""
        platform = self.source.fresh_platform()
        for outcome in outcomes.values():
            log_notes(context, outcome)
        announce_masking(context, platform, list(outcomes))
        conclude(context, platform.workspace, platform.name)
        return _figures(list(outcomes.values()), outages)


@contextmanager
def outage_noted(target: str, outages: list[str]) -> Iterator[None]:
    """A target that is away fails the step only once the others are done."""
    try:
        yield
    except StorageError as error:
        outages.append(f"target {target}: {error}")


def _figures(outcomes: Sequence[Json], outages: Sequence[str]) -> dict[str, int]:
    if outages:
        raise CatalogError(". ".join(outages))
    # A failed run is tried again. A file that is simply broken would fail the same way.
    if waiting := sum("transient" in note for outcome in outcomes for note in outcome["problems"]):
        raise CatalogError(f"{counted(waiting, 'file')} could not be copied now; the others were")
    copies = [copy for outcome in outcomes for copy in outcome["copies"]]
    # A file may be so broken that it belongs to no dataset.
    failed = sum(len(outcome["problems"]) for outcome in outcomes)
    return {"failed": failed} | {name: sum(copy[name] for copy in copies) for name in ("written", "records")}
