"""The command `worker`, which runs batches from a broker."""

from typing import Annotated

import typer

from catalog_pipeline.cli.options import Config, examples, open_workspace
from catalog_pipeline.cli.output import warn
from catalog_pipeline.model.errors import ConfigError

app = typer.Typer()


@app.command(epilog=examples("worker", "worker --processes 4 --name second"))
def worker(
    processes: Annotated[
        int | None, typer.Option(min=1, help="Batches at once. Else one for each core.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Shown in Dagster. Else the process id.")] = None,
    config: Config = None,
) -> None:
    """Crawl and mask the batches that runs send to `execution.broker`, until stopped."""
    from catalog_pipeline.runs.execution import check_execution

    workspace = open_workspace(config)
    if workspace.config.execution.broker is None:
        raise ConfigError("catalog.yaml has no execution.broker, so its runs need no worker")
    check_execution(workspace)
    from catalog_pipeline.orchestration.instance import open_instance
    from catalog_pipeline.orchestration.workers.worker import Worker

    with open_instance(workspace) as instance:
        status = Worker(workspace, instance, name).serve(processes, lambda line: warn(line, "bold"))
    raise typer.Exit(status)
