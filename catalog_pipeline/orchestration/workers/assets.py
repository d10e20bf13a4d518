"""A source's assets with the same keys, but with an op for each batch of files."""

from collections.abc import Callable, Sequence
from typing import Any

import dagster as dg

from catalog_pipeline.catalog.outcomes import CRAWL
from catalog_pipeline.crawl.dataset_scan import DatasetScan
from catalog_pipeline.crawl.plan import examine_batch
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.lineage.file_runs import failure_told
from catalog_pipeline.masking.batches import (
    MASKING,
    BatchResult,
    MaskingBatch,
    mask_batch,
    plan_masking,
    record_masking,
    start_masking,
)
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.orchestration.assets import GRAPH_RESOURCES, SourceAssets, step_output
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.masked import MaskedAsset, outage_noted
from catalog_pipeline.orchestration.stages import Stages
from catalog_pipeline.orchestration.step_outputs import STEP_OUTPUTS, step_outputs_of
from catalog_pipeline.orchestration.workers.step_outputs import uses_workers
from catalog_pipeline.orchestration.workers.steps import SOURCE_TAG, WORK_TAG


class BatchedSource(SourceAssets):
    """A batch runs the plugins too, so that no sample leaves its worker."""

    def _snapshots(self) -> Callable[[Any], Any]:
        @dg.op(
            name=self.op_name("plan_batches"),
            out=dg.DynamicOut(io_manager_key=STEP_OUTPUTS),
            required_resource_keys={STEP_OUTPUTS},
        )
        @guarded
        def plan(context: dg.OpExecutionContext, scans: Any) -> list[dg.DynamicOutput[Any]]:
            if not uses_workers(self.platform.workspace, context.run_id):
                return []
            with self.stages(context) as stages:
                return _numbered(stages.plan.batches(self.platform.workspace.config.execution.batch_files))

        examine = _on_worker(self, "examine_batch", CRAWL, examine_batch)
        return lambda upstream: plan(upstream).map(examine).collect()

    def _read(self, stages: Stages, scans: list[DatasetScan]) -> list[DatasetScan]:
        return examine_batch(stages.platform, scans, self.progress)

    def _plugins(self) -> Callable[[Any], list[Any]]:
        return lambda upstream: [upstream]


class BatchedMasked(MaskedAsset):
    def build(self) -> dg.AssetsDefinition:
        source, workspace = self.source, self.source.platform.workspace

        @dg.op(
            name=source.op_name("plan_masking"),
            ins={"catalog": dg.In(dg.Nothing)},
            out=dg.DynamicOut(io_manager_key=STEP_OUTPUTS),
            required_resource_keys={STEP_OUTPUTS},
        )
        @guarded
        def plan(context: dg.OpExecutionContext) -> list[dg.DynamicOutput[Any]]:
            return _numbered(self._plan(context)) if uses_workers(workspace, context.run_id) else []

        @dg.op(
            name=source.op_name("record_masking"), out=step_output(), required_resource_keys=GRAPH_RESOURCES
        )
        @guarded
        def record(context: dg.OpExecutionContext, results: list[Any]) -> dg.Output[None]:
            if not uses_workers(workspace, context.run_id):
                return dg.Output(None, metadata=self._mask_here(context))
            return dg.Output(None, metadata=self._record(context, results))

        mask = _on_worker(source, "mask_batch", MASKING, mask_batch)

        @dg.graph_asset(**self._options())
        def masked(catalog: Any) -> Any:
            return record(plan(catalog).map(mask).collect())

        return masked

    def _plan(self, context: dg.OpExecutionContext) -> list[MaskingBatch]:
        self._prepare(context)
        step_outputs, plans, batches = step_outputs_of(context), [], []
        outages: list[str] = []
        for target in self._targets(context):
            platform = self.source.fresh_platform()
            run = step_outputs.runs[self._name(target)] = start_masking(platform, target)
            with outage_noted(target, outages), failure_told(platform, run):
                plan, own = plan_masking(platform, target)
                plans.append((target, plan))
                batches += own
        step_outputs.put(self._name("plans"), (plans, outages))
        return batches

    def _record(self, context: dg.OpExecutionContext, results: list[BatchResult]) -> dict[str, int]:
        step_outputs = step_outputs_of(context)
        if not step_outputs.get(self._name("plans")):  # a part of an earlier run is executed again
            platform = self.source.fresh_platform()
            results = [mask_batch(platform, batch, Progress()) for batch in self._plan(context)]
        plans, outages = step_outputs.get(self._name("plans"))
        outcomes = {}
        for target, plan in plans:
            platform, run = self.source.fresh_platform(), step_outputs.runs[self._name(target)]
            own = [result for result in results if result.target == target]
            with failure_told(platform, run):
                outcomes[target] = record_masking(platform, plan, own, run)
        return self._conclude(context, outcomes, outages)

    def _name(self, part: str) -> str:
        return f"masking of {self.source.platform.name}: {part}"


def _on_worker(
    source: SourceAssets, name: str, kind: str, work: Callable[[Platform, Any, Progress], Any]
) -> dg.OpDefinition:
    @dg.op(
        name=source.op_name(name), out=step_output(), tags={SOURCE_TAG: source.platform.name, WORK_TAG: kind}
    )
    @guarded
    def run(batch: Any) -> Any:
        return batch and work(source.fresh_platform(), batch, Progress())

    return run


def _numbered(batches: Sequence[Any]) -> list[dg.DynamicOutput[Any]]:
    return [dg.DynamicOutput(batch, f"{number:04}") for number, batch in enumerate(batches, 1)]
