"""The commands `init`, `run` and `dev`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from catalog_pipeline.cli.options import AsJson, Config, examples
from catalog_pipeline.cli.output import print_json, print_notes, print_table, progress_bar, say, warn
from catalog_pipeline.cli.server import PORT, web_server
from catalog_pipeline.cli.tables import print_copies, print_datasets
from catalog_pipeline.model.errors import CatalogError, ConfigError

app = typer.Typer()

_MOST_ROWS = 50  # of a table


@app.command(epilog=examples("init demo && cd demo && catalog-pipeline run"))
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write a workspace that runs at once, with sample files."""
    from catalog_pipeline.workspace.starter.scaffold import init_workspace

    init_workspace(folder)
    say(f"Wrote a workspace to {folder}. Next, from there: `catalog-pipeline run` or `catalog-pipeline dev`.")


@app.command(epilog=examples("run", "run --refresh", "run --config partners/catalog.yaml --json"))
def run(
    refresh: Annotated[bool, typer.Option("--refresh", help="Read unchanged datasets again too.")] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Run everything in the workspace once, through Dagster: sources, registries and pipelines."""
    with progress_bar() as progress:
        from catalog_pipeline.orchestration.local_run import run_pipeline
        from catalog_pipeline.runs.report import prepare_run, run_report

        workspace, platforms, notice = prepare_run(config)
        if notice:
            warn(notice)
        report = run_report(
            workspace, platforms, lambda: run_pipeline(workspace, platforms, progress, refresh)
        )
    if as_json:
        print_json(report)
    else:
        if platforms:
            _print_sources(report)
        for registry in report["registries"]:
            _print_subjects(registry)
        if report["pipelines"]:
            _print_pipelines(report["pipelines"])
    print_notes(report["problems"], report["warnings"])
    for failure in report["failures"]:
        warn(f"error: {failure}", "red")
    raise typer.Exit(1 if report["problems"] or report["failures"] else 0)


@app.command(epilog=examples("dev", "dev --port 3100 --console-port 8100"))
def dev(
    port: Annotated[int, typer.Option(min=1, max=65535, help="Of Dagster's UI.")] = 3000,
    console_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help=f"Else {PORT}, or any free one.")
    ] = None,
    config: Config = None,
) -> None:
    """Start Dagster's UI and daemon, the API and the console, on 127.0.0.1."""
    from catalog_pipeline.orchestration.home import dev_server
    from catalog_pipeline.runs.report import check_workspace
    from catalog_pipeline.web.server import address, listen
    from catalog_pipeline.workspace.keys import generate_key
    from catalog_pipeline.workspace.workspace import Workspace

    workspace = Workspace.find(config)
    platforms = check_workspace(workspace)  # a mistake is plainer here than in the UI
    if platforms and (notice := generate_key(workspace)):
        warn(notice)
    with listen("127.0.0.1", port) as reserved:
        dagster_url = address(reserved)
        try:
            listener = listen("127.0.0.1", console_port or PORT)
        except ConfigError:
            if console_port:
                raise
            listener = listen("127.0.0.1", 0)
    server, console_url = web_server(workspace, dagster_url), address(listener)
    warn(f"Dagster is starting at {dagster_url}", "bold")
    warn(f"The console is at {console_url}. This link signs you in, once:", "bold")
    say(console_url + server.sign_in_path())
    with listener, dev_server(workspace, port, console_url, server.stop) as dagster:
        server.run([listener])
        has_failed = dagster.poll() is not None
    if has_failed:
        raise CatalogError("Dagster has stopped, and the console with it")


def _print_sources(report: dict[str, Any]) -> None:
    print_datasets(report["datasets"][:_MOST_ROWS])
    for source in report["sources"]:
        say(f"{source['name']}: {source['read']:,} dataset(s) read, {source['unchanged']:,} unchanged")
    for name, target in report["targets"].items():
        # So that a long table is cut where nothing happened.
        copies = sorted(target["copies"], key=lambda copy: (not copy["failed"], not copy["written"]))
        print_copies(copies[:_MOST_ROWS], f"Masked copies for {name} are in {target['path']}")
    if len(report["datasets"]) > _MOST_ROWS:
        say(f"The tables show {_MOST_ROWS} of {len(report['datasets']):,} datasets; --json gives them all.")


def _print_pipelines(outcomes: list[dict[str, Any]]) -> None:
    keys = ("pipeline", "read", "filtered", "passed", "rejected")
    rows = [
        [*map(each.get, keys), (each["output"] or each["statistics"] or {}).get("file")] for each in outcomes
    ]
    print_table([*map(str.title, keys), "Written to"], rows, "Pipelines of events")


def _print_subjects(registry: dict[str, Any]) -> None:
    subjects = registry["subjects"]
    rows = [
        (
            subject["subject"],
            subject["format"],
            subject["lineage_version"],
            ", ".join(subject["owners"]),
            ", ".join(subject["tags"]),
            len(subject["issues"]),
        )
        for subject in subjects[:_MOST_ROWS]
    ]
    counts = f"{len(subjects):,} subject(s), {registry['new_versions']:,} new version(s)"
    title = f"Registry {registry['name']}: {counts}"
    print_table(("Subject", "Format", "Version", "Owners", "Tags", "Issues"), rows, title)
    if len(subjects) > _MOST_ROWS:
        say("`catalog-pipeline subjects list` gives them all.")
