"""Commands for the catalog's database."""

from typing import Annotated

import typer

from catalog_pipeline.cli.options import Config, examples, open_workspace
from catalog_pipeline.cli.output import say
from catalog_pipeline.model.errors import ConfigError

app = typer.Typer()
store = typer.Typer(help="Move the catalog to another database.", no_args_is_help=True)
app.add_typer(store, name="store")


@store.command(epilog=examples("store copy postgresql://catalog@db.example.org/catalog"))
def copy(
    url: Annotated[str, typer.Argument(metavar="URL", help="An empty database. PGPASSWORD is heeded.")],
    config: Config = None,
) -> None:
    """Copy the whole catalog to an empty database. The workspace keeps using its own."""
    from catalog_pipeline.store.database import Database
    from catalog_pipeline.store.transfer import copy_catalog

    workspace = open_workspace(config)
    if not workspace.has_store:
        raise ConfigError("there is no catalog to copy yet: just give the URL as `store` in catalog.yaml")
    destination = Database(url)
    rows = copy_catalog(workspace.store.database, destination)
    say(f"Copied {rows:,} rows to {destination.name}. To use it, give its URL as `store` in catalog.yaml.")
