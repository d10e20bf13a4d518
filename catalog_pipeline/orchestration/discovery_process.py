"""The process of one discovery. It hands the run to Dagster's webserver or, with none, runs it itself."""

import sys
import time
from collections.abc import Callable
from functools import partial
from uuid import uuid4

import dagster as dg
from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError

from catalog_pipeline.catalog.code_location import code_location
from catalog_pipeline.catalog.outcomes import LINEAGE
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.model.errors import safe_message
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.orchestration.assets import DISCOVERY_STAGES
from catalog_pipeline.orchestration.definitions import pipeline_definitions
from catalog_pipeline.orchestration.instance import open_instance
from catalog_pipeline.orchestration.jobs import WHOLE_PIPELINE, run_tags, source_keys
from catalog_pipeline.orchestration.lineage import PARTITION_TAG
from catalog_pipeline.orchestration.local_run import run_job, run_sources
from catalog_pipeline.orchestration.names import Names
from catalog_pipeline.orchestration.webserver import reload_definitions, webserver_client
from catalog_pipeline.runs.discoveries import conducting, end_discovery, note_run
from catalog_pipeline.workspace.keys import generate_key
from catalog_pipeline.workspace.workspace import Workspace

_AUTHOR_TAG = "catalog_pipeline/started_by"
_MOST_SILENCES = 5


class _Run:
    def __init__(self, workspace: Workspace, discovery: Json) -> None:
        name = discovery["source"]
        self._location, workspace.key_prefix = code_location(workspace)
        self._workspace, self._tags = workspace, {_AUTHOR_TAG: discovery["author"]}
        self._note: Callable[[str], None] = partial(note_run, workspace, discovery["id"])
        self._platform = Platform(workspace, name) if name in workspace.config.sources else None
        self._assets = None
        if self._platform is None:
            self._job = LINEAGE
            self._tags[PARTITION_TAG] = name
        elif discovery["mask"]:
            self._job, self._assets = WHOLE_PIPELINE, source_keys(self._platform)
            self._tags |= run_tags(workspace)
        else:
            self._job, self._assets = "discovery", source_keys(self._platform, DISCOVERY_STAGES)
        self._job = Names(workspace).name(self._job)

    def execute(self) -> list[str]:
        """Execute the run, and return its failures."""
        if self._platform:
            generate_key(self._workspace)
        try:
            client = webserver_client(self._workspace)
        except DagsterGraphQLClientError:  # it is still starting, or has stopped
            client = None
        return self._through(client) if client else self._here()

    def _here(self) -> list[str]:
        platforms = [self._platform] if self._platform else []
        job = pipeline_definitions(self._workspace, platforms, Progress()).resolve_job_def(self._job)
        self._note(run_id := str(uuid4()))
        with open_instance(self._workspace) as instance:
            if self._platform:
                return run_sources(self._workspace, job, instance, run_id=run_id, tags=self._tags)
            partition = self._tags[PARTITION_TAG]
            return run_job(job, instance, run_id=run_id, tags=self._tags, partition_key=partition)

    def _through(self, client: DagsterGraphQLClient) -> list[str]:
        submit = partial(
            client.submit_job_execution,
            self._job,
            self._location,
            "__repository__",
            tags=self._tags,
            asset_selection=self._assets,
        )
        reload_definitions(self._workspace)  # the source may be newer than Dagster's last look at the file
        try:
            self._note(run_id := submit())
        except DagsterGraphQLClientError:
            return ["Dagster's webserver refused the run: see whether its code location loads"]
        return _wait_for(client, run_id)


def _wait_for(client: DagsterGraphQLClient, run_id: str) -> list[str]:
    silences = 0
    while silences < _MOST_SILENCES:
        time.sleep(1)
        try:
            status, silences = client.get_run_status(run_id), 0
        except DagsterGraphQLClientError:
            silences += 1
            continue
        if status == dg.DagsterRunStatus.SUCCESS:
            return []
        if status in (dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED):
            return [f"the run ended in {status.value}: see its log in Dagster"]
    return ["Dagster's webserver stopped answering before the run ended"]


def main(id: str) -> None:
    workspace = Workspace.find()
    with conducting(workspace, id) as discovery:
        if discovery is None:
            return
        try:
            failures = _Run(workspace, discovery).execute()
        except Exception as error:  # noqa: BLE001 - the caller is to learn of any end
            failures = [safe_message(error)]
        end_discovery(workspace, discovery, failures)


if __name__ == "__main__":
    main(sys.argv[1])
