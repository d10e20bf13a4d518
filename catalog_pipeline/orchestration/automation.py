"""Cron schedules, and each source's sensor for arriving files."""

import hashlib
from typing import Any

import dagster as dg

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.orchestration.jobs import run_tags, source_keys
from catalog_pipeline.orchestration.last_run import ATTEMPT_TAG, LastRun
from catalog_pipeline.orchestration.names import Names
from catalog_pipeline.views.asset_names import slug
from catalog_pipeline.workspace.config.pipelines import PipelineConfig
from catalog_pipeline.workspace.config.sources import SourceConfig

_SOURCE_TAG = "catalog_pipeline/source"
_LISTING_TAG = "catalog_pipeline/listing"
_TICK_SECONDS = 30
_LONGEST_WAIT_SECONDS = 3600


def schedule(platform: Platform, job: Any) -> dg.ScheduleDefinition:
    return cron_schedule(
        Names(platform.workspace), "sources", platform.name, platform.config, job, _request(platform, {})
    )


def cron_schedule(
    names: Names,
    section: str,
    name: str,
    config: SourceConfig | PipelineConfig,
    job: Any,
    request: dg.RunRequest,
) -> dg.ScheduleDefinition:
    try:
        return dg.ScheduleDefinition(
            name=names.name(f"{slug(name)}_schedule"),
            description=f"Runs all that is set under {section}.{name}.",
            job=job,
            cron_schedule=config.schedule,
            execution_timezone=config.timezone,
            execution_fn=lambda _: request,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise ConfigError(f"{section}.{name}.schedule: give a cron line, such as '0 6 * * *'") from None


def arrival_sensor(platform: Platform, job: Any) -> dg.SensorDefinition:
    names = Names(platform.workspace)

    @dg.sensor(
        name=names.name(f"{slug(platform.name)}_files_arrived"),
        description=f"Crawls and masks {platform.name} when its files change. A failed run is tried again.",
        job=job,
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=dg.DefaultSensorStatus["RUNNING" if platform.config.sensor else "STOPPED"],
    )
    @guarded
    def files_arrived(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Request one run however many files there are, as it masks only those that are new."""
        last = LastRun.tagged(
            context.instance, _SOURCE_TAG, names.run_tag(platform.name), _LONGEST_WAIT_SECONDS
        )
        if last and last.is_under_way:
            return dg.SkipReason("A run of this source is under way.")
        listing = _listing_digest(platform)
        attempt: int | None = 0
        if last and last.tags.get(_LISTING_TAG) == listing:
            if not last.has_failed:
                return dg.SkipReason("No file has changed.")
            if (attempt := last.next_attempt) is None:
                return dg.SkipReason("The last run failed; waiting before the next try.")
        return _request(platform, {_LISTING_TAG: listing, ATTEMPT_TAG: str(attempt)})

    return files_arrived


def _request(platform: Platform, tags: dict[str, str]) -> dg.RunRequest:
    tags = {
        _SOURCE_TAG: Names(platform.workspace).run_tag(platform.name),
        **run_tags(platform.workspace),
        **tags,
    }
    return dg.RunRequest(asset_selection=source_keys(platform), tags=tags)


def _listing_digest(platform: Platform) -> str:
    """Hash the list of finished files. Their names may be personal, so no tag may hold them."""
    ready = [(part.path, part.stamp) for part in platform.connect().finished_parts()]
    return hashlib.sha256(ascii(ready).encode()).hexdigest()[:32]
