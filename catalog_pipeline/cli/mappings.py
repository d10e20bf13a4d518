"""Commands for mappings and subjects."""

import typer

app = typer.Typer()
