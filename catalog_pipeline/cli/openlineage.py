"""Commands for OpenLineage events."""

import typer

app = typer.Typer()
