"""`convert` and the other commands for typed events."""

from pathlib import Path
from typing import Annotated, Any

import typer

from catalog_pipeline.cli.options import AsJson, Config, examples
from catalog_pipeline.cli.output import print_json, progress_bar, say, warn
from catalog_pipeline.cli.tuning import do_without_pandas
from catalog_pipeline.workspace.finding import find_config

app = typer.Typer()


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


Input = Annotated[Path, typer.Argument(metavar="IN", help="A file of events; it may be gzipped.")]
SchemaFile = Annotated[
    str | None, _option("F", "The input's schema, in any language. Else the one beside it, or inferred.")
]
Topic = Annotated[str | None, _option("NAME", "Take the input's schema from this topic's binding.")]
Where = Annotated[str | None, _option("EXPR", "Keep the events for which this SQL condition is true.")]
Transform = Annotated[Path | None, _option("F", "A YAML or JSON list of transforms.")]
From = Annotated[str | None, _option("FORMAT", "The input's format. Else by its suffix.", "--from")]
Message = Annotated[str | None, _option("NAME", "Which message, where a schema has several.")]


@app.command(
    epilog=examples(
        "convert orders.csv orders.parquet",
        "convert orders.avro large.jsonl --where \"total > 100 AND ship.country IN ('DE', 'FR')\"",
        "convert pings.pb pings.cbc --schema ping.proto --to-schema ping.cbc.json",
    )
)
def convert(
    input: Input,
    output: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")],
    schema: SchemaFile = None,
    to_schema: Annotated[str | None, _option("F", "The output's schema. Else it is derived.")] = None,
    where: Where = None,
    transform: Transform = None,
    from_format: From = None,
    to_format: Annotated[
        str | None, _option("FORMAT", "The output's format. Else by its suffix.", "--to")
    ] = None,
    message: Message = None,
    to_message: Annotated[str | None, _option("NAME", "The output's message, if it differs.")] = None,
    topic: Topic = None,
    dead_letters: Annotated[
        Path | None, _option("F", "Where invalid events go. Default: OUT.dead-letters.jsonl.")
    ] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Convert a file of events to another format, filtering and transforming them on the way.

    Nothing is masked unless a transform says so. A value that the output cannot hold is an error.
    """
    _prepare(config, runs_plugins=transform is not None)
    from catalog_pipeline.workspace.events import converting

    with progress_bar() as progress:
        report = converting.convert(
            input,
            output,
            schema=schema,
            topic=topic,
            to_schema=to_schema,
            where=where,
            transform=transform,
            from_format=from_format,
            to_format=to_format,
            message=message,
            to_message=to_message,
            dead_letters=dead_letters,
            config=config,
            progress=progress,
        )
    if not as_json:
        _print_written(report)
    _finish(report, as_json)


def _prepare(config: Path | None, runs_plugins: bool) -> None:
    if not (find_config(config) and runs_plugins):
        do_without_pandas()


def _print_written(report: dict[str, Any]) -> None:
    output = report["output"]
    schema = f", and their schema to {output['schema']}" if output["schema"] else ""
    say(f"Wrote {report['written']:,} of {report['read']:,} events to {output['file']}{schema}")


def _finish(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(report)
    if schema := report["input"].get("schema"):
        warn(f"Read with the schema {schema}", "dim")
    for line in report["warnings"]:
        warn(f"warning: {line}")
    for each in report["reasons"]:
        field = f"{each['field']}: " if each["field"] else ""
        more = f" (and {each['count'] - 1:,} more)" if each["count"] > 1 else ""
        warn(f"problem: event {each['first']:,}{more}: {field}{each['reason']}", "red")
    if report["rejected"]:
        place = f"; they are in {report['dead_letters']}, unmasked" if report["dead_letters"] else ""
        warn(f"{report['rejected']:,} of {report['read']:,} events were rejected{place}", "red")
    raise typer.Exit(1 if report["rejected"] else 0)
