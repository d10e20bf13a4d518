"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from catalog_pipeline.workspace.workspace import Workspace

Config = Annotated[
    Path | None,
    typer.Option(help="A catalog.yaml. Else $CATALOG_PIPELINE_CONFIG, ./catalog.yaml, ./data/catalog.yaml."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
DatasetName = Annotated[
    str, typer.Argument(metavar="DATASET", help="customers, or partners/main/customers.csv.")
]
AnyDataset = Annotated[
    str | None, typer.Argument(metavar="[DATASET]", help="A name or pattern. Else all datasets.")
]
Author = Annotated[
    str | None, typer.Option("--by", metavar="NAME", help="Whom the history names. Else your login name.")
]


def open_workspace(config: Path | None) -> "Workspace":
    """Open the workspace. It is imported late, since `--help` and `convert` do not need it."""
    from catalog_pipeline.workspace.workspace import Workspace

    return Workspace.find(config)


def examples(*lines: str) -> str:
    # A paragraph that starts with \b is not wrapped.
    return "\b\nExamples:\n" + "\n".join(f"  catalog-pipeline {line}" for line in lines)
