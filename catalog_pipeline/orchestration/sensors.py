"""The sensors that run every minute: for registries, OpenLineage events and pending withdrawals."""

import json
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dagster as dg

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.lineage.outbox import deliver
from catalog_pipeline.lineage.sync import pending
from catalog_pipeline.masking.withdrawal import Withdrawal, withdraw_pending
from catalog_pipeline.model.errors import safe_message
from catalog_pipeline.model.plurals import counted
from catalog_pipeline.orchestration.checks import news
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.last_run import ATTEMPT_TAG, LastRun
from catalog_pipeline.orchestration.lineage import REGISTRY_TAG, TURN_TAG
from catalog_pipeline.orchestration.names import Names
from catalog_pipeline.orchestration.subjects import reachable
from catalog_pipeline.orchestration.threads import in_background
from catalog_pipeline.workspace.workspace import Workspace

_TICK_SECONDS = 60
# No run starts before the tick ends. A registry that takes longer is heard at the next one.
_ANSWER_SECONDS = 10.0
_DELIVERY_SECONDS = 15
_PATIENCE_SECONDS = 600
_REASON_TAG = "catalog_pipeline/reason"


@dataclass
class _Tick:
    instance: dg.DagsterInstance
    names: Names
    turns: dict[str, int]  # by registry. One counts only once it is answered, so that none is skipped
    requests: list[dg.RunRequest] = field(default_factory=list)
    checks: list[dg.AssetCheckEvaluation] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)

    def report(self, registry: str, failure: str | None) -> None:
        self.checks += news(self.instance, [(self.names.registry_key(registry), reachable(failure))])
        if failure:
            self.notes[registry] = failure

    def decide(self, registry: str, reason: str | None, last: LastRun | None) -> None:
        turn = self.turns.get(registry, 0)
        if not reason:  # a changed mapping is found without asking the registry, so then the run tells
            self.report(registry, None)
        if last and last.has_failed:
            # The retry keeps the failed run's turn, as another turn may miss the change that started it.
            if (attempt := last.next_attempt) is None:
                self.notes[registry] = "the last run failed; waiting before the next try"
                return
            same = {name: last.tags[name] for name in (TURN_TAG,) if name in last.tags}
            self._request(registry, "the last run failed", {**same, ATTEMPT_TAG: str(attempt)})
            return
        self.turns[registry] = turn + 1
        if reason:
            self._request(registry, reason, {TURN_TAG: str(turn)})
        else:
            self.notes[registry] = "no change"

    def _request(self, registry: str, reason: str, tags: dict[str, str]) -> None:
        tags = {REGISTRY_TAG: self.names.run_tag(registry), _REASON_TAG: reason, **tags}
        self.requests.append(dg.RunRequest(partition_key=registry, tags=tags))


def registry_sensor(workspace: Workspace, job: Any) -> dg.SensorDefinition:
    asked: dict[str, Future[str | None]] = {}  # it outlives a tick, so a registry that hangs is asked once

    @dg.sensor(
        name=Names(workspace).name("registries_changed"),
        description="Evaluates a registry when its schemas or mappings change. A failed run is tried again.",
        job=job,
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    @guarded
    def registries_changed(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        tick, idle = _Tick(context.instance, Names(workspace), json.loads(context.cursor or "{}")), {}
        for name in workspace.config.registries:
            last = LastRun.tagged(context.instance, REGISTRY_TAG, tick.names.run_tag(name), _PATIENCE_SECONDS)
            if last and last.is_under_way:
                tick.notes[name] = "a run is under way"
            else:
                idle[name] = last
        _ = workspace.store  # opened once, before the threads need it
        fresh = {
            name: in_background(partial(pending, workspace, name, tick.turns.get(name, 0)))
            for name in idle
            if name not in asked
        }
        asked.update(fresh)
        wait(fresh.values(), _ANSWER_SECONDS)
        for name, last in idle.items():
            if not asked[name].done():
                tick.notes[name] = "it has not answered yet"
                if name not in fresh:
                    tick.report(name, "it has not answered since an earlier tick")
            elif error := (answer := asked.pop(name)).exception():
                tick.report(name, safe_message(error))
                context.log.warning(f"{name}: {tick.notes[name]}")
            else:
                tick.decide(name, answer.result(), last)
        notes = "; ".join(f"{name}: {note}" for name, note in tick.notes.items())
        return dg.SensorResult(
            tick.requests, None if tick.requests else notes, json.dumps(tick.turns), asset_events=tick.checks
        )

    return registries_changed


def delivery_sensor(workspace: Workspace) -> dg.SensorDefinition:
    @dg.sensor(
        name=Names(workspace).name("openlineage_delivery"),
        description="Delivers the OpenLineage events that wait: those of reviews, and those that failed.",
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    @guarded
    def openlineage_delivery(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        result = deliver(workspace, _DELIVERY_SECONDS)
        for warning in result.warnings:
            context.log.warning(warning)
        return dg.SkipReason("; ".join([f"{counted(result.delivered, 'event')} delivered", *result.warnings]))

    return openlineage_delivery


def withdrawal_sensor(workspace: Workspace, platforms: list[Platform]) -> dg.SensorDefinition:
    tried: dict[str, Future[Withdrawal]] = {}  # it outlives a tick, so a target that hangs is tried once

    @dg.sensor(
        name=Names(workspace).name("pending_withdrawals"),
        description="Withdraws copies from a target that could not be reached when a field became personal.",
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    @guarded
    def pending_withdrawals(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        if not workspace.has_store:
            return dg.SkipReason("Nothing has been cataloged yet.")
        _ = workspace.store  # opened once, before the threads need it
        for platform in (each for each in platforms if each.name not in tried):
            tried[platform.name] = in_background(partial(withdraw_pending, platform))
        wait(tried.values(), _ANSWER_SECONDS)
        done = [tried.pop(name).result() for name in list(tried) if tried[name].done()]
        warnings = [warning for withdrawal in done for warning in withdrawal.warnings]
        warnings += [f"{name}: a target has not answered yet" for name in tried]
        for warning in warnings:
            context.log.warning(warning)
        withdrawn = counted(sum(len(withdrawal.withdrawn) for withdrawal in done), "copy", "copies")
        return dg.SkipReason("; ".join([f"{withdrawn} withdrawn", *warnings]))

    return pending_withdrawals
