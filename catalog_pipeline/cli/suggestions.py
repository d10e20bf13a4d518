"""The command that suggests a mapping."""

from typing import Annotated

import typer

from catalog_pipeline.cli.mappings import Registry, SchemaType
from catalog_pipeline.cli.options import AsJson, Config, examples, open_workspace
from catalog_pipeline.cli.output import print_json, print_table, say, warn

app = typer.Typer()

_PARTS = {"ops": "operation", "custom_tags": "custom tag", "column_tags": "column tag"}


@app.command(
    epilog=examples("mappings suggest events avro", "mappings suggest events avro --mapping > mapping.json")
)
def suggest(
    registry: Registry,
    kind: SchemaType,
    as_mapping: Annotated[
        bool, typer.Option("--mapping", help="Print the recommended ones, as JSON that `mappings set` takes.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Suggest expressions from the annotations in a registry's schemas. Stores nothing."""
    from catalog_pipeline.lineage.wizard import suggestions

    found = suggestions.suggest(open_workspace(config), registry, kind)
    if cause := found["stale_because"]:
        warn(f"warning: the schemas of the last sync are used, as the registry could not be read: {cause}")
    if as_mapping or as_json:
        print_json(found["mapping"] if as_mapping else found)
        return
    keys = ("key", "expression", "is_required", "is_recommended", "example")
    rows = [
        [title, *(each[key] for key in keys), f"{each['share']:.0%}"]
        for part, title in _PARTS.items()
        for each in found[part]
    ]
    if rows:
        print_table(("Kind", "Name", "Expression", "Required", "Recommended", "Example", "Found in"), rows)
    looked = f"{found['examined']:,} of {found['subjects']:,} {found['type']} subjects"
    say(f"From {looked}, and their {found['fields']:,} fields." if rows else f"No annotations in {looked}.")
