"""The commands `scan` and `mask`, which need no workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from catalog_pipeline.cli.options import AsJson, Config, examples
from catalog_pipeline.cli.output import print_json, print_notes, progress_bar, warn
from catalog_pipeline.cli.process_settings import do_without_pandas
from catalog_pipeline.cli.tables import print_copies, print_datasets, print_fields, print_plans
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.sources.files.urls import shown
from catalog_pipeline.workspace.config_path import find_config

if TYPE_CHECKING:
    from catalog_pipeline.workspace.workspace import Workspace

app = typer.Typer()

InputPath = Annotated[
    str, typer.Argument(metavar="PATH", help="A file, a folder, or the URL of either or of a database.")
]


@app.command(epilog=examples("scan incoming/", "scan customers.csv.gz --full --json"))
def scan(
    path: InputPath,
    full: Annotated[
        bool, typer.Option("--full", help="Read every record, and report all that `mask` would find.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show the datasets, fields and personal data in some files. Stores nothing."""
    prepare(config)
    from catalog_pipeline.runs.scan import scan as scan_path

    with progress_bar() as progress:
        report = scan_path(path, full=full, config=config, progress=progress)
    if not as_json:
        for dataset in report["datasets"]:
            print_fields(dataset)
    _finish(report, as_json)


@app.command(
    epilog=examples(
        "mask incoming/ --out safe/",
        "mask shop/ --out small/ --subset 5%",
        "mask customers.parquet --preview",
    )
)
def mask(
    path: InputPath,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="The folder or URL for the copies.")] = None,
    new_fields: Annotated[
        Literal["redact", "hold", "trust"] | None,
        typer.Option(help="For a field first met past the sample and not found personal. Default: redact."),
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show the plan for each field; write nothing.")
    ] = False,
    rotate: Annotated[bool, typer.Option("--rotate", help="Replace copies made with another key.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Remove copies whose originals are gone.")] = False,
    copies: Annotated[
        Literal["parquet", "csv"] | None,
        typer.Option(help="The format for the tables of a live database. Default: parquet."),
    ] = None,
    subset: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Copy only some people, whole: 5%, 500, or a filter on them."),
    ] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Write masked copies of some files.

    The key is $CATALOG_PIPELINE_MASK_KEY: 32 or more characters, such as `openssl rand -hex 32` gives.
    The same key and value always give the same mask.
    """
    prepare(config)
    from catalog_pipeline.masking import one_off

    with progress_bar() as progress:
        if preview:
            from catalog_pipeline.masking.preview import preview_path

            report = preview_path(path, config, progress)
        elif out is None:
            raise ConfigError("give --out DIR, or --preview")
        else:
            options = one_off.MaskOptions(
                new_fields=new_fields, rotate=rotate, prune=prune, copies=copies, subset=subset
            )
            report = one_off.mask_in(one_off_workspace(config, as_json), path, out, options, progress)
    if preview and not as_json:
        print_plans(report["plans"])
    elif not as_json:
        print_datasets(report["datasets"])
        print_copies(report["copies"], f"Masked copies in {shown(str(out))} (key {report['key_id']})")
    _finish(report, as_json)


def prepare(config: Path | None) -> None:
    if found := find_config(config):
        warn(f"Applying the rules and reviews of {found}", "dim")
    else:
        do_without_pandas()


def one_off_workspace(config: Path | None, shows_metrics: bool) -> "Workspace":
    from catalog_pipeline.workspace.workspace import Workspace

    workspace = Workspace(find_config(config))
    if not shows_metrics and workspace.file is None:  # a user's own plugins and rules may build on them
        workspace.config.plugins = [plugin for plugin in workspace.config.plugins if plugin.use != "metrics"]
    return workspace


def _finish(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(report)
    if not report["datasets"] and not report["problems"]:
        warn("No files were found.")
    print_notes(report["problems"], report["warnings"])
    raise typer.Exit(1 if report["problems"] else 0)
