"""Named pipelines as assets: a node for each one's input, and an asset that writes its output."""

from collections.abc import Callable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import dagster as dg
from wcmatch import glob

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.events.pipelines.run import COUNTS
from catalog_pipeline.events.pipelines.runner import ALL_FILES, record_pipeline
from catalog_pipeline.model.datasets import Check, Dataset
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.automation import cron_schedule
from catalog_pipeline.orchestration.checks import check_result, files_check
from catalog_pipeline.orchestration.events import log_notes
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.names import Names
from catalog_pipeline.views.asset_names import slug
from catalog_pipeline.workspace.config.pipelines import PipelineConfig
from catalog_pipeline.workspace.workspace import Workspace

PIPELINES = "pipelines"
RESEND_TAG = "catalog_pipeline/resend"  # "true" sends all files to their topic again; a pattern, some

_NO_DEAD_LETTERS, _FILES_READ = "no_dead_letters", "all_files_read"


def pipeline_assets(workspace: Workspace, progress: Progress, datasets: Sequence[Dataset]) -> dg.Definitions:
    pipelines = workspace.config.pipelines
    if not pipelines:
        return dg.Definitions()
    names, feeders = Names(workspace), _feeders(workspace)
    keys = {name: names.pipeline_key(name, "output") for name in pipelines}
    job = _job(names.name(PIPELINES), list(keys.values()), "Runs the pipelines of events.")
    inputs = [_input(workspace, name, datasets) for name in pipelines if not feeders[name]]
    return dg.Definitions(
        assets=[*inputs, *(_output(workspace, name, feeders[name], progress) for name in pipelines)],
        jobs=[job],
        schedules=[_schedule(names, name, config) for name, config in pipelines.items() if config.schedule],
    )


def _job(name: str, keys: list[dg.AssetKey], description: str) -> Any:
    return dg.define_asset_job(name, keys, description=description, executor_def=dg.in_process_executor)


def _schedule(names: Names, name: str, config: PipelineConfig) -> dg.ScheduleDefinition:
    """Return a schedule with a job of its own, as Dagster lists a schedule on every asset of its job."""
    keys = [names.pipeline_key(name, "output")]
    job = _job(names.name(f"{slug(name)}_events"), keys, f"Runs the pipeline {name}.")
    return cron_schedule(names, PIPELINES, name, config, job, dg.RunRequest(asset_selection=keys))


def _input(workspace: Workspace, name: str, datasets: Sequence[Dataset]) -> dg.AssetSpec:
    """Return the input of a pipeline that no other feeds. It depends on the datasets whose files it reads."""
    names = Names(workspace)
    reads, place = _matcher(workspace, name), workspace.config.pipelines[name].input.place
    folders = {source: _folder(workspace, source) for source in workspace.config.sources}
    read = [
        each for each in datasets if any(reads(f"{folders[each.platform]}/{file}") for file in each.files)
    ]
    return dg.AssetSpec(
        names.pipeline_key(name, "input"),
        deps=map(names.dataset_key, read),
        description=f"The events that {name} reads.",
        group_name=names.group(name),
        metadata={"from": place, "dagster/uri": workspace.path_or_url(place)},
    )


def _output(workspace: Workspace, name: str, feeders: list[str], progress: Progress) -> dg.AssetsDefinition:
    names = Names(workspace)
    config, key = workspace.config.pipelines[name], names.pipeline_key(name, "output")
    settings = {
        "to": config.output and config.output.place,
        "dagster/uri": config.output and workspace.path_or_url(config.output.place),
        "statistics": config.statistics and config.statistics.path,
        "transforms": ", ".join(next(iter(transform)) for transform in config.transforms),
    }

    @dg.asset(
        key=key,
        deps=[names.pipeline_key(feeder, "output") for feeder in feeders]
        or [names.pipeline_key(name, "input")],
        description=f"The events that {name} lets through.",
        group_name=names.group(name),
        metadata={setting: value for setting, value in settings.items() if value},
        io_manager_key=names.step_outputs,
        check_specs=[dg.AssetCheckSpec(check, asset=key) for check in (_NO_DEAD_LETTERS, _FILES_READ)],
    )
    def output(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        resend = _resend_patterns(context.run.tags.get(RESEND_TAG, ""))
        outcome = guarded(record_pipeline)(workspace, name, progress, resend)
        log_notes(context.op_execution_context, outcome)
        yield dg.MaterializeResult(
            metadata={count: outcome[count] for count in (*COUNTS, "already_sent") if count in outcome},
            check_results=[check_result(key, check) for check in _checks(outcome)],
        )

    return output


def _resend_patterns(tag: str) -> list[str]:
    return {"": [], "false": [], "true": [ALL_FILES]}.get(tag.lower(), [tag])


def _checks(outcome: Json) -> list[Check]:
    """Return the checks of a run. Dead letters fail theirs for as long as their file is there."""
    causes = [": ".join(filter(None, (each["field"], each["reason"]))) for each in outcome["reasons"]]
    if outcome["dead_letters"] and not outcome["rejected"]:
        causes.append(f"those of earlier runs are still in {outcome['dead_letters']}")
    letters = "; ".join([f"dead letters: {outcome['rejected']:,}", *causes])
    return [
        Check(_NO_DEAD_LETTERS, not (outcome["rejected"] or outcome["dead_letters"]), letters),
        files_check(_FILES_READ, outcome["problems"], "every input was read to its end"),
    ]


def _feeders(workspace: Workspace) -> dict[str, list[str]]:
    """Return, for each pipeline, the others whose output it reads."""
    pipelines = workspace.config.pipelines
    outputs = {
        name: workspace.path_or_url(each.output.place) for name, each in pipelines.items() if each.output
    }
    feeders = {}
    for name in pipelines:
        reads = _matcher(workspace, name)
        feeders[name] = [other for other, place in outputs.items() if other != name and reads(place)]
    try:
        TopologicalSorter(feeders).prepare()
    except CycleError as error:
        raise ConfigError(f"pipelines read each other's output: {' -> '.join(error.args[1])}") from None
    return feeders


def _matcher(workspace: Workspace, name: str) -> Callable[[str], bool]:
    """Return a test of whether a pipeline reads a resolved place."""
    pattern = workspace.path_or_url(workspace.config.pipelines[name].input.place)
    return glob.compile(pattern, flags=glob.GLOBSTAR).match


def _folder(workspace: Workspace, name: str) -> str:
    return Platform(workspace, name).connector.url.rstrip("/")
