"""Commands for the schema repository."""

import typer

app = typer.Typer()
