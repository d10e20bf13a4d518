"""A source's assets with the same keys, but with an op for each batch of files."""

from collections.abc import Callable, Sequence
from typing import Any

import dagster as dg

from catalog_pipeline.model.progress import Progress
from catalog_pipeline.orchestration.assets import GRAPH_RESOURCES, SourceAssets, spooled
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.masked import MaskedAsset, outage_noted
from catalog_pipeline.orchestration.spool import SPOOL, spool_of
from catalog_pipeline.orchestration.stages import Stages
from catalog_pipeline.orchestration.workers.spool import uses_workers
from catalog_pipeline.orchestration.workers.steps import SOURCE_TAG, WORK_TAG
from catalog_pipeline.workspace import copies
from catalog_pipeline.workspace.cataloging import CRAWL
from catalog_pipeline.workspace.examining import Exam
from catalog_pipeline.workspace.lineage.file_runs import failure_told
from catalog_pipeline.workspace.planning import examine_batch
from catalog_pipeline.workspace.platforms import Platform


class BatchedSource(SourceAssets):
    """A batch runs the plugins too, so that no sample leaves its worker."""

    def _snapshots(self) -> Callable[[Any], Any]:
        @dg.op(
            name=self.op_name("plan_batches"),
            out=dg.DynamicOut(io_manager_key=SPOOL),
            required_resource_keys={SPOOL},
        )
        @guarded
        def plan(context: dg.OpExecutionContext, exams: Any) -> list[dg.DynamicOutput[Any]]:
            if not uses_workers(self.platform.workspace, context.run_id):
                return []
            with self.stages(context) as stages:
                return _numbered(stages.plan.batches(self.platform.workspace.config.execution.batch_files))

        examine = _on_worker(self, "examine_batch", CRAWL, examine_batch)
        return lambda upstream: plan(upstream).map(examine).collect()

    def _read(self, stages: Stages, exams: list[Exam]) -> list[Exam]:
        return examine_batch(stages.platform, exams, self.progress)

    def _plugins(self) -> Callable[[Any], list[Any]]:
        return lambda upstream: [upstream]


class BatchedMasked(MaskedAsset):
    def build(self) -> dg.AssetsDefinition:
        source, workspace = self.source, self.source.platform.workspace

        @dg.op(
            name=source.op_name("plan_masking"),
            ins={"catalog": dg.In(dg.Nothing)},
            out=dg.DynamicOut(io_manager_key=SPOOL),
            required_resource_keys={SPOOL},
        )
        @guarded
        def plan(context: dg.OpExecutionContext) -> list[dg.DynamicOutput[Any]]:
            return _numbered(self._plan(context)) if uses_workers(workspace, context.run_id) else []

        @dg.op(name=source.op_name("record_masking"), out=spooled(), required_resource_keys=GRAPH_RESOURCES)
        @guarded
        def record(context: dg.OpExecutionContext, results: list[Any]) -> dg.Output[None]:
            if not uses_workers(workspace, context.run_id):
                return dg.Output(None, metadata=self._mask_here(context))
            return dg.Output(None, metadata=self._record(context, results))

        mask = _on_worker(source, "mask_batch", copies.MASKING, copies.mask_batch)

        @dg.graph_asset(**self._options())
        def masked(catalog: Any) -> Any:
            return record(plan(catalog).map(mask).collect())

        return masked

    def _plan(self, context: dg.OpExecutionContext) -> list[copies.MaskingBatch]:
        self._prepare(context)
        spool, plans, batches = spool_of(context), [], []
        outages: list[str] = []
        for target in self._targets(context):
            platform = self.source.fresh_platform()
            run = spool.runs[self._name(target)] = copies.start_masking(platform, target)
            with outage_noted(target, outages), failure_told(platform, run):
                plan, own = copies.plan_masking(platform, target)
                plans.append((target, plan))
                batches += own
        spool.put(self._name("plans"), (plans, outages))
        return batches

    def _record(self, context: dg.OpExecutionContext, results: list[copies.Masked]) -> dict[str, int]:
        spool = spool_of(context)
        if not spool.get(self._name("plans")):  # a part of an earlier run is executed again
            platform = self.source.fresh_platform()
            results = [copies.mask_batch(platform, batch, Progress()) for batch in self._plan(context)]
        plans, outages = spool.get(self._name("plans"))
        outcomes = {}
        for target, plan in plans:
            platform, run = self.source.fresh_platform(), spool.runs[self._name(target)]
            own = [result for result in results if result.target == target]
            with failure_told(platform, run):
                outcomes[target] = copies.record_masking(platform, plan, own, run)
        return self._conclude(context, outcomes, outages)

    def _name(self, part: str) -> str:
        return f"masking of {self.source.platform.name}: {part}"


def _on_worker(
    source: SourceAssets, name: str, kind: str, work: Callable[[Platform, Any, Progress], Any]
) -> dg.OpDefinition:
    @dg.op(name=source.op_name(name), out=spooled(), tags={SOURCE_TAG: source.platform.name, WORK_TAG: kind})
    @guarded
    def run(batch: Any) -> Any:
        return batch and work(source.fresh_platform(), batch, Progress())

    return run


def _numbered(batches: Sequence[Any]) -> list[dg.DynamicOutput[Any]]:
    return [dg.DynamicOutput(batch, f"{number:04}") for number, batch in enumerate(batches, 1)]
