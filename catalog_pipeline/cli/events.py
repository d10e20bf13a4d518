"""`convert` and the other commands for typed events."""

import typer

app = typer.Typer()
