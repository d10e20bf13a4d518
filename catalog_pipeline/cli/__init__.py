"""The `catalog-pipeline` command. Each command imports what it needs when it runs."""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from catalog_pipeline.cli.output import warn
from catalog_pipeline.cli.process_settings import tune_process
from catalog_pipeline.model.errors import CatalogError, ConfigError, safe_message

# The modules that hold commands, in the order of the help.
_MODULES = (
    "workspace",
    "server",
    "one_off",
    "find",
    "erase",
    "check",
    "report",
    "catalog",
    "review",
    "mappings",
    "openlineage",
    "repository",
    "events",
    "store",
    "worker",
)
# Typer builds every command that it is given, so those that must start quickly load only their own module.
_QUICK = {"scan": "one_off", "mask": "one_off", "find": "find", "check": "check", "convert": "events"}


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        typer.echo(f"catalog-pipeline {version('catalog-pipeline')}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Declare the options that stand before any command."""


def command_line(modules: Iterable[str] = _MODULES) -> typer.Typer:
    """Return the command line with the commands of these modules."""
    made = typer.Typer(
        help="Catalog files and schema registries, find personal data, write masked copies, "
        "and convert events.",
        epilog="Start with: catalog-pipeline init demo && cd demo && catalog-pipeline run\n\n"
        "Exit status: 0 all well; 1 some input failed, the rest was done; 2 a wrong call or configuration.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        callback=_global_options,
    )
    for module in modules:
        made.add_typer(import_module(f"{__name__}.{module}").app)
    return made


def main() -> None:
    """Run the command line, and turn an error into one line and an exit status."""
    tune_process()
    app = command_line([_QUICK[name] for name in sys.argv[1:2] if name in _QUICK] or _MODULES)
    try:
        app(prog_name="catalog-pipeline")
    except Exception as error:
        # A traceback may quote a cell, so it is shown on request only.
        if os.environ.get("CATALOG_PIPELINE_TRACEBACK") and not isinstance(error, CatalogError):
            raise
        warn(f"error: {safe_message(error)}", "red")
        sys.exit(2 if isinstance(error, ConfigError) else 1)
